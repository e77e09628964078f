//! Starts an interpreter that runs a script of ours: a fork server or a compiler.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::exec::conditions::{Metering, RunConditions};
use crate::exec::launch::{Launch, Launcher};
use crate::exec::launched::Launched;
use crate::exec::pipes::{InputPipe, OutputPipes};
use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::HashSeed;
use crate::exec::scratch::Scratch;
use crate::exec::waiting::wait_until_readable;
use crate::exec::watch::ConfinedProcess;

const START_TIMEOUT: Duration = Duration::from_secs(120);
/// As in `server.py`.
const FORK_AHEAD: &[u8] = b"\x02";

pub struct HelperLaunch<'a> {
    pub python: &'a Interpreter,
    pub conditions: RunConditions,
    pub hash_seed: HashSeed,
    pub scratch: Scratch,
    /// A file in `scratch`.
    pub script: &'a str,
    /// Whether standard input is an empty pipe, rather than `/dev/null`.
    pub has_input_pipe: bool,
    pub variables: &'a [(&'a str, OsString)],
}

/// Starts the helper, and waits for the byte that says it is ready.
pub fn start_helper(launcher: &Launcher, mut helper: HelperLaunch) -> Result<ConfinedProcess> {
    let (mut control, theirs) = UnixStream::pair()?;
    let (_, stdin) = InputPipe::open(if helper.has_input_pipe { Some(b"") } else { None })?;
    let (mut output, writers) = OutputPipes::new()?;
    let mut group = launcher.launch(Launch {
        launched: Launched::Python(helper.python),
        argv: &[helper.script],
        conditions: helper.conditions,
        metering: Metering::Usual,
        hash_seed: helper.hash_seed,
        scratch: &helper.scratch,
        stdin,
        output: writers,
        channel: Some(theirs.as_fd()),
        is_helper: true,
        variables: helper.variables,
    })?;
    drop(theirs);
    wait_until_readable(&control, &mut group, &mut helper.scratch, Some(&mut output), START_TIMEOUT)?;
    if control.read_exact(&mut [0]).is_err() {
        bail!("{}", String::from_utf8_lossy(&output.bytes[1]).lines().next_back().unwrap_or("it ended at once"));
    }
    if let Some(gate) = &mut group.gate {
        gate.is_leader_ours = true;
    }
    Ok(ConfinedProcess { group, control: Some(control), scratch: helper.scratch, preamble: output.bytes })
}

/// Has a fork server fork now, and waits for the byte that says that its child is ready for a program.
pub fn fork_ahead(mut server: ConfinedProcess) -> Result<ConfinedProcess> {
    let mut control = server.control.as_ref().context("no channel")?;
    control.write_all(FORK_AHEAD)?;
    wait_until_readable(control, &mut server.group, &mut server.scratch, None, START_TIMEOUT)?;
    // If the child has died, this is the server's longer report of that.
    let mut reply = [0; 2];
    ensure!(control.read(&mut reply)? == 1, "the child ended before it got a program");
    Ok(server)
}
