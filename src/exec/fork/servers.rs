//! Keeps fork servers, and starts each program on one that is fit for it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use anyhow::Result;
use tracing::debug;

use super::compiler::{CompiledScript, Compilers, ForkShortcuts};
use super::helper::{HelperLaunch, fork_ahead, start_helper};
use super::idle::{IdleServer, IdleServers};
use super::key::{Preloaded, ServerKey};
use super::script::MainScript;
use crate::exec::conditions::RunConditions;
use crate::exec::launch::{LaunchKey, Launcher};
use crate::exec::mutex::lock;
use crate::exec::pipes::{InputPipe, OutputPipes};
use crate::exec::python::interpreter::Interpreter;
use crate::exec::resident::{RUNNER_SCRIPT, Resident};
use crate::exec::run::{CheckedRun, RunFile};
use crate::exec::sandbox::gate::send_with_descriptors;
use crate::exec::settings::Warn;
use crate::exec::watch::{ConfinedProcess, HelperDied, RunningProgram};

const SERVER: &[u8] = include_bytes!("server.py");
/// Bounds the memory that an archive with endless combinations of imports can take.
const MAX_KEYS_COUNTED: usize = 10_000;
/// Enough for both processes of each of eight answers. Each needs a server of its own, of about 10 MiB.
const MOST_FORKED_AHEAD: usize = 16;

/// How a program is to be forked.
pub struct ForkPlan {
    key: ServerKey,
    payload: ForkPayload,
    /// What follows the script on the command line, each with a NUL after it.
    arguments: Vec<u8>,
}

/// What the child reads in place of its script.
enum ForkPayload {
    Source,
    Compiled(CompiledScript),
    ResidentArgument(String),
}

struct RecentStart {
    conditions: RunConditions,
    key: ServerKey,
}

pub struct ForkServers {
    jobs: usize,
    compilers: Compilers,
    idle: Mutex<IdleServers>,
    /// The first programs of pairs since the last pause, which are likely to come again after the next.
    recent: Mutex<Vec<RecentStart>>,
    /// How many programs have wanted each kind of server.
    demand: Mutex<HashMap<ServerKey, usize>>,
    /// Interpreters that do not work as servers.
    unfit: Mutex<HashSet<LaunchKey>>,
    warn: Warn,
}

impl ForkServers {
    pub fn new(jobs: usize, warn: Warn) -> ForkServers {
        let (recent, demand, unfit) = Default::default();
        let idle = Mutex::new(IdleServers::new(4 * jobs + MOST_FORKED_AHEAD));
        ForkServers { jobs, compilers: Compilers::new(jobs), idle, recent, demand, unfit, warn }
    }

    /// `Err` says why the program needs a fresh interpreter.
    pub fn plan(
        &self,
        launcher: &Launcher,
        python: &Interpreter,
        run: &CheckedRun,
        is_in_pair: bool,
    ) -> Result<ForkPlan, &'static str> {
        let launch = LaunchKey::new(python, run.conditions);
        if lock(&self.unfit).contains(&launch) {
            return Err("this interpreter does not work as a fork server");
        }
        if !launcher.guards(run.conditions.sandbox).is_ok_and(|guards| guards.can_fork) {
            return Err("this sandbox cannot shield a fork server from its programs");
        }
        let script = MainScript::of(run, python)?;
        let (preloaded, payload) = match Resident::of(script.source) {
            Some(resident) if is_in_pair && run.files.len() == 1 || script.path == RUNNER_SCRIPT => (
                Preloaded::Definitions(resident.definitions.to_owned()),
                ForkPayload::ResidentArgument(resident.argument.to_owned()),
            ),
            _ => {
                let ForkShortcuts { preloads, compiled } =
                    self.compilers.prepare(launcher, python, run.conditions, &script)?;
                let preloaded = Preloaded::Modules { names: preloads, reads_compiled: compiled.is_some() };
                (preloaded, compiled.map_or(ForkPayload::Source, ForkPayload::Compiled))
            }
        };
        let mut key = ServerKey {
            launch,
            hash_seed: run.hash_seed,
            script: script.path.to_owned(),
            has_input_pipe: run.stdin.is_some(),
            preloaded,
        };
        self.drop_rare_preloads(&mut key);
        let mut arguments = Vec::new();
        for argument in script.arguments {
            arguments.extend_from_slice(argument.as_bytes());
            arguments.push(0);
        }
        Ok(ForkPlan { key, payload, arguments })
    }

    /// A server costs as much as a few slow imports, so imports that few programs share are left to the program.
    fn drop_rare_preloads(&self, key: &mut ServerKey) {
        if matches!(key.preloaded, Preloaded::Definitions(_)) {
            return;
        }
        let mut demand = lock(&self.demand);
        if demand.len() == MAX_KEYS_COUNTED {
            demand.clear();
        }
        let wanted = demand.entry(key.clone()).or_default();
        *wanted += 1;
        if *wanted <= self.jobs
            && let Preloaded::Modules { names, .. } = &mut key.preloaded
        {
            // Nearly every harness imports `json`, so a server that has only that is soon used again.
            *names = if names.split(' ').any(|name| name == "json") { "json".into() } else { String::new() };
        }
    }

    /// Starts the program on an idle server or a new one. `None` if the interpreter cannot be one.
    pub fn start<'a>(
        &self,
        launcher: &Launcher,
        python: &Interpreter,
        plan: &ForkPlan,
        run: &CheckedRun<'a>,
        channel: Option<BorrowedFd>,
    ) -> Result<Option<RunningProgram<'a>>> {
        if channel.is_some() && matches!(plan.payload, ForkPayload::ResidentArgument(_)) {
            let mut recent = lock(&self.recent);
            if recent.len() < MOST_FORKED_AHEAD {
                recent.push(RecentStart { conditions: run.conditions, key: plan.key.clone() });
            }
        }
        let idle = self.take_idle(&plan.key, true).or_else(|| self.take_idle(&plan.key, false));
        let Some(mut server) = idle.or_else(|| self.new_server(launcher, python, run.conditions, plan)) else {
            return Ok(None);
        };
        if !matches!(plan.payload, ForkPayload::ResidentArgument(_)) || run.files.len() > 1 {
            server.scratch.install(run.files)?;
        }
        let script = match &plan.payload {
            ForkPayload::Source => File::open(server.scratch.path.join(&plan.key.script))?,
            ForkPayload::Compiled(compiled) => file_in_memory(&compiled.for_folder(&server.scratch.path))?,
            ForkPayload::ResidentArgument(argument) => file_in_memory(argument.as_bytes())?,
        };
        let arguments = if plan.arguments.is_empty() { None } else { Some(file_in_memory(&plan.arguments)?) };
        let (input, stdin) = InputPipe::open(run.stdin)?;
        let (output, [stdout, stderr]) = OutputPipes::new()?;

        // In the order that `server.py` expects. The message's one byte says whether the arguments are there.
        let mut descriptors = vec![stdin.as_fd(), stdout.as_fd(), stderr.as_fd(), script.as_fd()];
        descriptors.extend(channel);
        descriptors.extend(arguments.as_ref().map(AsFd::as_fd));
        let control = server.control.as_ref().expect("a server has a channel");
        send_with_descriptors(control, u8::from(arguments.is_some()), &descriptors).map_err(|_| HelperDied)?;
        Ok(Some(RunningProgram::new(server, input, output)))
    }

    fn take_idle(&self, key: &ServerKey, has_forked: bool) -> Option<ConfinedProcess> {
        loop {
            let mut server = lock(&self.idle).take(key, has_forked)?;
            if server.is_sound() {
                return Some(server.process);
            }
        }
    }

    /// For a pause between programs: forks a child for each recent one of `python`, for as long as the pause lasts.
    pub fn fork_ahead(&self, launcher: &Launcher, python: &Interpreter, is_paused: &dyn Fn() -> bool) {
        let recent = std::mem::take(&mut *lock(&self.recent));
        for (position, start) in recent.iter().enumerate().take_while(|_| is_paused()) {
            let RecentStart { conditions, key } = start;
            let wanted = recent[..=position].iter().filter(|other| other.key == *key).count();
            if lock(&self.idle).forked(key) >= wanted || key.launch != LaunchKey::new(python, *conditions) {
                continue;
            }
            let idle = self.take_idle(key, false);
            let server = idle.map_or_else(|| start_server(launcher, python, *conditions, key, None), Ok);
            match server.and_then(fork_ahead) {
                Ok(process) => self.keep(IdleServer { key: key.clone(), process, has_forked: true }),
                Err(error) => return debug!("nothing more is forked ahead in this pause: {error:#}"),
            }
        }
    }

    fn keep(&self, server: IdleServer) {
        let evicted = lock(&self.idle).put(server);
        drop(evicted);
    }

    /// Keeps a server for the next program, unless it had to be killed along with the last.
    pub fn release(&self, plan: &ForkPlan, mut server: ConfinedProcess) {
        if server.group.is_gone() || server.scratch.empty().is_err() {
            return;
        }
        self.keep(IdleServer { key: plan.key.clone(), process: server, has_forked: false });
    }

    fn new_server(
        &self,
        launcher: &Launcher,
        python: &Interpreter,
        conditions: RunConditions,
        plan: &ForkPlan,
    ) -> Option<ConfinedProcess> {
        let compiled = if let ForkPayload::Compiled(compiled) = &plan.payload { Some(compiled) } else { None };
        let start = || start_server(launcher, python, conditions, &plan.key, compiled);
        // The first may merely have been killed.
        let error = match start().or_else(|_| start()) {
            Ok(server) => return Some(server),
            Err(error) => error,
        };
        debug!("a fork server did not start, so its program gets a fresh interpreter: {error:#}");
        // With preloads, the fault may be theirs, as under a tight memory limit.
        let has_preloads = matches!(&plan.key.preloaded, Preloaded::Modules { names, .. } if !names.is_empty());
        if !has_preloads && lock(&self.unfit).insert(plan.key.launch.clone()) {
            (self.warn)(&format!(
                "each program needs a fresh {}, which is slower, because it does not work as a fork server: {error:#}",
                python.executable().display()
            ));
        }
        None
    }
}

fn start_server(
    launcher: &Launcher,
    python: &Interpreter,
    conditions: RunConditions,
    key: &ServerKey,
    compiled: Option<&CompiledScript>,
) -> Result<ConfinedProcess> {
    let ServerKey { hash_seed, ref script, has_input_pipe, ref preloaded, .. } = *key;
    let mut scratch = launcher.scratch()?;
    // Otherwise each child would look up the C library's functions again.
    let mut variables = vec![("LD_BIND_NOW", OsString::from("1"))];
    match preloaded {
        Preloaded::Modules { names, .. } => {
            debug!(preloads = %names, "starting a fork server for `python {script}`");
            // Python tells a compiled script from a source by its first bytes, and asks for the loader to match.
            let (placeholder, loader) = match compiled {
                Some(compiled) => (compiled.magic(), "SourcelessFileLoader"),
                None => (&[][..], "SourceFileLoader"),
            };
            // The server has a folder of its own, so that nothing imported at start-up can find the placeholder.
            scratch.install(&[
                RunFile { path: script, contents: placeholder },
                RunFile { path: ".caseforge/sitecustomize.py", contents: SERVER },
            ])?;
            variables.push(("PYTHONPATH", scratch.path.join(".caseforge").into()));
            variables.push(("CASEFORGE_SERVER", format!("{loader} {names}").into()));
        }
        Preloaded::Definitions(definitions) => {
            debug!("starting a fork server for a resident program");
            let folder = script.trim_end_matches(|it| it != '/');
            let source = format!("{definitions}\nmain(__import__('caseforge_server').next_argument(globals()))\n");
            scratch.install(&[
                RunFile { path: script, contents: source.as_bytes() },
                RunFile { path: &format!("{folder}caseforge_server.py"), contents: SERVER },
            ])?;
        }
    }
    let helper = HelperLaunch { python, conditions, hash_seed, scratch, script, has_input_pipe, variables: &variables };
    let mut server = start_helper(launcher, helper)?;
    server.scratch.empty()?;
    Ok(server)
}

fn file_in_memory(bytes: &[u8]) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create(c"code", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all_at(bytes, 0)?;
    Ok(file)
}
