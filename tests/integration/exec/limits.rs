//! Limits on time, memory and output, and what happens when a process of ours dies.
#![cfg(target_os = "linux")]

use super::support::{ENGINES, Runner, is_alive, pythons, settings, settings_for, text, wait_for};
use caseforge::exec::{EXIT_CODE_AT_LIMIT, EngineChoice, HashSeed, Limit, Limits, SandboxProfile, Settings};

fn limited(engine: EngineChoice, cpu_seconds: f64) -> Runner {
    Runner::new(Settings { limits: Limits { cpu_seconds, memory_mib: 128 }, ..settings(engine) })
}

/// Each program must end at `limit` with nothing kept, and leave the next one unharmed.
#[track_caller]
fn assert_limit(limit: Limit, cpu_seconds: f64, sources: &[&str]) {
    std::thread::scope(|scope| {
        for engine in ENGINES {
            scope.spawn(move || {
                let runner = limited(engine, cpu_seconds);
                for source in sources {
                    let got = runner.run(&format!("import os, time\nprint('partial', flush=True)\n{source}"));
                    let expected = (Some(limit), EXIT_CODE_AT_LIMIT, 0);
                    assert_eq!((got.limit, got.exit_code, got.stdout.len() + got.stderr.len()), expected, "{source}");
                    assert_eq!(runner.stdout("import os\nprint(os.listdir())"), "['program.py']");
                }
            });
        }
    });
}

#[test]
fn endless_computing_is_a_timeout() {
    let sources = [
        "while True: pass",
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\nwhile True: pass",
        // No one process passes the limit.
        "for _ in range(4):\n if not os.fork():\n  while time.process_time() < 0.2: pass\n  os._exit(0)\n os.wait()",
    ];
    assert_limit(Limit::Time, 0.3, &sources);
}

#[test]
fn children_that_nobody_waits_for_count_toward_the_time() {
    let spin = "if not os.fork():\n  while time.process_time() < 0.04: pass\n  os._exit(0)";
    let forgotten = format!(
        "import signal\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\nfor _ in range(20):\n {spin}\n \
         try: os.wait()\n except OSError: pass"
    );
    let zombies = format!("done, held = os.pipe()\nfor _ in range(8):\n {spin}\nos.close(held)\nos.read(done, 1)");
    assert_limit(Limit::Time, 0.3, &[&forgotten, &zombies]);
}

#[test]
fn a_brief_excess_of_disk_space_is_always_seen() {
    let grow = "for name in 'ab':\n with open(name, 'w') as file: file.truncate(40 << 20)\n";
    let sources = [
        &format!("{grow}os.remove('a')"),
        &format!("{grow}os.rename('a', 'b')"),
        &format!("{grow}open('a', 'w')"),
        &format!("{grow}os.truncate('a', 0)"),
        &format!("for n in range(300): os.link(__file__, str(n))\nos.remove('0')\n{grow}os.remove('a')"),
        "from tempfile import TemporaryFile as T\nwith T() as a, T() as b: a.truncate(40 << 20), b.truncate(40 << 20)",
    ];
    assert_limit(Limit::Output, 20.0, &sources);
}

#[test]
fn files_that_are_never_there_at_once_are_not_added_up() {
    let source = "import os, tempfile
for _ in range(3):
    with tempfile.TemporaryFile() as file: file.truncate(40 << 20)
    with open('a', 'w') as file: file.truncate(40 << 20)
    os.remove('a')
print('done')";
    assert_eq!(limited(EngineChoice::Fork, 10.0).stdout(source), "done");
}

#[test]
fn a_brief_excess_of_memory_across_processes_is_always_seen() {
    let source = "ready, tell = os.pipe()
if not os.fork():
    os.read(ready, 1)
    x = b'x' * (63 << 20)
    del x
    os._exit(0)
x = b'x' * (63 << 20)
os.write(tell, b'.')
os.wait()";
    assert_limit(Limit::Memory, 20.0, &[source]);
}

#[test]
fn killed_processes_are_reaped() {
    for engine in ENGINES {
        let pid =
            Runner::new(settings(engine)).stdout("import subprocess\nprint(subprocess.Popen(['sleep', '600']).pid)");
        assert!(!std::path::Path::new("/proc").join(pid).exists());
    }
}

#[test]
fn endless_sleep_is_a_timeout() {
    assert_limit(Limit::Time, 0.2, &["time.sleep(10**6)"]);
}

#[test]
fn sleep_is_not_cpu_time() {
    assert_eq!(limited(EngineChoice::Fork, 0.2).stdout("import time\ntime.sleep(1)\nprint('awake')"), "awake");
}

#[test]
fn a_busy_machine_changes_no_verdict() {
    let runner = Runner::new(Settings {
        jobs: 16,
        limits: Limits { cpu_seconds: 0.4, memory_mib: 128 },
        ..settings(EngineChoice::Fork)
    });
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                assert_eq!(runner.stdout("import time\nwhile time.process_time() < 0.2: pass\nprint(1)"), "1")
            });
        }
    });
}

#[test]
fn endless_allocation_hits_the_memory_limit() {
    let sources = [
        "x = bytearray(10**10)",
        "x = []\nwhile True: x.append(' ' * 10**6 + str(len(x)))",
        "x = []\nwhile True: x.append([len(x)])",
        "x = None\nwhile True: x = (x,)",
        // No one process passes the limit.
        "os.fork(), os.fork()\nx = b'x' * (60 << 20)\ntime.sleep(600)",
        "import mmap\nx = mmap.mmap(-1, 200 << 20)\nfor _ in range(200): x.write(b'x' * (1 << 20))\ntime.sleep(600)",
    ];
    assert_limit(Limit::Memory, 20.0, &sources);
}

#[test]
fn running_out_in_small_steps_is_recognised_on_every_version() {
    for python in pythons() {
        let limits = Limits { cpu_seconds: 20.0, memory_mib: 32 };
        for engine in ENGINES {
            let runner = Runner::new(Settings { limits, ..settings_for(engine, Some(python.clone())) });
            for step in ["x = [x]", "x = {'next': x}", "x.append(str(len(x)))", "x = (lambda y: lambda: y)(x)"] {
                let got = runner.run(&format!("def grow():\n global x\n while True: {step}\nx = []\ngrow()"));
                assert_eq!(got.limit, Some(Limit::Memory), "{python:?} {step} {}", text(&got.stderr));
            }
        }
    }
}

#[test]
fn an_interpreter_that_cannot_start_is_our_error() {
    for engine in ENGINES {
        let runner = Runner::new(Settings { limits: Limits { cpu_seconds: 10.0, memory_mib: 1 }, ..settings(engine) });
        let error = runner.try_run("", HashSeed::First).unwrap_err();
        assert!(caseforge::error::hint_of(&error).unwrap().contains("--memory"), "{error}");
    }
}

#[test]
fn a_caught_memory_error_is_no_limit() {
    let source = "try:\n bytearray(10**10)\nexcept MemoryError:\n print(len(bytearray(60 << 20)))";
    assert_eq!(limited(EngineChoice::Fork, 10.0).stdout(source), (60 << 20).to_string());
}

#[test]
fn endless_writing_hits_the_output_limit() {
    let sources = [
        "while True: print('x' * 1000)",
        "while True: os.write(2, b'x' * 10**5)",
        "file = open('one', 'wb')\nwhile True: file.write(bytes(1 << 20))",
        "for n in range(200): open(str(n), 'wb').write(bytes(1 << 20))",
        "import tempfile\nfiles = [tempfile.TemporaryFile() for _ in range(3)]\nfor f in files: f.truncate(30 << 20)\ntime.sleep(600)",
        "for n in range(11_000): os.link(__file__, str(n))",
        "for _ in range(3000): os.mkdir('deep'); os.chdir('deep')",
    ];
    assert_limit(Limit::Output, 20.0, &sources);
}

#[test]
fn a_child_that_holds_standard_output_delays_nothing_even_without_the_sandbox() {
    for engine in ENGINES {
        let runner = Runner::new(Settings { sandbox: SandboxProfile::Off, ..settings(engine) });
        let pid = runner.stdout("import subprocess\nprint(subprocess.Popen(['sleep', '100000']).pid)");
        assert!(!is_alive(&pid));
    }
}

fn kill(pid: &str) {
    let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
}

#[test]
fn a_program_runs_again_if_it_or_its_server_is_killed() {
    for victim in ["getppid", "getpid"] {
        let folder = tempfile::tempdir().unwrap();
        let mark = folder.path().join("pid");
        let source = format!(
            "import os, time
if not os.path.lexists({mark:?}):
    os.symlink(str(os.{victim}()), {mark:?})
    time.sleep(600)
print('finished')"
        );
        let runner = Runner::new(Settings { sandbox: SandboxProfile::Off, ..settings(EngineChoice::Fork) });
        std::thread::scope(|scope| {
            scope.spawn(|| kill(wait_for(|| mark.read_link().ok()).to_str().unwrap()));
            assert_eq!(runner.stdout(&source), "finished");
        });
        assert_eq!(runner.executor.counts().run, 1);
    }
}

#[test]
fn an_idle_server_that_dies_is_replaced() {
    let runner = Runner::new(settings(EngineChoice::Fork));
    let server = || runner.stdout("import os\nprint(os.getppid())");
    let first = server();
    kill(&first);
    assert_ne!(server(), first);
}

#[test]
fn a_server_that_keeps_dying_is_our_error_and_is_not_cached() {
    let cache = tempfile::tempdir().unwrap();
    let runner = Runner::new(Settings {
        sandbox: SandboxProfile::Off,
        cache: Some(cache.path().into()),
        ..settings(EngineChoice::Fork)
    });
    let source = format!(
        "import os, time\nassert os.getppid() != {}\nos.kill(os.getppid(), 9)\ntime.sleep(600)",
        std::process::id()
    );
    assert!(runner.try_run(&source, HashSeed::First).unwrap_err().to_string().contains("died"));
    drop(runner);
    assert_eq!(caseforge::exec::cache::usage(cache.path()).unwrap().entries, 0);
}
