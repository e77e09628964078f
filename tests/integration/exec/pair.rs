//! A harness and a candidate, joined by a socket.

use super::support::{ENGINES, Runner, settings, text};
use caseforge::exec::{EngineChoice, Limit, Limits, Resident, Settings};

#[test]
fn the_two_talk_over_descriptor_3_and_keep_their_own_output() {
    for engine in ENGINES {
        let pair = Runner::new(settings(engine)).pair(
            "import os\nos.write(3, b'ping')\nprint(os.read(3, 9), os.read(3, 9))",
            "import os\nos.write(3, os.read(3, 9).upper())\nprint('mine')\nraise SystemExit(4)",
        );
        assert_eq!((text(&pair.harness.stdout).as_str(), pair.harness.exit_code), ("b'PING' b''\n", 0));
        assert_eq!((text(&pair.candidate.stdout).as_str(), pair.candidate.exit_code), ("mine\n", 4));
    }
}

#[test]
fn a_candidate_that_outlives_its_harness_is_killed() {
    for engine in ENGINES {
        let pair = Runner::new(settings(engine)).pair("print('done')", "while True: pass");
        assert_eq!((pair.harness.exit_code, pair.candidate.exit_code, pair.candidate.limit), (0, -9, None));
    }
}

#[test]
fn a_candidate_at_a_limit_leaves_its_harness_to_report() {
    let spin_in_child = "import os\nif os.fork(): os.wait()\nwhile True: pass";
    for engine in ENGINES {
        let runner = Runner::new(Settings { limits: Limits { cpu_seconds: 0.3, memory_mib: 128 }, ..settings(engine) });
        for (candidate, limit) in [(spin_in_child, Limit::Time), ("x = bytearray(10**10)", Limit::Memory)] {
            let pair = runner.pair("import os\nprint(os.read(3, 9))", candidate);
            assert_eq!((pair.candidate.limit, pair.harness.limit), (Some(limit), None));
            assert_eq!(text(&pair.harness.stdout), "b''\n");
        }
    }
}

#[test]
fn resident_programs_share_nothing_but_their_definitions() {
    let definitions = "import os\nseen = []\ndef main(text):\n    seen.append(text)\n    \
                       print(seen, os.path.exists('left'), sorted(os.environ))\n    open('left', 'w').close()\n    \
                       raise SystemExit(len(text))\n";
    let outputs = ENGINES.map(|engine| {
        let runner = Runner::new(settings(engine));
        [("a", "bb"), ("ccc", "")].map(|(first, second)| {
            let [harness, candidate] = [first, second].map(|argument| Resident { definitions, argument }.source());
            let pair = runner.pair(&harness, &candidate);
            [(first, pair.harness), (second, pair.candidate)].map(|(argument, ran)| {
                assert!(text(&ran.stdout).starts_with(&format!("['{argument}'] False ")), "{ran:?}");
                assert_eq!(ran.exit_code, argument.len() as i64);
                ran.stdout
            })
        })
    });
    assert_eq!(outputs[0], outputs[1]);
}

#[test]
fn a_known_pair_is_run_once_and_only_as_that_pair() {
    let folder = tempfile::tempdir().unwrap();
    let run = |harness: &str, candidate: &str| {
        let runner = Runner::new(Settings { cache: Some(folder.path().into()), ..settings(EngineChoice::Fork) });
        let python = runner.executor.interpreter(None).unwrap();
        let pair = runner.executor.run_known_pair(&python, harness, candidate).unwrap();
        (text(&pair.harness.stdout) + &text(&pair.candidate.stdout), runner.executor.counts().run)
    };
    assert_eq!(run("print(1)", "print(2)"), ("1\n2\n".into(), 2));
    assert_eq!(run("print(1)", "print(2)"), ("1\n2\n".into(), 0));
    assert_eq!(run("print(2)", "print(1)"), ("2\n1\n".into(), 2));
    assert_eq!(run("print(1)", "print(3)"), ("1\n3\n".into(), 2));
}
