//! Files, arguments, standard input, and a run's own limits and sandbox.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::support::{ENGINES, Runner, python, pythons, settings, settings_for, text};
use caseforge::error::hint_of;
use caseforge::exec::{Counts, EngineChoice, HashSeed, Limit, Limits, Run, RunFile, SandboxProfile, Settings};

pub fn run_of<'a>(files: &[(&'a str, &'a str)], argv: &[&'a str], stdin: Option<&'a [u8]>) -> Run<'a> {
    let files = files.iter().map(|&(path, contents)| RunFile { path, contents: contents.as_bytes() }).collect();
    Run { files, argv: argv.to_vec(), stdin, limits: None, sandbox: None, hash_seed: HashSeed::First, build: None }
}

fn with_input<'a>(source: &'a str, stdin: &'a [u8]) -> Run<'a> {
    Run { stdin: Some(stdin), ..Run::script(source, HashSeed::First) }
}

const DESCRIBE: &str = "import os, sys
print(sys.argv, getattr(sys, 'orig_argv', [])[1:], __file__, sys.path[0], os.getcwd())
print(sorted(os.path.join(top, name) for top, _, names in os.walk('.') for name in names), os.dup(0))
print(sys.stdin.seekable(), sys.stdin.buffer.seekable(), sys.stdin.isatty(), os.fstat(0).st_mode >> 12)
print(repr(sys.stdin.read()))
def fail(): raise ValueError(fail.__code__.co_filename)
fail()";

/// Runs of many shapes, each of which prints something.
pub fn samples() -> Vec<Run<'static>> {
    let package = [
        (
            "main.py",
            "import json, pkg.inner.util as util\nprint(util.twice(open('data/in.txt').read()))\nutil.twice(1)",
        ),
        ("pkg/__init__.py", ""),
        ("pkg/inner/util.py", "def twice(text):\n    return text.upper() * 2"),
        ("data/in.txt", "ab"),
    ];
    let hides_json = [("main.py", "import json\nprint(dir(json)[-1])"), ("json.py", "")];
    let hides_copy = [("main.py", "import dataclasses\nprint('end')"), ("copy.py", "print('mine')")];
    let looks_around = "import gc\nprint(gc.get_freeze_count())";
    let user_site = [
        ("main.py", "print('main')"),
        (".local/lib/python3.11/site-packages/usercustomize.py", "print('at start-up')"),
        (".local/lib/python3.12/site-packages/usercustomize.py", "print('at start-up')"),
    ];
    vec![
        run_of(&[("main.py", DESCRIBE)], &["main.py"], None),
        run_of(&[("main.py", DESCRIBE)], &["main.py", "a b", "", "-x", "é\n"], Some(b"1\r\n2\xff")),
        run_of(&[("main.py", DESCRIBE)], &["main.py", ""], Some(b"")),
        run_of(&[("main.py", DESCRIBE)], &["./main.py"], Some(b"x")),
        run_of(&[("src/dé mo/run.py", DESCRIBE), ("notes.txt", "")], &["src/dé mo/run.py", "1"], Some(b"x")),
        run_of(&[("src/run.py", "import near\nprint(near.__file__)"), ("src/near.py", "")], &["src/run.py"], None),
        run_of(&package, &["main.py"], None),
        run_of(&hides_json, &["main.py"], None),
        run_of(&hides_copy, &["main.py"], None),
        run_of(&[("random.py", "import random\nprint(__name__, hasattr(random, 'seed'))")], &["random.py"], None),
        run_of(&[("resource.py", "import resource\nprint(__name__)")], &["resource.py"], None),
        run_of(&[("main.py", "import look"), ("look.py", looks_around)], &["main.py"], None),
        run_of(&[("main.py", "print(1)"), ("sitecustomize.py", "print(2)")], &["main.py"], None),
        run_of(
            &[("usercustomize.py", "import sys\nprint('usercustomize' in sys.modules)")],
            &["usercustomize.py"],
            None,
        ),
        run_of(&user_site, &["main.py"], None),
        run_of(&[("main.py", "print(input())\nprint(input())")], &["main.py"], Some(b"only one\n")),
        run_of(&[("main.py", "print(open(0).read())")], &["main.py"], Some(b"by number")),
        run_of(&[("main.py", "print(open('/dev/stdin').read())")], &["main.py"], Some(b"by name")),
        run_of(&[("main.py", "import sys\nprint(sys.stdin.buffer.read())")], &["main.py"], Some(b"\0\xff")),
        run_of(&[("main.py", "import sys\nsys.stdin.tell()")], &["main.py"], Some(b"x")),
        run_of(&[("tool.py", DESCRIBE)], &["-m", "tool", "x"], Some(b"x")),
        run_of(&[], &["-c", "import sys; print(sys.argv, input())", "x"], Some(b"line\n")),
        run_of(&[], &["-"], Some(b"print('from standard input')")),
    ]
}

/// The exit code and standard output of the run, with no code of ours involved.
fn plain(python: &Path, run: &Run) -> (i64, String) {
    let folder = tempfile::tempdir().unwrap();
    let scratch = folder.path().canonicalize().unwrap();
    for file in &run.files {
        let path = scratch.join(file.path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, file.contents).unwrap();
    }
    let mut command = Command::new(python);
    command.args(&run.argv).current_dir(&scratch).env_clear().env("HOME", &scratch);
    command.envs([("LC_ALL", "C.UTF-8"), ("PYTHONUTF8", "1"), ("PYTHONHASHSEED", "0")]).stdin(Stdio::null());
    if let Some(input) = run.stdin {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(input).unwrap();
        command.stdin(reader);
    }
    let output = command.output().unwrap();
    (output.status.code().unwrap().into(), text(&output.stdout).replace(scratch.to_str().unwrap(), "<scratch>"))
}

#[test]
fn fork_spawn_and_plain_python_agree_on_files_arguments_and_input() {
    for python in pythons() {
        let [fork, spawn] =
            ENGINES.map(|engine| Runner::new(Settings { jobs: 1, ..settings_for(engine, Some(python.clone())) }));
        for run in samples() {
            let outcome = |runner: &Runner| {
                let execution = runner.execute(&run).unwrap();
                (execution.exit_code, text(&execution.stdout), text(&execution.stderr))
            };
            let expected = outcome(&spawn);
            assert!(!(expected.1.is_empty() && expected.2.is_empty()), "{:?}", run.argv);
            assert_eq!((expected.0, expected.1.clone()), plain(python, &run), "{python:?} {:?}", run.argv);
            // The second fork is from a server that has loaded the program's imports.
            for _ in 0..2 {
                assert_eq!(outcome(&fork), expected, "{python:?} {:?}", run.argv);
            }
        }
        assert_eq!(fork.warnings(), [""; 0]);
    }
}

/// Without this, the test above would pass if the fork engine quietly spawned everything.
#[test]
#[cfg(target_os = "linux")]
fn a_script_is_forked_and_any_other_command_is_spawned() {
    let runner = Runner::new(settings(EngineChoice::Fork));
    let source = "import os\nprint(os.getppid())";
    let files = [("app/main.py", source), ("app/util.py", ""), ("data.txt", "")];
    let parent = |run: Run| text(&runner.execute(&run).unwrap().stdout).trim().parse::<u32>().unwrap();
    for files in [&files[..1], &files] {
        let server = parent(run_of(files, &["app/main.py", "one"], Some(b"1")));
        assert_ne!(server, std::process::id());
        let limits = Some(Limits { cpu_seconds: 3.0, memory_mib: 1024 });
        assert_eq!(parent(Run { limits, ..run_of(files, &["app/main.py", "two", "three"], Some(b"2")) }), server);
    }
    assert_eq!(parent(run_of(&files, &["-m", "app.main"], None)), std::process::id());
}

#[test]
fn no_file_argument_or_input_carries_to_the_next_run() {
    let runner = Runner::new(Settings { jobs: 1, ..settings(EngineChoice::Fork) });
    let source = "import os, sys\nprint(sys.argv[1:], sorted(os.listdir()), os.read(0, 2))";
    let first = run_of(&[("main.py", source), ("data/left.txt", "")], &["main.py", "first"], Some(b"unread"));
    assert_eq!(text(&runner.execute(&first).unwrap().stdout), "['first'] ['data', 'main.py'] b'un'\n");
    let second = run_of(&[("main.py", source)], &["main.py"], Some(b""));
    assert_eq!(text(&runner.execute(&second).unwrap().stdout), "[] ['main.py'] b''\n");
}

#[test]
fn large_input_never_deadlocks() {
    let input: Vec<u8> = (0..4_000_000).map(|index| b'a' + (index % 23) as u8).collect();
    let echo = "import os\nwhile chunk := os.read(0, 5000): os.write(1, chunk)";
    let writes_first = "import sys\nprint('x' * 10**6, file=sys.stderr)\nprint(len(sys.stdin.read()))";
    let closes = "import os, time\nos.close(0)\ntime.sleep(0.1)\nprint('closed')";
    for engine in ENGINES {
        let runner = Runner::new(settings(engine));
        let stdout = |source| runner.execute(&with_input(source, &input)).unwrap().stdout;
        assert!(stdout(echo) == input);
        assert_eq!(text(&stdout(writes_first)), "4000000\n");
        assert_eq!(text(&stdout("print('never reads')")), "never reads\n");
        assert_eq!(text(&stdout(closes)), "closed\n");
        let limits = Some(Limits { cpu_seconds: 0.2, memory_mib: 1024 });
        let stuck = Run { limits, ..with_input("while True: pass", &input) };
        assert_eq!(runner.execute(&stuck).unwrap().limit, Some(Limit::Time));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_runs_own_limits_hold_for_it_alone() {
    let allocates = Run::script("x = b'x' * (100 << 20)", HashSeed::First);
    let computes = Run::script("import time\nwhile time.process_time() < 0.4: pass", HashSeed::First);
    for engine in ENGINES {
        let runner = Runner::new(settings(engine));
        for (run, limits, limit) in [
            (&allocates, Limits { cpu_seconds: 10.0, memory_mib: 64 }, Limit::Memory),
            (&computes, Limits { cpu_seconds: 0.2, memory_mib: 1024 }, Limit::Time),
        ] {
            let limited = Run { limits: Some(limits), ..run.clone() };
            let limits_hit = [run, &limited, run].map(|run| runner.execute(run).unwrap().limit);
            assert_eq!(limits_hit, [None, Some(limit), None]);
        }
    }
}

#[test]
fn the_files_that_a_run_is_given_count_toward_no_limit() {
    let big = vec![0; 65 << 20];
    let mut run = Run::script("import os\nprint(os.path.getsize('big') >> 20)", HashSeed::First);
    run.files.push(RunFile { path: "big", contents: &big });
    for engine in ENGINES {
        assert_eq!(text(&Runner::new(settings(engine)).execute(&run).unwrap().stdout), "65\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_can_ask_for_the_sandbox_but_cannot_leave_it() {
    let private = tempfile::NamedTempFile::new().unwrap();
    let source = format!("open({:?})", private.path());
    let under = |sandbox| Run { sandbox, ..Run::script(&source, HashSeed::First) };
    for engine in ENGINES {
        let open = Runner::new(Settings { sandbox: SandboxProfile::Off, ..settings(engine.clone()) });
        let is_refused = |sandbox| text(&open.execute(&under(sandbox)).unwrap().stderr).contains("PermissionError");
        assert_eq!([None, Some(SandboxProfile::Isolated), None].map(is_refused), [false, true, false]);

        let error = Runner::new(settings(engine)).execute(&under(Some(SandboxProfile::Off))).unwrap_err();
        assert_eq!(hint_of(&error), Some("pass --sandbox off"));
    }
}

#[test]
fn a_run_that_cannot_be_set_up_is_a_clear_error() {
    let runner = Runner::new(settings(EngineChoice::Fork));
    let (long, deep, huge) = ("x".repeat(256), "d/".repeat(40) + "f", "x".repeat(200_000));
    let with_paths = |paths: &[&str]| {
        let files: Vec<_> = paths.iter().map(|&path| (path, "")).collect();
        runner.execute(&run_of(&files, &["-c", ""], None))
    };
    let no_time = Some(Limits { cpu_seconds: f64::NAN, memory_mib: 1024 });
    for (result, cause) in [
        (with_paths(&["../up.py"]), "\"../up.py\": its path could lead out"),
        (with_paths(&["a/../../up.py"]), "could lead out"),
        (with_paths(&["/no/such/folder/abs.py"]), "could lead out"),
        (with_paths(&[""]), "is empty"),
        (with_paths(&["a/"]), "is empty"),
        (with_paths(&["./a"]), "is empty or `.`"),
        (with_paths(&["a\0"]), "NUL"),
        (with_paths(&[&long]), "too long"),
        (with_paths(&[&deep]), "deep"),
        (with_paths(&["a", "a"]), "two files"),
        (with_paths(&["a/b/c", "a/b"]), "\"a/b\" is a file too"),
        (runner.execute(&run_of(&[], &["-c", "\0"], None)), "NUL"),
        (runner.execute(&run_of(&[], &["-c", "", &huge], None)), "bytes of arguments"),
        (runner.execute(&Run { limits: no_time, ..Run::script("", HashSeed::First) }), "time limit of NaN"),
    ] {
        let error = result.unwrap_err();
        assert!(error.to_string().contains(cause) && hint_of(&error).is_some(), "{cause}: {error}");
    }
    assert_eq!(runner.executor.counts(), Counts::default());
}

#[test]
fn every_part_of_a_run_is_in_the_cache_key() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("a.py", "1"), ("b", "2")];
    let usual = run_of(&files, &["a.py", "x", "y"], None);
    let mut runs = vec![
        usual.clone(),
        run_of(&[("a.py", "1"), ("c", "2")], &usual.argv, None),
        run_of(&[("a.py", "1"), ("b", "3")], &usual.argv, None),
        run_of(&[("a.py", "1"), ("b2", "")], &usual.argv, None),
        run_of(&files, &["a.py", "xy"], None),
        run_of(&files, &["a.py", "x"], Some(b"y")),
        Run { stdin: Some(b""), ..usual.clone() },
        Run { stdin: Some(b"1"), ..usual.clone() },
        Run { hash_seed: HashSeed::Second, ..usual.clone() },
        Run { limits: Some(Limits { cpu_seconds: 9.0, memory_mib: 1024 }), ..usual.clone() },
        Run { limits: Some(Limits { cpu_seconds: 10.0, memory_mib: 512 }), ..usual.clone() },
    ];
    if cfg!(target_os = "linux") {
        runs.push(Run { sandbox: Some(SandboxProfile::Isolated), ..usual.clone() });
    }
    let open = settings_for(EngineChoice::Fork, Some(python()));
    let cached = Settings { cache: Some(folder.path().into()), sandbox: SandboxProfile::Off, ..open };
    let counts = |run: &Run| {
        let runner = Runner::new(cached.clone());
        runner.execute(run).unwrap();
        runner.executor.counts()
    };
    for expected in [Counts { run: 1, cached: 0 }, Counts { run: 0, cached: 1 }] {
        for run in &runs {
            assert_eq!(counts(run), expected, "{run:?}");
        }
    }
    // Naming the executor's own conditions changes nothing.
    let explicit = Run { limits: Some(cached.limits), sandbox: Some(cached.sandbox), ..usual };
    assert_eq!(counts(&explicit), Counts { run: 0, cached: 1 });
}
