//! The fork engine: warm interpreters, and one fresh forked process a program.
//!
//! A server is confined exactly as a spawned program is, and its children inherit that. It has loaded only modules
//! that its programs import first thing, so they cannot tell that they were forked.

mod compiler;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags};

use super::group::Launch;
use super::local::Host;
use super::sandbox::send_with_descriptors;
use super::scratch::{PROGRAM_NAME, Scratch};
use super::watch::{Running, Streams, Worker, WorkerDied, poll};
use super::{HashSeed, Interpreter, Program, Resident, Warn, lock};
use compiler::{Compiled, Compilers};

/// Programs keep their results only while these stay the same.
pub const HELPERS: [&str; 2] = [SERVER, compiler::SOURCE];
const SERVER: &str = include_str!("server.py");
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// Bounds the memory that an archive with endless combinations of imports can take.
const MAX_KINDS_COUNTED: usize = 10_000;

/// What a server is fit to run.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    executable: PathBuf,
    hash_seed: HashSeed,
    loaded: Loaded,
}

/// What a server has done before it forks.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Loaded {
    Modules {
        reads_compiled: bool,
        /// Their names, with spaces between.
        preloads: String,
    },
    /// Those of a [`Resident`] program.
    Definitions(String),
}

/// A program that is ready for a server.
pub struct Plan {
    kind: Kind,
    compiled: Option<Compiled>,
}

pub struct Fork {
    jobs: usize,
    compilers: Compilers,
    /// Longest idle first.
    idle: Mutex<Vec<(Kind, Worker)>>,
    demand: Mutex<HashMap<Kind, usize>>,
    /// Interpreters that do not work as servers.
    unfit: Mutex<HashSet<PathBuf>>,
    warn: Warn,
}

impl Fork {
    pub fn new(jobs: usize, warn: Warn) -> Fork {
        let (idle, demand, unfit) = Default::default();
        Fork { jobs, compilers: Compilers::new(jobs), idle, demand, unfit, warn }
    }

    /// `None` if the program needs a fresh interpreter.
    pub fn plan(&self, host: &Host, interpreter: &Interpreter, program: &Program, is_in_pair: bool) -> Option<Plan> {
        if lock(&self.unfit).contains(interpreter.executable()) {
            return None;
        }
        let (executable, hash_seed) = (interpreter.executable().to_owned(), program.hash_seed);
        if let Some(resident) = Resident::of(program.source).filter(|_| is_in_pair) {
            let loaded = Loaded::Definitions(resident.definitions.to_owned());
            return Some(Plan { kind: Kind { executable, hash_seed, loaded }, compiled: None });
        }
        let (preloads, compiled) = self.compilers.compile(host, interpreter, program.source)?;
        let loaded = Loaded::Modules { reads_compiled: compiled.is_some(), preloads };
        let mut kind = Kind { executable, hash_seed, loaded };
        let mut demand = lock(&self.demand);
        if demand.len() == MAX_KINDS_COUNTED {
            demand.clear();
        }
        let seen = demand.entry(kind.clone()).or_default();
        *seen += 1;
        // A server costs as much as a few slow imports, so rare ones are left to the program.
        if *seen <= self.jobs
            && let Loaded::Modules { preloads, .. } = &mut kind.loaded
        {
            *preloads = preloads.split(' ').find(|&module| module == "json").unwrap_or("").to_owned();
        }
        Some(Plan { kind, compiled })
    }

    /// Starts the program on an idle server or a new one. `None` if the interpreter cannot be one.
    pub fn start(
        &self,
        host: &Host,
        interpreter: &Interpreter,
        plan: &Plan,
        source: &str,
        channel: Option<BorrowedFd>,
    ) -> Result<Option<Running>> {
        let Some(mut worker) = self.take_idle(&plan.kind).or_else(|| self.new_server(host, interpreter, plan)) else {
            return Ok(None);
        };
        let script = match Resident::of(source).filter(|_| matches!(plan.kind.loaded, Loaded::Definitions(_))) {
            Some(resident) => file_in_memory(resident.argument.as_bytes())?,
            None => {
                worker.scratch.install(source.as_bytes()).context("cannot write to the scratch folder")?;
                match &plan.compiled {
                    Some(compiled) => file_in_memory(&compiled.for_folder(&worker.scratch.path))?,
                    None => File::open(worker.scratch.path.join(PROGRAM_NAME))?,
                }
            }
        };
        let (streams, [stdout, stderr]) = Streams::new()?;
        let stdin = File::open("/dev/null")?;
        let own = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd(), script.as_fd()];
        let descriptors: Vec<_> = own.into_iter().chain(channel).collect();
        let control = worker.control.as_ref().expect("a server has a channel");
        send_with_descriptors(control, &descriptors).map_err(|_| WorkerDied)?;
        Ok(Some(Running::new(worker, streams)))
    }

    fn take_idle(&self, kind: &Kind) -> Option<Worker> {
        loop {
            let mut idle = lock(&self.idle);
            let position = idle.iter().rposition(|(other, _)| other == kind)?;
            let (_, mut worker) = idle.remove(position);
            drop(idle);
            if matches!(worker.group.try_reap(), Ok(None)) {
                return Some(worker);
            }
        }
    }

    /// Keeps a server for the next program, unless it had to be killed along with the last.
    pub fn release(&self, plan: &Plan, worker: Worker) {
        if worker.group.is_gone() || worker.scratch.empty().is_err() {
            return;
        }
        let mut idle = lock(&self.idle);
        idle.push((plan.kind.clone(), worker));
        let evicted = (idle.len() > 4 * self.jobs + 16).then(|| idle.remove(0));
        drop(idle);
        drop(evicted);
    }

    fn new_server(&self, host: &Host, interpreter: &Interpreter, plan: &Plan) -> Option<Worker> {
        let start = || {
            let mut scratch = host.root.scratch()?;
            // Otherwise each child would look up the C library's functions again.
            let mut variables = vec![("LD_BIND_NOW", OsString::from("1"))];
            match &plan.kind.loaded {
                Loaded::Modules { reads_compiled, preloads } => {
                    // Python tells a compiled script from a source by its first bytes, and asks for the loader to match.
                    scratch.install(plan.compiled.as_ref().map_or(&[], Compiled::magic))?;
                    fs_err::write(scratch.path.join("sitecustomize.py"), SERVER)?;
                    let loader = if *reads_compiled { "SourcelessFileLoader" } else { "SourceFileLoader" };
                    variables.push(("PYTHONPATH", scratch.path.clone().into()));
                    variables.push(("CASEFORGE_SERVER", format!("{loader} {preloads}").into()));
                }
                Loaded::Definitions(definitions) => {
                    let call = "main(__import__('caseforge_server').next_argument())";
                    scratch.install(format!("{definitions}\n{call}\n").as_bytes())?;
                    fs_err::write(scratch.path.join("caseforge_server.py"), SERVER)?;
                }
            }
            let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, value.as_os_str())).collect();
            let worker = start_helper(host, interpreter, plan.kind.hash_seed, scratch, &variables)?;
            worker.scratch.empty()?;
            anyhow::Ok(worker)
        };
        // The first may merely have been killed.
        let error = match start().or_else(|_| start()) {
            Ok(worker) => return Some(worker),
            Err(error) => error,
        };
        // With preloads, the fault may be theirs, as under a tight memory limit.
        let is_bare = !matches!(&plan.kind.loaded, Loaded::Modules { preloads, .. } if !preloads.is_empty());
        if is_bare && lock(&self.unfit).insert(plan.kind.executable.clone()) {
            (self.warn)(&format!(
                "each program needs a fresh {}, which is slower, because it does not work as a fork server: {error:#}",
                plan.kind.executable.display()
            ));
        }
        None
    }
}

fn file_in_memory(bytes: &[u8]) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create(c"code", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all_at(bytes, 0)?;
    Ok(file)
}

/// Starts a script of ours, and waits for the byte that says it is ready.
fn start_helper(
    host: &Host,
    interpreter: &Interpreter,
    hash_seed: HashSeed,
    scratch: Scratch,
    variables: &[(&str, &std::ffi::OsStr)],
) -> Result<Worker> {
    let (mut control, theirs) = UnixStream::pair()?;
    let (mut streams, output) = Streams::new()?;
    let channel = Some(theirs.as_fd());
    let launch = Launch { interpreter, hash_seed, scratch: &scratch.path, output, channel, is_helper: true, variables };
    let mut group = host.launcher.launch(launch)?;
    drop(theirs);
    let started = Instant::now();
    loop {
        let gate = group.gate.as_ref().map(AsFd::as_fd);
        let own = [control.as_fd()].into_iter().chain(gate).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        let mut fds: Vec<_> = own.chain(streams.poll_fds()).collect();
        poll(&mut fds, START_TIMEOUT.checked_sub(started.elapsed()).ok_or(io::Error::from(io::ErrorKind::TimedOut))?)?;
        let has_news = !fds[0].revents().is_empty();
        let is_asking = gate.is_some() && fds[1].revents().contains(PollFlags::IN);
        if let Some(gate) = group.gate.as_mut().filter(|_| is_asking) {
            gate.answer();
        }
        streams.read()?;
        if has_news {
            break;
        }
    }
    if control.read_exact(&mut [0]).is_err() {
        bail!("{}", String::from_utf8_lossy(&streams.bytes[1]).lines().next_back().unwrap_or("it ended at once"));
    }
    if let Some(gate) = &mut group.gate {
        gate.is_leader_ours = true;
    }
    Ok(Worker { group, control: Some(control), scratch, preamble: streams.bytes })
}
