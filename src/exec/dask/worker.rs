//! The process that a Dask worker keeps for each of its threads: a local fork engine behind a socket.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};

use super::protocol::{Answer, Conditions, Request, receive, send};
use crate::error::{hint_of, hinted};
use crate::exec::local::{Local, runner_version};
use crate::exec::python::Interpreters;
use crate::exec::{Engine, Interpreter, Kernel, Program, Settings, Warn, lock};

/// Answers requests on standard input, which is a socket, until it closes.
pub fn serve() -> Result<()> {
    let mut channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    if channel.local_addr().is_err() {
        let hint = "start `dask worker` here, and pass --engine dask --scheduler ADDRESS to the command that builds";
        return Err(hinted("this command is for Dask workers to start", hint));
    }
    let mut requests = BufReader::new(channel.try_clone()?);
    send(&mut channel, &[runner_version().as_bytes()])?;
    let [conditions, dask_python] = receive(&mut requests)?.try_into().map_err(|_| anyhow!("malformed settings"))?;
    let Conditions { sandbox, limits } = serde_json::from_slice(&conditions)?;
    let settings = Settings { engine: Engine::Fork, sandbox, limits, jobs: 1, python: None, cache: None };

    let warnings = Arc::new(Mutex::new(Vec::new()));
    let sink = warnings.clone();
    let warn: Warn = Arc::new(move |warning| lock(&sink).push(warning.to_owned()));
    let local = Local::start(&settings, Kernel::default(), &warn);
    let mut pythons = Pythons {
        dasks: OsStr::from_bytes(&dask_python).into(),
        installed: Interpreters::new(None, warn)?,
        chosen: HashMap::new(),
    };
    let failure = |error: &anyhow::Error| Answer {
        error: Some((format!("{error:#}"), hint_of(error).map(String::from))),
        ..Answer::default()
    };
    while let Ok(message) = receive(&mut requests) {
        let request = serde_json::from_slice(message.first().context("an empty request")?)?;
        let mut answer = match &local {
            Ok(local) => answer(local, &mut pythons, &request).unwrap_or_else(|error| failure(&error)),
            Err(error) => failure(error),
        };
        answer.warnings = std::mem::take(&mut lock(&warnings));
        send(&mut channel, &[&answer.to_bytes()?])?;
    }
    Ok(())
}

fn answer(local: &Local, pythons: &mut Pythons, request: &Request) -> Result<Answer> {
    let python = pythons.choose(request)?;
    let programs: Vec<_> = request.programs.iter().map(|(source, seed)| Program { source, hash_seed: *seed }).collect();
    let executions = match programs[..] {
        [harness, candidate] if request.is_pair => local.run_together(&python, [harness, candidate])?.into(),
        _ => programs.iter().map(|program| local.run(&python, program)).collect::<Result<_>>()?,
    };
    Ok(Answer {
        python_version: python.version.clone(),
        identity: local.identity(&python),
        executions,
        ..Answer::default()
    })
}

struct Pythons {
    /// The one that the Dask worker runs on.
    dasks: PathBuf,
    installed: Interpreters,
    /// By the client's path.
    chosen: HashMap<PathBuf, Arc<Interpreter>>,
}

impl Pythons {
    fn choose(&mut self, request: &Request) -> Result<Arc<Interpreter>> {
        if let Some(python) = self.chosen.get(&request.executable) {
            return Ok(python.clone());
        }
        let suits = |path: &Path| Interpreter::probe(path).ok().filter(|python| python.minor() == request.minor);
        let likeliest = suits(&request.executable).or_else(|| suits(&self.dasks)).map(Arc::new);
        let python = likeliest.or_else(|| self.installed.installed(request.minor)).ok_or_else(|| {
            let (major, minor) = request.minor;
            let hint = format!("install Python {major}.{minor} on every worker, or choose their version with --python");
            hinted(format!("it has no Python {major}.{minor}, which these programs run under"), hint)
        })?;
        self.chosen.insert(request.executable.clone(), python.clone());
        Ok(python)
    }
}
