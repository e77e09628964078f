//! What caseforge says to its bridge and, through Dask, to the `caseforge worker` processes of the same version.
//!
//! A request or a reply is a message whose first part is JSON. Bulky bytes follow as parts of their own.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::exec::conditions::{RunConditions, SandboxProfile};
use crate::exec::execution::Execution;
use crate::exec::identity::RunnerIdentity;
use crate::exec::message::{message, receive};
use crate::exec::python::interpreter::{Interpreter, MinorVersion};
use crate::exec::recipe::Build;
use crate::exec::run::{CheckedRun, HashSeed, Run, RunFile};
use crate::exec::wire;

/// Starts a request that is a job for the layers above, whose text follows. No message has that many parts.
pub const JOB_MARK: &str = "job:";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum WorkerTask {
    /// Run nothing, and say what programs would run under with this profile.
    Identify(SandboxProfile),
    RunEach,
    RunPair,
}

#[derive(Serialize, Deserialize)]
pub struct WorkerRequest {
    pub task: WorkerTask,
    pub minor: MinorVersion,
    pub is_free_threaded: bool,
    /// The client's interpreter, which the worker uses if it has one at that path.
    pub executable: PathBuf,
    runs: Vec<RunHeader>,
    /// For each run in turn, the contents of its files and then its input.
    #[serde(skip)]
    contents: Vec<Vec<u8>>,
}

/// A run without the contents of its files and its input.
#[derive(Serialize, Deserialize)]
struct RunHeader {
    paths: Vec<String>,
    argv: Vec<String>,
    has_stdin: bool,
    conditions: RunConditions,
    hash_seed: HashSeed,
    build: Option<Build>,
}

impl WorkerRequest {
    pub fn encode(python: &Interpreter, task: WorkerTask, runs: &[CheckedRun]) -> Result<Vec<u8>> {
        let mut headers = Vec::new();
        let mut parts = Vec::new();
        for run in runs {
            headers.push(RunHeader {
                paths: run.files.iter().map(|file| file.path.to_owned()).collect(),
                argv: run.argv.iter().map(|&argument| argument.to_owned()).collect(),
                has_stdin: run.stdin.is_some(),
                conditions: run.conditions,
                hash_seed: run.hash_seed,
                build: run.build.cloned(),
            });
            parts.extend(run.files.iter().map(|file| file.contents));
            parts.extend(run.stdin);
        }
        let executable = python.executable().to_owned();
        let request = WorkerRequest {
            task,
            minor: python.minor(),
            is_free_threaded: python.is_free_threaded(),
            executable,
            runs: headers,
            contents: Vec::new(),
        };
        let json = serde_json::to_vec(&request)?;
        parts.insert(0, &json);
        Ok(message(&parts)?)
    }

    pub fn decode(mut bytes: &[u8]) -> Result<WorkerRequest> {
        let mut parts = receive(&mut bytes)?.into_iter();
        let request = serde_json::from_slice(&parts.next().context("the request is empty")?)?;
        Ok(WorkerRequest { contents: parts.collect(), ..request })
    }

    /// The runs of one request have the same.
    pub fn wall_seconds(&self) -> Option<f64> {
        self.runs.first()?.conditions.wall_seconds
    }

    pub fn runs(&self) -> Result<Vec<Run<'_>>> {
        let mut contents = self.contents.iter();
        let mut next_contents = || contents.next().map(Vec::as_slice).context("the request is cut short");
        let mut runs = Vec::new();
        for header in &self.runs {
            let mut files = Vec::new();
            for path in &header.paths {
                files.push(RunFile { path, contents: next_contents()? });
            }
            runs.push(Run {
                files,
                argv: header.argv.iter().map(String::as_str).collect(),
                stdin: if header.has_stdin { Some(next_contents()?) } else { None },
                limits: Some(header.conditions.limits),
                sandbox: Some(header.conditions.sandbox),
                hash_seed: header.hash_seed,
                build: header.build.as_ref(),
            });
        }
        Ok(runs)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct WorkerReply {
    pub failure: Option<WorkerFailure>,
    pub warnings: Vec<String>,
    pub python_version: String,
    /// Only of a job.
    pub answer: Option<String>,
    /// What each execution ran under, or the one identity that was asked for.
    pub identities: Vec<RunnerIdentity>,
    #[serde(skip)]
    pub executions: Vec<Execution>,
}

#[derive(Serialize, Deserialize)]
pub struct WorkerFailure {
    pub message: String,
    pub hint: Option<String>,
}

impl WorkerReply {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut parts = vec![serde_json::to_vec(self)?];
        parts.extend(self.executions.iter().map(wire::encode));
        Ok(message(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>())?)
    }

    pub fn decode(mut bytes: &[u8]) -> Result<WorkerReply> {
        let parts = receive(&mut bytes)?;
        let (header, executions) = parts.split_first().context("it is empty")?;
        let mut reply: WorkerReply = serde_json::from_slice(header)?;
        for execution in executions {
            reply.executions.push(wire::decode(execution).context("it is cut short")?);
        }
        Ok(reply)
    }
}
