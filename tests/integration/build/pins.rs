//! `splits.lock`, as a user meets it.

use serde_json::json;

use crate::common::{Project, pairs, record, record_with};

/// Three groups, and so one in each split.
fn pinned() -> Project {
    let project = Project::with(&["A", "B", "C"].map(record));
    project.run(&["build"]).exits(0).says("no splits.lock holds pins yet");
    project
}

#[test]
fn a_new_record_that_links_two_pinned_splits_is_rejected_with_the_chain() {
    let project = pinned();
    let before = project.column("split");
    let bridge = record_with("0", json!({"family": "family of A", "contract": record("B")["contract"]}));
    project.set_records(&[bridge, record("A"), record("B"), record("C")]);
    let chain = format!(
        "0 and A share the family \"family of a\", A is pinned to {}; but 0 and B have the same contract, B is pinned to {}",
        before["A"], before["B"]
    );
    assert_eq!(
        project.run(&["build", "--json"]).exits(1).says(&chain).reasons("rejections"),
        pairs(&[("0", "links_splits")])
    );
    project.run(&["build", "--keep-going"]).exits(0);
    assert_eq!((project.column("split"), &project.column("split_group")["B"][..]), (before, "B"));
    project.run(&["build", "--resplit"]).exits(0);
    assert_eq!(project.column("split_group")["B"], "0");
}

#[test]
fn pins_outlive_deleted_records_and_catch_their_copies() {
    let project = pinned();
    let before = project.column("split");
    project.set_records(&[record("D")]);
    project.run(&["build"]).exits(0);
    let copy = |id: &str| record_with(id, json!({"id": format!("copy of {id}"), "family": null, "contract": null}));
    project.set_records(&["A", "B", "C"].map(copy));
    project.run(&["build"]).exits(0);
    assert!(project.column("split").into_values().eq(before.into_values()));
}

#[test]
fn unchanged_cases_that_come_to_be_linked_stop_the_build() {
    let project = pinned();
    let in_test = project.column("split").into_iter().find(|(_, split)| split == "test").unwrap().0;
    let similar = record_with(&in_test, json!({"id": "similar", "family": null, "contract": null}))
        .to_string()
        .replace("0 * len", "0 ** len");
    project.write("records/all.jsonl", &similar);
    project.run(&["build"]).exits(0);
    project.write("records/back.json", record(&in_test).to_string());
    project.run(&["build", "--keep-going"]).exits(1).says("unchanged cases are now linked").says("--resplit");
}

#[test]
fn other_options_than_the_lock_s_stop_the_build() {
    let project = pinned();
    for flags in
        [["--seed", "1"], ["--similarity", "off"], ["--splits", "train=70,validation=20,test=10"], ["--folds", "3"]]
    {
        project.run(&[&["build"], &flags[..]].concat()).exits(2).says("--resplit");
    }
    project.run(&["build", "--splits", "test=0.1,train=0.8,validation=0.1"]).exits(0);
    project.run(&["build", "--folds", "3", "--resplit"]).exits(0);
    assert!(project.column("split").values().any(|split| split == "fold_3"));
}

#[test]
fn a_damaged_lock_is_an_error_and_never_a_new_deal() {
    let project = pinned();
    let lock = project.read("out/dataset/splits.lock");
    let without_a_case: String = lock.split_inclusive('\n').filter(|line| !line.starts_with("case \"B\"")).collect();
    let damaged = [
        String::new(),
        lock[..lock.find("family").unwrap()].into(),
        lock.replace(" test ", " train "),
        without_a_case,
        format!("<<<<<<< HEAD\n{lock}"),
    ];
    for text in damaged {
        project.write("out/dataset/splits.lock", text);
        project.run(&["build"]).exits(2).says("splits.lock is damaged");
    }
    std::fs::remove_file(project.path("out/dataset/splits.lock")).unwrap();
    project.run(&["build"]).exits(2).says("splits.lock is missing");
    project.write("out/dataset/splits.lock", lock.replace('\n', "\r\n"));
    project.run(&["build"]).exits(0);
}

#[test]
fn a_kept_lock_starts_from_the_dataset_s_pins_and_then_rules() {
    let project = pinned();
    let before = project.column("split");
    project.set_records(&["A", "B", "C", "D", "E", "F"].map(record));
    project.run(&["build", "--lock", "kept/splits.lock"]).exits(0);
    std::fs::remove_dir_all(project.path("out")).unwrap();
    project.run(&["build", "--lock", "kept/splits.lock"]).exits(0);
    assert!(before.iter().all(|(id, split)| project.column("split")[id] == *split));
    project.run(&["build", "--lock", "out/dataset/splits.lock"]).exits(2).says("is inside the dataset");
    project.run(&["build", "--lock", "records/all.jsonl", "--resplit"]).exits(2).says("is not a splits.lock");
}

#[test]
fn a_lock_among_the_records_is_not_ignored_silently() {
    let project = Project::with(&[record("A")]);
    let locked = ["build", "--lock", "records/splits.lock"];
    project.run(&locked).exits(0).says("records/splits.lock is a new lock");
    assert!(!project.run(&locked).exits(0).stderr.contains("lock is"));
    project.run(&["build"]).exits(0).says("add --lock records/splits.lock");
    project.run(&["build", "--lock", "records"]).exits(2).says("is a folder");
    project.run(&["audit", "records"]).exits(2).says("is not a dataset");
}
