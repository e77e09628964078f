//! Ends a command that runs into an inherited limit with exit code 2 and the limit's name, and not by a signal.

use std::alloc::{GlobalAlloc, Layout};
use std::io;

use crate::ulimit::Ulimit;

/// How long before the kernel would kill us for our CPU time we stop by ourselves.
const CPU_MARGIN_MICROSECONDS: u64 = 250_000;

/// Call first of all.
pub fn prepare() {
    use Ulimit::*;
    // The soft limit on the size of files stays: it is met with a clear error, and programs get their own.
    for limit in [Data, AddressSpace, OpenFiles, CpuTime, Processes] {
        limit.lift();
    }
    // SAFETY: neither action needs a handler.
    unsafe {
        // A write then fails with an error, which names the file.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        // If our parent ignored it, the kernel would discard how our children ended.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
    if let Some(seconds) = CpuTime.hard() {
        let left = seconds.saturating_mul(1_000_000).saturating_sub(CPU_MARGIN_MICROSECONDS).max(1);
        let timer = libc::itimerval {
            it_interval: libc::timeval { tv_sec: 0, tv_usec: 0 },
            it_value: libc::timeval { tv_sec: (left / 1_000_000) as _, tv_usec: (left % 1_000_000) as _ },
        };
        // SAFETY: the handler only writes and exits, which is safe in one, and `timer` outlives the call.
        unsafe {
            libc::signal(libc::SIGPROF, out_of_time as *const () as libc::sighandler_t);
            libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut());
        }
    }
}

extern "C" fn out_of_time(_: libc::c_int) {
    stop("CPU time", Ulimit::CpuTime);
}

/// Takes no lock and allocates nothing.
fn stop(resource: &str, limit: Ulimit) -> ! {
    let hint = "\nhint: raise it in the shell or job that starts caseforge\n";
    for part in ["error: caseforge ran out of ", resource, " under the limit on ", limit.name(), hint] {
        let _ = rustix::io::write(rustix::stdio::stderr(), part.as_bytes());
    }
    // SAFETY: the call takes only a number.
    unsafe { libc::_exit(2) }
}

/// The next step for an error of the system's that means that something has run out.
pub fn hint_for(error: &anyhow::Error) -> Option<String> {
    // By its words, since libraries wrap such an error in ways that hide its number.
    let message = format!("{error:#}");
    let has = |errno| message.contains(&io::Error::from_raw_os_error(errno).to_string());
    let suspects: &[Ulimit] = if has(libc::ENOSPC) || has(libc::EDQUOT) {
        return Some("free some space on that disk, or write to another".into());
    } else if has(libc::EFBIG) {
        return Some(format!("raise the limit on {}", Ulimit::FileSize.name()));
    } else if has(libc::EMFILE) {
        &[Ulimit::OpenFiles]
    } else if has(libc::EAGAIN) || has(libc::ENOMEM) {
        // A thread that gets no stack fails as one too many does.
        &[Ulimit::Data, Ulimit::AddressSpace, Ulimit::Processes]
    } else {
        &[]
    };
    let limits: Vec<_> = suspects.iter().filter(|limit| limit.hard().is_some()).map(|limit| limit.describe()).collect();
    if limits.is_empty() { None } else { Some(format!("raise {}, or lower --jobs", limits.join(" or "))) }
}

/// An allocator that names the inherited limit when it gets no more memory, where Rust would abort.
pub struct NamingLimits<A>(pub A);

fn or_stop(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let limits = [Ulimit::Data, Ulimit::AddressSpace].into_iter().filter(|limit| limit.hard().is_some());
        if let Some(lowest) = limits.min_by_key(|limit| limit.hard()) {
            stop("memory", lowest);
        }
    }
    memory
}

// SAFETY: every call goes to the inner allocator unchanged, and `or_stop` neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for NamingLimits<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller keeps the same contract.
        or_stop(unsafe { self.0.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller keeps the same contract.
        or_stop(unsafe { self.0.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: our caller keeps the same contract.
        or_stop(unsafe { self.0.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: our caller keeps the same contract.
        unsafe { self.0.dealloc(memory, layout) }
    }
}
