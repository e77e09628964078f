//! Links, groups and leaks.

use serde_json::{Value, json};

use crate::common::{FIXTURES, Project, jsonl, pairs, program, record, record_with, shared_data};

const TOTALS: &str = "
def solve(orders):
    totals = {}
    for name, price, count in orders:
        if count <= 0:
            continue
        totals[name] = totals.get(name, 0) + price * count
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    return [name for name, total in ranked if total > 100]
";

const TOTALS_REWRITTEN: &str = r#"
def solve(rows: list[tuple]) -> list:
    """The best customers."""
    sum = {}  # by customer
    for who, cost, n in rows:
        if (n <= 0): continue
        sum[who] = sum.get(who, 0) + cost * n
    order = sorted(
        sum.items(),
        key=lambda pair: (-pair[1], pair[0]),
    )
    return [who for who, amount in order if amount > 100]
"#;

const MEDIAN: &str = "
def solve(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2
";

fn with_code(id: impl ToString, code: &str) -> Value {
    json!({"id": id.to_string(), "implementations": {"broken": {"source": program(code, FIXTURES)}}})
}

fn groups(records: &[Value], flags: &[&str]) -> Vec<String> {
    let result = Project::with(records).run(&[&["groups", "--json"], flags].concat()).json();
    let ids = |group: &Value| {
        group["ids"].as_array().unwrap().iter().map(|id| id.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    result["groups"].as_array().unwrap().iter().map(ids).collect()
}

fn groups_of_code(codes: &[&str], flags: &[&str]) -> Vec<String> {
    groups(&codes.iter().enumerate().map(|(id, code)| with_code(id, code)).collect::<Vec<_>>(), flags)
}

#[test]
fn renamed_reformatted_and_recommented_code_shares_a_group() {
    assert_eq!(groups_of_code(&[TOTALS, MEDIAN, TOTALS_REWRITTEN], &["--similarity", "1"]), ["0 2", "1"]);
}

#[test]
fn an_import_s_alias_is_only_another_name() {
    let codes = [
        "import bisect as b\ndef solve(x):\n    return b.insort(x, 1)",
        "import bisect\ndef solve(y):\n    return bisect.insort(y, 1)",
    ];
    assert_eq!(groups_of_code(&codes, &["--similarity", "1"]), ["0 1"]);
}

#[test]
fn a_table_that_the_function_needs_is_compared_by_its_values() {
    let lookup = |table: &str| format!("RATES = [{table}]\ndef solve(x):\n    return RATES[x]\n");
    let codes =
        [lookup("(1, 'a'), (2e-3, None)"), lookup("( 1,\"a\", ),\n(2e-3,None)"), lookup("(1, 'a'), (2e-3, True)")];
    assert_eq!(groups_of_code(&[&codes[0], &codes[1], &codes[2]], &["--similarity", "off"]), ["0 1", "2"]);
}

#[test]
fn lightly_edited_code_shares_a_group_even_if_it_does_not_parse() {
    let edits = [
        TOTALS.replace("<= 0", "< 0"),
        TOTALS.replace("in orders:", "in orders"),
        TOTALS.replace("(name, 0)", "(name, 0"),
    ];
    assert_eq!(groups_of_code(&[TOTALS, &edits[0], &edits[1], &edits[2], MEDIAN], &[]), ["0 1 2 3", "4"]);
}

#[test]
fn without_similarity_only_identical_code_links() {
    let commented = TOTALS.replace("totals = {}", "totals = { }  # by name");
    assert_eq!(groups_of_code(&[TOTALS, TOTALS_REWRITTEN, &commented], &["--similarity", "off"]), ["0 2", "1"]);
}

#[test]
fn a_shared_harness_and_stubs_link_nothing() {
    let stub = "def solve(x):\n    return None\n";
    assert_eq!(groups_of_code(&[stub, stub, "", ""], &[]), ["0", "1", "2", "3"]);
}

#[test]
fn without_an_entry_point_the_other_functions_are_compared() {
    let check = "def check(a, b):\n    return [a == b, a, b, repr(a), repr(b)]\n";
    let named = |code: &str, name| code.replace("solve", name) + check;
    assert_eq!(
        groups_of_code(&[&named(TOTALS, "best"), &named(TOTALS, "top"), &named(MEDIAN, "best"), check, check], &[]),
        ["0 1", "2", "3", "4"]
    );
}

/// Its tests fail, as those of a `broken` stage must.
fn in_parts(id: &str, stage: Value) -> Value {
    json!({"id": id, "implementations": {"broken": stage}, "suites": {"tests": {"files": {"test_it.py": "assert 1 == 2\n"}}}})
}

fn as_module_of_several(id: &str, code: &str) -> Value {
    let other = format!("def describe():\n    return {:?}\n", [id; 12]);
    in_parts(id, json!({"files": {"shop/ranking.py": code, "shop/about.py": other, "notes.txt": "Not Python: ("}}))
}

#[test]
fn code_links_whether_it_is_a_whole_program_a_file_or_one_of_several() {
    let renamed = TOTALS_REWRITTEN.replace("solve", "best_customers");
    for other in [
        in_parts("B", json!({"code": TOTALS})),
        in_parts("B", json!({"code": format!("{renamed}\nprint(best_customers([('a', 1, 2)]))\n")})),
        as_module_of_several("B", TOTALS),
        as_module_of_several("B", &renamed.replace("<= 0", "< 0")),
    ] {
        let records = [with_code("A", TOTALS), other, in_parts("C", json!({"code": MEDIAN}))];
        assert_eq!(groups(&records, &[]), ["A B", "C"], "{}", records[1]);
    }
}

#[test]
fn shared_files_suites_and_empty_modules_link_nothing() {
    let case = |id, code| {
        let mut record = in_parts(id, json!({"files": {"pkg/__init__.py": "", "pkg/core.py": code}}));
        record["files"] = json!({"util.py": TOTALS_REWRITTEN.replace("solve", "rank")});
        record
    };
    assert_eq!(groups(&[case("A", TOTALS), case("B", MEDIAN)], &[]), ["A", "B"]);
}

#[test]
fn leaks_finds_code_in_parts_in_records_and_in_datasets() {
    let project = Project::new();
    project.write("train.jsonl", jsonl(&[with_code("A", TOTALS), in_parts("B", json!({"code": MEDIAN}))]));
    project.write(
        "test.jsonl",
        jsonl(&[as_module_of_several("X", TOTALS), as_module_of_several("Y", MEDIAN), record("Z")]),
    );
    project.run(&["build", "test.jsonl", "--splits", "all=1"]).exits(0);
    for side in ["test=test.jsonl", "test=out/dataset"] {
        let result = project.run(&["leaks", "train=train.jsonl", side, "--json"]).exits(1).json();
        let found: Vec<_> =
            result["findings"].as_array().unwrap().iter().map(|it| [&it["other_id"], &it["id"]]).collect();
        assert_eq!(found, [["A", "X"], ["B", "Y"]]);
    }
}

#[test]
fn labels_link_across_case_space_and_unicode_form() {
    let labelled = |id, label| record_with(id, json!({"evaluation_group": label}));
    let records = [
        labelled("A", "Caf\u{e9} Straße"),
        labelled("B", " CAFE\u{301} STRASSE\u{a0}"),
        labelled("C", "cafe strasse"),
        labelled("D", " "),
        labelled("E", " "),
    ];
    assert_eq!(groups(&records, &[]), ["A B", "C", "D", "E"]);
}

#[test]
fn a_rejected_record_still_holds_its_group_together() {
    let labelled = |id, family, group| record_with(id, json!({"family": family, "evaluation_group": group}));
    let mut link = labelled("C", "f2", "g2");
    link["implementations"]["fixed"]["sha256"] = "0".repeat(64).into();
    let project =
        Project::with(&[labelled("A", "f1", "g1"), labelled("B", "f1", "g2"), link, labelled("D", "f2", "g3")]);
    project.run(&["build", "--keep-going"]).exits(0).says("empty and get no files: validation, test");
    assert_eq!(project.column("split_group").into_values().collect::<Vec<_>>(), ["A"; 3]);
    assert_eq!(project.files("out/dataset/parquet/cases").len(), 1);
}

#[test]
fn why_prints_the_chain_of_links() {
    let mut last = with_code("D", &TOTALS.replace("<= 0", "< 0"));
    last["family"] = "other".into();
    let mut third = with_code("C", TOTALS);
    third["contract"] = "Sum  it.".into();
    let project = Project::with(&[
        record("A"),
        record_with("B", json!({"family": "family of A", "contract": "sum it."})),
        third,
        last,
        record("E"),
    ]);
    insta::assert_snapshot!(project.run(&["groups", "--why", "A", "D"]).exits(0).stdout, @r#"
    A and B share the family "family of a"
    B and C have the same contract
    C and D have nearly the same code (`broken` and `broken`, similarity 0.88)
    "#);
    project.run(&["groups", "--why", "A", "E"]).exits(0).says("A and E are not linked");
    project.run(&["groups", "--why", "A", "Z"]).exits(2).says("no record has the id \"Z\"");
    project.run(&["build"]).exits(0).says("1 group joined beyond their labels").says("(1 ungrouped)");
}

#[test]
fn a_group_too_large_for_the_weights_is_a_warning_with_its_cause() {
    let mut records = ["A", "B", "C", "D"].map(|id| record_with(id, json!({"contract": "TODO"}))).to_vec();
    records.push(record("E"));
    Project::with(&records)
        .run(&["build", "--folds", "2"])
        .exits(0)
        .says("the group of A holds 4 of 5 records")
        .says("4 of its records have the same contract");
}

#[test]
fn leaks_names_each_crossing_with_its_reason() {
    let project = Project::new();
    project.write("train.jsonl", jsonl(&[record("A"), with_code("B", TOTALS), record("C")]));
    project.write(
        "test.jsonl",
        jsonl(&[record_with("X", json!({"family": "Family of A"})), with_code("Y", TOTALS_REWRITTEN), record("Z")]),
    );
    project.write("clean.jsonl", jsonl(&[record("Z")]));
    let run = project
        .run(&["leaks", "train=train.jsonl", "test=test.jsonl", "--json"])
        .exits(1)
        .says("A (train) and X (test) share the family");
    assert_eq!(run.reasons("findings"), pairs(&[("X", "family"), ("Y", "similar_code")]));
    project.run(&["leaks", "train=train.jsonl", "test=clean.jsonl"]).exits(0).says("no link crosses");
    project.run(&["leaks", "train=train.jsonl"]).exits(2);

    project.run(&["build", "train.jsonl"]).exits(0);
    project.run(&["leaks", "out/dataset"]).exits(0).says("3 cases");
    project
        .run(&["leaks", "train=out/dataset", "test=out/dataset/parquet/cases/test-00000-of-00001.parquet"])
        .exits(0)
        .says("2 cases");
    assert_eq!(
        project.run(&["leaks", "ours=out/dataset", "theirs=test.jsonl", "--json"]).exits(1).json()["crossing_groups"],
        2
    );
}

#[test]
fn leaks_shortens_a_long_chain() {
    let link = |n: usize| json!({"family": format!("f{}", n / 2), "evaluation_group": format!("g{}", n.div_ceil(2))});
    let records: Vec<_> = (0..100).map(|n| record_with(&format!("R{n:02}"), link(n))).collect();
    let project = Project::new();
    project.write("train.jsonl", jsonl(&records[..1]));
    project.write("test.jsonl", jsonl(&records[1..]));
    let result = project.run(&["leaks", "train=train.jsonl", "test=test.jsonl", "--json"]).exits(1).json();
    let findings = result["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 99);
    let farthest = findings.iter().find(|it| it["id"] == "R99").unwrap();
    let steps: Vec<_> = farthest["message"].as_str().unwrap().split(", and ").collect();
    assert_eq!((steps.len(), &farthest["other_id"]), (6, &json!("R00")));
    assert_eq!(steps[1], "R01 (test) and R95 (test) are joined through 94 links");
}

#[test]
fn the_duplicates_of_mbpp_are_joined_and_found_across_its_own_split() {
    let Some(folder) = shared_data("mbpp") else { return };
    let project = Project::new();
    project.run(&["import", &format!("{folder}/mbpp.jsonl"), "--out", "mbpp.jsonl"]).exits(0);
    let records = project.lines("mbpp.jsonl");
    let number = |id: &str| id.parse::<u32>().unwrap();
    let found: Vec<Vec<u32>> = groups(&records, &[]).iter().map(|ids| ids.split(' ').map(number).collect()).collect();
    let known = std::fs::read(format!("{folder}/duplicate_groups.json")).unwrap();
    let known: Vec<Vec<u32>> = serde_json::from_slice(&known).unwrap();
    let is_joined = |ids: &&Vec<u32>| found.iter().any(|group| ids.iter().all(|id| group.contains(id)));
    assert_eq!(known.iter().filter(is_joined).count(), 37);
    assert!(found.iter().all(|group| group.len() <= 10));

    let is_test = |id: &u32| (11..=510).contains(id);
    let (test, train): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|it| is_test(&number(it["id"].as_str().unwrap())));
    project.write("train.jsonl", jsonl(&train));
    project.write("test.jsonl", jsonl(&test));
    let leaks = project.run(&["leaks", "train=train.jsonl", "test=test.jsonl", "--json"]).exits(1).reasons("findings");
    let crossing = known.iter().filter(|ids| !ids.iter().all(is_test));
    assert_eq!(crossing.filter(|ids| leaks.iter().any(|(id, _)| ids.contains(&number(id)))).count(), 16);
}

#[test]
fn renaming_reaches_into_f_strings() {
    let code = "def solve(NAME, W):\n    T = NAME.strip()\n    return f'{T!r:>{W}} {f'{len(T)}'} {\n NAME.lower()}' + t'{W=}'\n";
    let renamed = code.replace("NAME", "who").replace('W', "width").replace('T', "text");
    let reworded = code.replace("} {f", "}, {f");
    assert_eq!(groups_of_code(&[code, &renamed, &reworded], &["--similarity", "1"]), ["0 1", "2"]);
}

#[test]
fn code_links_whatever_is_wrong_with_its_syntax() {
    let documented = TOTALS
        .replace("    totals = {}", "    \"\"\"The best customers,\n    by what they spent.\"\"\"\n    totals = {}");
    let faults = [
        documented.replace("spent.\"\"\"", "spent."),
        documented.replace("\"\"\"The", "The"),
        documented.replace("\n    ", "\n"),
        documented.replace("\n    ranked", "\nranked"),
        documented.replace("(orders):", "(orders:"),
        documented.replace("> 100]", "> 100"),
        documented.replace("def solve", "function solve"),
        documented.replace("continue", "continue // nothing was bought here, so go on with the next order in the list"),
    ];
    for fault in &faults {
        assert_eq!(groups_of_code(&[TOTALS, fault, MEDIAN], &[]), ["0 1", "2"], "{fault}");
    }
}

#[test]
fn one_liners_link_only_on_more_than_their_shape() {
    let one_liner =
        |name: &str, parameters: &str, value: &str| format!("def {name}({parameters}):\n    return {value}\n");
    let codes = [
        one_liner("solve", "width, height", "width * height"),
        one_liner("solve", "price, count", "price * count"),
        one_liner("solve", "items", "sorted(items)"),
        one_liner("solve", "items", "sorted(items)[0]"),
        one_liner("solve", "items", "[it for it in items if it % 2 == 0]"),
        one_liner("solve", "items", "[it for it in items if it % 2 == 1]"),
        one_liner("solve", "numbers", "[n for n in numbers if n % 2 == 1]"),
        one_liner("mean_of", "items", "sum(items) / len(items)"),
        one_liner("mean_of", "items", "sum(items) / len(items) + 1"),
    ];
    assert_eq!(groups_of_code(&codes.each_ref().map(String::as_str), &[]), ["0", "1", "2", "3", "4", "5 6", "7 8"]);
}
