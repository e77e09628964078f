//! A harness and a candidate, joined by a socket.

mod exec_support;

use caseforge::exec::{Limit, Limits, Settings};
use exec_support::{ENGINES, Runner, settings, text};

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
