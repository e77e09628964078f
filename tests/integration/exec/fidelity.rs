//! Both engines against plain `python program.py`, on every installed version of Python.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::support::{ENGINES, Runner, python, pythons, settings, settings_for, text, virtual_environment};
use caseforge::exec::{EngineChoice, Execution, HashSeed, Settings};

fn corpus() -> Vec<(&'static str, String)> {
    let cases = include_str!("corpus.txt").split("#### ").skip(1);
    let listed = cases.map(|case| case.split_once('\n').unwrap()).map(|(name, source)| (name, source.to_owned()));
    let unprintable = [
        ("CRLF line ends", "N = 1\r\ntext = '''a\r\nb'''\r\nprint(repr(text))\r\n1 / 0\r\n"),
        ("a lone CR", "print('''a\rb''')\rprint(2)\n"),
        ("a byte order mark", "\u{feff}print('é')\n1 / 0"),
        ("a NUL", "print(1)\0\n"),
        ("a backslash at the end", "print(1)\\\n"),
    ];
    listed.chain(unprintable.map(|(name, source)| (name, source.to_owned()))).collect()
}

type Seen = (i64, String, String);

fn seen(execution: &Execution) -> Seen {
    assert_eq!(execution.limit, None);
    let [stdout, stderr] = [&execution.stdout, &execution.stderr].map(|bytes| bytes.escape_ascii().to_string());
    (execution.exit_code, stdout, stderr)
}

/// Runs the program with no code of ours, in the documented environment. `paths` says how they are stored.
fn plain(python: &Path, source: &str, paths: &[(String, String)]) -> Seen {
    let folder = tempfile::tempdir().unwrap();
    let scratch = folder.path().canonicalize().unwrap();
    std::fs::write(scratch.join("program.py"), source).unwrap();
    let mut command = Command::new(python);
    command.arg("program.py").current_dir(&scratch).stdin(Stdio::null()).env_clear();
    command.envs([("LC_ALL", "C.UTF-8"), ("PATH", "/usr/bin:/bin"), ("PYTHONUTF8", "1"), ("TZ", "UTC")]);
    command.envs([("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1"), ("PYTHONHASHSEED", "0")]);
    let output = command.env("HOME", &scratch).env("TMPDIR", &scratch).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| {
        let text = bytes.escape_ascii().to_string().replace(scratch.to_str().unwrap(), "<scratch>");
        paths.iter().fold(text, |text, (path, placeholder)| text.replace(path, placeholder))
    });
    (output.status.code().unwrap_or_else(|| -output.status.signal().unwrap()).into(), stdout, stderr)
}

/// Each entry of the interpreter's `sys.path`, with what a run stores for it.
fn stored_paths(python: &Path, runner: &Runner) -> Vec<(String, String)> {
    let source = "import sys\nprint(*sorted(sys.path[1:], key=len, reverse=True))";
    let (real, stored) = (plain(python, source, &[]).1, runner.stdout(source));
    assert!(stored.split(' ').all(|path| path.starts_with("<python>")), "{stored}");
    real.trim_end_matches("\\n").split(' ').map(String::from).zip(stored.split(' ').map(String::from)).collect()
}

fn assert_agreement(python: &Path, programs: &[(&str, String)]) {
    let [fork, spawn] =
        ENGINES.map(|engine| Runner::new(Settings { jobs: 1, ..settings_for(engine, Some(python.into())) }));
    let paths = stored_paths(python, &spawn);
    let mut differences = Vec::new();
    for (name, source) in programs {
        let expected = plain(python, source, &paths);
        // The second fork is from a server that has loaded the program's imports.
        for (engine, runner) in [("spawn", &spawn), ("fork", &fork), ("second fork", &fork)] {
            let got = seen(&runner.run(source));
            if got != expected {
                differences.push(format!("{name}, {engine}:\n  got {got:?}\nplain {expected:?}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}:\n{}", python.display(), differences.join("\n"));
    assert_eq!(fork.warnings(), [""; 0]);
}

#[test]
fn fork_spawn_and_plain_python_agree() {
    std::thread::scope(|scope| {
        for python in pythons() {
            scope.spawn(|| assert_agreement(python, &corpus()));
        }
    });
}

/// Seeded literals, a third of them damaged, printed with their types and with which parts are one object.
#[test]
fn they_agree_on_random_fixtures() {
    let generator = include_str!("literals.py");
    let output = Command::new(python()).args(["-c", generator]).output().unwrap();
    let programs: Vec<_> =
        text(&output.stdout).split('\x1e').map(|source| ("random fixtures", source.to_owned())).collect();
    assert_eq!(programs.len(), 45);
    for python in [pythons().first().unwrap(), pythons().last().unwrap()] {
        assert_agreement(python, &programs);
    }
}

#[test]
fn they_agree_under_a_sitecustomize_that_prints_and_registers_a_callback() {
    let folder = tempfile::tempdir().unwrap();
    let (python, packages) = virtual_environment(folder.path());
    let customize = "import atexit, sys\nprint('err', file=sys.stderr)\nprint('out')\natexit.register(print, 'bye')";
    std::fs::write(packages.join("sitecustomize.py"), customize).unwrap();
    std::fs::write(packages.join("early.pth"), "import atexit; atexit.register(print, 'early bye')").unwrap();
    for source in ["print(1)", "raise SystemExit(3)", "import sitecustomize\nprint(sitecustomize.__name__)"] {
        for engine in ENGINES {
            let runner = Runner::new(settings_for(engine, Some(python.clone())));
            assert_eq!(seen(&runner.run(source)), plain(&python, source, &[]));
        }
    }
}

/// Without this, the tests above would pass if the fork engine quietly spawned everything.
#[test]
#[cfg(target_os = "linux")]
fn the_fork_engine_forks() {
    for python in pythons() {
        let runner = Runner::new(settings_for(EngineChoice::Fork, Some(python.clone())));
        let parents = [1, 2].map(|_| runner.stdout("import os\nprint(os.getppid())"));
        assert_eq!(parents[0], parents[1]);
        assert_ne!(parents[0], std::process::id().to_string());
    }
}

#[test]
fn nothing_carries_to_the_next_program() {
    let runner = Runner::new(Settings { jobs: 1, ..settings(EngineChoice::Fork) });
    let program = "import json, math, os, sys
print(json.dumps(1), math.pi, os.listdir(), 'X' in os.environ, os.get_blocking(0), sys.getrecursionlimit(), flush=True)
json.dumps = math.pi = None
os.environ['X'] = '1'
os.set_blocking(0, False)
sys.setrecursionlimit(99)
os.makedirs('/'.join('a' * 50))
os.mkdir('closed', 0)
os.symlink('/', 'root')
os.remove(__file__)
os.symlink('/dev/null', __file__)";
    for _ in 0..4 {
        assert_eq!(runner.stdout(program), "1 3.141592653589793 ['program.py'] False True 1000");
    }
}

#[test]
fn variants_that_share_fixtures_get_their_own_values() {
    let runner = Runner::new(settings(EngineChoice::Fork));
    let fixtures = format!("[[1], [2], '{}']", "padding ".repeat(20));
    for n in [1, 2, 1] {
        let source = format!("\nN = {n}\nfixtures = {fixtures}\nfixtures[N - 1].append(0)\nprint(fixtures[N - 1])");
        assert_eq!(runner.stdout(&source), format!("[{n}, 0]"));
    }
}

#[test]
fn unseeded_random_numbers_differ_between_forks() {
    let runner = Runner::new(Settings { jobs: 1, ..settings(EngineChoice::Fork) });
    let draws = [1, 2, 3, 4].map(|_| runner.stdout("import random\nprint(random.random())"));
    assert_eq!(std::collections::HashSet::from(draws).len(), 4);
}

#[test]
fn each_hash_seed_repeats_and_the_two_differ() {
    for python in pythons() {
        let [fork, spawn] = ENGINES.map(|engine| {
            let runner = Runner::new(settings_for(engine, Some(python.clone())));
            let source = r#"print(list({"ash", "elm", "oak"}))"#;
            [HashSeed::First, HashSeed::Second].map(|seed| text(&runner.try_run(source, seed).unwrap().stdout))
        });
        assert_eq!(fork, spawn);
        assert_ne!(fork[0], fork[1], "{}", python.display());
    }
}

#[test]
fn stored_output_names_no_path_of_this_machine() {
    for engine in ENGINES {
        let runner = Runner::new(settings(engine));
        let stderr = text(&runner.run("import json\njson.loads('')").stderr);
        assert!(stderr.contains("File \"<scratch>/program.py\", line 2") && stderr.contains("File \"<python>/lib"));
        assert!(!stderr.contains("File \"/"), "{stderr}");
        let spelt_out = python().display().to_string();
        assert_eq!(runner.stdout(&format!("print({spelt_out:?}, '/usr/share')")), format!("{spelt_out} /usr/share"));
    }
}
