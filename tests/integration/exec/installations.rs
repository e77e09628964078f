//! Interpreters whose files lie in several places, as package managers and clusters install them.
#![cfg(target_os = "linux")]

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::support::{Runner, pythons, settings_for, skip, virtual_environment};
use crate::common::{Project, Run, program};
use caseforge::exec::{EngineChoice, Settings};
use serde_json::{Value, json};

fn compile(library: &Path, source: &str, flags: &[String]) {
    std::fs::create_dir_all(library.parent().unwrap()).unwrap();
    std::fs::write(library.with_extension("c"), source).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).arg(library).arg(library.with_extension("c")).args(flags);
    assert!(cc.status().unwrap().success());
}

/// A record whose `fixed` passes if `expression` is 7.
fn expecting_seven(project: &Project, expression: &str) {
    let source = program(&format!("import ctypes\ndef solve(x):\n    return {expression}"), "[[(0, 7)]]");
    project.set_records(&[json!({"id": "A", "implementations": {"fixed": {"source": source}}})]);
}

#[test]
fn time_zones_can_be_read_on_every_version() {
    let source =
        "import datetime, zoneinfo\nprint(zoneinfo.ZoneInfo('Asia/Tokyo').utcoffset(datetime.datetime(2020, 1, 1)))";
    for python in pythons() {
        assert_eq!(Runner::new(settings_for(EngineChoice::Fork, Some(python.clone()))).stdout(source), "9:00:00");
    }
}

#[test]
fn an_extension_gets_the_libraries_that_it_would_get_outside() {
    for by_variable in [false, true] {
        let project = Project::new();
        let (python, packages) = virtual_environment(&project.path("venv"));
        let [near, far] = ["near/lib", "far/lib"].map(|folder| project.path(folder));
        let link = |folder: &Path, name: &str| {
            let mut flags = vec![format!("-L{}", folder.display()), format!("-l:{name}")];
            if !by_variable {
                flags.push(format!("-Wl,-rpath,{}", folder.display()));
            }
            flags
        };
        // The system has a library of this name too.
        let deepest = far.join("libanl.so.1");
        compile(&deepest, "int deep(void) { return 7; }", &[]);
        compile(
            &near.join("libnear.so"),
            "int deep(void); int near(void) { return deep(); }",
            &link(&far, "libanl.so.1"),
        );
        let extension = packages.join("package/extension.so");
        compile(&extension, "int near(void); int value(void) { return near(); }", &link(&near, "libnear.so"));
        if by_variable {
            std::fs::create_dir(packages.join("package-1.dist-info")).unwrap();
            std::fs::write(packages.join("package-1.dist-info/RECORD"), "package/extension.so,,\n").unwrap();
        }
        let neighbour = near.join("libnear.c");
        let is_closed = format!("ctypes.CDLL(None).open({neighbour:?}.encode(), 0) < 0");
        expecting_seven(&project, &format!("{is_closed} and ctypes.CDLL({extension:?}).value()"));

        let verify = || {
            let mut command = project.command(&["verify", "--python", python.to_str().unwrap()]);
            if by_variable {
                command.env("LD_LIBRARY_PATH", std::env::join_paths([&near, &far]).unwrap());
            }
            Run::of(command.output().unwrap())
        };
        verify().exits(0);
        compile(&deepest, "int deep(void) { return 8; }", &[]);
        verify().exits(1).says("gave 8");
    }
}

#[test]
fn packages_that_are_installed_as_links_can_be_read() {
    let project = Project::new();
    let (python, packages) = virtual_environment(&project.path("venv"));
    std::fs::create_dir_all(packages.join("linked/inner")).unwrap();
    for (stored, installed, text) in [
        ("store/linked/__init__.py", "linked/__init__.py", "from .inner.value import VALUE"),
        ("store/by-hash/0a1b", "linked/inner/value.py", "VALUE = 7"),
    ] {
        project.write(stored, text);
        symlink(project.path(stored), packages.join(installed)).unwrap();
    }
    std::fs::create_dir(packages.join("linked-1.dist-info")).unwrap();
    std::fs::write(packages.join("linked-1.dist-info/RECORD"), "linked/__init__.py,,\n").unwrap();
    project.write("store/by-hash/private", "");
    let is_closed = format!("ctypes.CDLL(None).open({:?}.encode(), 0) < 0", project.path("store/by-hash/private"));
    expecting_seven(&project, &format!("{is_closed} and __import__('linked').VALUE"));
    project.run(&["verify", "--python", python.to_str().unwrap()]).exits(0);
}

#[test]
fn a_free_threaded_build_has_room_for_threads_and_is_chosen_only_by_name() {
    let find = |version: &str| -> Option<PathBuf> {
        let runner = Runner::new(settings_for(EngineChoice::Spawn, None));
        let python = runner.executor.interpreter(Some(version)).ok()?;
        let is_wanted = python.version.starts_with("3.14.") && python.version.ends_with('t') == version.ends_with('t');
        is_wanted.then(|| python.executable().to_owned())
    };
    let (Some(usual), Some(free)) = (find("3.14"), find("3.14t")) else {
        return skip("this needs both builds of Python 3.14");
    };
    let threads = "import threading
for _ in range(64):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(threading.active_count(), len(bytearray(300 << 20)) >> 20)";
    let runner = Runner::new(Settings { jobs: 1, ..settings_for(EngineChoice::Fork, Some(free.clone())) });
    assert_eq!(runner.stdout(threads), "65 300");

    let project = Project::new();
    let path = std::env::join_paths([free.parent().unwrap(), usual.parent().unwrap()]).unwrap();
    for recorded in ["3.14.0", "3.14.0t"] {
        let source = program("def solve(x):\n    return 1", "[[(0, 1)]]");
        let record =
            json!({"id": "A", "provenance": {"python": recorded}, "implementations": {"fixed": {"source": source}}});
        project.set_records(&[record]);
        Run::of(project.command(&["verify", "--write", "written"]).env("PATH", &path).output().unwrap()).exits(0);
        let written = serde_json::from_slice::<Value>(project.files("written").values().next().unwrap()).unwrap();
        assert_eq!(
            written["verification"]["fixed"]["python"].as_str().unwrap().ends_with('t'),
            recorded.ends_with('t')
        );
    }
}
