//! The audit of damaged and hostile folders, and its options. Forgeries are in python/test_audit_forgeries.py.

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::{FIXTURES, Project, Run, code, jsonl, program, record, record_with};
use caseforge::audit::{self, Options, Reason};
use caseforge::digest::{Digest, mix};
use caseforge::progress::Progress;
use serde_json::{Value, json};

const CASES: &str = "parquet/cases/train-00000-of-00001.parquet";
const CASES_JSONL: &str = "jsonl/cases/train-00000-of-00001.jsonl";

fn built(records: &[Value], flags: &[&str]) -> Project {
    let project = Project::with(records);
    project.run(&[&["build", "--out", "d", "--splits", "train=1,test=1"], flags].concat()).exits(0);
    project
}

fn small() -> Project {
    built(&[record("A"), record("B")], &[])
}

fn audit(project: &Project, flags: &[&str]) -> Run {
    project.run(&[&["audit", "d", "--json"], flags].concat())
}

fn has_finding(run: &Run, reason: &str, path: &str) -> bool {
    run.json()["findings"].as_array().unwrap().iter().any(|it| it["reason"] == reason && it["path"] == path)
}

fn edit(project: &Project, name: &str, old: &str, new: &str) {
    let text = project.read(&format!("d/{name}"));
    assert!(text.contains(old), "no {old} in {name}");
    project.write(&format!("d/{name}"), text.replacen(old, new, 1));
}

fn remove(project: &Project, name: &str) {
    fs::remove_file(project.path(&format!("d/{name}"))).unwrap();
}

fn link(project: &Project, name: &str, target: &str) {
    _ = fs::remove_file(project.path(&format!("d/{name}")));
    symlink(target, project.path(&format!("d/{name}"))).unwrap();
}

fn pipe(project: &Project, name: &str) {
    _ = fs::remove_file(project.path(&format!("d/{name}")));
    assert!(std::process::Command::new("mkfifo").arg(project.path(&format!("d/{name}"))).status().unwrap().success());
}

fn list(project: &Project, path: &str) {
    edit(project, "SHA256SUMS", "\n", &format!("\n{}  {path}\n", "0".repeat(64)));
}

/// Recomputes the hashes of the files, and nothing else.
fn reseal(project: &Project) {
    let mut manifest: Value = serde_json::from_str(&project.read("d/manifest.json")).unwrap();
    let files = project.files("d");
    for entry in manifest["files"].as_array_mut().unwrap() {
        let bytes = &files[entry["path"].as_str().unwrap()];
        (entry["sha256"], entry["bytes"]) = (Digest::of(bytes).to_string().into(), bytes.len().into());
    }
    project.write("d/manifest.json", manifest.to_string());
    let files = project.files("d").into_iter().filter(|(name, _)| name != "SHA256SUMS");
    project.write("d/SHA256SUMS", files.map(|(name, it)| format!("{}  {name}\n", Digest::of(it))).collect::<String>());
}

fn copy_of(original: &Project) -> Project {
    let copy = Project::new();
    original.files("d").iter().for_each(|(name, bytes)| copy.write(&format!("d/{name}"), bytes));
    copy
}

#[test]
fn damage_is_named_by_reason_and_file() {
    type Damage = (fn(&Project), &'static str, &'static str);
    let table: &[Damage] = &[
        (|it| remove(it, "manifest.json"), "missing_file", "manifest.json"),
        (|it| remove(it, "SHA256SUMS"), "missing_file", "SHA256SUMS"),
        (|it| remove(it, "rejected.jsonl"), "missing_file", "rejected.jsonl"),
        (|it| remove(it, CASES), "missing_file", CASES),
        (|it| it.write("d/manifest.json", "{"), "damaged_file", "manifest.json"),
        (|it| it.write("d/manifest.json", "[".repeat(100_000)), "damaged_file", "manifest.json"),
        (|it| it.write("d/manifest.json", b"\xff"), "damaged_file", "manifest.json"),
        (|it| edit(it, "manifest.json", "{", r#"{"x": 1, "x": 2,"#), "damaged_file", "manifest.json"),
        (|it| edit(it, "manifest.json", r#""train""#, r#""../x""#), "damaged_file", "manifest.json"),
        (|it| edit(it, "manifest.json", "README.md", "../README.md"), "bad_listing", "manifest.json"),
        (|it| edit(it, "manifest.json", "README.md", "splits.lock"), "bad_listing", "manifest.json"),
        (|it| edit(it, "manifest.json", "00000-of-00001", "00000-of-00002"), "bad_listing", "manifest.json"),
        (|it| (pipe(it, "../pipe"), list(it, "../pipe")).0, "bad_listing", "SHA256SUMS"),
        (|it| list(it, it.path("d/README.md").to_str().unwrap()), "bad_listing", "SHA256SUMS"),
        (|it| list(it, "README.md"), "bad_listing", "SHA256SUMS"),
        (|it| it.write("d/SHA256SUMS", ""), "bad_listing", "SHA256SUMS"),
        (|it| edit(it, "SHA256SUMS", "  ", " "), "damaged_file", "SHA256SUMS"),
        (
            |it| it.write("d/parquet/cases/x-00000-of-00001.parquet", ""),
            "extra_file",
            "parquet/cases/x-00000-of-00001.parquet",
        ),
        (|it| it.write("d/notes/run.py", ""), "extra_file", "notes/run.py"),
        (|it| link(it, "loop", "."), "extra_file", "loop"),
        (|it| pipe(it, "pipe"), "extra_file", "pipe"),
        (|it| pipe(it, "manifest.json"), "missing_file", "manifest.json"),
        (|it| pipe(it, CASES), "missing_file", CASES),
        (|it| link(it, "README.md", "README.md"), "missing_file", "README.md"),
        (|it| link(it, CASES_JSONL, "."), "missing_file", CASES_JSONL),
        (|it| it.write("d/README.md", "mine"), "file_hash_mismatch", "README.md"),
        (|it| it.write(&format!("d/{CASES}"), "PAR1"), "damaged_file", CASES),
        (|it| it.write(&format!("d/{CASES_JSONL}"), "{}"), "damaged_file", CASES_JSONL),
        (|it| it.write(&format!("d/{CASES_JSONL}"), ""), "formats_differ", CASES_JSONL),
        (|it| edit(it, "splits.lock", "seed 0", "seed 1"), "damaged_file", "splits.lock"),
        (|it| edit(it, "sources.jsonl", "{", r#"{"line":9,"#), "damaged_file", "sources.jsonl"),
    ];
    let original = small();
    for (number, (damage, reason, path)) in table.iter().enumerate() {
        let project = copy_of(&original);
        damage(&project);
        let run = audit(&project, &[]).exits(1);
        assert!(has_finding(&run, reason, path), "row {number}: no {reason} in {}", run.stdout);
    }
}

struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &'static str, _: Option<usize>) {}
    fn advance(&self, _: usize) {}
    fn note(&self, _: &str) {}
    fn warn(&self, _: &str) {}
}

/// Set `CASEFORGE_FLIPS` for a longer run.
#[test]
fn a_flipped_bit_is_caught_and_in_a_table_also_with_new_file_hashes() {
    let flips = std::env::var("CASEFORGE_FLIPS").map_or(3, |count| count.parse().unwrap());
    let project = small();
    let files = project.files("d");
    let findings = || audit::audit(&project.path("d"), &Options::default(), None, &Silent).map(|it| it.findings);
    let mut random = 1;
    for (name, original) in files.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        for _ in 0..flips {
            random = mix(random);
            let (mut bytes, offset) = (original.clone(), (random >> 8) as usize % original.len());
            bytes[offset] ^= 1 << (random % 8);
            project.write(&format!("d/{name}"), bytes);
            match findings() {
                Ok(findings) => assert!(!findings.is_empty(), "{name} at {offset}"),
                Err(refusal) => assert!(refusal.to_string().contains("_version"), "{name} at {offset}: {refusal}"),
            }
            if name.contains('/') {
                reseal(&project);
                let findings = findings().unwrap();
                assert!(!findings.is_empty(), "{name} at {offset}");
                assert!(findings.iter().all(|finding| finding.reason != Reason::FileHashMismatch));
            }
            for name in [name, "manifest.json", "SHA256SUMS"] {
                project.write(&format!("d/{name}"), &files[name]);
            }
        }
    }
    assert_eq!(findings().unwrap(), []);
}

#[test]
fn what_cannot_be_audited_is_refused() {
    let original = small();
    original.run(&["audit", "nowhere"]).exits(2).says("nowhere does not exist");
    original.run(&["audit", "records"]).exits(2).says("is not a dataset");
    audit(&original, &["--expect", "abc"]).exits(2).says("64 hex digits");
    audit(&original, &["--records", "nowhere"]).exits(2).says("nowhere");
    for (version, current) in [("format_version", 1), ("link_rules_version", 2), ("prompt_version", 2)] {
        let project = copy_of(&original);
        edit(&project, "manifest.json", &format!("{version}\": {current}"), &format!("{version}\": 7"));
        audit(&project, &[]).exits(2).says(&format!("{version} 7")).says("use a newer caseforge");
    }
}

#[test]
fn a_snapshot_of_links_with_dot_files_passes() {
    let project = small();
    for (name, bytes) in project.files("d") {
        let blob = format!("blobs/{}", Digest::of(&bytes));
        project.write(&blob, bytes);
        link(&project, &name, &format!("{}{blob}", "../".repeat(name.split('/').count())));
    }
    project.write("d/.gitattributes", "");
    project.write("d/.cache/huggingface/x.lock", "");
    audit(&project, &[]).exits(0).says("dot files: .cache, .gitattributes");
}

#[test]
fn accidents_of_a_checkout_are_explained() {
    let project = small();
    project.write(&format!("d/{CASES}"), "version https://git-lfs.github.com/spec/v1\n");
    project.write("d/README.md", project.read("d/README.md").replace('\n', "\r\n"));
    audit(&project, &[]).exits(1).says("git lfs pull").says("converted to CRLF");
}

#[test]
fn findings_stay_few_and_the_same_when_everything_is_wrong() {
    let project = small();
    project.write(&format!("d/{CASES_JSONL}"), format!("\"{}\"\n", "x".repeat(3000)).repeat(500));
    remove(&project, "croissant.json");
    let run = audit(&project, &[]).exits(1).says("missing_file: croissant.json").says("and 490 more");
    assert_eq!(run.json()["total_findings"], 503);
    assert_eq!(run.json()["findings"].as_array().unwrap().len(), 103);
    assert!(run.stdout.len() < 150_000 && run.stderr.lines().count() < 40);
    assert_eq!(audit(&project, &[]).stdout, run.stdout);
}

#[test]
fn expect_takes_either_digest() {
    let project = small();
    let manifest: Value = serde_json::from_str(&project.read("d/manifest.json")).unwrap();
    let sums = Digest::of(project.read("d/SHA256SUMS")).to_string();
    audit(&project, &["--expect", manifest["dataset_sha256"].as_str().unwrap()]).exits(0).says("rows and their splits");
    audit(&project, &["--expect", &format!("sha256:{}", sums.to_uppercase())]).exits(0).says("pins every byte");
    assert!(has_finding(&audit(&project, &["--expect", &"0".repeat(64)]).exits(1), "unexpected_digest", "SHA256SUMS"));
    audit(&project, &[]).exits(0).says("the upstream digest");
}

#[test]
fn a_weaker_similarity_is_applied_and_measured_against_the_usual_one() {
    let stages = |last| {
        let code = format!("def solve(x):\n    return x + len({:?} + [{last}])\n", (0..40).collect::<Vec<_>>());
        json!({"broken": {"source": program(&code, FIXTURES)}})
    };
    let twins = [json!({"id": "A", "implementations": stages(1)}), json!({"id": "B", "implementations": stages(2)})];
    audit(&built(&twins, &["--similarity", "off"]), &[]).exits(0).says("identical code").says("1 group would cross");
}

fn tiered_records() -> Vec<Value> {
    let hiding = json!({"stages": ["fixed"], "fields": ["repair", "notes.0", "provenance.author", "family"]});
    vec![
        record_with("A", json!({"family": "one"})),
        record_with("B", json!({"family": "two", "evaluation_group": "bridge"})),
        record_with("HIDDEN", json!({"family": "one", "evaluation_group": "bridge", "visibility": "members"})),
        record_with(
            "PART",
            json!({"member_only": hiding, "repair": "r", "repairs": 2, "notes": [1, 2], "provenance": {"author": "x"}}),
        ),
        record_with("MORE", json!({"implementations": {"extra": {"source": "1 / 0", "note": "kept"}}})),
        record_with("WRONG", json!({"implementations": {"fixed": {"source": program(&code("WRONG", 5), FIXTURES)}}})),
    ]
}

#[test]
fn every_tier_passes_with_variants_shards_records_and_replay() {
    for tier in ["public", "member"] {
        let project =
            built(&tiered_records(), &["--tier", tier, "--keep-going", "--expand-variants", "--shard-size", "4K"]);
        audit(&project, &["--records", "records", "--replay"]).exits(0).says("what is withheld or was rejected");
    }
}

#[test]
fn records_may_move_and_grow_but_not_change_or_vanish() {
    let project = built(&[record("A"), record("B")], &["--expand-variants"]);
    project.write("moved/b.json", format!("{:#}", record("B")));
    project.write("moved/rest.jsonl", jsonl(&[record("NEW"), record("A")]));
    audit(&project, &["--records", "moved"]).exits(0).says("6 cases whose files have changed").says("lacks 1 record");

    project.write("moved/rest.jsonl", jsonl(&[record_with("A", json!({"visibility": "members"}))]));
    audit(&project, &["--records", "moved"]).exits(1).says("is not public");
    project.write("edited.json", record_with("A", json!({"title": "new"})).to_string());
    let run = audit(&project, &["--records", "edited.json"]).exits(1).says("differs in title");
    let ids = |reason| run.reasons("findings").into_iter().filter(move |it| it.1 == reason).map(|it| it.0);
    assert!(ids("record_mismatch").eq(["A", "A.v2", "A.v3"]) && ids("record_missing").eq(["B", "B.v2", "B.v3"]));
}

#[test]
fn members_records_show_a_leak_through_a_withheld_field() {
    let hiding = |id, family| record_with(id, json!({"family": family, "member_only": {"fields": ["family"]}}));
    let project = built(&[hiding("A", "one"), hiding("B", "two")], &[]);
    project.set_records(&[hiding("A", "one"), hiding("B", "one")]);
    audit(&project, &[]).exits(0);
    assert_eq!(audit(&project, &["--records", "records"]).exits(1).reasons("findings")[0].1, "leak");
}

#[test]
fn real_records_and_a_case_page_are_tied_to_their_cases() {
    let Some(data) = crate::common::shared_data("failure-map") else { return };
    let project = Project::new();
    project.run(&["build", &data, "--out", "d", "--expand-variants"]).exits(0);
    audit(&project, &["--records", &data, "--replay"]).exits(0).says("15 cases against the records");
}

#[test]
fn replay_runs_everything_again_and_forgives_unstable_output() {
    let noisy = format!("import os\nprint(os.urandom(8))\n{}", program(&code("A", 0), FIXTURES));
    let project =
        built(&[record_with("A", json!({"implementations": {"broken": {"source": noisy}}})), record("B")], &[]);
    let run = audit(&project, &["--replay"]).exits(0).says("1 case flagged unstable: A");
    assert_eq!(run.json()["executions"], json!({"run": 6, "cached": 0}));
    audit(&project, &["--replay", "--timeout", "5"]).exits(0).says("built with --timeout 10");

    edit(&project, "sources.jsonl", r#""unstable":true"#, r#""unstable":false"#);
    assert!(
        audit(&project, &["--replay"]).exits(1).reasons("findings").contains(&("A".into(), "replay_mismatch".into()))
    );
}

#[test]
fn replay_asks_for_the_interpreter_that_the_dataset_names() {
    let project = small();
    let python = project.lines("d/sources.jsonl")[0]["python"].to_string();
    edit(&project, "sources.jsonl", &python, r#""3.99.0""#);
    reseal(&project);
    audit(&project, &["--replay"]).exits(0).says("Python 3.99, which is not installed").says("in place of 3.99.0");
}
