//! Pseudo-terminals, for the output that depends on `isatty`.

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

/// Reading `master` fails with `EIO` once every copy of `slave` is closed.
pub struct PseudoTerminal {
    pub master: File,
    pub slave: File,
}

impl PseudoTerminal {
    /// Opens both descriptors with `O_CLOEXEC`, which `openpty` does not set. Otherwise the child
    /// processes of concurrent tests would keep `slave` open.
    pub fn open() -> PseudoTerminal {
        let master = open_device("/dev/ptmx");
        let descriptor = master.as_raw_fd();
        let mut buffer = [0u8; 64];
        // SAFETY: `descriptor` is open, and `buffer` is writable for the length that is passed.
        unsafe {
            assert_eq!(libc::unlockpt(descriptor), 0);
            assert_eq!(libc::ptsname_r(descriptor, buffer.as_mut_ptr().cast(), buffer.len()), 0);
        }
        let slave_path = CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap();
        PseudoTerminal { master, slave: open_device(slave_path) }
    }
}

fn open_device(path: &str) -> File {
    File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
}
