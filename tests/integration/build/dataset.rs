//! What a dataset holds.

use serde_json::json;

use crate::common::{FIXTURES, Project, ROOT, Run, code, program, record, record_with};

#[test]
fn awkward_values_survive_exactly_in_strict_json_lines() {
    let source = r#"
import json, sys
sys.stderr.buffer.write(b"\xff")
print("line\u2028separator\x85")
value = [2**64 + 1, -0.0, 1.0, float("nan"), float("inf"), "\ud83d"]
print(json.dumps({"observations": [{"check": "\ud83d", "actual": value, "expected": {"b": 1, "a": "é"}, "passed": True}], "passed": True}))
"#;
    let project = Project::new();
    let fields = r#"{"id": "A", "title": "\udc80", "z": [NaN, -0.0, 100000000000000000000, "\ud83d"], "a": null, "#;
    project.write("records/a.json", format!("{fields}\"implementations\": {}}}", json!({"fixed": {"source": source}})));
    project.run(&["build"]).exits(0);
    let (case, check) = (&project.table("cases")[0], &project.table("checks")[0]);
    assert_eq!(check["actual_json"], r#"[18446744073709551617, -0.0, 1.0, NaN, Infinity, "\ud83d"]"#);
    assert_eq!([&check["name"], &check["expected_json"]], ["\\ud83d", r#"{"b": 1, "a": "\u00e9"}"#]);
    assert_eq!([&case["title"], &case["stages"][0]["stderr"]], ["\\udc80", "\\xff"]);
    assert_eq!(case["extra_json"], r#"{"a": null, "z": [NaN, -0.0, 100000000000000000000, "\ud83d"]}"#);
    assert!(!project.read("out/dataset/jsonl/cases/train-00000-of-00001.jsonl").contains(['\u{2028}', '\u{85}']));
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let crashing = json!({"implementations": {"broken": {"source": "import json\njson.loads(__file__)"}}});
    let records = [record("A"), record_with("B", crashing), record("C"), record_with("D", json!({"variant": "x"}))];
    let (here, there) = (Project::with(&records), Project::with(&records));
    here.run(&["build", "--keep-going", "--jobs", "1", "--engine", "spawn"]).exits(0);
    let (input, out) = (there.path("records"), there.path("out/dataset"));
    let mut elsewhere = there.command(&[
        "build",
        input.to_str().unwrap(),
        "--out",
        out.to_str().unwrap(),
        "--keep-going",
        "--jobs",
        "5",
    ]);
    Run::of(elsewhere.current_dir("/").env("TZ", "Asia/Tokyo").env("LC_ALL", "C").output().unwrap()).exits(0);
    assert_eq!(here.files("out/dataset"), there.files("out/dataset"));
    here.run(&["build", "--keep-going"]).exits(0);
    assert_eq!(here.files("out/dataset"), there.files("out/dataset"));
}

#[test]
fn sha256sum_accepts_every_file_of_a_sharded_dataset() {
    let project = Project::with(&["A", "B", "C"].map(record));
    project.run(&["build", "--splits", "only=1", "--shard-size", "1K"]).exits(0);
    let files = project.files("out/dataset");
    assert!(files.contains_key("parquet/cases/only-00002-of-00003.parquet"));
    let sums = std::process::Command::new("sha256sum")
        .args(["-c", "SHA256SUMS"])
        .current_dir(project.path("out/dataset"))
        .output();
    assert_eq!(Run::of(sums.unwrap()).exits(0).stdout.lines().count(), files.len() - 1);
}

#[test]
fn a_task_shows_the_contract_the_symptom_and_the_broken_code_only() {
    let telling = json!({"title": "told", "root_cause": "told", "failed_approach": "told", "category": "sums"});
    let only_fixed = json!({"implementations": {"broken": null, "attempt": null}, "abstract": null});
    let project = Project::with(&[
        record_with("A", telling),
        record_with("B", only_fixed),
        record_with("C", json!({"entry_point": "absent"})),
    ]);
    project.run(&["build"]).exits(0);
    let [repair, write] = &project.table("tasks")[..] else { panic!("a case without its entry point has no task") };
    let ending = "```\n\nReply with the whole function in one Python code block.\n";
    let start = "Fix the bug in the Python function `solve`.\n\n## Contract\n\nsolve(x) is x + 1 (A)\n\n## Symptom\n\nThe result is off.";
    assert_eq!(repair["input"], format!("{start}\n\n## Code\n\n```python\n{}{ending}", code("A", 0)));
    assert_eq!(repair["target"], code("A", 1));
    let start = "Write the Python function `solve`.\n\n## Contract\n\nsolve(x) is x + 1 (B)";
    assert_eq!(write["input"], format!("{start}\n\n## Signature\n\n```python\ndef solve(x):\n{ending}"));
}

#[test]
fn a_line_that_readers_may_choke_on_is_a_warning() {
    let source = program(&format!("print('x' * 1_000_000)\n{}", code("A", 1)), FIXTURES);
    let project = Project::with(&[record_with("A", json!({"implementations": {"fixed": {"source": source}}}))]);
    project.run(&["build"]).exits(0).says("exceed 1 MB (A)");
}

#[test]
fn the_example_archive_builds_cleanly_and_its_lock_is_current() {
    let project = Project::new();
    let lock = std::fs::read_to_string(format!("{ROOT}/records/splits.lock")).unwrap();
    project.write("splits.lock", &lock);
    let run = project
        .run(&["build", &format!("{ROOT}/records"), "--lock", "splits.lock", "--deny", "drift,ungrouped,unstable"])
        .exits(0);
    assert_eq!(project.read("splits.lock"), lock);
    let table: Vec<_> = run.stdout.lines().skip(1).filter(|line| !line.starts_with("digest")).collect();
    insta::assert_snapshot!(table.join("\n"), @r"
    0 groups joined beyond their labels

    split       cases  groups  tasks  share  weight
    train          22      11     22  78.6%   80.0%
    validation      4       2      4  14.3%   10.0%
    test            2       1      2   7.1%   10.0%

    dataset  out/dataset
    ");
}
