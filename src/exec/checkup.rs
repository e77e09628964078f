//! Examines this machine as a run would meet it: by starting the real sandbox and running small programs in it.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;

use super::conditions::SandboxProfile;
use super::executor::Executor;
use super::launch::Launcher;
use super::mutex::lock;
use super::python::choose::Interpreters;
use super::python::interpreter::{Interpreter, OLDEST};
use super::run::{HashSeed, Run};
use super::settings::{KernelFeatures, Settings, collect_warnings};
use super::{cache, inherited};
use crate::error::{hint_of, hinted};
use crate::text::{counted, last_line};
use crate::ulimit::Ulimit;

/// Minor versions of Python 3 are looked for up to this one.
const NEWEST_MINOR: u32 = 20;

/// What ordinary programs do that depends on more than the interpreter.
const TRIALS: [(&str, &str); 3] = [
    ("file modes and times", "import os, shutil\nos.utime(shutil.copy(__file__, 'copy'), (0, 0))"),
    (
        "process pools",
        "import multiprocessing\nif __name__ == '__main__':\n    with multiprocessing.Pool(1) as pool:\n        \
         pool.map(abs, [1])",
    ),
    ("time zones", "import zoneinfo\nzoneinfo.ZoneInfo('Europe/Paris')"),
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Programs run, but some cannot, or more slowly.
    Warning,
    /// Commands that run programs would stop.
    Problem,
}

#[derive(Serialize)]
pub struct Checked {
    pub area: &'static str,
    pub name: String,
    pub status: Health,
    pub detail: String,
    /// What to do, unless all is well.
    pub remedy: Option<String>,
}

struct Checkup(Vec<Checked>);

/// `toolchains` are the checks of the other languages, which this module does not know.
pub fn check_machine(settings: &Settings, toolchains: Vec<Checked>) -> Vec<Checked> {
    let mut checkup = Checkup(Vec::new());
    checkup.sandbox(settings.sandbox);
    checkup.limits(settings);
    let can_run = checkup.0.iter().all(|checked| checked.status != Health::Problem);
    if checkup.interpreters(settings.python.as_deref()) && can_run {
        checkup.programs(settings);
    }
    checkup.0.extend(toolchains);
    checkup.cache(settings.cache.as_deref());
    checkup.0
}

impl Checkup {
    fn ok(&mut self, area: &'static str, name: &str, detail: impl Into<String>) {
        self.0.push(Checked { area, name: name.into(), status: Health::Ok, detail: detail.into(), remedy: None });
    }

    fn fault(&mut self, area: &'static str, name: &str, status: Health, error: anyhow::Error, remedy: &str) {
        let remedy = Some(hint_of(&error).unwrap_or(remedy).to_owned());
        self.0.push(Checked { area, name: name.into(), status, detail: format!("{error:#}"), remedy });
    }

    fn warn(&mut self, area: &'static str, name: &str, detail: impl Into<String>, remedy: &str) {
        self.fault(area, name, Health::Warning, hinted(detail, remedy), remedy);
    }

    fn sandbox(&mut self, profile: SandboxProfile) {
        const AREA: &str = "sandbox";
        let (warn, warnings) = collect_warnings();
        let launcher = match Launcher::new(KernelFeatures::default(), &warn) {
            Ok(launcher) => launcher,
            Err(error) => return self.fault(AREA, "scratch folder", Health::Problem, error, "set TMPDIR"),
        };
        match launcher.scratch().map_err(anyhow::Error::from).and_then(|scratch| scratch.check_room()) {
            Ok(()) => self.ok(AREA, "scratch folder", format!("in {}", std::env::temp_dir().display())),
            Err(error) => self.fault(AREA, "scratch folder", Health::Problem, error, "set TMPDIR"),
        }
        match launcher.guards(profile) {
            Ok(_) if profile == SandboxProfile::Off => {
                self.warn(AREA, "isolation", "off, so programs run with your rights", "drop --sandbox off");
            }
            Ok(guards) => self.ok(AREA, "isolation", guards.description),
            Err(error) => self.fault(AREA, "isolation", Health::Problem, error, "see `ulimit -u`"),
        }
        for warning in lock(&warnings).drain(..) {
            self.warn(AREA, "gate", warning, "run caseforge where no container's manager holds a seccomp listener");
        }
        #[cfg(target_os = "linux")]
        if !super::procfs::tells_shares() {
            let detail = "this system does not say which pages forks share, so each counts them toward --memory";
            self.warn(AREA, "memory", detail, "raise --memory for programs that fork");
        }
    }

    fn limits(&mut self, settings: &Settings) {
        const AREA: &str = "limits";
        let jobs = settings.jobs.min(inherited::most_jobs());
        for need in inherited::needs(settings.limits, jobs) {
            let limit = need.limit;
            let value = limit.hard().map_or("unlimited".into(), |hard| limit.in_shell_units(hard));
            match need.check() {
                Err(error) => self.fault(AREA, limit.name(), Health::Problem, error, "raise it"),
                Ok(()) if limit == Ulimit::OpenFiles && jobs < settings.jobs => {
                    let detail = format!("{value}, which is enough for {}", counted(jobs, "job"));
                    self.warn(AREA, limit.name(), detail, "raise it, or lower --jobs");
                }
                Ok(()) => self.ok(AREA, limit.name(), value),
            }
        }
    }

    /// Says whether there is one to run programs with.
    fn interpreters(&mut self, named: Option<&Path>) -> bool {
        const AREA: &str = "interpreters";
        let describe = |python: &Interpreter| format!("Python {} at {}", python.version, python.executable().display());
        let found = Interpreters::new(named, collect_warnings().0).and_then(|all| Ok((all.choose(None)?.0, all)));
        let (default, all) = match found {
            Ok(found) => found,
            Err(error) => {
                self.fault(AREA, "default", Health::Problem, error, "name an interpreter with --python");
                return false;
            }
        };
        self.ok(AREA, "default", describe(&default));
        // `--python` overrides every record's version.
        if named.is_none() {
            for minor in OLDEST.1..=NEWEST_MINOR {
                if let Some(python) = all.installed((3, minor), false) {
                    self.ok(AREA, &format!("3.{minor}"), describe(&python));
                }
            }
        }
        true
    }

    fn programs(&mut self, settings: &Settings) {
        const AREA: &str = "programs";
        let (warn, warnings) = collect_warnings();
        let start = || {
            let executor = Executor::start(Settings { cache: None, ..settings.clone() }, Box::new(move |it| warn(it)))?;
            // The sandbox's and the limits' own warnings are listed already.
            lock(&warnings).clear();
            try_program(&executor, "import json").map(|()| executor)
        };
        let executor = match start() {
            Ok(executor) => executor,
            Err(error) => return self.fault(AREA, "start", Health::Problem, error, "name another --python"),
        };
        self.ok(AREA, "start", "a program runs");
        for (name, source) in TRIALS {
            let remedy = match name {
                "time zones" => "install your system's `tzdata`, or the Python package of that name",
                _ => "keep TMPDIR short and kernel.yama.ptrace_scope below 2, or pass --sandbox off",
            };
            match try_program(&executor, source) {
                Ok(()) => self.ok(AREA, name, "they work"),
                Err(error) => self.fault(AREA, name, Health::Warning, error, remedy),
            }
        }
        for warning in lock(&warnings).drain(..) {
            self.warn(AREA, "interpreter", warning, "name another interpreter with --python");
        }
    }

    fn cache(&mut self, folder: Option<&Path>) {
        const AREA: &str = "cache";
        let Some(folder) = folder else {
            return self.warn(AREA, "results", "there is no cache, so every program runs", "name one with --cache");
        };
        let examine = || {
            let nearest = folder.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."));
            if !nearest.is_dir() || rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK).is_err() {
                bail!("{} is not a folder that you can write to", nearest.display());
            }
            cache::usage(folder)
        };
        match examine() {
            Ok(usage) => {
                let results = counted(usage.entries as usize, "result");
                self.ok(AREA, "results", format!("{} holds {results}", folder.display()));
            }
            Err(error) => self.fault(AREA, "results", Health::Warning, error, "name another folder with --cache"),
        }
    }
}

fn try_program(executor: &Executor, source: &str) -> Result<()> {
    let python = executor.interpreter(None)?;
    let execution = executor.run(&python, &[Run::script(source, HashSeed::First)])?.remove(0);
    if execution.limit.is_some() {
        return Err(hinted("a small program hits a limit", "raise --timeout or --memory"));
    }
    if execution.exit_code != 0 {
        bail!("{}", last_line(&String::from_utf8_lossy(&execution.stderr)).unwrap_or("a small program fails"));
    }
    Ok(())
}
