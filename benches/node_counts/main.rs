//! Compares the node counts of substitution diagrams with those of canonical decision diagrams on
//! random formulas, as in Mondok and Molnár's experiment.
//!
//!     scripts/z3-env cargo bench --features z3 --bench node_counts -- --plot docs/nodes.svg

mod formulas;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use formulas::{Formula, NodeCounts};
use sathorn::Merge;

#[derive(Parser)]
struct Arguments {
    /// Number of random formulas
    #[arg(long = "formulas", default_value_t = 10_000)]
    formula_count: u64,
    /// Skip semantic merging, which dominates the run time and requires an external SMT solver
    #[arg(long = "syntactic")]
    is_syntactic_only: bool,
    /// Write the scatter plot to this SVG file
    #[arg(long = "plot")]
    plot_path: Option<PathBuf>,
    /// Passed by `cargo bench`, and ignored
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> std::io::Result<()> {
    let Arguments { formula_count, is_syntactic_only, plot_path, .. } = Arguments::parse();
    println!(
        "{:10}{:>13}{:>10}{:>8}{:>8}{:>8}{:>8}{:>9}",
        "merging", "satisfiable", "nodes", "min", "median", "max", "equal", "seconds"
    );
    let mut satisfiable_formulas = Vec::new();
    let mut samples = Vec::new();
    let mut unfold_time = Duration::ZERO;
    let mut reduction_time = Duration::ZERO;
    for formula in (0..formula_count).map(Formula::from_seed) {
        let (diagram, formula_unfold_time) =
            measure_time(|| formula.unfold_diagram(Merge::Syntactic));
        let (counts, formula_reduction_time) = measure_time(|| diagram.count_nodes());
        if counts.canonical > 0 {
            satisfiable_formulas.push(formula);
            samples.push(counts);
            unfold_time += formula_unfold_time;
            reduction_time += formula_reduction_time;
        }
    }
    let canonical_samples: Vec<NodeCounts> =
        samples.iter().map(|&counts| NodeCounts { merged: counts.canonical, ..counts }).collect();
    print_row("canonical", &canonical_samples, unfold_time + reduction_time);
    print_row("syntactic", &samples, unfold_time);
    if let Some(plot_path) = plot_path {
        std::fs::write(plot_path, render_scatter_plot(&samples))?;
    }
    if !is_syntactic_only {
        let mut unfold_time = Duration::ZERO;
        for (formula, sample) in satisfiable_formulas.iter().zip(&mut samples) {
            let (diagram, formula_unfold_time) =
                measure_time(|| formula.unfold_diagram(Merge::Semantic));
            let counts = diagram.count_nodes();
            assert_eq!(
                counts.canonical, sample.canonical,
                "the canonical node count depends on the merge mode"
            );
            *sample = counts;
            unfold_time += formula_unfold_time;
        }
        print_row("semantic", &samples, unfold_time);
    }
    Ok(())
}

/// Returns the result of `operation` and its wall time.
fn measure_time<T>(operation: impl FnOnce() -> T) -> (T, Duration) {
    let start_time = Instant::now();
    (operation(), start_time.elapsed())
}

/// Prints the distribution of the ratio `merged / canonical` over `samples`.
fn print_row(label: &str, samples: &[NodeCounts], elapsed: Duration) {
    let mut ratios: Vec<f64> =
        samples.iter().map(|counts| counts.merged as f64 / counts.canonical as f64).collect();
    ratios.sort_by(f64::total_cmp);
    let sample_count = samples.len();
    let node_count: usize = samples.iter().map(|counts| counts.merged).sum();
    let [min, median, max] = [0, sample_count / 2, sample_count - 1].map(|rank| ratios[rank]);
    let equal_count = samples.iter().filter(|counts| counts.merged == counts.canonical).count();
    let equal_percent = 100.0 * equal_count as f64 / sample_count as f64;
    println!(
        "{label:10}{sample_count:13}{node_count:10}{min:8.2}{median:8.2}{max:8.2}{equal_percent:7.1}%{:9.1}",
        elapsed.as_secs_f64()
    );
}

/// Returns a log-log SVG plot of `samples`. Samples that map to the same pixel share one marker.
fn render_scatter_plot(samples: &[NodeCounts]) -> String {
    let decade_count = samples.iter().map(|counts| counts.merged.ilog10() + 1).max().unwrap_or(1);
    let to_pixel = |node_count: usize| {
        (400.0 * (node_count as f64).log10() / f64::from(decade_count)).round() as i32
    };
    let pixels: BTreeSet<(i32, i32)> = samples
        .iter()
        .map(|counts| (to_pixel(counts.canonical), 400 - to_pixel(counts.merged)))
        .collect();
    let markers: String = pixels.iter().map(|(x, y)| format!("M{x} {y}h0")).collect();
    let render_tick = |exponent| {
        let node_count = 10usize.pow(exponent);
        let x = to_pixel(node_count);
        let y = 400 - x;
        format!(
            r##"<path d="M{x} 0v400M0 {y}h400" stroke="#ddd"/><text x="{x}" y="416">{node_count}</text><text x="-6" y="{y}" dy="4" text-anchor="end">{node_count}</text>"##
        )
    };
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-70 -15 500 460" width="500" font-family="sans-serif" font-size="12" text-anchor="middle">
<rect x="-70" y="-15" width="500" height="460" fill="white"/>
{}
<path d="M0 400L400 0" stroke="#999"/>
<path d="{markers}" stroke="#2b6cb0" stroke-opacity="0.6" stroke-width="3" stroke-linecap="round"/>
<text x="200" y="436">nodes of the canonical diagram</text>
<text transform="translate(-54 200) rotate(-90)">nodes with syntactic merging</text>
</svg>
"##,
        (0..=decade_count).map(render_tick).collect::<String>()
    )
}
