//! Records as people really have them.

use std::io::Write;
use std::process::Stdio;

use caseforge::digest::Digest;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::seeded;
use crate::common::{Project, Run, jsonl, pairs, record, record_with};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn hashed(mut record: Value, spell: fn(&str) -> String) -> Value {
    for stage in record["implementations"].as_object_mut().unwrap().values_mut() {
        stage["sha256"] = spell(&Digest::of(stage["source"].as_str().unwrap()).to_string()).into();
    }
    record
}

#[test]
fn ordinary_files_give_the_digest_of_clean_ones() {
    let first = hashed(record_with("7", json!({"variant": 1, "title": "Größe 😀"})), str::to_lowercase);
    let second = record("B");
    let both = [first.clone(), second.clone()];
    let clean = jsonl(&both);
    let loose = json!({"id": 7, "variant": "1", "title": "Größe 😀", "category": null, "member_only": null, "limitations": null});
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("bom.jsonl", format!("\u{feff}{first}\n\u{feff}{second}\n").into()),
        ("utf16.jsonl", utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes)),
        ("utf16be.txt", utf16(&clean, u16::to_be_bytes)),
        ("crlf.jsonl", format!("\r\n{first}\r\n\r\n  \r\n{second}").into()),
        ("pretty.json", format!("{second:#}\n{first:#}").into()),
        ("joined", format!("{first}{second}").into()),
        ("array.txt", format!("{:#}", json!(both)).into()),
        ("wrapped.json", format!("{:#}", json!({"count": 2, "data": {"records": both}, "tags": [1]})).into()),
        ("parts.json", format!("{{\"a\": [\n{first}\n], \"b\": [\n{second}\n]}}").into()),
        ("UPPER.JSONL.GZ", [gzip(format!("{first}\n").as_bytes()), gzip(format!("{second}\n").as_bytes())].concat()),
        ("packed.jsonl.zst", zstd::encode_all(clean.as_bytes(), 1).unwrap()),
        ("loose.jsonl", jsonl(&[hashed(record_with("7", loose), str::to_uppercase), second.clone()]).into()),
        ("frame.jsonl", clean.replace("\"family\"", "\"category\": NaN, \"family\"").into()),
        ("twice.jsonl", clean.repeat(2).into()),
    ];
    let project = Project::with(&both);
    let expected = project.run(&["build", "--json"]).exits(0).json()["dataset_sha256"].clone();
    for (name, bytes) in forms {
        project.write(&format!("in-{name}/{name}"), bytes);
        let run = project.run(&["build", &format!("in-{name}"), "--out", &format!("out-{name}"), "--json"]).exits(0);
        assert_eq!(run.json()["dataset_sha256"], expected, "for {name}");
    }
    let piped = std::fs::File::open(project.path("records/all.jsonl")).unwrap();
    let run = Run::of(
        project.command(&["build", "-", "--out", "piped", "--json"]).stdin(Stdio::from(piped)).output().unwrap(),
    );
    assert_eq!(run.exits(0).json()["dataset_sha256"], expected);
}

/// Returns each finding's line and reason, and the run.
fn check_file(name: &str, bytes: impl AsRef<[u8]>) -> (Vec<(u64, String)>, Run) {
    let project = Project::new();
    project.write(&format!("records/{name}"), bytes);
    let run = project.run(&["check", "--json"]).exits(1);
    let findings = run.json()["findings"].as_array().unwrap().clone();
    (findings.iter().map(|it| (it["line"].as_u64().unwrap(), it["reason"].as_str().unwrap().to_owned())).collect(), run)
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, line: u64, reason: &str, cause: &str) {
    let (findings, run) = check_file(name, bytes);
    assert_eq!(findings, [(line, reason.to_owned())], "{}", run.stderr);
    run.says(cause).says(&format!("records/{name}:{line}:"));
}

#[test]
fn ambiguous_files_are_refused_with_their_cause() {
    assert_refused("a.json", "{\n\"id\": \"A\",\n\"id\": \"B\"\n}", 3, "duplicate_key", "\"id\" appears twice");
    assert_refused("a.json", b"{\n\"title\": \"Gr\xF6\xDFe\"}", 2, "encoding", "Windows-1252");
    assert_refused(
        "a.jsonl",
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
        1,
        "lfs_pointer",
        "git lfs pull",
    );
    assert_refused("a.json", "{\n  \"id\": \"A\",\n}", 3, "invalid_json", "column 1");
    assert_refused("a.json", "{\n  \"id\": \"A\",\n  \"title\": \"cut", 3, "invalid_json", "cut off");
    assert_refused("a.json", "", 1, "invalid_json", "empty");
    assert_refused("a.json", "<!doctype html>", 1, "unreadable", "HTML");
    assert_refused("a.jsonl.xz", b"\xFD7zXZ\0", 1, "unreadable", "unpack");
    assert_refused("a.jsonl.gz", &gzip(jsonl(&[record("A")]).as_bytes())[..40], 1, "unreadable", "cut off");
    assert_refused("a.json", json!({"name": "package"}).to_string(), 1, "malformed", "missing field `id`");
}

#[test]
fn malformed_records_name_the_field() {
    let refused =
        |changes, reason, cause| assert_refused("a.jsonl", jsonl(&[record_with("A", changes)]), 1, reason, cause);
    refused(json!({"id": " "}), "malformed", "`id` is empty");
    refused(json!({"variant": "first"}), "malformed", "`variant`");
    refused(json!({"family": [["f"]]}), "malformed", "`family`");
    refused(json!({"implementations": {"fixed": {"source": 3}}}), "malformed", "`implementations.fixed.source`");
    refused(json!({"verification": {"fixed": {"exit_code": "0"}}}), "malformed", "`verification.fixed.exit_code`");
    refused(json!({"implementations": {"Fixed": {"source": ""}}}), "misspelt_key", "`fixed`");
    for key in [
        "Evaluation_Group",
        "evaluationGroup",
        "evaluation group",
        "evalution_group",
        "eval_group",
        "evaluation_groups",
    ] {
        refused(json!({key: "g"}), "misspelt_key", "`evaluation_group`");
    }
    assert_refused("a.json", r#"{"id": "\ud83d", "implementations": {"fixed": ""}}"#, 1, "malformed", "surrogate");
    assert_refused("a.json", r#"{"id": "A", "implementations": {"fixed": "\ud83d"}}"#, 1, "malformed", "surrogate");
}

#[test]
fn a_source_turned_to_crlf_names_case_stage_and_line_ends() {
    let mut record = hashed(record("A"), str::to_lowercase);
    let source = &mut record["implementations"]["attempt"]["source"];
    *source = source.as_str().unwrap().replace('\n', "\r\n").into();
    assert_refused(
        "a.jsonl",
        jsonl(&[record]),
        1,
        "source_hash_mismatch",
        "A: the source of `attempt` does not match its sha256 because of its CRLF",
    );
}

#[test]
fn every_broken_line_is_reported_and_the_others_are_read() {
    let line = |id| record(id).to_string();
    let lines = [
        line("A"),
        line("X")[..40].into(),
        line("B"),
        r#"{"id": "Y", "list": ["#.into(),
        line("C"),
        line("D"),
        "junk".into(),
        "42".into(),
        line("E"),
        line("Z")[..90].into(),
    ];
    let (findings, run) = check_file("a.jsonl", lines.join("\n"));
    let findings: Vec<_> = findings.iter().map(|(line, reason)| (*line, reason.as_str())).collect();
    assert_eq!(
        findings,
        [(2, "invalid_json"), (4, "invalid_json"), (7, "invalid_json"), (8, "malformed"), (10, "invalid_json")]
    );
    assert_eq!(run.json()["records"]["kept"], 5);
}

#[test]
fn a_wrapper_cannot_hide_a_tier_or_a_label() {
    let wrapper = json!({"records": [record("A")], "visibility": "member"});
    assert_refused("a.json", wrapper.to_string(), 1, "malformed", "put `visibility` on each record");
}

#[test]
fn huge_and_deep_records_are_refused() {
    let nested = |levels| {
        format!(
            r#"{{"id": "A", "implementations": {{"fixed": ""}}, "x": {}{}}}"#,
            "[".repeat(levels),
            "]".repeat(levels)
        )
    };
    assert_refused("a.json", nested(256), 1, "too_deep", "256");
    assert_refused("a.json", nested(100_000), 1, "too_deep", "256");
    let project = Project::new();
    project.write("records/a.json", nested(255));
    project.run(&["check"]).exits(0);

    let filler = zstd::encode_all(&vec![b'a'; 1 << 20][..], 1).unwrap();
    let bomb = [zstd::encode_all(&b"{\"id\": \""[..], 1).unwrap(), filler.repeat(50_000)].concat();
    assert_refused("a.jsonl.zst", bomb, 1, "too_large", "64 MiB");
}

#[test]
fn other_files_links_and_pipes_are_passed_over_and_counted() {
    let project = Project::with(&[record("A")]);
    project.write("records/README.md", format!("[![badge](x)](y)\n\n{}\n", record("quoted")));
    project.write("records/LICENSE", "CC0");
    project.write("records/.git/config.json", "{");
    std::os::unix::fs::symlink(".", project.path("records/loop")).unwrap();
    std::os::unix::fs::symlink("self", project.path("records/self")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(project.path("records/pipe.jsonl")).status().unwrap().success());
    let result = project.run(&["check", "--json"]).exits(0).json();
    assert_eq!((&result["records"]["read"], &result["passed_over"]), (&json!(1), &json!(6)));
}

#[test]
fn no_records_and_a_missing_path_cannot_run() {
    let project = Project::new();
    project.run(&["build"]).exits(2).says("records does not exist");
    project.write("records/README.md", "Nothing yet.");
    project.run(&["build"]).exits(2).says("no records in records");
    assert!(project.files("out").is_empty());
}

#[test]
fn an_id_with_two_contents_rejects_both() {
    let project = Project::with(&[record("A"), record("B"), record_with("A", json!({"title": "other"}))]);
    let run = project
        .run(&["check", "--json"])
        .exits(1)
        .says("all.jsonl:1: A: its id is taken")
        .says("see records/all.jsonl:3");
    assert_eq!(run.reasons("findings"), pairs(&[("A", "id_conflict"), ("A", "id_conflict")]));
}

#[test]
fn records_cannot_write_to_the_terminal() {
    let (_, run) = check_file("a.jsonl", jsonl(&[record_with("A\u{1b}[2J\nerror: forged", json!({"variant": "x"}))]));
    run.says("A\\u{1b}[2J\\nerror: forged");
}

#[test]
fn new_writes_a_record_that_builds_and_overwrites_nothing() {
    let project = Project::new();
    project.run(&["new", "../mine/1"]).exits(0).says("records/%2E.%2Fmine%2F1.json");
    project.run(&["new", "../mine/1"]).exits(2).says("exists already");
    assert_eq!(project.run(&["build", "--expand-variants", "--json"]).exits(0).json()["records"]["kept"], 2);
}

proptest! {
    #![proptest_config(seeded(150))]

    /// Damage within one line of JSONL never costs the records on the other lines.
    #[test]
    fn a_damaged_line_spares_its_neighbours(at in any::<prop::sample::Index>(), cut in 0..2000usize, put in "[\\]\\[{}\",:\\\\]{0,2}") {
        let mut line = record("X").to_string();
        let start = 1 + at.index(line.len() - 1);
        line.replace_range(start..line.len().min(start + cut), &put);
        let project = Project::new();
        project.write("records/a.jsonl", format!("{}\n{line}\n{}\n{}\n", record("A"), record("B"), record("C")));
        let groups = project.run(&["groups", "--json"]).json()["groups"].to_string();
        prop_assert!(["\"A\"", "\"B\"", "\"C\""].iter().all(|id| groups.contains(id)), "{line}");
    }
}
