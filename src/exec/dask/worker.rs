//! The process that a Dask worker keeps for each of its threads: a local fork engine behind a socket.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::protocol::{JOB_MARK, WorkerFailure, WorkerReply, WorkerRequest, WorkerTask};
use crate::error::{hint_of, hinted};
use crate::exec::conditions::RunConditions;
use crate::exec::engine::{Engine, PairReuse};
use crate::exec::identity::RUNNER_VERSION;
use crate::exec::local::LocalEngine;
use crate::exec::message::{receive, send};
use crate::exec::mutex::lock;
use crate::exec::python::choose::Interpreters;
use crate::exec::python::interpreter::Interpreter;
use crate::exec::settings::{EngineChoice, KernelFeatures, Settings, collect_warnings};
use crate::exec::toolchain::Toolchain;

/// Answers requests on standard input, which is a socket, until it closes. `do_job` answers those that are no programs.
pub fn serve(mut do_job: impl FnMut(&str) -> Result<String>) -> Result<()> {
    let mut channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    if channel.local_addr().is_err() {
        let hint = "start `dask worker` here, and pass --engine dask --scheduler ADDRESS to the command that builds";
        return Err(hinted("this command is for Dask workers to start", hint));
    }
    let mut requests = BufReader::new(channel.try_clone()?);
    send(&mut channel, &[RUNNER_VERSION.as_bytes()])?;
    let [conditions, dask_python] = receive(&mut requests)?.try_into().map_err(|_| anyhow!("malformed settings"))?;
    let defaults: RunConditions = serde_json::from_slice(&conditions)?;
    let RunConditions { sandbox, limits, .. } = defaults;
    let settings = Settings {
        engine: EngineChoice::Fork,
        sandbox,
        limits,
        jobs: 1,
        python: None,
        toolchains: Default::default(),
        cache: None,
    };

    let (warn, warnings) = collect_warnings();
    let engine = LocalEngine::start(&settings, KernelFeatures::default(), &warn);
    let mut pythons = WorkerInterpreters {
        dask_python: OsStr::from_bytes(&dask_python).into(),
        installed: Interpreters::new(None, warn)?,
        chosen: HashMap::new(),
        toolchains: HashSet::new(),
    };
    while let Ok(message) = receive(&mut requests) {
        let request = message.first().context("an empty request")?;
        if let Some(job) = request.strip_prefix(JOB_MARK.as_bytes()) {
            let answered = |answer| WorkerReply { answer: Some(answer), ..WorkerReply::default() };
            let reply = do_job(str::from_utf8(job)?).map_or_else(|error| failure(&error), answered);
            send(&mut channel, &[&reply.encode()?])?;
            continue;
        }
        let request = WorkerRequest::decode(request)?;
        let mut reply = match &engine {
            Ok(engine) => answer(engine, defaults, &mut pythons, &request).unwrap_or_else(|error| failure(&error)),
            Err(error) => failure(error),
        };
        reply.warnings = std::mem::take(&mut lock(&warnings));
        send(&mut channel, &[&reply.encode()?])?;
    }
    Ok(())
}

fn failure(error: &anyhow::Error) -> WorkerReply {
    let failure = WorkerFailure { message: format!("{error:#}"), hint: hint_of(error).map(String::from) };
    WorkerReply { failure: Some(failure), ..WorkerReply::default() }
}

fn answer(
    engine: &LocalEngine,
    defaults: RunConditions,
    pythons: &mut WorkerInterpreters,
    request: &WorkerRequest,
) -> Result<WorkerReply> {
    let python = pythons.choose(request)?;
    let received = request.runs()?;
    let defaults = RunConditions { wall_seconds: request.wall_seconds(), ..defaults };
    let runs = received.iter().map(|run| run.check(defaults)).collect::<Result<Vec<_>>>()?;
    let mut reply = WorkerReply { python_version: python.version.clone(), ..WorkerReply::default() };
    for run in &runs {
        if let Some(build) = run.build {
            pythons.check_toolchain(&build.toolchain)?;
        }
        reply.identities.push(engine.identity(&python, run.conditions.sandbox)?);
    }
    match request.task {
        WorkerTask::Identify(sandbox) => reply.identities.push(engine.identity(&python, sandbox)?),
        // The local engine finishes runs in their order.
        WorkerTask::RunEach => engine.run(&python, &runs, &mut |_, run| reply.executions.push(run.execution))?,
        WorkerTask::RunPair => {
            let pair = runs[..].try_into().context("a pair must be two programs")?;
            reply.executions.extend(engine.run_pair(&python, pair, PairReuse::Never)?.map(|run| run.execution));
        }
    }
    Ok(reply)
}

/// Finds this machine's counterpart of each interpreter that the client uses.
struct WorkerInterpreters {
    /// The one that the Dask worker runs on.
    dask_python: PathBuf,
    installed: Interpreters,
    /// By the client's path.
    chosen: HashMap<PathBuf, Arc<Interpreter>>,
    /// The main programs of the client's toolchains that this machine is known to have too.
    toolchains: HashSet<PathBuf>,
}

impl WorkerInterpreters {
    /// A build names the paths of its toolchain, so nothing else can stand in for that.
    fn check_toolchain(&mut self, toolchain: &Toolchain) -> Result<()> {
        if !self.toolchains.contains(&toolchain.executable) {
            toolchain.check_is_here().map_err(|error| {
                let hint = format!(
                    "install {} and its libraries on every worker, at the same paths as here",
                    toolchain.version
                );
                hinted(format!("{error:#}"), hint)
            })?;
            self.toolchains.insert(toolchain.executable.clone());
        }
        Ok(())
    }

    fn choose(&mut self, request: &WorkerRequest) -> Result<Arc<Interpreter>> {
        if let Some(python) = self.chosen.get(&request.executable) {
            return Ok(python.clone());
        }
        let is_alike = |python: &Interpreter| {
            python.minor() == request.minor && python.is_free_threaded() == request.is_free_threaded
        };
        let suits = |path: &Path| Interpreter::probe(path).ok().filter(is_alike);
        let likeliest = suits(&request.executable).or_else(|| suits(&self.dask_python)).map(Arc::new);
        let python = likeliest
            .or_else(|| self.installed.installed(request.minor, request.is_free_threaded))
            .ok_or_else(|| {
                let (major, minor) = request.minor;
                let hint =
                    format!("install Python {major}.{minor} on every worker, or choose their version with --python");
                hinted(format!("it has no Python {major}.{minor}, which these programs run under"), hint)
            })?;
        self.chosen.insert(request.executable.clone(), python.clone());
        Ok(python)
    }
}
