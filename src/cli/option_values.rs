//! The command-line name and help text of each value of an enumerated option.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::options::{
    BackendChoice, Direction, Engine, GraphKind, Merge, Strategy, Transform, View,
};

macro_rules! impl_value_enum {
    ($type:ident { $($variant:ident => $name:literal: $help:literal,)* }) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($name).help($help),)*
                })
            }
        }
    };
}

impl_value_enum!(Engine {
    Auto => "auto": "A portfolio that is selected by the system's features",
    Diagram => "diagram": "Reachability over substitution diagrams",
    Abstraction => "abstraction": "Predicate abstraction over substitution diagrams",
    Bmc => "bmc": "Bounded model checking",
    Kind => "kind": "k-induction with generated invariants",
    Pdr => "pdr": "Property-directed reachability",
    Concolic => "concolic": "Concolic execution with loop acceleration",
    Trl => "trl": "Transitive relation learning",
    Pdkind => "pdkind": "Property-directed k-induction",
});

impl_value_enum!(View {
    Auto => "auto": "Every encoding that applies",
    Plain => "plain": "The original theories",
    Integers => "integers": "Bit-vectors as bounded integers",
    Bits => "bits": "Bit-vectors as single bits",
    Cells => "cells": "Arrays abstracted to one or two cells",
    Folds => "folds": "Recursive datatypes abstracted to sizes, sums and other catamorphisms",
});

impl_value_enum!(Transform {
    Equalities => "equalities": "Substitute the variables that an equality defines",
    Constants => "constants": "Propagate predicate arguments that are constant or equal to another",
    Prune => "prune": "Remove clauses that are underivable or irrelevant to every query",
    Inline => "inline": "Replace non-recursive predicates by their definitions",
    Merge => "merge": "Join clauses with the same body and head predicates into a disjunction",
    Slice => "slice": "Remove predicate arguments that no query depends on",
    Records => "records": "Replace arguments of single-constructor datatypes by their fields",
    Locals => "locals": "Eliminate variables and arrays that occur only in a constraint",
    Operators => "operators": "Lift ite terms out of comparisons and arithmetic",
    Quantifiers => "quantifiers": "Eliminate quantifiers in constraints",
});

impl_value_enum!(Strategy {
    Auto => "auto": "Generalized saturation and breadth-first search in parallel",
    Bfs => "bfs": "Breadth-first search",
    Saturation => "saturation": "Saturation",
    Generalized => "generalized": "Saturation that fires each event from the highest level it writes",
});

impl_value_enum!(Direction {
    Auto => "auto": "Forward and backward search in parallel",
    Forward => "forward": "From the initial states",
    Backward => "backward": "From the bad states",
});

impl_value_enum!(Merge {
    Auto => "auto": "Syntactic, and also semantic on levels with many nodes",
    Syntactic => "syntactic": "The formulas have the same normal form",
    Semantic => "semantic": "An external SMT solver proves the formulas equivalent",
});

impl_value_enum!(BackendChoice {
    Auto => "auto": "The built-in solver, with an external solver as its fallback",
    Builtin => "builtin": "Only the built-in solver",
    Pipe => "pipe": "Only a solver process",
    Z3 => "z3": "Only the linked Z3, in a build with the z3 feature",
});

impl_value_enum!(GraphKind {
    Relation => "relation": "The unfolded part of the transition relation's diagrams",
    States => "states": "The decision diagram of the reachable states",
    Clauses => "clauses": "The predicate dependency graph",
    Trace => "trace": "The counterexample",
});
