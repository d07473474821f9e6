//! Builds the water jug puzzle as a transition system, counts its reachable states, and prints a
//! shortest trace that measures 4 litres.

use sathorn::{Error, Solver, Sort, TransitionSystem, Verdict};

fn main() -> Result<(), Error> {
    let mut jugs = TransitionSystem::new()
        .input("litres", Sort::Int)
        .init("(and (= small 0) (= big 0))")
        .property("never-four", "(distinct big 4)");
    for (jug, capacity, other_jug) in [("small", "3", "big"), ("big", "5", "small")] {
        let target_volume = format!("(+ {jug} litres)");
        let source_volume = format!("(- {other_jug} litres)");
        let pour_guard = format!(
            "(= litres (ite (< (+ {jug} {other_jug}) {capacity}) {other_jug} (- {capacity} {jug})))"
        );
        jugs = jugs
            .variable(jug, Sort::Int)
            .event(&format!("fill-{jug}"), "true", &[(jug, capacity)])
            .event(&format!("empty-{jug}"), "true", &[(jug, "0")])
            .event(
                &format!("pour-into-{jug}"),
                &pour_guard,
                &[(jug, &target_volume), (other_jug, &source_volume)],
            );
    }
    let system = jugs.build()?;
    let solver = Solver::new().shortest(true);
    println!("{} states", solver.count(&system)?["Inv"]);
    match solver.solve(&system)? {
        Verdict::Safe(_) => println!("no reachable state has 4 litres"),
        Verdict::Unsafe(trace) => println!("{trace}"),
    }
    Ok(())
}
