//! Compilers that stay running between builds. They are confined as any step is, and never run what they compile.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::tool::split;
use crate::exec::conditions::{Metering, RunConditions, SandboxProfile};
use crate::exec::launch::{Launch, Launcher};
use crate::exec::launched::{Launched, Tool};
use crate::exec::message::{receive, send};
use crate::exec::mutex::lock;
use crate::exec::pipes::OutputPipes;
use crate::exec::process_group::ProcessGroup;
use crate::exec::recipe::{PRODUCTS, Step};
use crate::exec::run::{HashSeed, RunFile, check_paths, run_files};
use crate::exec::scratch::{self, Scratch};
use crate::exec::toolchain::Toolchain;
use crate::exec::waiting::wait_until_readable;

/// Well under the least time that the steps have, so that nothing compiles here that would not compile there.
const PATIENCE: Duration = Duration::from_secs(10);

/// The order matters: the group must die before its folder goes.
struct WarmCompiler {
    key: (Step, SandboxProfile),
    group: ProcessGroup,
    scratch: Scratch,
    socket: UnixStream,
    output: OutputPipes,
}

/// There are never more than jobs, since only the holder of a job's slot takes or starts one.
#[derive(Default)]
pub struct WarmCompilers(Mutex<Vec<WarmCompiler>>);

pub struct WarmRequest<'a> {
    pub toolchain: &'a Toolchain,
    pub files: &'a BTreeMap<String, String>,
    pub start: &'a Step,
    pub request: &'a [String],
    pub conditions: RunConditions,
}

impl WarmCompilers {
    /// A folder that holds the products, or `None` if the code does not compile.
    pub fn compile(&self, launcher: &Launcher, asked: &WarmRequest) -> Result<Option<Scratch>> {
        let key = (asked.start.clone(), asked.conditions.sandbox);
        let idle = lock(&self.0).extract_if(.., |compiler| compiler.key == key).next();
        let mut compiler = match idle {
            Some(compiler) => compiler,
            None => start(launcher, asked)?,
        };
        send(&mut compiler.socket, &asked.request.iter().map(String::as_bytes).collect::<Vec<_>>())?;
        let WarmCompiler { socket, group, scratch, output, .. } = &mut compiler;
        wait_until_readable(socket, group, scratch, Some(output), PATIENCE)?;
        let reply = receive(socket)?;
        lock(&self.0).push(compiler);
        if reply.is_empty() {
            return Ok(None);
        }
        ensure!(reply.iter().map(Vec::len).sum::<usize>() as u64 <= scratch::MAX_BYTES, "its products are too large");
        let mut products = Vec::new();
        for [path, contents] in reply.as_chunks().0 {
            products.push((format!("{PRODUCTS}/{}", str::from_utf8(path)?), contents));
        }
        let files: Vec<_> = products.iter().map(|(path, contents)| RunFile { path, contents }).collect();
        check_paths(&files)?;
        let mut folder = launcher.scratch().context("cannot make a scratch folder")?;
        folder.install(&files)?;
        Ok(Some(folder))
    }
}

fn start(launcher: &Launcher, asked: &WarmRequest) -> Result<WarmCompiler> {
    let mut scratch = launcher.scratch().context("cannot make a scratch folder")?;
    scratch.install(&run_files(asked.files))?;
    let (socket, theirs) = UnixStream::pair()?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    let (output, writers) = OutputPipes::new()?;
    let (program, arguments) = split(asked.start)?;
    let group = launcher.launch(Launch {
        launched: Launched::Tool(Tool { toolchain: asked.toolchain, program, is_compiler: true, given: None }),
        argv: &arguments,
        conditions: asked.conditions,
        metering: Metering::Light,
        hash_seed: HashSeed::First,
        scratch: &scratch,
        stdin: theirs.into(),
        output: writers,
        channel: None,
        is_helper: false,
        variables: &[],
    })?;
    Ok(WarmCompiler { key: (asked.start.clone(), asked.conditions.sandbox), group, scratch, socket, output })
}
