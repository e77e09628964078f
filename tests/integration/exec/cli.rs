//! Execution through the binary: what needs a process to kill or an environment of its own.
#![cfg(target_os = "linux")]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::support::{is_alive, python, pythons, skip, virtual_environment, wait_for};
use crate::common::{Project, Run, record, record_with};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

/// The live processes that work below `folder`.
fn processes_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let inside = entries.filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(folder)));
    inside.map(|entry| entry.file_name().into_string().unwrap()).filter(|pid| is_alive(pid)).collect()
}

#[test]
fn a_killed_build_leaves_nothing_behind_and_resumes() {
    let stuck = "import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
if os.fork() == 0:
    os.setsid()
    open('started', 'w').close()
time.sleep(600)";
    for (engine, signal) in [("fork", Signal::INT), ("fork", Signal::KILL), ("spawn", Signal::KILL)] {
        let project =
            Project::with(&[record("A"), json!({"id": "B", "implementations": {"broken": {"source": stuck}}})]);
        let temporary = tempfile::tempdir().unwrap();
        let scratch = temporary.path().canonicalize().unwrap();
        let arguments = ["verify", "--json", "--jobs", "2", "--timeout", "600", "--cache", "cache", "--engine", engine];
        let mut command = project.command(&arguments);
        // A script's background job starts with SIGINT ignored, and the build would inherit that.
        // SAFETY: `signal` is safe between fork and exec, and the default action needs no handler.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut build = command.env("TMPDIR", &scratch).stderr(Stdio::null()).spawn().unwrap();
        wait_for(|| walkdir::WalkDir::new(&scratch).into_iter().flatten().find(|entry| entry.file_name() == "started"));
        wait_for(|| caseforge::exec::cache::usage(&project.path("cache")).ok().filter(|usage| usage.entries == 6));
        let pids = processes_in(&scratch);
        assert!(pids.len() >= 2, "{pids:?}");

        kill_process(Pid::from_child(&build), signal).unwrap();
        let status = wait_for(|| build.try_wait().unwrap());
        assert!(status.signal() == Some(signal.as_raw()) || status.code() == Some(130), "{status}");
        wait_for(|| (!pids.iter().any(|pid| is_alive(pid)) && scratch.read_dir().unwrap().count() == 0).then_some(()));

        project.set_records(&[record("A")]);
        assert_eq!(project.run(&arguments).exits(0).json()["executions"], json!({"run": 0, "cached": 6}));
    }
}

/// A machine with one `python3` on PATH and nothing else, on which a test installs interpreters.
struct Machine(Project);

impl Machine {
    fn new() -> Machine {
        let machine = Machine(Project::new());
        machine.link("bin/python3", &python());
        machine
    }

    fn link(&self, path: &str, target: &Path) {
        std::fs::create_dir_all(self.0.path(path).parent().unwrap()).unwrap();
        symlink(target, self.0.path(path)).unwrap();
    }

    fn script(&self, path: &str, body: &str) {
        self.0.write(path, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(self.0.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Verifies two records that name the version `recorded`.
    fn verify(&self, recorded: &str, variables: &[(&str, PathBuf)], flags: &[&str]) -> Run {
        self.0.set_records(&["A", "B"].map(|id| record_with(id, json!({"provenance": {"python": recorded}}))));
        let _ = std::fs::remove_dir_all(self.0.path("written"));
        let mut command = self.0.command(&[&["verify", "--no-cache", "--write", "written"], flags].concat());
        command.env_clear().env("PATH", self.0.path("bin")).env("HOME", self.0.path("home")).envs(variables.to_vec());
        Run::of(command.output().unwrap())
    }

    /// The minor version that ran them, and how many warnings were about it.
    fn choice(&self, recorded: &str, variables: &[(&str, PathBuf)], flags: &[&str]) -> (String, usize) {
        let run = self.verify(recorded, variables, flags).exits(0);
        let written: serde_json::Value = serde_json::from_str(&self.0.read("written/A.json")).unwrap();
        let version = written["verification"]["fixed"]["python"].as_str().unwrap();
        (version.rsplit_once('.').unwrap().0.to_owned(), run.stderr.matches("recorded with Python").count())
    }
}

fn minor_of(python: &Path) -> String {
    let output =
        std::process::Command::new(python).args(["-c", "import sys; print(*sys.version_info[:2], sep='.')"]).output();
    String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
}

#[test]
fn the_recorded_minor_version_is_found_wherever_it_is_installed() {
    let Some(other) = pythons().iter().find(|&other| *other != python()) else {
        return skip("only one version of Python is installed");
    };
    let (usual, wanted) = (minor_of(&python()), minor_of(other));
    let recorded = format!("{wanted}.99");
    let places = [
        "bin".to_owned(),
        format!("home/.pyenv/versions/{wanted}.1/bin"),
        format!("home/.local/share/uv/python/cpython-{wanted}.1-linux-x86_64-gnu/bin"),
        "active/bin".to_owned(),
    ];
    for place in places {
        let machine = Machine::new();
        let active = [("VIRTUAL_ENV", machine.0.path("active"))];
        if place != "bin" {
            machine.script(&format!("bin/python{wanted}"), "echo 'pyenv: command not found' >&2; exit 127");
        }
        assert_eq!(machine.choice(&recorded, &active, &[]), (usual.clone(), 1));
        machine.link(&format!("{place}/python{wanted}"), other);
        assert_eq!(machine.choice(&recorded, &active, &[]), (wanted.clone(), 0), "{place}");
        assert_eq!(machine.choice(&recorded, &active, &["--python", "python3"]), (usual.clone(), 0));
    }
}

#[test]
fn a_pyenv_shim_keeps_its_place_on_the_path() {
    let (machine, minor) = (Machine::new(), minor_of(&python()));
    let name = format!("python{minor}");
    machine.link(&format!("home/.pyenv/versions/{minor}.1/bin/{name}"), &python());
    machine.link("home/.pyenv/shims/python3", &python());
    for folder in ["home/.pyenv/shims", "bin"] {
        machine.script(&format!("{folder}/{name}"), "echo asked >> \"$HOME.log\"; exit 1");
    }
    let path = std::env::join_paths(["home/.pyenv/shims", "bin"].map(|folder| machine.0.path(folder))).unwrap();
    assert_eq!(machine.choice(&minor, &[("PATH", path.into())], &[]), (minor, 0));
    assert!(!machine.0.path("home.log").exists());
}

#[test]
fn a_shim_is_asked_once_and_with_the_users_environment() {
    let machine = Machine::new();
    machine.script("shim", "echo asked >> \"$HOME.log\"; exec \"$CHOSEN\" \"$@\"");
    let choice = machine.choice("junk", &[("CHOSEN", python())], &["--python", "./shim"]);
    assert_eq!((choice, machine.0.read("home.log").as_str()), ((minor_of(&python()), 0), "asked\n"));
}

#[test]
fn an_unusable_interpreter_is_a_clear_error() {
    let machine = Machine::new();
    machine.script("impostor", "echo hello");
    for python in ["missing", "./impostor", "records"] {
        machine.verify("3.12", &[], &["--python", python]).exits(2).says(python).says("hint: give --python");
    }
    std::fs::remove_file(machine.0.path("bin/python3")).unwrap();
    machine.verify("3.12", &[], &[]).exits(2).says("no `python3` on PATH");
}

#[test]
fn packages_of_an_active_environment_and_of_the_user_can_be_imported() {
    let machine = Machine::new();
    let user_site = machine.0.path(&format!("home/.local/lib/python{}/site-packages", minor_of(&python())));
    let (_, venv_site) = virtual_environment(&machine.0.path("active"));
    let source = format!("import installed\n{}", record("A")["implementations"]["fixed"]["source"].as_str().unwrap());
    machine.0.set_records(&[json!({"id": "A", "implementations": {"fixed": {"source": source}}})]);
    for (site, active) in [(user_site, "none"), (venv_site, "active")] {
        let verify = || {
            let mut command = machine.0.command(&["verify", "--cache", "cache"]);
            command.env_clear().env("PATH", machine.0.path("bin")).env("HOME", machine.0.path("home"));
            Run::of(command.env("VIRTUAL_ENV", machine.0.path(active)).output().unwrap())
        };
        verify().exits(1).says("installed");
        std::fs::create_dir_all(&site).and_then(|()| std::fs::write(site.join("installed.py"), "")).unwrap();
        verify().exits(0);
    }
}
