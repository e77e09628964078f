//! Files, arguments, input and conditions on a real Dask scheduler and worker, which stay on 127.0.0.1.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::runs::samples;
use super::support::{Runner, settings_for, skip, wait_for};
use crate::common::ROOT;
use caseforge::exec::{Counts, EngineChoice, Execution, HashSeed, Limit, Limits, Run, SandboxProfile, Settings};

struct DaskProcess(Child);

impl DaskProcess {
    fn start(python: &Path, folder: &Path, args: &[&str]) -> DaskProcess {
        let binaries = Path::new(env!("CARGO_BIN_EXE_caseforge")).parent().unwrap();
        let mut command = Command::new(python);
        command.arg("-m").args(args).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
        command.args(["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]);
        command.env_clear().env("PATH", binaries).env("HOME", folder).env("TMPDIR", folder);
        DaskProcess(command.spawn().unwrap())
    }
}

impl Drop for DaskProcess {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_worker_gives_what_this_machine_gives() {
    let python = Path::new(ROOT).join(".venv/bin/python");
    if !python.with_file_name("dask").exists() {
        return skip("Dask is not in .venv, where `make test` installs it");
    }
    let folder = tempfile::tempdir().unwrap();
    let scheduler_args = ["distributed.cli.dask_scheduler", "--port", "0", "--scheduler-file", "scheduler.json"];
    let _scheduler = DaskProcess::start(&python, folder.path(), &scheduler_args);
    let address = wait_for(|| {
        let file = std::fs::read(folder.path().join("scheduler.json")).ok()?;
        Some(serde_json::from_slice::<serde_json::Value>(&file).ok()?["address"].as_str()?.to_owned())
    });
    let worker_args = ["distributed.cli.dask_worker", &address, "--no-nanny", "--nthreads", "1"];
    let _worker = DaskProcess::start(&python, folder.path(), &worker_args);

    let reads_outside = format!("open({:?})", folder.path().join("scheduler.json"));
    let small = Some(Limits { cpu_seconds: 10.0, memory_mib: 64 });
    let mut runs = vec![
        Run { limits: small, ..Run::script("x = b'x' * (100 << 20)", HashSeed::First) },
        Run { sandbox: Some(SandboxProfile::Isolated), ..Run::script(&reads_outside, HashSeed::First) },
        Run::script(&reads_outside, HashSeed::First),
    ];
    runs.extend(samples());
    let run_all = |engine, cache| {
        let usual = settings_for(engine, Some(python.clone()));
        let executor = Runner::new(Settings { cache, sandbox: SandboxProfile::Off, ..usual }).executor;
        let executions = executor.run(&executor.interpreter(None).unwrap(), &runs).unwrap();
        let untimed: Vec<_> = executions.into_iter().map(|ran| Execution { elapsed_ms: 0.0, ..ran }).collect();
        (untimed, executor.counts())
    };
    let cache = Some(folder.path().join("cache"));
    let (remote, _) = run_all(EngineChoice::Dask { scheduler: address.clone() }, cache.clone());
    assert_eq!((remote[0].limit, remote[1].exit_code, remote[2].exit_code), (Some(Limit::Memory), 1, 0));
    assert_eq!(remote, run_all(EngineChoice::Spawn, None).0);
    assert_eq!(run_all(EngineChoice::Fork, cache), (remote, Counts { run: 0, cached: runs.len() as u64 }));
}
