//! Lemma sharing between the portfolio engines that solve the same system.
//!
//! Invariant: every prefix of the store is inductive. An engine publishes only lemmas that are
//! inductive relative to those it has already published or received, and a reader consumes all
//! available entries. An engine's model must therefore include every lemma that it has received.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::chc::{ChcSystem, Model};
use crate::sync::lock_mutex;
use crate::term::{FunctionId, SerializedTerm, Term, TermStore};

/// A predicate and an invariant over its parameters.
pub type Lemma = (FunctionId, Term);

struct SharedLemma {
    /// The hash of the clauses for which the lemma was proved.
    system_fingerprint: u64,
    predicate: FunctionId,
    formula: SerializedTerm,
}

/// The append-only lemma list shared by the threads of one portfolio run.
#[derive(Clone, Default)]
pub struct SharedLemmaStore {
    lemmas: Arc<Mutex<Vec<SharedLemma>>>,
}

/// One engine's connection to the lemma store. The default value has a private store, for an
/// engine that solves a derived system.
#[derive(Default)]
pub struct LemmaChannel {
    store: SharedLemmaStore,
    system_fingerprint: u64,
    read_offset: usize,
    seen_lemmas: FxHashSet<Lemma>,
    /// Set once a lemma cannot be serialized, because later lemmas may depend on it.
    is_publishing_disabled: bool,
}

impl SharedLemmaStore {
    /// Returns a channel that shares lemmas with every channel whose `system` has the same clauses.
    pub fn open_channel(&self, system: &ChcSystem) -> LemmaChannel {
        let system_fingerprint = FxBuildHasher.hash_one(&system.clauses);
        LemmaChannel { store: self.clone(), system_fingerprint, ..LemmaChannel::default() }
    }
}

impl LemmaChannel {
    /// Publishes the conjuncts of `lemmas` that this channel has neither sent nor received.
    pub fn publish_lemmas(
        &mut self,
        terms: &mut TermStore,
        lemmas: impl IntoIterator<Item = Lemma>,
    ) {
        let mut new_lemmas = Vec::new();
        for (predicate, lemma) in lemmas {
            for conjunct in terms.collect_conjuncts(lemma) {
                if self.is_publishing_disabled || !self.seen_lemmas.insert((predicate, conjunct)) {
                    continue;
                }
                match SerializedTerm::from_term(
                    terms,
                    conjunct,
                    &terms.get_function(predicate).parameters,
                ) {
                    Some(formula) => new_lemmas.push(SharedLemma {
                        system_fingerprint: self.system_fingerprint,
                        predicate,
                        formula,
                    }),
                    None => self.is_publishing_disabled = true,
                }
            }
        }
        if !self.is_publishing_disabled {
            lock_mutex(&self.store.lemmas).append(&mut new_lemmas);
        }
    }

    /// Returns the lemmas that other engines have published since the previous call.
    pub fn receive_lemmas(&mut self, terms: &mut TermStore) -> Vec<Lemma> {
        let shared_lemmas = lock_mutex(&self.store.lemmas);
        let mut received_lemmas = Vec::new();
        for shared in &shared_lemmas[self.read_offset..] {
            if shared.system_fingerprint != self.system_fingerprint {
                continue;
            }
            let parameters = terms.get_function(shared.predicate).parameters.clone();
            let lemma = (shared.predicate, shared.formula.to_term(terms, &parameters));
            if self.seen_lemmas.insert(lemma) {
                received_lemmas.push(lemma);
            }
        }
        self.read_offset = shared_lemmas.len();
        received_lemmas
    }

    /// Conjoins the result of [`Self::receive_lemmas`] to `model`, and returns those lemmas.
    pub fn strengthen_model(&mut self, terms: &mut TermStore, model: &mut Model) -> Vec<Lemma> {
        let lemmas = self.receive_lemmas(terms);
        for group in lemmas.chunk_by(|(left, _), (right, _)| left == right) {
            let (predicate, _) = group[0];
            let mut conjuncts = vec![model.get_definition(predicate)];
            conjuncts.extend(group.iter().map(|&(_, lemma)| lemma));
            model.set_definition(predicate, terms.make_and(&conjuncts));
        }
        lemmas
    }
}
