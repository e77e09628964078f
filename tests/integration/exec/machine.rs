//! The binary on machines that are short of something: inherited limits, rights, locks and system calls.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::support::{pythons, wait_for};
use crate::common::{Project, Run, jsonl, program, record};
use caseforge::pyjson::{self, Rules};
use rustix::process::{Resource, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};
use serde_json::{Value, json};

fn with_stage(name: &str, code: &str) -> Value {
    json!({"id": "A", "implementations": {name: {"source": program(code, "[[(1, 2)]]")}}})
}

fn run_after(mut command: Command, prepare: impl Fn() -> std::io::Result<()> + Send + Sync + 'static) -> Run {
    // SAFETY: every `prepare` in this file only makes system calls.
    Run::of(unsafe { command.pre_exec(prepare) }.output().unwrap())
}

fn under(resource: Resource, value: u64, command: Command) -> Run {
    let limit = Rlimit { current: Some(value), maximum: Some(value) };
    run_after(command, move || Ok(rustix::process::setrlimit(resource, limit)?))
}

/// So that modes bind the command even if the tests run as root.
fn without_privileges(command: Command) -> Run {
    run_after(command, || {
        let none = CapabilitySet::empty();
        rustix::thread::set_no_new_privs(true)?;
        Ok(rustix::thread::set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?)
    })
}

/// As on a system where `call` always fails with `errno`.
fn failing(call: libc::c_long, errno: i32, command: Command) -> Run {
    let instruction = |code: u32, k: u32, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let filter = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, call as u32, 1),
        instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    run_after(command, move || {
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog { len: 4, filter: filter.as_ptr().cast_mut() };
        // SAFETY: `program` describes `filter`, which the kernel only reads.
        let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) };
        if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    })
}

fn names_in(project: &Project, folder: &str) -> Vec<String> {
    let entries = project.path(folder).read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_hard_limit_that_could_decide_an_outcome_stops_the_command_by_name() {
    let project = Project::with(&[record("A")]);
    for (resource, value, name) in [
        (Resource::Data, 400 << 20, "ulimit -d"),
        (Resource::As, 4 << 30, "ulimit -v"),
        (Resource::Fsize, 1 << 20, "ulimit -f"),
        (Resource::Nofile, 256, "ulimit -n"),
        (Resource::Stack, 256 << 10, "ulimit -s"),
        (Resource::Cpu, 5, "ulimit -t"),
    ] {
        under(resource, value, project.command(&["verify"])).exits(2).says(name);
        let doctor = under(resource, value, project.command(&["doctor", "--json"])).exits(1).json();
        let problem = doctor["checks"].as_array().unwrap().iter().find(|check| check["status"] == "problem").unwrap();
        assert!(problem["name"].as_str().unwrap().contains(name) && problem["remedy"].is_string(), "{problem}");
    }
    assert_eq!(project.run(&["cache", "--json"]).json()["entries"], 0);
}

#[test]
fn soft_limits_and_the_umask_do_not_reach_programs() {
    let code = "import mmap, os, resource
def solve(x):
    block = bytes(700 << 20), mmap.mmap(-1, 4 << 30)
    assert resource.getrlimit(resource.RLIMIT_CPU)[0] == -1 and os.stat(__file__).st_mode & 0o777 == 0o644
    assert resource.getrlimit(resource.RLIMIT_SIGPENDING)[0] != 0
    return 2";
    let project = Project::with(&[with_stage("fixed", code)]);
    let lower = || {
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
        for (resource, soft) in [(Resource::Data, 600 << 20), (Resource::As, 3 << 30), (Resource::Cpu, 5)] {
            rustix::process::setrlimit(resource, Rlimit { current: Some(soft), maximum: None })?;
        }
        let signals = rustix::process::getrlimit(Resource::Sigpending);
        Ok(rustix::process::setrlimit(Resource::Sigpending, Rlimit { current: Some(0), ..signals })?)
    };
    run_after(project.command(&["verify"]), lower).exits(0);
}

#[test]
fn a_hard_limit_on_the_stack_stops_only_a_program_that_would_raise_it() {
    let project = Project::with(&[record("A")]);
    under(Resource::Stack, 8 << 20, project.command(&["verify"])).exits(0);
    let code = "import resource\nresource.setrlimit(resource.RLIMIT_STACK, (-1, -1))\ndef solve(x):\n    return 2";
    let by_shell =
        "import subprocess\nsubprocess.run('ulimit -s 65536', shell=True, check=True)\ndef solve(x): return 2";
    for code in [code, by_shell] {
        project.set_records(&[with_stage("broken", code)]);
        under(Resource::Stack, 8 << 20, project.command(&["verify"])).exits(2).says("ulimit -s");
    }
}

#[test]
fn many_jobs_work_under_few_descriptors() {
    let project = Project::with(&(0..40).map(|number| record(&format!("R{number}"))).collect::<Vec<_>>());
    under(Resource::Nofile, 1024, project.command(&["verify", "--jobs", "64"])).exits(0).says("ulimit -n");
}

#[test]
fn running_out_of_memory_ourselves_names_the_limit() {
    let project = Project::new();
    project.write("records/a.json", format!("{{\"x\": [{}0]}}", "0,".repeat(3_900_000)));
    under(Resource::Data, 120 << 20, project.command(&["check"])).exits(2).says("ulimit -d");
}

#[test]
fn a_closed_folder_neither_hides_files_nor_counts_against_a_program() {
    let fill = |mebibytes: u32| {
        format!(
            "import os
def solve(x):
    for name, mode in ('a', 0), ('b', 0o300):
        os.mkdir(name)
        open(name + '/file', 'w').truncate({mebibytes} << 20)
        os.chmod(name, mode)
    open('trigger', 'w').close(), os.remove('trigger')
    return 2 + (os.stat('a').st_mode & 0o777)"
        )
    };
    let project = Project::with(&[with_stage("fixed", &fill(1))]);
    without_privileges(project.command(&["verify"])).exits(0);
    project.set_records(&[with_stage("fixed", &fill(40))]);
    without_privileges(project.command(&["verify"])).exits(1).says("output_limit");
}

#[test]
fn a_filter_that_forbids_landlock_is_not_taken_for_an_old_kernel() {
    let project = Project::with(&[record("A")]);
    let forbidden = |command| failing(libc::SYS_landlock_create_ruleset, libc::EPERM, project.command(&[command]));
    assert!(!forbidden("verify").exits(2).says("forbids Landlock").stderr.contains("5.13"));
    forbidden("doctor").exits(1).says("forbids Landlock").says("--sandbox off");
}

#[test]
fn the_doctor_finds_no_problem_on_a_sound_machine_and_names_a_missing_interpreter() {
    let project = Project::new();
    let result = project.run(&["doctor", "--json"]).exits(0).json();
    let mut areas: Vec<_> = result["checks"].as_array().unwrap().iter().map(|check| &check["area"]).collect();
    areas.dedup();
    assert_eq!(areas, ["sandbox", "limits", "interpreters", "programs", "toolchains", "cache"]);
    project.run(&["doctor", "--python", "nowhere"]).exits(1).says("remedy: give --python");
}

#[test]
fn a_build_takes_its_turn_on_a_file_system_without_locks() {
    let project = Project::with(&[record("A")]);
    let build = |errno| failing(libc::SYS_flock, errno, project.command(&["build"]));
    build(libc::ENOSYS).exits(0);
    assert!(!project.path("out/.dataset.caseforge").exists());

    let holder = project.path("out/.dataset.caseforge/holder");
    std::fs::create_dir(holder.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("1@another-host", &holder).unwrap();
    build(libc::ENOLCK).exits(2).says("1@another-host").says("delete");

    std::fs::remove_file(&holder).unwrap();
    let host = rustix::system::uname().nodename().to_str().unwrap().to_owned();
    std::os::unix::fs::symlink(format!("{}@{host}", i32::MAX), &holder).unwrap();
    build(libc::ENOLCK).exits(0);
}

#[test]
fn read_only_folders_inside_the_output_block_no_build() {
    let project = Project::with(&[record("A")]);
    project.run(&["build"]).exits(0);
    project.write("out/dataset/.notes/mine", "kept");
    for folder in ["out/dataset/.notes", "out/dataset/jsonl/cases", "out/dataset/parquet"] {
        std::fs::set_permissions(project.path(folder), PermissionsExt::from_mode(0o555)).unwrap();
    }
    for _ in 0..2 {
        without_privileges(project.command(&["build"])).exits(0);
    }
    assert_eq!(project.read("out/dataset/.notes/mine"), "kept");
    assert!(project.path("out/dataset/.notes").metadata().unwrap().permissions().readonly());
    assert!(!project.path("out/.dataset.caseforge").exists());
}

fn table_row(number: usize) -> String {
    format!(
        "{}\n",
        json!({"id": format!("T{number}"), "fixed": "def f(x):\n    return x\n", "tests": "assert f(1) == 1"})
    )
}

#[test]
fn a_limit_on_file_size_names_the_file_and_keeps_the_old_one() {
    let project = Project::new();
    project.write("table.jsonl", (0..20).map(table_row).collect::<String>());
    project.write("imported/all.jsonl", "old");
    let import = project.command(&["import", "table.jsonl", "--out", "imported/all.jsonl"]);
    under(Resource::Fsize, 4096, import).exits(2).says("cannot write imported/all.jsonl").says("ulimit -f");
    assert_eq!(
        (names_in(&project, "imported"), project.read("imported/all.jsonl")),
        (vec!["all.jsonl".into()], "old".into())
    );
}

#[test]
fn a_killed_import_leaves_no_file() {
    let project = Project::new();
    project.write("imported/all.jsonl", "old");
    // The import waits for a table that never comes, with its output open.
    rustix::fs::mkfifoat(rustix::fs::CWD, project.path("table.jsonl"), rustix::fs::Mode::RWXU).unwrap();
    let mut command = project.command(&["import", "table.jsonl", "--out", "imported/all.jsonl"]);
    let mut import = command.stderr(Stdio::null()).spawn().unwrap();
    let folder = project.path("imported").canonicalize().unwrap();
    wait_for(|| {
        let mut descriptors = std::fs::read_dir(format!("/proc/{}/fd", import.id())).unwrap().flatten();
        descriptors.find(|entry| entry.path().read_link().is_ok_and(|file| file.starts_with(&folder)))
    });
    import.kill().and_then(|()| import.wait()).unwrap();
    wait_for(|| (names_in(&project, "imported") == ["all.jsonl"]).then_some(()));
    assert_eq!(project.read("imported/all.jsonl"), "old");
}

#[test]
fn a_record_of_too_many_values_is_refused_by_name() {
    let project = Project::new();
    project.write("records/a.json", format!("{{\"x\": [{}0]}}", "0,".repeat(4_000_000)));
    let run = project.run(&["check", "--json"]).exits(1).says("more than 4000000 values");
    assert_eq!(run.reasons("findings")[0].1, "too_large");
    // A dataset from before the limit may hold such a record's fields.
    assert!(pyjson::parse(&project.read("records/a.json"), Rules::Published).is_ok());
}

#[test]
fn a_flood_of_errors_is_summed_up_by_kind() {
    let project = Project::new();
    project.write("records/all.jsonl", "{}\n".repeat(500) + "{\"id\": 1, \"id\": 2}\n");
    let run = project.run(&["check", "--json"]).exits(1).says("500 malformed").says("appears twice");
    assert!(run.stderr.lines().count() < 30, "{}", run.stderr);
    assert_eq!(run.reasons("findings").len(), 501);
}

#[test]
fn a_stage_that_the_sandbox_refuses_is_rejected_and_an_answer_is_told() {
    let project = Project::new();
    let listing = format!("__import__('os').listdir({:?})", project.path(""));
    let dies = format!("def solve(x):\n    {listing}\n    return x + 1");
    let caught =
        format!("def solve(x):\n    try:\n        {listing}\n    except Exception as e:\n        return repr(e)");
    let reworded = caught.replace("return repr(e)", "raise SystemExit(f'cannot list: {e.strerror}')");
    for code in [&dies, &caught, &reworded] {
        project.set_records(&[with_stage("broken", code)]);
        let run = project.run(&["verify", "--json"]).exits(1).says("Permission denied");
        assert_eq!(run.reasons("rejections")[0].1, "sandbox_refusal");
    }

    let database = format!("def solve(x):\n    __import__('sqlite3').connect({:?})", project.path("own.db"));
    project.set_records(&[with_stage("broken", &database)]);
    assert_eq!(project.run(&["verify", "--json"]).exits(1).reasons("rejections")[0].1, "sandbox_refusal");

    project.set_records(&[record("A")]);
    project.run(&["build", "--splits", "test=1"]).exits(0);
    project.write("answers.jsonl", json!({"id": "A", "completion": dies}).to_string());
    project.run(&["score", "out/dataset", "--predictions", "answers.jsonl", "--out", "results.jsonl"]).exits(0);
    let result = project.lines("results.jsonl").remove(0);
    assert!(result["passed"] == false && result["error"].as_str().unwrap().contains("sandbox"), "{result}");
}

#[test]
fn an_answer_may_use_a_pool_on_the_newest_python() {
    let project = Project::with(&[record("A")]);
    let python = pythons().last().unwrap().to_str().unwrap();
    project.run(&["build", "--splits", "test=1", "--python", python]).exits(0);
    let answer = "import multiprocessing
def add(x):
    return x + 1
def solve(x):
    with multiprocessing.Pool(1) as pool:
        return pool.apply(add, [x])";
    let answers = [answer.to_owned(), answer.replace(".Pool", ".get_context('spawn').Pool")];
    project.write("answers.jsonl", jsonl(&answers.map(|answer| json!({"id": "A", "completion": answer}))));
    let arguments = ["score", "out/dataset", "--predictions", "answers.jsonl", "--out", "results.jsonl"];
    project.run(&[&arguments[..], &["--python", python]].concat()).exits(0);
    let outcomes: Vec<_> = project.lines("results.jsonl").iter().map(|result| result["outcome"].clone()).collect();
    assert_eq!(outcomes, ["passed"; 2]);
}
