//! Cases as folders: reading them, `convert`, `new --folder`, and `verify --write`.

use std::fs;
use std::os::unix::fs::symlink;

use caseforge::pyjson::{self, Rules, Style};
use serde_json::{Value, json};

use crate::common::{FIXTURES, Project, ROOT, Run, code, program, record, record_with};

const CASE: &str = "records/A";
const TEST: &str = "from solution import solve\n\ndef test_one():\n    assert solve(1) == 2\n";

fn write_all(project: &Project, folder: &str, files: &[(&str, &str)]) {
    for (path, text) in files {
        project.write(&format!("{folder}/{path}"), text);
    }
}

/// A case in parts, with these files beside its stages.
fn with_files(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    write_all(&project, CASE, &[("case.toml", ""), ("broken.py", &code("A", 0)), ("fixed.py", &code("A", 1))]);
    write_all(&project, CASE, files);
    project
}

/// The folder that stands for `record(id)`.
fn write_whole(project: &Project, folder: &str, id: &str) {
    let fields = format!(
        "family = 'family of {id}'\ncontract = '''\nsolve(x) is x + 1 ({id})'''\nabstract = 'The result is off.'\n"
    );
    project.write(&format!("{folder}/case.toml"), fields);
    for (stage, offset) in [("broken", 0), ("attempt", 2), ("fixed", 1)] {
        project.write(&format!("{folder}/{stage}.py"), program(&code(id, offset), FIXTURES));
    }
}

/// The record that the project's one case is read as.
fn as_json(project: &Project) -> Value {
    project.run(&["convert", "records", "--to", "json", "--out", "json"]).exits(0);
    let files = project.files("json");
    assert_eq!(files.len(), 1);
    fs::remove_dir_all(project.path("json")).unwrap();
    serde_json::from_slice(files.values().next().unwrap()).unwrap()
}

#[track_caller]
fn assert_rejected(project: &Project, reason: &str, message: &str) {
    let run = project.run(&["check", "--json"]).exits(1).says(message).says("hint: ");
    assert_eq!(run.reasons("findings"), [(String::new(), reason.to_owned())]);
}

#[test]
fn a_folder_and_its_json_give_the_same_dataset() {
    let project = Project::new();
    project.write("json/A.json", record("A").to_string());
    write_whole(&project, CASE, "A");
    let digest = |out: &str| {
        let manifest: Value = serde_json::from_str(&project.read(&format!("{out}/manifest.json"))).unwrap();
        manifest["dataset_sha256"].as_str().unwrap().to_owned()
    };
    project.run(&["build", "json"]).exits(0);
    Run::of(project.command(&["build", "."]).current_dir(project.path(CASE)).output().unwrap()).exits(0);
    assert_eq!(digest("records/A/out/dataset"), digest("out/dataset"));
    assert_eq!(project.lines("records/A/out/dataset/sources.jsonl")[0]["path"], "A/case.toml");
    project.run(&["check", "json", "records", CASE, "records/A/case.toml"]).exits(0).says("1 kept, 3 repeated");
}

#[test]
fn an_audit_ties_a_case_to_its_folder() {
    let project = Project::new();
    write_whole(&project, CASE, "A");
    project.run(&["build"]).exits(0);
    write_all(&project, CASE, &[("README.md", "Notes."), ("__pycache__/fixed.pyc", "\0")]);
    let audit = || project.run(&["audit", "out/dataset", "--records", "records"]);
    let run = audit().exits(0);
    assert!(!(run.stdout + &run.stderr).contains("changed since"));
    project.write("records/A/case.toml", project.read("records/A/case.toml") + "# A comment.\n");
    audit().exits(0).says("changed since the build");
    project.write("records/A/fixed.py", project.read("records/A/fixed.py") + "# A comment.\n");
    audit().exits(1).says("records/A/case.toml");
}

#[test]
fn each_file_becomes_its_part_of_the_record() {
    let fields = "since = 2026-01-31\n[implementations.other]\n[member_only]\nsuites = ['hidden']\n\
                  [suites.hidden]\ncompare = 'exact'\n[suites.inline]\ncalls = [{args = '(1,)'}]\n";
    let project = with_files(&[
        ("case.toml", fields),
        ("attempt/solution.py", "from lib.more import solve\n"),
        ("attempt/lib/more.py", "solve = abs\n"),
        ("other.py", "solve = id\n"),
        ("files/data.json", r#"{"id": "B", "implementations": {}}"#),
        ("tests/test_a.py", TEST),
        ("tests/golden/1.in", "data"),
        ("tests-quick.py", "assert solve(1) == 2\n"),
        ("tests-calls/calls.toml", "[[calls]]\nargs = '(1,)'\nexpected = '2'\n"),
        ("tests-hidden/10.in", "ten"),
        ("tests-hidden/10.ans", "TEN"),
        ("tests-hidden/2.in", ""),
        ("tests-hidden/2.out", "TWO"),
        ("tests-hidden/checker.py", "exit(0)\n"),
        ("tests-hidden/README.md", "Where these came from."),
    ]);
    let expected = json!({
        "id": "A",
        "since": "2026-01-31",
        "member_only": {"suites": ["hidden"]},
        "files": {"data.json": r#"{"id": "B", "implementations": {}}"#},
        "implementations": {
            "broken": {"code": code("A", 0)},
            "attempt": {"files": {"lib/more.py": "solve = abs\n", "solution.py": "from lib.more import solve\n"}},
            "fixed": {"code": code("A", 1)},
            "other": {"code": "solve = id\n"},
        },
        "suites": {
            "tests": {"files": {"golden/1.in": "data", "test_a.py": TEST}},
            "quick": {"code": "assert solve(1) == 2\n"},
            "calls": {"calls": [{"args": "(1,)", "expected": "2"}]},
            "inline": {"calls": [{"args": "(1,)"}]},
            "hidden": {
                "compare": "exact",
                "checker": "exit(0)\n",
                "stdio": [{"name": "2", "input": "", "output": "TWO"}, {"name": "10", "input": "ten", "output": "TEN"}],
            },
        },
    });
    assert_eq!(as_json(&project), expected);

    project.write("one.json", expected.to_string());
    project.run(&["convert", "one.json", "--to", "folders", "--out", "again"]).exits(0);
    let files = project.files("again/A");
    for path in ["other.py", "attempt/lib/more.py", "tests-quick.py", "tests-calls/calls.toml", "tests-hidden/10.out"] {
        assert!(files.contains_key(path), "no {path} in {:?}", files.keys());
    }
    project.run(&["check", "records", "one.json", "again"]).exits(0).says("1 kept (1 ungrouped), 2 repeated");
}

#[test]
fn whole_programs_may_have_suites() {
    let project = with_files(&[("case.toml", "whole_programs = true"), ("tests/test_a.py", TEST)]);
    let json = as_json(&project);
    assert_eq!(json["implementations"]["fixed"], json!({"source": code("A", 1)}));
    assert_eq!(json.get("whole_programs"), None);
}

#[test]
fn a_slip_in_the_layout_is_a_rejection() {
    let slips: &[(&[(&str, &str)], &str)] = &[
        (&[("Attempt.py", "")], "rename it to `attempt.py`"),
        (&[("attempt.py.txt", "")], "rename it to `attempt.py`"),
        (&[("test/test_a.py", TEST)], "rename it to `tests/`"),
        (&[("tests_hidden/1.txt", "")], "rename it to `tests-hidden/`"),
        (&[("helper.py", "")], "[implementations.helper]"),
        (&[("fixed/solution.py", ""), ("tests.py", "")], "`fixed/` and `fixed.py` are both the stage `fixed`"),
        (&[("tests/test_a.py", TEST), ("tests.py", "")], "are both the suite `tests`"),
        (&[("attempt/solution.py", "")], "the case has no tests"),
        (&[("files/data.txt", "")], "`files/` cannot be used"),
        (&[("attempt.js", "")], "different languages"),
        (&[("tests/.gitkeep", "")], "`tests/` holds no tests"),
        (&[("tests/1.in", "")], "`tests/1.in` has no `1.out`"),
        (&[("tests/1.ans", "")], "`tests/1.ans` has no `1.in`"),
        (&[("tests/1.in", ""), ("tests/1.out", ""), ("tests/1.ans", "")], "the same part of one check"),
        (&[("tests/1.in", ""), ("tests/1.out", ""), ("tests/2.txt", "")], "`tests/2.txt` would be ignored"),
        (&[("tests/1.in", ""), ("tests/1.out", ""), ("tests/check.py", "")], "a checker is named checker.py"),
        (&[("tests/1.in", ""), ("tests/1.out", ""), ("tests/test_a.py", TEST)], "a suite is of one kind"),
        (&[("case.toml", "[suites.test]\ncompare = 'exact'"), ("tests.py", "")], "suite `test`, which has no tests"),
        (&[("case.toml", "[suites.tests]\nchecker = '../checker.py'")], "not a path"),
        (&[("case.toml", "[implementations.other]")], "the stage `other` has no code"),
        (&[("case.toml", "implementations.fixed.code = ''")], "given both as a field and by `fixed.py`"),
        (&[("case.toml", "title = 'a'"), ("fields.json", r#"{"title": "b"}"#)], "`title` is given both"),
        (&[("case.toml", "exact_files = ['../B/fixed.py']")], "not in the case's folder"),
        (&[("case.toml", "[mine]\nvisibility = 'member'")], "case.toml:2: `visibility` is in the table `mine`"),
        (&[("case.toml", "[suites.tests]\ncontract = ''")], "`contract` is in the table `suites.tests`"),
        (&[("case.toml", "[provenance]\nfamily = 'f'")], "`family` is in the table `provenance`"),
        (&[("verification.json", r#"{"visibility": "public"}"#)], "unknown key `visibility`"),
    ];
    for (files, message) in slips {
        assert_rejected(&with_files(files), "malformed_folder", message);
    }
}

#[test]
fn a_misspelt_key_is_a_rejection_and_a_different_one_is_kept() {
    let slips = [
        ("contarct = ''", "contract"),
        ("catgory = ''", "category"),
        ("modul = ''", "module"),
        ("Entry-Point = ''", "entry_point"),
        ("[suite.tests]", "suites"),
        ("suites.tests.tolerence = 0.1", "tolerance"),
        ("suites.tests.calls = [{args = '()', expect = '1'}]", "expected"),
    ];
    for (line, meant) in slips {
        let project = with_files(&[("case.toml", &format!("title = ''\n{line}"))]);
        assert_rejected(&project, "misspelt_key", &format!("misspelling of `{meant}`"));
        project.run(&["check"]).says("records/A/case.toml:2: ");
    }
    let json = as_json(&with_files(&[("case.toml", "model = 'm'\ntags = ['t']\nupstream.contarct = 1")]));
    assert_eq!(
        [&json["model"], &json["tags"], &json["upstream"]],
        [&json!("m"), &json!(["t"]), &json!({"contarct": 1})]
    );
}

#[test]
fn a_file_that_is_not_usable_text_is_a_rejection() {
    let files: [(&str, &[u8], &str, &str); 7] = [
        ("case.toml", b"title = 'a'\ntitle = 'b'", "invalid_toml", "case.toml:2: invalid TOML"),
        ("tests/calls.toml", b"\n[[calls]\n", "invalid_toml", "`tests/calls.toml`, line 2"),
        ("verification.json", b"{\n<<<<<<< HEAD", "invalid_json", "`verification.json`, line 2"),
        ("files/table.bin", b"\x01\0\0\0\x02\0\0\0", "encoding", "`files/table.bin` is a binary file"),
        ("files/data.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0", "encoding", "is a binary file"),
        ("fixed.py", b"\n# caf\xe9\n", "encoding", "byte 0xE9 on line 2"),
        ("tests/1.in", b"version https://git-lfs.github.com/spec/v1\n", "lfs_pointer", "`tests/1.in`"),
    ];
    for (path, bytes, reason, message) in files {
        let project = with_files(&[]);
        project.write(&format!("{CASE}/{path}"), bytes);
        assert_rejected(&project, reason, message);
    }
    let project = with_files(&[("tests/1.in", "")]);
    fs::File::create(project.path("records/A/tests/1.in")).unwrap().set_len(1 << 32).unwrap();
    assert_rejected(&project, "too_large", "`tests/1.in` is too large");
}

#[test]
fn links_must_stay_inside_the_case_and_end() {
    let links: &[(&[(&str, &str)], &str)] = &[
        (&[("attempt.py", "../../outside.py")], "the link `attempt.py` points outside"),
        (&[("tests/up", "../..")], "the link `tests/up` points outside"),
        (&[("attempt.py", "gone.py")], "points to nothing"),
        (&[("attempt.py", "attempt.py")], "cycle of links"),
        (&[("tests/case", "..")], "cycle of links"),
        (&[("tests/shared", "../files"), ("files/tests", "../tests")], "cycle of links"),
    ];
    let linked = |links: &[(&str, &str)]| {
        let project = with_files(&[("tests/test_a.py", TEST), ("files/data.txt", "")]);
        project.write("outside.py", "");
        for (link, target) in links {
            symlink(target, project.path(CASE).join(link)).unwrap();
        }
        project
    };
    for (links, message) in links {
        assert_rejected(&linked(links), "malformed_folder", message);
    }
    assert_eq!(as_json(&linked(&[("attempt.py", "broken.py")]))["implementations"]["attempt"]["code"], code("A", 0));
}

#[test]
fn nothing_of_an_unreadable_folder_is_published() {
    let project = Project::with(&[record("B")]);
    write_all(&project, "records/SECRET", &[("case.toml", ""), ("fixed.py", ""), ("tests-hidden/SECRET.in", "")]);
    project.run(&["build", "--keep-going"]).exits(0).says("SECRET.in");
    let expected = json!({"id": "", "path": "", "line": 0, "reason": "malformed_folder", "message": ""});
    assert_eq!(project.lines("out/dataset/rejected.jsonl"), [expected]);
}

#[test]
fn what_is_left_out_is_named_unless_it_is_litter() {
    let litter = [("README.md", ""), (".git/HEAD", ""), ("tests/__pycache__/a.pyc", "\0"), ("fixed.py~", "")];
    let project = with_files(&litter);
    write_all(&project, CASE, &[("tests/test_a.py", TEST), ("tests/.env", ""), ("sketch.png", "\0")]);
    write_all(&project, "records/B", &[("fixed.py", ""), ("Case.toml", "")]);
    // Folders of records may be named like stages.
    project.write("records/old/broken/C.json", record("C").to_string());
    project.write("records/old/fixed/D.json", record("D").to_string());
    let run = project.run(&["check"]).exits(0).says("3 kept");
    let run = run.says("passed over 4 paths with no records: records/A/tests/.env, records/A/sketch.png, records/B/");
    run.says("left out 1 folder with the files of a case but no case.toml: records/B;");
    project.run(&["check", "records/A/fixed.py"]).exits(2).says("give the case's folder");
}

#[test]
fn files_saved_on_windows_give_the_same_record() {
    let fields = "contract = '''\ncafé\n𝄞'''\n";
    let project = with_files(&[("case.toml", fields), ("tests/1.in", "é\n1\n"), ("tests/1.out", "")]);
    let expected = as_json(&project);
    let originals = project.files(CASE);
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        for (path, bytes) in &originals {
            let text = format!("\u{feff}{}", str::from_utf8(bytes).unwrap().replace('\n', "\r\n"));
            project.write(&format!("{CASE}/{path}"), encode(&text));
        }
        assert_eq!(as_json(&project), expected);
    }
    let files =
        [("case.toml", "exact_files = ['tests/1.in']"), ("tests/1.in", "\u{feff}\0\r\n"), ("tests/1.out", "\r\n")];
    let checks = &as_json(&with_files(&files))["suites"]["tests"]["stdio"];
    assert_eq!(checks, &json!([{"name": "1", "input": "\u{feff}\0\r\n", "output": "\n"}]));
}

#[test]
fn converting_loses_nothing() {
    let in_parts = |id: &str, stage: Value, suite: Value| {
        json!({"id": id, "implementations": {"fixed": stage}, "suites": {"tests": suite}}).to_string()
    };
    let stdio = |id: &str, names: [&str; 2]| {
        let checks = names.map(|name| json!({"name": name, "input": "a\r\n", "output": name}));
        in_parts(id, json!({"code": ""}), json!({"stdio": checks, "compare": "exact"}))
    };
    let files = |id: &str, paths: [&str; 2]| {
        let files = json!({"solution.py": "", paths[0]: "0", paths[1]: "1"});
        in_parts(id, json!({"files": files}), json!({"files": {"test_a.py": TEST, "1.in": "", "1.out": ""}}))
    };
    let crlf =
        json!({"implementations": {"fixed": {"source": "\u{feff}a = 1\r\n", "note": "kept"}}, "title": "a\r\nb"});
    let other_stages =
        json!({"implementations": {"mine": {"source": ""}, "tests": {"source": ""}, "a/b": {"source": ""}}});
    let own_fields = json!({"suites": ["a"], "files": {"a": ""}, "exact_files": 1, "modul": 1, "language": "English"});
    let records = [
        record_with("../up/é", crlf).to_string(),
        record_with("case.toml", other_stages).to_string(),
        record_with("own fields", own_fields).to_string(),
        record_with("whole", json!({"suites": {"more": {"code": "assert solve(1) == 2"}}})).to_string(),
        r#"{"id": "values", "implementations": {"fixed": {"source": ""}}, "a": null, "b": [18446744073709551616],
            "c": "\ud800", "\udc00": 1, "d": [NaN, -Infinity, -0.0, 1.0, 1e300, 1, "2026-01-31"], "e": {"": [{}, []]}}"#
            .to_owned(),
        stdio("in order", ["2", "10"]),
        stdio("out of order", ["b", "a"]),
        stdio("unsafe names", ["../a", "b: c"]),
        files("dot file", [".env", "a"]),
        files("one name in two cases", ["A", "a"]),
    ];
    let project = Project::new();
    project.write("records/all.jsonl", records.join("\n"));
    project.run(&["convert", "records", "--to", "folders", "--out", "folders"]).exits(0).says("wrote 10 cases");
    project.run(&["convert", "folders", "--to", "json", "--out", "back"]).exits(0);
    project.run(&["convert", "records", "--to", "json", "--out", "direct"]).exits(0);
    let sorted = |folder: &str| {
        let sort = |bytes: &Vec<u8>| {
            let value = pyjson::parse(str::from_utf8(bytes).unwrap(), Rules::Python);
            pyjson::dumps(&value.unwrap(), Style::Sorted)
        };
        project.files(folder).values().map(sort).collect::<Vec<_>>()
    };
    assert_eq!(sorted("back"), sorted("direct"));
    assert_eq!(project.read("folders/%2E.%2Fup%2F%C3%A9/fixed.py"), "\u{feff}a = 1\r\n");
    assert_eq!(project.read("folders/in%20order/tests/10.in"), "a\r\n");
    assert!(project.read("folders/out%20of%20order/case.toml").contains("[[suites.tests.stdio]]"));
}

#[test]
fn the_example_records_are_the_same_cases_as_folders() {
    let (project, records) = (Project::new(), format!("{ROOT}/records"));
    project.run(&["convert", &records, "--to", "folders", "--out", "folders"]).exits(0);
    project.run(&["check", &records, "folders"]).exits(0).says("28 kept, 28 repeated");
    let files: Vec<_> = project.files("folders/CSV-1").into_keys().collect();
    assert_eq!(files, ["attempt.py", "broken.py", "case.toml", "fixed.py", "verification.json"]);

    project.set_records(&[record_with("A", json!({"provenance": {"family": "family of A"}}))]);
    project.run(&["convert", "records", "--to", "folders", "--out", "folders"]).exits(0);
    assert!(project.read("folders/A/case.toml").contains("[provenance]"));
}

#[test]
fn converting_overwrites_nothing() {
    for (form, first, second) in [("folders", "new/A", "new/B/fixed.py"), ("json", "new/A.json", "new/B.json")] {
        let project = Project::with(&[record("B")]);
        let convert = || project.run(&["convert", "records", "--to", form, "--out", "new"]);
        convert().exits(0);
        convert().exits(0).says("wrote 0 cases in new, which held 1 already");
        project.write(second, project.read(second).replace("x + 1", "1 + x"));
        let edited = project.files("new");
        project.set_records(&[record("A"), record("B")]);
        convert().exits(2).says("saving B would overwrite new/B");
        assert_eq!(project.files("new"), edited);
        assert!(!project.path(first).exists());
    }
}

#[test]
fn verify_writes_only_the_results_into_a_folder() {
    let project = Project::new();
    write_whole(&project, "records/deep/A", "A");
    let before = project.files("records");
    project.run(&["verify", "--write", "records"]).exits(0);
    let mut after = project.files("records");
    project.run(&["verify", "--write", "records", "--no-cache", "--rehash"]).exits(0);
    assert_eq!(project.files("records"), after);
    let results = String::from_utf8(after.remove("deep/A/verification.json").unwrap()).unwrap();
    assert_eq!(after, before);
    assert!(results.contains(r#""outcome": "failed""#) && !results.contains("elapsed"), "{results}");

    project.write("records/deep/A/attempt.py", program(&code("A", 3), FIXTURES));
    project.run(&["verify", "--write", "records"]).exits(0).says("A drifted");
    assert_ne!(project.read("records/deep/A/verification.json"), results);
}

#[test]
fn verify_copies_a_folder_that_lies_elsewhere() {
    let project = Project::new();
    write_whole(&project, "records/my case", "A");
    let assert_copied = || {
        project.run(&["verify", "--write", "saved"]).exits(0);
        let mut copy = project.files("saved/my case");
        assert!(copy.remove("verification.json").is_some());
        copy.remove("README.md");
        assert_eq!(copy, project.files("records/my case"));
    };
    assert_copied();
    project.write("saved/my case/README.md", "Mine.");
    fs::remove_file(project.path("records/my case/attempt.py")).unwrap();
    assert_copied();
    assert_eq!(project.read("saved/my case/README.md"), "Mine.");
    project.write("saved/my case/case.toml", "id = 'another'");
    project.run(&["verify", "--write", "saved"]).exits(2).says("holds something else");
}

#[test]
fn a_new_folder_works_as_it_is() {
    let project = Project::new();
    project.run(&["new", "my \"first\"/1", "--folder", "--language", "Python3"]).exits(0);
    project.run(&["build"]).exits(0);
    assert_eq!(project.table("tasks")[0]["id"], "my \"first\"/1");
    project.run(&["new", "my \"first\"/1", "--folder"]).exits(2).says("exists already");
    project.run(&["new", "my \"first\"/1"]).exits(2).says("exists already");
    project.run(&["new", "B", "--folder", "--language", "cobol"]).exits(2).says("not a language");
    assert!(!project.path("records/B").exists());
}
