//! Runs one process of a toolchain to its end: a step of a build, or the program that was built.

use std::path::Path;

use anyhow::{Context, Result};

use crate::exec::conditions::{Metering, RunConditions};
use crate::exec::execution::{Execution, Limit};
use crate::exec::launch::{Launch, Launcher};
use crate::exec::launched::{Launched, Tool};
use crate::exec::normalize;
use crate::exec::pipes::{InputPipe, OutputPipes};
use crate::exec::run::HashSeed;
use crate::exec::scratch::Scratch;
use crate::exec::watch::{ConfinedProcess, RunningProgram, watch};

pub struct ToolRun<'a> {
    pub tool: Tool<'a>,
    pub arguments: &'a [&'a str],
    pub stdin: Option<&'a [u8]>,
    pub conditions: RunConditions,
    pub hash_seed: HashSeed,
}

pub struct Ended {
    /// With this machine's paths hidden.
    pub execution: Execution,
    pub scratch: Scratch,
    /// It died of a signal that others commonly send, and we did not send it.
    pub was_killed_by_another: bool,
}

impl ToolRun<'_> {
    /// `spells_out` says whether a text is the run's own data, and so no path to hide.
    pub fn in_folder(&self, launcher: &Launcher, scratch: Scratch, spells_out: &dyn Fn(&str) -> bool) -> Result<Ended> {
        let (input, stdin) = InputPipe::open(self.stdin)?;
        let (output, writers) = OutputPipes::new()?;
        let group = launcher.launch(Launch {
            launched: Launched::Tool(self.tool),
            argv: self.arguments,
            conditions: self.conditions,
            metering: Metering::Usual,
            hash_seed: self.hash_seed,
            scratch: &scratch,
            stdin,
            output: writers,
            channel: None,
            is_helper: false,
            variables: &[],
        })?;
        let process = ConfinedProcess { group, control: None, scratch, preamble: Default::default() };
        let mut running = [RunningProgram::new(process, input, output)];
        running[0].is_measured_closely = !self.tool.is_compiler;
        watch(&mut running, self.conditions)?;
        let [program] = running;
        let was_killed_by_another = program.was_killed_by_another();
        let (ConfinedProcess { group, scratch, .. }, raw) = program.finish();
        drop(group);
        // A program that has written too much may have filled the disk itself.
        if raw.limit != Some(Limit::Output) {
            scratch.check_room()?;
        }
        let execution = normalize::execution_of_tool(raw, self.tool, &scratch.path, spells_out);
        Ok(Ended { execution, scratch, was_killed_by_another })
    }
}

/// A step's program and its arguments.
pub fn split<S: AsRef<str>>(step: &[S]) -> Result<(&Path, Vec<&str>)> {
    let (program, arguments) = step.split_first().context("a step names no program")?;
    Ok((Path::new(program.as_ref()), arguments.iter().map(AsRef::as_ref).collect()))
}
