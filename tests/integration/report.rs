//! `caseforge report`: its files, its downloads and its care for the output folder. Browsers are in tests/python.

use std::io::Read;

use crate::common::{PYTHON, Project, record, record_with, shared_data};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const REPORT: &[&str] = &["report", "out/dataset"];

fn built(records: &[Value]) -> Project {
    let project = Project::with(records);
    project.run(&["build", "--keep-going"]).exits(0);
    project
}

fn reported(records: &[Value]) -> Project {
    let project = built(records);
    project.run(REPORT).exits(0).says("audit passed");
    project
}

/// The entries of all packs, each a path and its text.
fn packed(project: &Project) -> Vec<(String, String)> {
    let mut entries = Vec::new();
    for script in project.files("out/report/packs").into_values() {
        let script = String::from_utf8(script).unwrap();
        let deflated = BASE64_STANDARD.decode(script.rsplit('"').nth(1).unwrap()).unwrap();
        let mut inflated = String::new();
        flate2::read::DeflateDecoder::new(&deflated[..]).read_to_string(&mut inflated).unwrap();
        let (index, mut rest) = inflated.split_once('\n').unwrap();
        for (path, length) in serde_json::from_str::<Vec<(String, usize)>>(index).unwrap() {
            entries.push((path, rest[..length].to_owned()));
            rest = &rest[length..];
        }
    }
    entries
}

/// The entries of the source bundles whose paths start so. Those of one case start with its record.
fn bundles(project: &Project, start: &str) -> Vec<(String, String)> {
    packed(project).into_iter().filter(|(path, _)| path.starts_with(start) && path.contains('/')).collect()
}

/// A page, and after it the parts of it that are in a pack.
fn markup(project: &Project, page: &str) -> String {
    let parts = packed(project).into_iter().find(|(path, _)| Some(path.as_str()) == page.strip_prefix("cases/"));
    project.read(&format!("out/report/{page}")) + &parts.unwrap_or_default().1
}

/// A page's text, without its tags.
fn text(project: &Project, page: &str) -> String {
    markup(project, page).split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect()
}

#[track_caller]
fn assert_shows(text: &str, expected: &[&str]) {
    expected.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Unpacks every case's bundle, and builds what they hold.
fn assert_downloads_rebuild(project: &Project) {
    let again = Project::new();
    for (name, text) in bundles(project, "") {
        again.write(&format!("records/{name}"), text);
    }
    again.run(&["build", "--deny", "drift"]).exits(0);
    assert_eq!(again.column("content_sha256"), project.column("content_sha256"));
}

#[test]
fn downloads_build_to_the_same_rows() {
    let project = Project::with(&[
        record_with("A", json!({"license": "MIT", "big": 1e300, "implementations": {"broken": {"note": "é"}}})),
        record_with("B/1", json!({"member_only": {"stages": ["fixed"], "fields": ["repair"]}, "repair": "x"})),
        json!({"id": "C", "implementations": {"broken": {"source": "1 / 0\r\n"}}}),
    ]);
    project.run(&["build", "--expand-variants"]).exits(0);
    project.run(REPORT).exits(0).says("7 cases");
    assert_downloads_rebuild(&project);

    let mut download: Value = serde_json::from_str(&bundles(&project, "A/")[0].1).unwrap();
    assert_eq!(download["verification"]["fixed"]["python"], project.lines("out/dataset/sources.jsonl")[0]["python"]);
    download["verification"]["broken"]["observations"][0]["actual"] = json!(99);
    Project::with(&[download]).run(&["verify"]).exits(1).says("drifted");
}

#[test]
fn a_page_has_all_that_the_published_page_has() {
    let Some(data) = shared_data("failure-map") else { return };
    let project = Project::new();
    project.run(&["build", &data]).exits(0);
    project.run(REPORT).exits(0);
    assert_downloads_rebuild(&project);
    let row = &project.table("cases")[1];
    let page = text(&project, "cases/FA-87231.html");
    let columns = ["title", "abstract", "root_cause", "failed_approach", "category", "content_sha256"];
    assert_shows(&page, &columns.map(|column| row[column].as_str().unwrap()));
    assert_shows(&page, &[0, 1].map(|stage| row["stages"][stage]["source_sha256"].as_str().unwrap()));
    let rest = ["Warm start each point", "Exit 1", "3 of 8 checks passed", "The repair is withheld", "did not run it"];
    assert_shows(&page, &rest);
    assert_shows(&page, &["Game and robotics", "teaching model", "Python 3.12.14", "d5932edf5a56833c8612f34e5a357e69"]);
}

#[test]
fn the_overview_explains_groups_drift_and_rejections() {
    let passing = record("bad")["implementations"]["fixed"].clone();
    let project = reported(&[
        record_with("A", json!({"contract": "shared", "verification": {"broken": {"exit_code": 3}}})),
        record_with("B", json!({"contract": "shared"})),
        record_with("C", json!({"family": "f"})),
        record_with("D", json!({"evaluation_group": "g"})),
        record_with("secret", json!({"family": "f", "evaluation_group": "g", "visibility": "member"})),
        record_with("bad", json!({"implementations": {"broken": passing}})),
    ]);
    let manifest: Value = serde_json::from_str(&project.read("out/dataset/manifest.json")).unwrap();
    let overview = text(&project, "index.html");
    assert_shows(&overview, &["Audit passed", manifest["dataset_sha256"].as_str().unwrap(), "Drifted 1", "empty"]);
    assert_shows(&overview, &["A and B have the same contract.", "Its 2 parts are joined through withheld"]);
    assert_shows(&overview, &["unexpected_passbad all.jsonl:6"]);
    assert_shows(&text(&project, "cases/A.html"), &["Drifted.", "A and B have the same contract."]);
    assert!(project.files("out/report").values().all(|file| !String::from_utf8_lossy(file).contains("secret")));
    assert!(packed(&project).iter().all(|(_, text)| !text.contains("secret")));
}

#[test]
fn awkward_ids_and_stages_get_files_of_their_own() {
    let source = &record("A")["implementations"]["fixed"];
    let stages = json!({"implementations": {"../up": source, "Fixed2": source, "fixed2": source}});
    let ids = ["a", "../index", "nul", "a%2Fb", "a/b", &"é".repeat(300)];
    let project = reported(&[&ids.map(record)[..], &[record_with("A", stages)]].concat());
    let pages = project.files("out/report/cases");
    let names = bundles(&project, "").into_iter().map(|(name, _)| name).chain(pages.keys().cloned());
    let names: Vec<_> = names.map(|name| name.to_lowercase()).collect();
    assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), 7 * 6 + 3);
    assert!(names.iter().all(|name| name.matches('/').count() <= 1 && !name.starts_with(['.', '/'])), "{names:?}");
    assert_downloads_rebuild(&project);
}

#[test]
fn a_huge_run_keeps_its_page_small_and_its_failure_in_view() {
    let source = "import json\nprint('noise' * 100000)\nlong = list(range(2000))\n\
        checks = [{'check': f'c{n}', 'actual': n, 'expected': n, 'passed': True} for n in range(3000)]\n\
        checks.append({'check': 'last', 'actual': long + ['odd'], 'expected': long, 'passed': False})\n\
        print(json.dumps({'observations': checks, 'passed': False}))\nraise SystemExit(1)\n";
    let project = reported(&[json!({"id": "A", "implementations": {"broken": {"source": source}}})]);
    assert_shows(&text(&project, "cases/A.html"), &["1999, &quot;odd&quot;]", "2,001 more are not shown", "left out"]);
    assert!(markup(&project, "cases/A.html").len() < 300_000);
}

#[test]
fn a_failed_audit_is_on_every_page_and_sets_the_exit_code() {
    let project = built(&[record("A"), record("B")]);
    project.write("out/dataset/sources.jsonl", "damaged");
    let run = project.run(&["report", "out/dataset", "--json"]).exits(1).says("failed its audit");
    assert_eq!(run.json()["findings"][0]["path"], "sources.jsonl");
    assert_shows(&text(&project, "index.html"), &["Audit failed", "sources.jsonl"]);
    assert_shows(&text(&project, "cases/A.html"), &["This dataset failed its audit."]);

    for shard in project.files("out/dataset/parquet/cases").keys() {
        project.write(&format!("out/dataset/parquet/cases/{shard}"), "damaged");
    }
    project.run(REPORT).exits(1);
    assert_shows(&text(&project, "index.html"), &["Only 0 of its 2 cases could be read."]);
}

#[test]
fn a_new_report_drops_old_pages_and_keeps_dot_entries() {
    let project = reported(&[record("A"), record("B")]);
    let first = project.files("out/report");
    project.run(REPORT).exits(0);
    assert!(project.files("out/report") == first);

    project.write("out/report/.git/HEAD", "mine");
    project.write("out/report/cases/.keep", "mine");
    project.set_records(&[record("A"), record_with("B", json!({"visibility": "member"}))]);
    project.run(&["build"]).exits(0);
    project.run(REPORT).exits(0);
    assert_eq!(project.files("out/report/cases").keys().collect::<Vec<_>>(), [".keep", "A.html"]);
    assert_eq!(project.read("out/report/.git/HEAD"), "mine");
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let project = reported(&[record("A")]);
    project.write("site/index.html", "mine");
    project.write("out/report/cases/notes.html", "mine");
    project.write("marked/.caseforge-output", "mine");
    std::os::unix::fs::symlink("out/dataset", project.path("link")).unwrap();
    let before = project.files("");
    for (out, cause) in [
        ("site", "not part of a caseforge report: index.html"),
        ("out/report", "not part of a caseforge report: cases/notes.html"),
        ("marked", "not part of a caseforge report: .caseforge-output"),
        ("out", "not part of a caseforge report: dataset"),
        ("site/index.html", "is a file"),
        ("out/dataset", "inside the dataset"),
        ("new/../link/a/b", "inside the dataset"),
    ] {
        project.run(&["report", "out/dataset", "--out", out]).exits(2).says(cause);
    }
    project.run(&["report", "records", "--out", "new"]).exits(2).says("is not a dataset");
    assert!(project.files("") == before && !project.path("new").exists() && !project.path("link/a").exists());
}

#[test]
fn a_link_in_place_of_a_page_is_not_followed() {
    let project = reported(&[record("A")]);
    project.write("notes", "mine");
    std::fs::remove_file(project.path("out/report/index.html")).unwrap();
    std::os::unix::fs::symlink(project.path("notes"), project.path("out/report/index.html")).unwrap();
    project.run(REPORT).exits(2).says("index.html");
    assert_eq!(project.read("notes"), "mine");
}

#[test]
fn a_report_among_records_is_not_read_as_records() {
    let project = built(&[record("A")]);
    project.run(&["report", "out/dataset", "--out", "records/site"]).exits(0);
    project.write("records/site/stray.json", "{");
    project.run(&["check"]).exits(0);
}

#[test]
fn only_a_member_report_shows_the_repair() {
    let withheld = json!({"repair": "Add one.", "member_only": {"stages": ["fixed"], "fields": ["repair"]}});
    let project = reported(&[record_with("A", withheld)]);
    let page = text(&project, "cases/A.html");
    assert!(
        page.contains("The build ran it, and it passed.") && !page.contains("Add one.") && !page.contains("x + 1 + 0")
    );
    assert_eq!(bundles(&project, "A/").len(), 4);

    project.run(&["build", "--tier", "member", "--out", "member"]).exits(0);
    project.run(&["report", "member"]).exits(0).says("member-only content");
    assert_shows(&text(&project, "cases/A.html"), &["Member tier.", "Add one.", "x + 1 + 0"]);
}

#[test]
fn a_page_names_all_that_is_withheld_and_keeps_each_text_with_its_stage() {
    let withholding = |id, member_only: Value| {
        let texts = json!({"root_cause": "No sum.", "failed_approach": "Two is too many.", "repair": "Add one."});
        let mut record = record_with(id, texts);
        record["member_only"] = member_only;
        record
    };
    let project = reported(&[
        withholding("A", json!({"stages": ["attempt"]})),
        withholding("B", json!({"fields": ["root_cause", "provenance.author"]})),
        withholding("C", json!({"stages": ["broken"]})),
        withholding("D", json!({"fields": ["implementations.attempt.source"]})),
    ]);
    let assert_in_order = |page: &str, parts: &[&str]| {
        let text = text(&project, page);
        assert_shows(&text, parts);
        assert!(parts.iter().map(|part| text.find(part)).is_sorted(), "{text}");
    };
    for page in ["cases/A.html", "cases/D.html"] {
        assert_in_order(
            page,
            &["The stage attempt.", "The attempt is withheld", "Two is too many.", "broken → fixed", "Add one."],
        );
    }
    assert_shows(&text(&project, "cases/B.html"), &["The fields root_cause, provenance.author."]);
    let of_attempt = ["The stage broken is withheld", "No sum.", "def solve", "Two is too many.", "attempt → fixed"];
    assert_in_order("cases/C.html", &of_attempt);
    assert_shows(&project.read("out/report/index.html"), &["attempt: withheld", "broken: withheld"]);

    project.run(&["build", "--tier", "member", "--out", "member"]).exits(0);
    project.run(&["report", "member"]).exits(0);
    assert!(["A", "B", "C", "D"].iter().all(|id| !text(&project, &format!("cases/{id}.html")).contains("ithheld")));
}

/// `scale` doubles. Only the hidden suite catches `attempt`, and `typo` does not compile.
fn scaling(id: &str, suites: Value) -> Value {
    let main = format!("# {id}\nfrom rate import rate\ndef scale(x):\n    return x * rate(x)\n");
    let main = main + "if __name__ == '__main__':\n    print(scale(int(input())))\n";
    let stage =
        |body: &str| json!({"files": {"main.py": main, "rate.py": format!("def rate(x):\n    return {body}\n")}});
    json!({
        "id": id,
        "entry_point": "scale",
        "files": {"data.json": "{\"id\": \"no record\"}\n"},
        "implementations": {"broken": stage("3"), "attempt": stage("2 if x < 5 else 0"), "fixed": stage("2"), "typo": stage("(")},
        "suites": suites,
    })
}

fn four_kinds() -> Value {
    json!({
        "asserts": {"code": "assert scale(9) == 18\n"},
        "calls": {"calls": [{"args": "(2,)"}, {"args": "(3,)", "expected": "6.0"}], "tolerance": 1e-6},
        "io": {"stdio": [{"name": "one", "input": "1\n", "output": "2\n"}], "compare": "lines"},
        "unit": {"files": {"test_scale.py": "from main import scale\nopen('data.json').close()\nassert scale(4) == 8\n"}},
    })
}

#[test]
fn a_case_with_suites_shows_its_files_its_tests_and_who_passes_them() {
    let page = text(&reported(&[scaling("A", four_kinds())]), "cases/A.html");
    let expected = [
        "rate.py2 linesdef rate(x):",
        "Shared files",
        "main.py is the same as in broken.",
        "asserts test codefailed 0 of 1failed 0 of 1passed 1 of 1compile error",
        "2 checks Tolerance 1e-6",
        "For 1 call, the expected value is what fixed returned.",
        "Compared line by line",
        "The code does not compile.",
        "SyntaxError",
    ];
    assert_shows(&page, &expected);
    let changes = page.split("What changed").nth(1).unwrap().split("Suites").next().unwrap();
    assert!(changes.contains("rate.py") && !changes.contains("main.py"), "{changes}");
}

#[test]
fn downloads_with_suites_build_to_the_same_rows_and_run_without_caseforge() {
    let beside_harness = record_with("B", json!({"suites": {"more": {"calls": [{"args": "(41,)"}]}}}));
    let project = reported(&[scaling("A", four_kinds()), beside_harness, record("C")]);
    assert_downloads_rebuild(&project);

    let entries = bundles(&project, "A/");
    let record: Value = serde_json::from_str(&entries[0].1).unwrap();
    let outcomes = json!({"asserts": "failed", "calls": "passed", "io": "passed", "unit": "passed"});
    assert_eq!(record["verification"]["attempt"]["suites"], outcomes);
    entries.iter().for_each(|(name, text)| project.write(name, text));
    let scripts = [
        "cat main.py ../../suites/asserts/tests.py > all.py && $0 -c 'import all'",
        "$0 main.py < ../../suites/io/1.in | cmp - ../../suites/io/1.out",
        "cp -R ../../suites/unit/. . && $0 test_scale.py",
    ];
    for (stage, passes) in [("broken", false), ("fixed", true)] {
        for script in scripts {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", script]).arg(&*PYTHON).current_dir(project.path(&format!("A/stages/{stage}")));
            assert_eq!(shell.output().unwrap().status.success(), passes, "{stage}: {script}");
        }
    }
}

#[test]
fn a_download_lacks_what_is_withheld_and_its_blocks_are_of_the_rest() {
    let with_hidden = |id, calls: Value| {
        let mut record = scaling(id, json!({"calls": {"calls": calls}, "hidden": {"code": "assert scale(9) == 18"}}));
        record["member_only"] = json!({"suites": ["hidden"], "stages": ["fixed"]});
        record
    };
    let project = reported(&[with_hidden("A", json!([{"args": "(7,)"}])), with_hidden("B", json!([{"args": "(1,)"}]))]);
    assert_shows(
        &text(&project, "cases/B.html"),
        &["The suite hidden is withheld", "Only hidden tests catch attempt."],
    );
    let record_of = |id| bundles(&project, &format!("{id}/")).remove(0).1;
    let block = &serde_json::from_str::<Value>(&record_of("B")).unwrap()["verification"]["attempt"];
    assert_eq!((&block["outcome"], &block["suites"]), (&json!("passed"), &json!({"calls": "passed"})));

    let again = Project::new();
    again.write("records/A.json", record_of("A"));
    again.run(&["build", "--deny", "drift"]).exits(0);
    assert_eq!(again.table("cases")[0]["stages"], project.table("cases")[0]["stages"]);
}

#[test]
fn big_suites_and_many_files_make_no_huge_page() {
    let calls: Vec<_> = (0..1000).map(|x| json!({"args": format!("({x},)")})).collect();
    let mut record = scaling("A", json!({"calls": {"calls": calls}}));
    record["files"] = (0..200).map(|number| (format!("data/{number}.txt"), json!("a line\n".repeat(5)))).collect();
    let project = reported(&[record]);
    assert_shows(&text(&project, "cases/A.html"), &["950 more are not shown", "the rest: 150 files"]);
    let page = markup(&project, "cases/A.html");
    assert!(page.len() < 400_000, "{}", page.len());
    assert_downloads_rebuild(&project);
}
