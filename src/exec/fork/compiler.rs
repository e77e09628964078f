//! The processes that compile programs ahead of their fork. They are confined too, as a source is untrusted input.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};

use super::helper::{HelperLaunch, start_helper};
use super::script::MainScript;
use crate::exec::conditions::RunConditions;
use crate::exec::launch::{LaunchKey, Launcher};
use crate::exec::mutex::lock;
use crate::exec::normalize;
use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::{HashSeed, RunFile, SCRIPT_NAME};
use crate::exec::waiting::wait_until_readable;
use crate::exec::watch::ConfinedProcess;

/// A larger program is compiled where it runs, so that the time counts toward its limit.
const MAX_SOURCE_BYTES: usize = 256 << 10;
/// Searching more modules than this would take longer than a fresh interpreter does to start.
const MAX_MODULES_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);

/// What a fork can be spared. By default nothing: it imports and compiles for itself.
#[derive(Default)]
pub struct ForkShortcuts {
    /// The modules that a server may load beforehand, with spaces between.
    pub preloads: String,
    pub compiled: Option<CompiledScript>,
}

/// The contents of a `.pyc` file.
pub struct CompiledScript {
    pyc: Vec<u8>,
    /// The folder that its code names as the program's.
    folder: PathBuf,
}

impl CompiledScript {
    pub fn magic(&self) -> &[u8] {
        &self.pyc[..4]
    }

    /// All scratch folders have names of one length, so one can replace another inside marshalled code.
    pub fn for_folder(&self, folder: &Path) -> Vec<u8> {
        let [old, new] = [&self.folder, folder].map(|path| path.as_os_str().as_encoded_bytes());
        normalize::replace(self.pyc.clone(), old, new, |_, _| true)
    }
}

pub struct Compilers {
    /// Each lane serves one thread at a time, and holds a compiler for each interpreter that it has been asked about.
    lanes: Vec<Mutex<HashMap<LaunchKey, ConfinedProcess>>>,
}

impl Compilers {
    pub fn new(lanes: usize) -> Compilers {
        Compilers { lanes: (0..lanes).map(|_| Mutex::default()).collect() }
    }

    /// `Err` says why the program needs a fresh interpreter.
    pub fn prepare(
        &self,
        launcher: &Launcher,
        python: &Interpreter,
        conditions: RunConditions,
        script: &MainScript,
    ) -> Result<ForkShortcuts, &'static str> {
        let modules = script.modules.join(&b'\n');
        // A lone script that no compiler has seen finds out for itself what is wrong with it.
        let unexamined = || match script.modules[..] {
            [] => Ok(ForkShortcuts::default()),
            _ => Err("its modules could not be searched for code that would notice a fork"),
        };
        if script.source.len() > MAX_SOURCE_BYTES || modules.len() > MAX_MODULES_BYTES {
            return unexamined();
        }
        let key = LaunchKey::new(python, conditions);
        let mut lane = lock(&self.lanes[fixtures_hash(script.source) % self.lanes.len()]);
        let Ok(mut compiler) = lane.remove(&key).map_or_else(|| start(launcher, python, conditions), Ok) else {
            return unexamined();
        };
        // A compiler that fails is not put back.
        let Ok(reply) = ask(&mut compiler, script, &modules) else { return unexamined() };
        let folder = compiler.scratch.path.clone();
        lane.insert(key, compiler);
        drop(lane);
        read_reply(reply, folder).ok_or("it uses something that could notice a fork")
    }
}

/// Sends programs that share fixtures to the compiler that has parsed them. Fixtures come last but for the harness.
fn fixtures_hash(source: &str) -> usize {
    let mut hasher = DefaultHasher::new();
    source.as_bytes()[source.len().saturating_sub(1024)..].hash(&mut hasher);
    hasher.finish() as usize
}

fn start(launcher: &Launcher, python: &Interpreter, conditions: RunConditions) -> Result<ConfinedProcess> {
    let mut scratch = launcher.scratch()?;
    scratch.install(&[RunFile { path: SCRIPT_NAME, contents: include_bytes!("compiler.py") }])?;
    let helper = HelperLaunch {
        python,
        conditions,
        hash_seed: HashSeed::First,
        scratch,
        script: SCRIPT_NAME,
        has_input_pipe: false,
        variables: &[],
    };
    let compiler = start_helper(launcher, helper)?;
    let control = compiler.control.as_ref().context("no channel")?;
    control.set_read_timeout(Some(TIMEOUT))?;
    control.set_write_timeout(Some(TIMEOUT))?;
    Ok(compiler)
}

/// A request is its length, the script's path, a NUL, the script's length, the script, and any other modules.
fn ask(compiler: &mut ConfinedProcess, script: &MainScript, modules: &[u8]) -> Result<Vec<u8>> {
    let mut control = compiler.control.as_ref().context("no channel")?;
    let source_length = (script.source.len() as u32).to_le_bytes();
    // Even an empty module may hide a standard one, so the compiler must hear that there are modules.
    let modules_mark: &[u8] = if script.modules.is_empty() { b"" } else { b"\n" };
    let parts = [script.path.as_bytes(), b"\0", &source_length, script.source.as_bytes(), modules_mark, modules];
    let mut request = (parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes().to_vec();
    for part in parts {
        request.extend_from_slice(part);
    }
    control.write_all(&request)?;
    wait_until_readable(control, &mut compiler.group, &mut compiler.scratch, None, TIMEOUT)?;
    let mut size = [0; 4];
    control.read_exact(&mut size)?;
    let mut reply = vec![0; u32::from_le_bytes(size) as usize];
    control.read_exact(&mut reply)?;
    Ok(reply)
}

/// A reply is a letter for how to run the program, the modules to preload, a line end, and any compiled code.
fn read_reply(mut reply: Vec<u8>, folder: PathBuf) -> Option<ForkShortcuts> {
    let line_end = memchr::memchr(b'\n', &reply)?;
    let pyc = reply.split_off(line_end + 1);
    let preloads = String::from_utf8_lossy(reply.get(1..line_end)?).into_owned();
    match reply[0] {
        b'c' => Some(ForkShortcuts { preloads, compiled: Some(CompiledScript { pyc, folder }) }),
        b's' => Some(ForkShortcuts { preloads, compiled: None }),
        _ => None,
    }
}
