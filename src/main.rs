//! The `sathorn` executable.

use sathorn::program::{ProcessAllocator, run_command_line};

#[global_allocator]
static ALLOCATOR: ProcessAllocator = ProcessAllocator;

fn main() {
    run_command_line()
}
