//! What the tests of execution share.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use caseforge::exec::{
    EngineChoice, Execution, Executor, HashSeed, KernelFeatures, Limits, PairExecution, Run, SandboxProfile, Settings,
};

pub const ENGINES: [EngineChoice; 2] = [EngineChoice::Fork, EngineChoice::Spawn];

/// Every supported CPython that is installed, oldest first.
pub fn pythons() -> &'static [PathBuf] {
    static FOUND: OnceLock<Vec<PathBuf>> = OnceLock::new();
    FOUND.get_or_init(|| (9..=14).filter_map(find_python).collect())
}

fn find_python(minor: u32) -> Option<PathBuf> {
    let settings = Settings { sandbox: SandboxProfile::Off, ..settings_for(EngineChoice::Spawn, None) };
    let python = Executor::start(settings, Box::new(|_| {})).unwrap().interpreter(Some(&format!("3.{minor}"))).ok()?;
    python.version.starts_with(&format!("3.{minor}.")).then(|| python.executable().to_owned())
}

/// The interpreter for tests that need only one.
pub fn python() -> PathBuf {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    FOUND.get_or_init(|| find_python(12).unwrap_or_else(|| pythons().last().expect("no Python").clone())).clone()
}

pub fn settings_for(engine: EngineChoice, python: Option<PathBuf>) -> Settings {
    let limits = Limits { cpu_seconds: 10.0, memory_mib: 1024 };
    let sandbox = if cfg!(target_os = "linux") { SandboxProfile::Isolated } else { SandboxProfile::Off };
    Settings { engine, sandbox, limits, jobs: 2, python, cache: None, toolchains: Default::default() }
}

pub fn settings(engine: EngineChoice) -> Settings {
    settings_for(engine, Some(python()))
}

pub struct Runner {
    pub executor: Executor,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Runner {
    pub fn new(settings: Settings) -> Runner {
        Runner::on(KernelFeatures::default(), settings)
    }

    pub fn on(kernel: KernelFeatures, settings: Settings) -> Runner {
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let sink = warnings.clone();
        let warn = Box::new(move |warning: &str| sink.lock().unwrap().push(warning.to_owned()));
        Runner { executor: Executor::start_on(kernel, settings, warn).unwrap(), warnings }
    }

    pub fn execute(&self, run: &Run) -> anyhow::Result<Execution> {
        Ok(self.executor.run(&*self.executor.interpreter(None)?, std::slice::from_ref(run))?.remove(0))
    }

    pub fn try_run(&self, source: &str, hash_seed: HashSeed) -> anyhow::Result<Execution> {
        self.execute(&Run::script(source, hash_seed))
    }

    pub fn run(&self, source: &str) -> Execution {
        self.try_run(source, HashSeed::First).unwrap()
    }

    /// The output of a program that must succeed.
    #[track_caller]
    pub fn stdout(&self, source: &str) -> String {
        let execution = self.run(source);
        assert_eq!((execution.limit, execution.exit_code), (None, 0), "{source}\n{}", text(&execution.stderr));
        text(&execution.stdout).trim_end().to_owned()
    }

    pub fn pair(&self, harness: &str, candidate: &str) -> PairExecution {
        self.executor.run_pair(&self.executor.interpreter(None).unwrap(), harness, candidate).unwrap()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().clone()
    }
}

/// Says that a test lacks what it needs. With `CI` set that is a failure.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "{reason}");
    // Written directly, because the test harness swallows `eprintln!` of a passing test.
    std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).unwrap();
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Makes a virtual environment, and gives its interpreter and its `site-packages`.
pub fn virtual_environment(folder: &std::path::Path) -> (PathBuf, PathBuf) {
    assert!(Command::new(python()).args(["-m", "venv", "--without-pip"]).arg(folder).status().unwrap().success());
    let version = folder.join("lib").read_dir().unwrap().next().unwrap().unwrap().path();
    (folder.join("bin/python"), version.join("site-packages"))
}

/// Whether the process exists and has not ended.
pub fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
pub fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
