//! Z3 as the reference Horn solver, and as the checker of printed models and proofs.
//!
//! Witnesses are checked against the script's source text, so no Sathorn code is trusted.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use fastrand::Rng;

use super::sexpr::Sexpr::{Atom, List};
use super::sexpr::{Script, Sexpr, join_sexprs, parse_sexprs};

/// The maximum number of randomly sampled proof steps that are checked besides the final step.
const MAX_SAMPLED_STEPS: usize = 24;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

/// `Ok(true)` for a valid witness, `Ok(false)` if Z3 cannot decide, `Err` for an invalid witness.
pub type ValidationResult = Result<bool, String>;

struct Z3Process {
    child: Child,
    stdout_lines: Receiver<String>,
}

impl Z3Process {
    fn spawn() -> Z3Process {
        let mut child = Command::new("z3")
            .arg("-in")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("failed to spawn z3 from PATH");
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (sender, stdout_lines) = channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Z3Process { child, stdout_lines }
    }
}

impl Drop for Z3Process {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A satisfiability query for `formula`, with the predicates interpreted by `definitions`.
#[derive(Debug)]
struct Query {
    definitions: String,
    formula: String,
}

/// A hyper-resolution step that derives the fact `conclusion` from the facts `premises`.
struct ProofStep<'p> {
    premises: Vec<&'p Sexpr>,
    conclusion: &'p Sexpr,
}

/// A Z3 process that is reused across queries, and restarted after it hangs or exits.
#[derive(Default)]
pub struct Z3Oracle {
    process: Option<Z3Process>,
}

impl Z3Oracle {
    /// Returns the response lines for `commands`. They are incomplete if Z3 hangs or exits.
    fn send_commands(&mut self, commands: &str) -> Vec<String> {
        let process = self.process.get_or_insert_with(Z3Process::spawn);
        let mut stdin = process.child.stdin.as_ref().expect("stdin is piped");
        _ = stdin.write_all(format!("{commands} (echo \"end\")\n").as_bytes());
        let mut responses = Vec::new();
        while let Ok(line) = process.stdout_lines.recv_timeout(RESPONSE_TIMEOUT) {
            if line == "end" {
                return responses;
            }
            responses.push(line);
        }
        self.process = None;
        responses
    }

    /// Returns the verdict of Z3's Horn engine, or `None` if it has none within a small `rlimit`.
    pub fn solve_horn_script(&mut self, script: &Script) -> Option<String> {
        let commands = format!("(reset) (set-option :rlimit 100000) {script} (check-sat)");
        self.send_commands(&commands).into_iter().next().filter(|line| line.ends_with("sat"))
    }

    /// Checks that Z3 responds `expected` to each of `queries`.
    fn check_queries(
        &mut self,
        script: &Script,
        queries: &[Query],
        expected: &str,
    ) -> ValidationResult {
        let sorts = join_sexprs(&script.sorts, "");
        let macros = join_sexprs(&script.macros, "");
        let mut commands = format!("(set-option :timeout 2000) (push) {sorts} ");
        for Query { definitions, formula } in queries {
            commands +=
                &format!("(push) {definitions} {macros} (assert {formula}) (check-sat) (pop)\n");
        }
        commands += "(pop)";
        let mut confirmed_count = 0;
        for (index, response) in self.send_commands(&commands).iter().enumerate() {
            if response == expected {
                confirmed_count += 1;
            } else if response != "unknown" && !response.contains("canceled") {
                let query = queries.get(index);
                return Err(format!("z3 responded {response}, expected {expected}, to {query:?}"));
            }
        }
        Ok(confirmed_count == queries.len())
    }

    /// Checks that the definitions in `model` satisfy every clause of `script`.
    pub fn validate_model(&mut self, script: &Script, model: &Sexpr) -> ValidationResult {
        let query = Query {
            definitions: join_sexprs(model.get_children(), " "),
            formula: format!("(not (and true {}))", join_sexprs(&script.clauses, " ")),
        };
        self.check_queries(script, &[query], "unsat")
    }

    /// Checks the final step of `proof` and a sample of the others. A step is valid if some clause
    /// is violated when body atoms are true only for its premises, and head atoms are false only
    /// for its conclusion.
    pub fn validate_proof(&mut self, script: &Script, proof: &Sexpr) -> ValidationResult {
        let goal = proof.get_children()[1].get_operands()[0].get_head();
        let mut steps = parse_proof_steps(&proof.get_children()[2].get_operands()[0])?;
        let final_step = steps
            .pop()
            .filter(|step| step.conclusion.get_head() == goal)
            .ok_or_else(|| format!("the final proof step does not derive the goal {goal}"))?;
        Rng::with_seed(0).shuffle(&mut steps);
        steps.truncate(MAX_SAMPLED_STEPS);
        steps.push(final_step);

        let clauses: Vec<String> = script
            .clauses
            .iter()
            .map(|clause| format!(" {}", rename_head_predicates(script, clause, true)))
            .collect();
        let build_query = |step: &ProofStep| {
            let head_symbol = get_head_symbol(script, get_predicate_name(step.conclusion));
            let candidate_clauses: String = clauses
                .iter()
                .filter(|clause| head_symbol.as_ref().is_none_or(|symbol| clause.contains(symbol)))
                .cloned()
                .collect();
            Query {
                definitions: build_step_interpretation(script, step),
                formula: format!("(not (and true {candidate_clauses}))"),
            }
        };
        let queries: Vec<Query> = steps.iter().map(build_query).collect();
        self.check_queries(script, &queries, "sat")
    }
}

/// Returns the steps that the nested `let` expressions of `proof_term` bind, in order.
fn parse_proof_steps(mut proof_term: &Sexpr) -> Result<Vec<ProofStep<'_>>, String> {
    let mut facts_by_name = BTreeMap::new();
    let mut steps = Vec::new();
    while let ("let", [bindings, body]) = (proof_term.get_head(), proof_term.get_operands()) {
        if let [step_name, step] = bindings.get_children()[0].get_children()
            && let [_hyper_res, _clause, premise_names @ .., conclusion] = step.get_children()
        {
            let mut premises = Vec::new();
            for premise_name in premise_names {
                let Some(&premise) = facts_by_name.get(premise_name.get_head()) else {
                    return Err(format!(
                        "step {step_name} uses the unbound premise {premise_name}"
                    ));
                };
                premises.push(premise);
            }
            steps.push(ProofStep { premises, conclusion });
            facts_by_name.insert(step_name.get_head(), conclusion);
        }
        proof_term = body;
    }
    Ok(steps)
}

/// Returns the symbol that replaces `predicate` in clause heads, or `None` if it is undeclared.
fn get_head_symbol(script: &Script, predicate: &str) -> Option<String> {
    let index = script.iter_signatures().position(|(name, _)| name == predicate)?;
    Some(format!("conclusion!{index}!"))
}

/// Replaces each positive occurrence of a predicate in `formula` by its head symbol.
/// `is_positive` is the polarity of `formula` itself.
fn rename_head_predicates(script: &Script, formula: &Sexpr, is_positive: bool) -> Sexpr {
    let operands = formula.get_operands();
    if is_positive && let Some(head_symbol) = get_head_symbol(script, formula.get_head()) {
        if operands.is_empty() {
            return Atom(head_symbol);
        }
        return List([&[Atom(head_symbol)], operands].concat());
    }
    let List(children) = formula else { return formula.clone() };
    let get_child_polarity = |index: usize| match formula.get_head() {
        _ if index == 0 => None,
        "and" | "or" => Some(is_positive),
        "not" => Some(!is_positive),
        "=>" => Some(is_positive == (index == operands.len())),
        "forall" | "exists" | "let" | "ite" if index > 1 => Some(is_positive),
        "!" if index == 1 => Some(is_positive),
        _ => None,
    };
    let rename_child = |(index, child): (usize, &Sexpr)| match get_child_polarity(index) {
        Some(polarity) => rename_head_predicates(script, child, polarity),
        None => child.clone(),
    };
    List(children.iter().enumerate().map(rename_child).collect())
}

fn get_predicate_name(fact: &Sexpr) -> &str {
    match fact.get_head() {
        "let" => get_predicate_name(&fact.get_operands()[1]),
        name => name,
    }
}

/// Returns a formula that equates each `parameter!i` with the `i`th argument of `fact`.
fn build_argument_equalities(fact: &Sexpr) -> String {
    if let ("let", [bindings, body]) = (fact.get_head(), fact.get_operands()) {
        return format!("(let {bindings} {})", build_argument_equalities(body));
    }
    let format_equality = |(index, value)| format!(" (= parameter!{index} {value})");
    let equalities: String = fact.get_operands().iter().enumerate().map(format_equality).collect();
    format!("(and true {equalities})")
}

/// Defines each predicate as the set of `step`'s premises, and its head symbol as the complement
/// of `step`'s conclusion.
fn build_step_interpretation(script: &Script, step: &ProofStep) -> String {
    let mut definitions = String::new();
    for (name, sorts) in script.iter_signatures() {
        let format_parameter = |(index, sort)| format!("(parameter!{index} {sort})");
        let parameters: String = sorts.iter().enumerate().map(format_parameter).collect();
        let build_disjuncts = |facts: &[&Sexpr]| -> String {
            facts
                .iter()
                .filter(|fact| get_predicate_name(fact) == name)
                .map(|fact| build_argument_equalities(fact))
                .collect()
        };
        let premises = build_disjuncts(&step.premises);
        let conclusion = build_disjuncts(&[step.conclusion]);
        let head_symbol = get_head_symbol(script, name).expect("`name` is a declared predicate");
        definitions += &format!(
            "(define-fun {name} ({parameters}) Bool (or false {premises}))
             (define-fun {head_symbol} ({parameters}) Bool (not (or false {conclusion})))"
        );
    }
    definitions
}

#[test]
fn rejects_invalid_witnesses() {
    let text = "(declare-fun P (Int) Bool) (assert (P 0)) (assert (not (P 2)))
        (assert (forall ((x Int)) (=> (P x) (P (+ x 2)))))";
    let script = Script::parse(text).unwrap();
    let mut oracle = Z3Oracle::default();
    let invalid_model = &parse_sexprs("((define-fun P ((x Int)) Bool (= x 0)))")[0];
    let error = oracle.validate_model(&script, invalid_model).unwrap_err();
    assert!(error.starts_with("z3 responded sat,"), "{error}");
    for (second_step, final_premise, is_valid) in
        [("s0 (P 2)", "s1", true), ("(P 2)", "s1", false), ("s0 (P 2)", "s0", false)]
    {
        let proof = format!(
            "((set-logic HORN) (declare-fun q () Bool) (proof (let ((s0 (h r (P 0))))
             (let ((s1 (h r {second_step}))) (let ((s2 (h r {final_premise} q))) end)))))"
        );
        match oracle.validate_proof(&script, &parse_sexprs(&proof)[0]) {
            Ok(is_validated) => assert!(is_valid && is_validated, "{proof}"),
            Err(error) => assert!(!is_valid && error.starts_with("z3 responded unsat,"), "{error}"),
        }
    }
}
