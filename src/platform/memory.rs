//! The memory that the machine has and that this process uses.

use std::sync::LazyLock;

use rustix::param::page_size;

use super::process_registry::get_process_ids;

/// Returns half of the memory of the machine or the container, in bytes.
pub fn get_default_memory_limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let paths = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
        let container_bytes =
            paths.into_iter().find_map(read_numbers).map_or(u64::MAX, |[bytes]| bytes);
        // SAFETY: `sysconf` only reads a setting.
        let page_count = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }.unsigned_abs();
        (page_count * page_size() as u64).min(container_bytes) / 2
    });
    *LIMIT
}

/// Returns the resident bytes of this process and its solver processes, without shared pages.
pub fn get_resident_bytes() -> u64 {
    let processes = get_process_ids().into_iter().map(|pid| pid.to_string()).chain(["self".into()]);
    let sizes = processes.filter_map(|process| read_numbers(&format!("/proc/{process}/statm")));
    sizes.map(|[_, resident, shared]| resident.saturating_sub(shared)).sum::<u64>()
        * page_size() as u64
}

/// Returns whether `message` contains the system's text for a refused allocation.
pub fn is_out_of_memory_message(message: &str) -> bool {
    message.contains(&std::io::Error::from_raw_os_error(libc::ENOMEM).to_string())
}

fn read_numbers<const N: usize>(path: &str) -> Option<[u64; N]> {
    let text = std::fs::read_to_string(path).ok()?;
    let numbers = text.split_whitespace().take(N).map_while(|word| word.parse().ok());
    numbers.collect::<Vec<u64>>().try_into().ok()
}
