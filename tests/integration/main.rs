//! The integration tests, with one module for each topic. They are linked as one binary and share
//! one process, so a test that sets a memory limit or sends a signal must run the `sathorn` binary.

mod abstraction;
mod client_dialogues;
mod command_line;
mod comments;
mod cvc5;
mod diagram;
mod dialect;
mod differential;
mod documentation;
mod encodings;
mod examples;
mod input_files;
mod large_inputs;
mod library;
mod limits;
mod loop_acceleration;
mod module_dependencies;
mod non_horn;
mod pdr;
mod portfolio;
mod progress;
mod protocol;
mod rsmt2_client;
mod rules;
mod scopes;
mod solver_faults;
mod state_space;
mod support;
mod symbol_names;
mod syntax;
mod temporal;
mod theories;
mod transforms;
mod unsupported_declarations;
mod witness_output;

// Generators that the benchmarks share.
#[path = "../../benches/node_counts/formulas.rs"]
mod formulas;
#[path = "../../benches/model_families/models.rs"]
mod models;
