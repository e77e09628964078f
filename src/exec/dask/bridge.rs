//! The Python process that is our Dask client, and the requests that are waiting on it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};

use crate::error::hinted;
use crate::exec::identity::RUNNER_VERSION;
use crate::exec::message::{receive, send};
use crate::exec::mutex::lock;
use crate::exec::python::choose::commands;
use crate::exec::settings::Warn;

/// The working folder, which `-c` puts on the path, may be an archive from a stranger.
const PRELUDE: &str = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop(1))";
/// How long the bridge has to stop the workers' engines when we are done.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

type MessageParts = Vec<Vec<u8>>;

/// Whom a request is for.
#[derive(Clone, Copy)]
pub enum Audience {
    Anyone,
    /// For a long request, which must not wait in a batch behind others.
    AnyoneAlone,
    Everyone,
}

#[derive(Default)]
struct PendingRequests {
    tickets: HashMap<u64, Sender<MessageParts>>,
    issued: u64,
    /// The message and the hint, once the bridge has failed.
    failure: Option<(String, String)>,
}

pub struct Bridge {
    process: Child,
    channel: Mutex<UnixStream>,
    waiting: Arc<Mutex<PendingRequests>>,
    /// Disconnects when the bridge has ended.
    ended: Receiver<()>,
    /// How many requests it takes to keep the cluster busy.
    pub capacity: usize,
}

impl Bridge {
    /// Uses the first Python that has `distributed`.
    pub fn start(scheduler: &str, conditions: &[u8], jobs: usize, named: Option<&Path>, warn: &Warn) -> Result<Bridge> {
        let binary = std::env::current_exe().unwrap_or_default();
        let jobs = jobs.to_string();
        let path = binary.as_os_str().as_encoded_bytes();
        let orders = [scheduler.as_bytes(), RUNNER_VERSION.as_bytes(), path, conditions, jobs.as_bytes()];
        let mut pythons: Vec<PathBuf> = named.map(Path::to_owned).into_iter().chain(commands("python3")).collect();
        let siblings = commands("dask").into_iter().chain([binary.clone()]).map(|path| path.with_file_name("python3"));
        pythons.extend(siblings.filter(|path| path.is_file()));
        for python in pythons {
            if let Some(bridge) = Bridge::start_with(&python, &orders, warn)? {
                return Ok(bridge);
            }
        }
        Err(hinted(
            "--engine dask needs the Python package `distributed`, and no `python3` on PATH has it",
            "activate the environment that your cluster uses, or run `pip install distributed`",
        ))
    }

    fn start_with(python: &Path, orders: &[&[u8]], warn: &Warn) -> Result<Option<Bridge>> {
        let (mut channel, theirs) = UnixStream::pair()?;
        let mut log = tempfile::tempfile()?;
        let mut command = Command::new(python);
        command.args(["-c", PRELUDE, include_str!("bridge.py"), include_str!("node.py")]);
        // In a group of its own, Ctrl-C does not reach it; it ends when our socket closes.
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(log.try_clone()?).process_group(0);
        let Ok(process) = command.spawn() else { return Ok(None) };
        drop(command);
        let mut messages = BufReader::new(channel.try_clone()?);
        let first = send(&mut channel, orders).and_then(|()| receive(&mut messages)).unwrap_or_default();
        let (is_running, ended) = crossbeam_channel::bounded(0);
        let mut bridge = Bridge { process, channel: Mutex::new(channel), waiting: Arc::default(), ended, capacity: 1 };
        if let [b"ready", capacity] = first.iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
            bridge.capacity = text(capacity).parse()?;
            let (waiting, warn) = (bridge.waiting.clone(), warn.clone());
            let listen = move || {
                let failure = deliver(&mut messages, &waiting, &warn).unwrap_or_else(|| last_words(&mut log));
                let mut waiting = lock(&waiting);
                waiting.failure = Some(failure);
                waiting.tickets.clear();
                drop(is_running);
            };
            std::thread::Builder::new().spawn(listen)?;
            return Ok(Some(bridge));
        }
        drop(is_running);
        match &first[..] {
            [_, message, hint] => Err(hinted(text(message), text(hint))),
            // It lacks the package, or is too old or too broken to say so.
            _ => Ok(None),
        }
    }

    /// Blocks until the request is answered, and gives each answer after the address of its worker.
    pub fn ask(&self, audience: Audience, request: &[u8]) -> Result<MessageParts> {
        let (sender, answer) = crossbeam_channel::bounded(1);
        let mut waiting = lock(&self.waiting);
        waiting.issued += 1;
        let ticket = waiting.issued;
        if waiting.failure.is_none() {
            waiting.tickets.insert(ticket, sender);
        } else {
            drop(sender);
        }
        drop(waiting);
        let kind = match audience {
            Audience::Anyone => "anyone",
            Audience::AnyoneAlone => "alone",
            Audience::Everyone => "everyone",
        };
        // If this fails the bridge has ended, and the thread that reads from it is about to say why.
        let _ = send(&mut *lock(&self.channel), &[kind.as_bytes(), &ticket.to_le_bytes(), request]);
        answer.recv().map_err(|_| {
            let (message, hint) = lock(&self.waiting).failure.clone().unwrap_or_default();
            hinted(message, hint)
        })
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = send(&mut *lock(&self.channel), &[b"stop"]);
        let _ = self.ended.recv_timeout(STOP_TIMEOUT);
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Passes answers to those who wait until the bridge ends, and gives its error if it reported one.
fn deliver(messages: &mut impl Read, waiting: &Mutex<PendingRequests>, warn: &Warn) -> Option<(String, String)> {
    loop {
        let mut parts = receive(messages).ok()?;
        let rest = parts.split_off(parts.len().min(2));
        let [kind, first] = <[_; 2]>::try_from(parts).ok()?;
        match &kind[..] {
            b"answer" => {
                let ticket = u64::from_le_bytes(first.try_into().ok()?);
                let asker = lock(waiting).tickets.remove(&ticket)?;
                let _ = asker.send(rest);
            }
            b"warning" => warn(&text(&first)),
            _ => return Some((text(&first), text(rest.first()?))),
        }
    }
}

fn last_words(log: &mut File) -> (String, String) {
    let mut bytes = Vec::new();
    let _ = log.rewind().and_then(|()| log.read_to_end(&mut bytes));
    let message = format!("the Dask client ended: {}", text(&bytes).lines().next_back().unwrap_or("it was killed"));
    (message, "run the command again; what has finished is in the cache".into())
}
