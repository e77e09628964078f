//! The results of raw system calls.

use std::io;

/// Turns a negative result into the error that `errno` names. It does not allocate, so it is safe after a fork.
pub fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
