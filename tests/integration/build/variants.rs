//! `--expand-variants`.

use serde_json::{Value, json};

use crate::common::{Project, record, record_with};

fn numbered(record: Value, id: &str, number: u32) -> Value {
    let mut record: Value =
        serde_json::from_str(&record.to_string().replace("N = 1", &format!("N = {number}"))).unwrap();
    record["id"] = id.into();
    record
}

fn ids(project: &Project) -> Vec<String> {
    project.column("id").into_keys().collect()
}

#[test]
fn variants_are_derived_marked_and_kept_with_their_original() {
    let project = Project::with(&[record_with("A", json!({"variant": 1, "sha256": "ab".repeat(32)}))]);
    let counts = project.run(&["build", "--expand-variants", "--json"]).exits(0).json()["records"].clone();
    assert_eq!([&counts["read"], &counts["derived"], &counts["kept"]], [1, 2, 3]);
    let third = &project.table("cases")[2];
    assert_eq!(
        [&third["id"], &third["family"], &third["split_group"], &third["extra_json"]],
        ["A.v3", "family of A", "A", r#"{"derived_from": "A"}"#]
    );
    assert_eq!((&third["variant"], &project.table("checks").last().unwrap()["name"]), (&json!(3), &json!("solve(3)")));
    let tasks = project.table("tasks");
    assert_eq!((tasks.len(), &tasks[0]["metadata"]["case_ids"]), (1, &json!(["A", "A.v2", "A.v3"])));
}

#[test]
fn a_variant_that_the_archive_holds_is_not_derived_even_if_it_is_withheld() {
    let hidden =
        numbered(record_with("A", json!({"visibility": "member", "implementations": {"fixed": null}})), "other id", 2);
    let project = Project::with(&[hidden, record("A")]);
    project.run(&["build", "--expand-variants"]).exits(0);
    assert_eq!(ids(&project), ["A", "A.v3"]);
}

#[test]
fn different_bugs_under_one_family_name_each_get_their_variants() {
    let project = Project::with(&["A", "B"].map(|id| record_with(id, json!({"family": "loose"}))));
    project.run(&["build", "--expand-variants"]).exits(0);
    assert_eq!(ids(&project), ["A", "A.v2", "A.v3", "B", "B.v2", "B.v3"]);
}

#[test]
fn a_variant_whose_labels_do_not_hold_is_dropped_with_a_note() {
    let project = Project::new();
    project.write("records/a.json", record("A").to_string().replace("[(2, 3)]", "[(2, 2)]"));
    let run = project.run(&["build", "--expand-variants", "--json"]).exits(0).says("dropped the derived variant A.v2");
    assert_eq!([&run.json()["records"]["derived"], &run.json()["records"]["rejected"]], [1, 0]);
    assert_eq!(ids(&project), ["A", "A.v3"]);
}

#[test]
fn a_record_without_fixture_sets_is_kept_with_a_note() {
    let project = Project::new();
    project.write("records/a.json", record("A").to_string().replace("[N - 1]", "[0]"));
    project.run(&["build", "--expand-variants"]).exits(0).says("no variants are derived from A");
    assert_eq!(ids(&project), ["A"]);
}
