//! Novelty heuristic: prioritizes the regions whose features are new or rare (Lipovetzky and
//! Geffner, "Best-First Width Search").

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::engine::regions::{Region, RegionTree};
use crate::term::{Term, TermStore};

pub struct NoveltyHeuristic {
    /// The constants that occur in the clauses. Other numerals are abstracted to their sign and bit
    /// length, so that a counter does not yield a new feature in every iteration.
    clause_constants: FxHashSet<Term>,
    /// Hashes of a predicate, an argument index and an abstracted value.
    seen_features: FxHashSet<u64>,
    /// The number of ranked regions for each hash of a feature vector.
    occurrence_counts: FxHashMap<u64, u64>,
}

impl NoveltyHeuristic {
    pub fn new(terms: &TermStore, tree: &RegionTree) -> NoveltyHeuristic {
        let roots: Vec<Term> = tree
            .commands
            .iter()
            .flat_map(|command| command.next_state.iter().chain([&command.guard]))
            .copied()
            .collect();
        let constants =
            terms.collect_subterms(&roots).into_iter().filter(|&term| terms.is_value(term));
        NoveltyHeuristic {
            clause_constants: constants.chain([Term::FALSE, Term::TRUE]).collect(),
            seen_features: FxHashSet::default(),
            occurrence_counts: FxHashMap::default(),
        }
    }

    /// Records `region` and returns its rank: the number of earlier regions with the same feature
    /// vector, plus one if it has no new feature. Lower ranks are expanded first.
    pub fn rank_region(&mut self, terms: &TermStore, region: &Region) -> u64 {
        let mut has_new_feature = false;
        let mut vector_hash = 0;
        for (index, argument) in region.argument_terms.iter().enumerate() {
            let constant = self.clause_constants.get(argument);
            let magnitude = terms
                .as_numeral(*argument)
                .and_then(|value| value.floor().to_i64())
                .map(|value| (value < 0, value.unsigned_abs().leading_zeros()));
            let feature = FxBuildHasher.hash_one((region.predicate, index, constant, magnitude));
            has_new_feature |= self.seen_features.insert(feature);
            vector_hash = FxBuildHasher.hash_one((vector_hash, feature));
        }
        let occurrence_count = self.occurrence_counts.entry(vector_hash).or_default();
        *occurrence_count += 1;
        *occurrence_count - u64::from(has_new_feature)
    }
}
