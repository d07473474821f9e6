//! Input formats. Each has a directory with a reader that builds a [`Problem`](crate::problem::Problem).

pub mod smtlib;
