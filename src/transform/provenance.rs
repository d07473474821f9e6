//! Clause provenance, for the back-translation of derivations.
//!
//! A pass records how it obtained each clause: from the input, or by rewriting, resolution or
//! merging of clauses recorded earlier. A derivation step of an output clause expands recursively
//! into steps of input clauses.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::BackTranslator;
use crate::chc::{Clause, Derivation, DerivationStep};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::stack::ensure_stack;
use crate::term::{Substitution, Term};

define_index_type! {
   /// Identifies a clause recorded in a [`Provenance`].
   pub struct ProvenanceId = usize;
}

/// A clause with its entry in a [`Provenance`].
#[derive(Clone)]
pub struct TracedClause {
    pub clause: Clause,
    pub provenance_id: ProvenanceId,
}

/// A replacement for a source clause, with a body atom for each of its body atoms.
pub struct ClauseRewrite {
    pub clause: Clause,
    /// For each variable of the source clause, its value as a term over the variables of `clause`.
    /// A variable that `clause` does not contain may take any value.
    pub variable_images: Vec<Term>,
}

/// A recorded clause, with images for its variables as in [`ClauseRewrite::variable_images`].
pub struct ClauseInstance {
    pub provenance_id: ProvenanceId,
    pub variable_images: Vec<Term>,
}

pub enum ClauseSource {
    /// The input clause with this index.
    Input(usize),
    Rewritten(ClauseInstance),
    /// The body of each of `inners` replaces the atom of `outer` at its index. The indices are
    /// ascending.
    Resolvent {
        outer: ClauseInstance,
        inners: Vec<(usize, ClauseInstance)>,
    },
    /// A disjunction of clauses, each with the condition under which it applies.
    Merged(Vec<(Term, ClauseInstance)>),
}

struct ProvenanceEntry {
    variables: Vec<Term>,
    premise_count: usize,
    source: ClauseSource,
}

#[derive(Default)]
pub struct Provenance {
    entries: IndexVec<ProvenanceId, ProvenanceEntry>,
    /// The entry of each output clause, by clause index.
    output_ids: Vec<ProvenanceId>,
}

impl Provenance {
    /// Records `clause` as the input clause at `index`, and returns its identifier.
    pub fn record_input(&mut self, index: usize, clause: &Clause) -> ProvenanceId {
        self.add_entry(Vec::new(), clause, ClauseSource::Input(index))
    }

    /// Records `clause` as the input clause at `index`, and returns a copy of it.
    pub fn copy_input(&mut self, index: usize, clause: &Clause) -> TracedClause {
        TracedClause { provenance_id: self.record_input(index, clause), clause: clause.clone() }
    }

    /// Records a rewrite of the clause `source_id`, and returns the rewritten clause.
    pub fn record_rewrite(
        &mut self,
        source_id: ProvenanceId,
        ClauseRewrite { clause, variable_images }: ClauseRewrite,
    ) -> TracedClause {
        self.record_clause(
            clause,
            ClauseSource::Rewritten(ClauseInstance { provenance_id: source_id, variable_images }),
        )
    }

    /// Records that `clause` was obtained from `source`, and returns it with its identifier.
    pub fn record_clause(&mut self, clause: Clause, source: ClauseSource) -> TracedClause {
        TracedClause {
            provenance_id: self.add_entry(clause.variables.clone(), &clause, source),
            clause,
        }
    }

    /// Returns this provenance with `clauses` as the output of the pass.
    pub fn with_outputs(self, clauses: &[TracedClause]) -> Provenance {
        Provenance {
            output_ids: clauses.iter().map(|traced| traced.provenance_id).collect(),
            ..self
        }
    }

    fn add_entry(
        &mut self,
        variables: Vec<Term>,
        clause: &Clause,
        source: ClauseSource,
    ) -> ProvenanceId {
        self.entries.push(ProvenanceEntry { variables, premise_count: clause.body.len(), source })
    }
}

impl BackTranslator for Provenance {
    fn translate_derivation(
        &self,
        cx: &mut Context,
        derivation: Derivation,
    ) -> SolveResult<Derivation> {
        let mut builder = DerivationBuilder {
            provenance: self,
            steps: Vec::new(),
            step_cache: FxHashMap::default(),
        };
        let mut step_indices = Vec::with_capacity(derivation.steps.len());
        for DerivationStep { clause_index, values, premises } in derivation.steps {
            let premises = premises.into_iter().map(|premise| step_indices[premise]).collect();
            step_indices.push(builder.expand_step(
                cx,
                self.output_ids[clause_index],
                values,
                premises,
            )?);
        }
        let mut loops = derivation.loops;
        for accelerated_loop in &mut loops {
            accelerated_loop.step_range = step_indices[accelerated_loop.get_entry_step()] + 1
                ..step_indices[accelerated_loop.step_range.end - 1] + 1;
            accelerated_loop.convert_counter_to_bv(
                &mut cx.terms,
                &mut builder.steps[accelerated_loop.step_range.clone()],
            );
        }
        Ok(Derivation { steps: builder.steps, loops })
    }
}

struct DerivationBuilder<'a> {
    provenance: &'a Provenance,
    steps: Vec<DerivationStep>,
    /// The step index of each expanded instance of an inlined clause. Without sharing, a derivation
    /// can grow exponentially.
    step_cache: FxHashMap<(ProvenanceId, Vec<Term>), usize>,
}

impl DerivationBuilder<'_> {
    /// Appends the input steps for the instance of clause `provenance_id` with `values` and
    /// `premises`. Returns the index of the last step.
    fn expand_step(
        &mut self,
        cx: &mut Context,
        provenance_id: ProvenanceId,
        values: Vec<Term>,
        mut premises: Vec<usize>,
    ) -> SolveResult<usize> {
        cx.budget.charge_ticks(20 + 5 * values.len() as u64)?;
        let ProvenanceEntry { variables, source, .. } = &self.provenance.entries[provenance_id];
        let build_valuation =
            || Substitution::from_slices(variables, &values).with_default_values();
        let (mut valuation, last_instance) = match source {
            &ClauseSource::Input(clause_index) => {
                self.steps.push(DerivationStep { clause_index, values, premises });
                return Ok(self.steps.len() - 1);
            }
            ClauseSource::Rewritten(instance) => (build_valuation(), instance),
            ClauseSource::Resolvent { outer, inners } => {
                let mut valuation = build_valuation();
                let mut remaining_premises = std::mem::take(&mut premises).into_iter();
                for (position, inner) in inners {
                    premises.extend(remaining_premises.by_ref().take(position - premises.len()));
                    let values = valuation.apply_to_terms(&mut cx.terms, &inner.variable_images);
                    let premise_count = self.provenance.entries[inner.provenance_id].premise_count;
                    let inner_premises = remaining_premises.by_ref().take(premise_count).collect();
                    premises.push(self.expand_step_cached(
                        cx,
                        inner.provenance_id,
                        values,
                        inner_premises,
                    )?);
                }
                premises.extend(remaining_premises);
                (valuation, outer)
            }
            ClauseSource::Merged(cases) => {
                let mut valuation = build_valuation();
                // A step in a loop uses the case of iteration 0, where the counter has its default
                // value. A condition with an unspecified term is preferred to a false one.
                // Replaying the derivation verifies both choices.
                let mut first_iteration = Substitution::default().with_default_values();
                let rank_case = |(condition, _): &&(Term, ClauseInstance)| {
                    let value = valuation.apply_to_term(&mut cx.terms, *condition);
                    let value = first_iteration.apply_to_term(&mut cx.terms, value);
                    (value == Term::FALSE, value != Term::TRUE)
                };
                let (_, instance) = cases
                    .iter()
                    .min_by_key(rank_case)
                    .expect("a merged clause has at least one case");
                (valuation, instance)
            }
        };
        let values = valuation.apply_to_terms(&mut cx.terms, &last_instance.variable_images);
        ensure_stack(|| self.expand_step(cx, last_instance.provenance_id, values, premises))
    }

    fn expand_step_cached(
        &mut self,
        cx: &mut Context,
        provenance_id: ProvenanceId,
        values: Vec<Term>,
        premises: Vec<usize>,
    ) -> SolveResult<usize> {
        let key = (provenance_id, values.clone());
        if let Some(&step_index) = self.step_cache.get(&key) {
            return Ok(step_index);
        }
        let step_index = ensure_stack(|| self.expand_step(cx, provenance_id, values, premises))?;
        self.step_cache.insert(key, step_index);
        Ok(step_index)
    }
}
