//! What a public build must not show.

use serde_json::{Value, json};

use crate::common::{FIXTURES, Project, code, jsonl, pairs, program, record, record_with};

const CANARY: &str = "canary";

/// The files of `out/dataset` that hold the canary. Parquet is compressed, so it is searched by its rows.
fn files_with_canary(project: &Project) -> Vec<String> {
    let holds = |(name, bytes): &(String, Vec<u8>)| {
        let mut text = format!("{name}{}", String::from_utf8_lossy(bytes));
        if name.ends_with(".parquet") {
            let rows = caseforge::columnar::read_parquet(&project.path("out/dataset").join(name)).unwrap();
            text.extend(rows.map(|row| row.unwrap().to_string()));
        }
        text.to_lowercase().contains(CANARY)
    };
    project.files("out/dataset").into_iter().filter(holds).map(|(name, _)| name).collect()
}

fn with_secret_repair(id: &str, offset: i64, member_only: Value) -> Value {
    let fixed = program(&code(&format!("{CANARY} {id}"), offset), FIXTURES).replace("solve({", "canary({");
    record_with(id, json!({"implementations": {"fixed": {"source": fixed}}, "member_only": member_only}))
}

fn archive_with_secrets() -> Project {
    let fields = [
        "repair",
        "family",
        "category",
        "contract",
        "limitations",
        "provenance.created_by",
        "notes.text",
        "a.b",
        "implementations.broken.note",
    ];
    let secret_fields = json!({
        "repair": CANARY, "family": "Canary family", "category": CANARY, "contract": CANARY, "limitations": CANARY, "a.b": CANARY,
        "provenance": {"created_by": CANARY, "license": "MIT"}, "notes": [{"text": CANARY, "page": 1}],
        "implementations": {"broken": {"note": CANARY}}, "member_only": {"fields": fields},
    });
    let project = Project::with(&[
        record("open"),
        with_secret_repair("by-stage", 1, json!({"stages": ["fixed"]})),
        with_secret_repair("by-path", 1, json!({"fields": ["implementations.fixed.source"]})),
        with_secret_repair("by-block", 1, json!({"fields": ["verification.fixed"]})),
        with_secret_repair("wrong-repair", 7, json!({"stages": ["fixed"]})),
        record_with("fields", secret_fields),
        record_with("a-canary-id", json!({"visibility": "member", "evaluation_group": "shared"})),
        record_with("sibling", json!({"evaluation_group": "shared"})),
    ]);
    let unsound = [
        record_with("canary-rejected", json!({"visibility": "draft", "variant": CANARY})),
        record_with("canary-malformed", json!({"member_only": ["fixed"]})),
        record_with("canary-misspelt", json!({"Visibility": "member"})),
    ];
    project.write("records/canary.jsonl", jsonl(&unsound) + "{\"canary\": 1, \"canary\": 2}\n");
    project
}

#[test]
fn no_file_of_a_public_build_holds_a_canary() {
    let project = archive_with_secrets();
    let run =
        project.run(&["build", "--keep-going", "--expand-variants", "--json"]).exits(0).says("records/canary.jsonl:4");
    assert_eq!(files_with_canary(&project), [""; 0]);
    assert_eq!(run.reasons("rejections")[0], ("wrong-repair".into(), "fixed_fails".into()));
    assert_eq!(
        [&run.json()["records"]["kept"], &run.json()["records"]["withheld"], &run.json()["records"]["rejected"]],
        [18, 3, 5]
    );

    let rejected = project.lines("out/dataset/rejected.jsonl");
    assert_eq!(rejected[0], json!({"id": "", "path": "", "line": 0, "reason": "duplicate_key", "message": ""}));
    assert_eq!(rejected[4]["id"], "wrong-repair");
    let status = project.column("fixed_status");
    assert_eq!(
        [&status["by-stage"], &status["by-path"], &status["by-block"], &status["fields"]],
        ["withheld", "withheld", "withheld", "included"]
    );
    assert!(
        project.column("extra_json")["fields"].contains(r#""notes": [{"page": 1}], "provenance": {"license": "MIT"}"#)
    );
    assert_eq!(project.column("split_group")["sibling"], "sibling");
}

#[test]
fn the_member_tier_includes_everything_in_the_same_splits() {
    let project = archive_with_secrets();
    project.run(&["build", "--keep-going", "--tier", "member"]).exits(0);
    let (member, files) = (project.column("split"), files_with_canary(&project));
    for folder in ["parquet/cases", "parquet/checks", "parquet/tasks", "jsonl/cases", "splits.lock", "rejected.jsonl"] {
        assert!(files.iter().any(|file| file.starts_with(folder)), "{folder} is not in {files:?}");
    }
    project.run(&["build", "--keep-going", "--resplit"]).exits(0);
    assert!(project.column("split").iter().all(|(id, split)| member[id] == *split));
}

#[test]
fn a_public_build_over_a_member_one_drops_its_secret_pins() {
    let project = archive_with_secrets();
    project.run(&["build", "--keep-going", "--tier", "member"]).exits(0);
    project.set_records(&[record("open")]);
    project.run(&["build", "--keep-going", "--lock", "kept.lock"]).exits(0);
    assert_eq!(files_with_canary(&project), [""; 0]);
    assert!(project.read("kept.lock").contains("a-canary-id"));
}

#[test]
fn a_record_that_becomes_non_public_leaves_the_published_lock() {
    let project = Project::with(&[record("open"), record(CANARY)]);
    project.run(&["build"]).exits(0);
    project.set_records(&[record("open"), record_with(CANARY, json!({"visibility": false}))]);
    project.run(&["build"]).exits(0);
    assert_eq!(files_with_canary(&project), [""; 0]);
}

#[test]
fn an_unclear_member_only_is_a_rejection() {
    let unclear = [
        json!(true),
        json!({"stages": "fixed"}),
        json!({"stage": ["fixed"]}),
        json!({"stages": ["Fixed"]}),
        json!({"stages": [1]}),
        json!({"stages": ["implementations.fixed"]}),
        json!({"fields": ["Contract"]}),
        json!({"fields": ["implementations/fixed"]}),
        json!({"fields": ["a..b"]}),
        json!({"fields": ["implementations.*"]}),
        json!({"fields": ["entry_point"]}),
        json!({"fields": ["member_only"]}),
        json!({"field": "repair"}),
        json!({"fields": ["fixed"]}),
        json!({"fields": ["fixed.source"]}),
        json!({"fields": ["stages.fixed"]}),
        json!({"withhold": "fixed"}),
        json!({"fields": ["notes.Secret"]}),
    ];
    for member_only in unclear {
        let record = record_with("A", json!({"member_only": member_only, "notes": [{"secret": 1}]}));
        let run = Project::with(&[record]).run(&["check", "--json"]);
        assert_eq!(run.reasons("findings"), pairs(&[("A", "malformed_member_only")]), "for {member_only}");
    }
}

#[test]
fn a_record_that_would_publish_a_withheld_repair_is_rejected() {
    let keeper = with_secret_repair("keeper", 1, json!({"stages": ["fixed"]}));
    let renamed = keeper["implementations"]["fixed"]["source"]
        .as_str()
        .unwrap()
        .replace("(x):\n    return x", "(y):  # copy\n    return y");
    let teller = record_with("teller", json!({"implementations": {"fixed": {"source": renamed}}}));
    let project = Project::with(&[keeper, teller]);
    let run = project
        .run(&["build", "--keep-going", "--json"])
        .exits(0)
        .says("teller: it would publish the repair that keeper withholds");
    assert_eq!(run.reasons("rejections"), pairs(&[("teller", "discloses_repair")]));
    assert_eq!(files_with_canary(&project), [""; 0]);
    assert!(!project.read("out/dataset/splits.lock").contains("teller"));
    project.run(&["build", "--tier", "member"]).exits(0);
}

#[test]
fn a_public_download_withholds_the_repair_of_its_family_and_repeats_the_full_record() {
    let full = record_with("A", json!({"member_only": {"stages": ["fixed"]}}));
    let download = record_with("A", json!({"member_only": {"stages": ["fixed"]}, "implementations": {"fixed": null}}));
    let project = Project::with(&[download.clone(), full]);
    assert_eq!(project.run(&["build", "--tier", "member", "--json"]).exits(0).json()["records"]["repeated"], 1);
    assert_eq!(project.column("fixed_status")["A"], "included");

    project.set_records(&[download, record_with("A", json!({"id": "sibling"}))]);
    assert_eq!(
        project.run(&["build", "--json"]).exits(1).reasons("rejections"),
        pairs(&[("sibling", "discloses_repair")])
    );
}

#[test]
fn a_sibling_may_not_publish_a_rewritten_repair_of_the_same_bug() {
    let keeper = record_with("A", json!({"member_only": {"stages": ["fixed"]}}));
    let source = keeper["implementations"]["fixed"]["source"].as_str().unwrap().replace("return x", "return 0 + x");
    let sibling = record_with("A", json!({"id": "sibling", "implementations": {"fixed": {"source": source}}}));
    let run = Project::with(&[keeper, sibling]).run(&["build", "--json"]).exits(1);
    assert_eq!(run.reasons("rejections"), pairs(&[("sibling", "discloses_repair")]));
}

fn with_codes(id: &str, broken: &str, fixed: &str, changes: Value) -> Value {
    let mut record = record_with(id, changes);
    record["implementations"] = json!({"broken": program(broken, FIXTURES), "fixed": program(fixed, FIXTURES)});
    record
}

#[test]
fn a_commonplace_repair_is_disclosed_only_by_a_related_case() {
    let withheld = json!({"member_only": {"stages": ["fixed"]}, "evaluation_group": "successors"});
    let keeper = with_codes("keeper", "def solve(x):\n    return x - 1", "def solve(x):\n    return x + 1", withheld);
    let other =
        |changes| with_codes("other", "def solve(n):\n    return n * 9", "def solve(n):\n    return n + 1", changes);
    Project::with(&[keeper.clone(), other(json!({}))]).run(&["build"]).exits(0);
    let related = Project::with(&[keeper, other(json!({"evaluation_group": "successors"}))]);
    assert_eq!(
        related.run(&["build", "--json"]).exits(1).reasons("rejections"),
        pairs(&[("other", "discloses_repair")])
    );
}

#[test]
fn a_withheld_repair_that_is_told_in_part_is_a_warning() {
    let code = |name: &str, step: &str, scale: &str| {
        format!("def solve(x):\n    {name} = max(x, 0) {step} abs(-1)\n    return {name} * {scale}")
    };
    let withheld =
        json!({"member_only": {"stages": ["fixed"]}, "evaluation_group": "steps", "repair": "Add the step."});
    let mut records = [
        with_codes("A", &code("moved", "-", "1"), &code("moved", "+", "1"), withheld.clone()),
        with_codes("B", &code("total", "+", "2"), &code("total", "+", "(3 - 2)"), withheld),
    ];
    records[1]["member_only"]["fields"] = json!(["repair"]);
    let project = Project::with(&records);
    project
        .run(&["build"])
        .exits(0)
        .says("the repair of 1 case is withheld, but its description stays public: A;")
        .says("the repair of 1 case is withheld, but a sibling shows repaired lines: A (in B)");
    assert!(!project.run(&["build", "--tier", "member"]).exits(0).stderr.contains("is withheld"));
}
