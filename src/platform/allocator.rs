//! The executable's global allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

/// The system allocator with two additions. Large blocks use transparent huge pages, which avoids
/// most page faults. A failed allocation prints an SMT-LIB error and exits with status 1.
pub struct ProcessAllocator;

/// Returns `block`, the result of allocating `size` bytes, unless it is null.
#[inline]
fn finish_allocation(block: *mut u8, size: usize) -> *mut u8 {
    const MIN_HUGE_PAGE_BLOCK_BYTES: usize = 4 << 20;
    if block.is_null() {
        exit_out_of_memory();
    }
    if size >= MIN_HUGE_PAGE_BLOCK_BYTES {
        request_huge_pages(block, size);
    }
    block
}

#[cfg(target_os = "linux")]
fn request_huge_pages(block: *mut u8, size: usize) {
    const PAGE_BYTES: usize = 4 << 10;
    let page_offset = block.addr() % PAGE_BYTES;
    let page_start = block.wrapping_sub(page_offset);
    // SAFETY: the advice changes no memory contents, and its failure is harmless.
    unsafe { libc::madvise(page_start.cast(), size + page_offset, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn request_huge_pages(_block: *mut u8, _size: usize) {}

/// Neither allocates nor locks. The reaper process of the registry kills the solver processes.
#[cold]
fn exit_out_of_memory() -> ! {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    const RESPONSE: &str = "(error \"out of memory\")\n";
    // SAFETY: `RESPONSE` is valid for the write, and the other calls take no pointer.
    unsafe {
        while IS_EXITING.swap(true, Ordering::Relaxed) {
            libc::pause();
        }
        libc::write(libc::STDOUT_FILENO, RESPONSE.as_ptr().cast(), RESPONSE.len());
        libc::_exit(1)
    }
}

// SAFETY: each call is forwarded to the system allocator unchanged.
unsafe impl GlobalAlloc for ProcessAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        finish_allocation(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        finish_allocation(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        finish_allocation(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
