//! The processes that compile programs ahead of their fork. They are confined too, as a source is untrusted input.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};

use super::start_helper;
use crate::exec::local::Host;
use crate::exec::watch::Worker;
use crate::exec::{HashSeed, Interpreter, lock, output};

pub const SOURCE: &str = include_str!("compiler.py");
/// A larger program is compiled where it runs, so that the time counts toward its limit.
const MAX_SOURCE_BYTES: usize = 256 << 10;
const TIMEOUT: Duration = Duration::from_secs(10);

/// The contents of a `.pyc` file.
pub struct Compiled {
    pyc: Vec<u8>,
    /// The folder that its code names as the program's.
    folder: PathBuf,
}

impl Compiled {
    pub fn magic(&self) -> &[u8] {
        &self.pyc[..4]
    }

    /// All scratch folders have names of one length, so one can replace another inside marshalled code.
    pub fn for_folder(&self, folder: &Path) -> Vec<u8> {
        let [old, new] = [&self.folder, folder].map(|path| path.as_os_str().as_encoded_bytes());
        output::replace(self.pyc.clone(), old, new, |_, _| true)
    }
}

/// Each lane holds a compiler for each interpreter that it has been asked about.
pub struct Compilers(Vec<Mutex<HashMap<PathBuf, Worker>>>);

impl Compilers {
    pub fn new(lanes: usize) -> Compilers {
        Compilers((0..lanes).map(|_| Mutex::default()).collect())
    }

    /// The modules to preload and, unless the program must be compiled where it runs, its code.
    /// `None` if it needs a fresh interpreter.
    pub fn compile(&self, host: &Host, python: &Interpreter, source: &str) -> Option<(String, Option<Compiled>)> {
        let from_source = Some((String::new(), None));
        if source.len() > MAX_SOURCE_BYTES {
            return from_source;
        }
        let mut lane = lock(&self.0[family(source) % self.0.len()]);
        // A compiler that fails is dropped here, and the program finds out for itself what is wrong.
        let Some(worker) = lane.remove(python.executable()).or_else(|| start(host, python).ok()) else {
            return from_source;
        };
        let Ok(mut reply) = ask(&worker, source) else { return from_source };
        let folder = worker.scratch.path.clone();
        lane.insert(python.executable().to_owned(), worker);
        drop(lane);

        let line_end = memchr::memchr(b'\n', &reply)?;
        let pyc = reply.split_off(line_end + 1);
        let preloads = String::from_utf8_lossy(reply.get(1..line_end)?).into_owned();
        match reply[0] {
            b'c' => Some((preloads, Some(Compiled { pyc, folder }))),
            b's' => Some((preloads, None)),
            _ => None,
        }
    }
}

/// Sends programs that share fixtures to the compiler that has parsed them. Fixtures come last but for the harness.
fn family(source: &str) -> usize {
    let mut hasher = DefaultHasher::new();
    source.as_bytes()[source.len().saturating_sub(1024)..].hash(&mut hasher);
    hasher.finish() as usize
}

fn start(host: &Host, interpreter: &Interpreter) -> Result<Worker> {
    let mut scratch = host.root.scratch()?;
    scratch.install(SOURCE.as_bytes())?;
    let worker = start_helper(host, interpreter, HashSeed::First, scratch, &[])?;
    let control = worker.control.as_ref().context("no channel")?;
    control.set_read_timeout(Some(TIMEOUT))?;
    control.set_write_timeout(Some(TIMEOUT))?;
    Ok(worker)
}

fn ask(worker: &Worker, source: &str) -> Result<Vec<u8>> {
    let mut control = worker.control.as_ref().context("no channel")?;
    control.write_all(&[&(source.len() as u32).to_le_bytes(), source.as_bytes()].concat())?;
    let mut size = [0; 4];
    control.read_exact(&mut size)?;
    let mut reply = vec![0; u32::from_le_bytes(size) as usize];
    control.read_exact(&mut reply)?;
    Ok(reply)
}
