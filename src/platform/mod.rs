//! Operating-system calls. No other module depends on a particular system.

mod allocator;
mod child_pipe;
mod clock;
mod memory;
pub mod process_registry;
mod signals;

pub use allocator::ProcessAllocator;
pub use child_pipe::{ANCESTORS_ENV_VAR, ChildPipe};
pub use clock::get_thread_cpu_time;
pub use memory::{get_default_memory_limit, get_resident_bytes, is_out_of_memory_message};
pub use signals::{install_interrupt_handler, wait_for_stdout_hangup};
