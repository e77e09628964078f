//! The public Failure Map records and case page.

use serde_json::{Value, json};

use crate::common::{Project, shared_data};

#[test]
fn the_records_reproduce_their_stdout_and_expand_to_ten_cases() {
    let Some(folder) = shared_data("failure-map") else { return };
    let paths = ["FA-86461", "FA-87326"].map(|id| format!("{folder}/{id}.json"));
    let project = Project::new();
    project.run(&["build", &paths[0], &paths[1], "--deny", "drift"]).exits(0);
    for (row, path) in project.table("cases").iter().zip(&paths) {
        let record: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(row["fixed_status"], "withheld");
        assert_eq!(
            [&row["stages"][0]["stdout"], &row["stages"][1]["stdout"]],
            ["broken", "attempt"].map(|stage| &record["verification"][stage]["stdout"])
        );
    }
    assert_eq!(
        project.run(&["build", &paths[0], &paths[1], "--expand-variants", "--json"]).exits(0).json()["records"]["kept"],
        10
    );
}

#[test]
fn the_page_is_a_record_without_invented_labels() {
    let Some(folder) = shared_data("failure-map") else { return };
    let project = Project::new();
    let counts = project.run(&["build", &folder, "--json"]).exits(0).json()["records"].clone();
    assert_eq!([&counts["kept"], &counts["drifted"], &counts["ungrouped"]], [3, 0, 1]);
    let (row, page) = (&project.table("cases")[1], std::fs::read_to_string(format!("{folder}/FA-87231.txt")).unwrap());
    let extra: Value = serde_json::from_str(row["extra_json"].as_str().unwrap()).unwrap();
    let texts =
        ["id", "title", "category", "abstract", "contract", "root_cause", "failed_approach"].map(|column| &row[column]);
    for text in texts.into_iter().chain([
        &extra["limitations"],
        &extra["relevance"],
        &extra["sha256"],
        &extra["provenance"]["python"],
    ]) {
        let text = text.as_str().unwrap();
        assert!(text.len() > 5 && !text.contains('\n') && page.contains(text), "{text:?}");
    }
    assert_eq!(
        [&row["family"], &row["evaluation_group"], &row["fixed_status"], &row["variant"]],
        [&json!(""), &json!(""), &json!("withheld"), &json!(1)]
    );
    assert_eq!(project.run(&["build", &folder, "--expand-variants", "--json"]).exits(0).json()["records"]["kept"], 15);
}

#[test]
fn a_page_survives_windows_drifts_by_its_rows_and_repeats_its_json() {
    let Some(path) = shared_data("failure-map/FA-87231.txt") else { return };
    let page = std::fs::read_to_string(path).unwrap();
    let project = Project::new();
    project.write("records/page.TXT", format!("\u{feff}{}", page.replace('\n', " \r\n")));
    project.run(&["verify", "--write", "records"]).exits(0);
    assert_eq!(project.run(&["verify", "--json"]).exits(0).json()["records"]["repeated"], 1);

    project.write("edited.txt", page.replacen("]Failed\n", "]Passed\n", 1));
    project.run(&["verify", "edited.txt"]).exits(1).says("`broken`, check \"case 0\", row: recorded");
    project.write("cut.txt", &page[..page.rfind("SHA-256").unwrap()]);
    project.run(&["check", "cut.txt"]).exits(1).says("lacks the hash of `attempt`");
}
