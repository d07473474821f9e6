//! The CHC solving engines. Each takes a system and returns a certificate, which the dispatcher
//! checks.

pub mod abstraction;
pub mod bmc;
pub mod concolic;
pub mod diagram;
mod farkas;
mod invariants;
pub mod k_induction;
pub mod lemma_sharing;
mod normalized_clause;
pub mod pdkind;
pub mod pdr;
mod regions;
mod strengthen;
pub mod trl;
mod unrolling;

use crate::chc::{Derivation, Model};
use crate::diagram::DiagramInvariant;

pub enum Certificate {
    /// An inductive model, as formulas.
    Model(Model),
    /// An inductive model, as decision diagrams.
    Diagram(Box<DiagramInvariant>),
    /// A counterexample: a derivation of a query.
    Derivation(Derivation),
}
