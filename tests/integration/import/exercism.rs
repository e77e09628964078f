//! Folders in Exercism's layout.

use serde_json::{Value, json};

use super::{DOUBLE, verdicts};
use crate::common::{Project, Run};

const FOLDER: &str = "track/exercises/practice/twice";
const STUB: &str = "def double(x):\n    pass\n";

fn track(example: &str) -> Project {
    let project = Project::new();
    let files =
        json!({"solution": ["twice.py"], "test": ["twice_test.py"], "example": [example], "editor": ["data.py"]});
    let tests = "import unittest\nfrom data import PAIR\nfrom twice import double\nclass Test(unittest.TestCase):\n    \
                 def test_pair(self):\n        self.assertEqual(double(PAIR[0]), PAIR[1])\n";
    for (path, text) in [
        (
            ".meta/config.json",
            json!({"authors": ["a", "b"], "blurb": "Double it.", "files": files}).to_string().as_str(),
        ),
        (".meta/example.py", DOUBLE),
        (".docs/instructions.md", "\u{feff}# Instructions\r\n\r\nDouble a number.\r\n"),
        (".docs/instructions.append.md", "Return it.\n"),
        (".docs/hints.md", "Multiply.\n"),
        ("twice.py", STUB),
        ("twice_test.py", tests),
        ("data.py", "PAIR = (4, 8)\n"),
    ] {
        project.write(&format!("{FOLDER}/{path}"), text);
    }
    project
}

fn import(project: &Project, folder: &str, flags: &[&str]) -> Run {
    project.run(&[&["import", folder, "--out", "records/all.jsonl"], flags].concat())
}

#[test]
fn the_stub_is_broken_and_the_example_is_fixed() {
    let project = track(".meta/example.py");
    for folder in [FOLDER, "track"] {
        import(&project, folder, &["--set", "license=MIT"]).exits(0).says("wrote 1 record of Exercism");
    }
    let record: Value = project.lines("records/all.jsonl").remove(0);
    assert_eq!(record["contract"], "# Instructions\n\nDouble a number.\n\nReturn it.");
    assert_eq!(record["provenance"], json!({"created_by": "a, b", "license": "MIT", "origin": "track"}));
    project.run(&["build"]).exits(0);
    assert_eq!(verdicts(&project, "twice", &[DOUBLE, STUB]), [true, false]);
}

#[test]
fn a_bad_exercise_is_named() {
    for (example, message) in [
        ("../../../../secret.py", "twice: `../../../../secret.py` leads outside"),
        ("link.py", "`link.py` leads outside"),
        ("gone.py", "`gone.py` is missing"),
        ("binary.py", "`binary.py` is not UTF-8 text"),
        ("huge.py", "`huge.py` is larger than"),
    ] {
        let project = track(example);
        project.write("secret.py", DOUBLE);
        std::os::unix::fs::symlink(project.path("secret.py"), project.path(&format!("{FOLDER}/link.py"))).unwrap();
        project.write(&format!("{FOLDER}/binary.py"), [0xff, 0]);
        project.write(&format!("{FOLDER}/huge.py"), "#".repeat(2 << 20));
        import(&project, "track", &[]).exits(2).says(message);
        assert!(!project.path("records/all.jsonl").exists());
    }
    let project = track(".meta/example.py");
    import(&project, "track", &["--map", "tests=blurb"]).exits(2).says("`tests` cannot be given for folders");
    import(&project, &format!("{FOLDER}/.docs"), &[]).exits(2).says("no exercises in");
    project.write(&format!("{FOLDER}/.meta/config.json"), "{}");
    import(&project, "track", &[]).exits(2).says("names no file under `files.solution`");
}
