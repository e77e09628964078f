//! Waits for a helper process to answer.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags};

use super::pipes::OutputPipes;
use super::process_group::ProcessGroup;
use super::scratch::Scratch;
use super::watch::poll;

/// Meanwhile answers the gate and reads the output, since the helper could otherwise block on either.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only the sandbox needs them"))]
pub fn wait_until_readable(
    control: &UnixStream,
    group: &mut ProcessGroup,
    scratch: &mut Scratch,
    mut output: Option<&mut OutputPipes>,
    timeout: Duration,
) -> Result<()> {
    let started = Instant::now();
    loop {
        let time_left = timeout.checked_sub(started.elapsed()).ok_or(io::Error::from(io::ErrorKind::TimedOut))?;
        let mut fds = vec![PollFd::new(control, PollFlags::IN)];
        #[cfg(target_os = "linux")]
        if let Some(gate) = &group.gate {
            fds.push(PollFd::new(gate, PollFlags::IN));
        }
        fds.extend(output.iter().flat_map(|output| output.poll_fds()));
        poll(&mut fds, time_left)?;
        let events: Vec<PollFlags> = fds.iter().map(PollFd::revents).collect();
        #[cfg(target_os = "linux")]
        if let Some(gate) = &mut group.gate
            && events[1].contains(PollFlags::IN)
            && let Some(request) = gate.receive()
        {
            gate.answer(request, scratch)?;
        }
        if let Some(output) = &mut output {
            output.read()?;
        }
        if !events[0].is_empty() {
            return Ok(());
        }
    }
}
