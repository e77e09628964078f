//! The JSON reader and writer against CPython's.

use caseforge::pyjson::{self, ErrorKind, Rules, Style};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::common::shared_data;
use crate::common::{python, seeded};

const ROUND_TRIP: &str = "
import json, sys
def styles(text):
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return [json.dumps(value), json.dumps(value, sort_keys=True), json.dumps(value, indent=2)]
print(json.dumps([styles(text) for text in json.load(sys.stdin)]))
";

/// Returns how many of the texts are valid.
fn assert_agrees_with_python(texts: &[String]) -> usize {
    let expected = python(ROUND_TRIP, &json!(texts));
    for (text, expected) in texts.iter().zip(expected.as_array().unwrap()) {
        let value = pyjson::parse(text, Rules::Python).ok();
        let written =
            value.map(|value| [Style::Plain, Style::Sorted, Style::Indented].map(|style| pyjson::dumps(&value, style)));
        assert_eq!(json!(written), *expected, "for {text:?}");
    }
    expected.as_array().unwrap().iter().filter(|styles| **styles != Value::Null).count()
}

fn samples<T>(count: usize, strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::new(seeded(1));
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn json_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        "[a-z /\u{7f}é\u{2028}😀]",
        r#"\\["\\/bfnrt]"#,
        r"\\u[dD][89abcdefABCDEF][0-9a-f]{2}",
        r"\\u[0-9a-f]{4}",
    ];
    let text = prop::collection::vec(piece, 0..4).prop_map(|pieces| format!("\"{}\"", pieces.concat())).boxed();
    let leaf = prop_oneof![
        "null|true|false|NaN|Infinity|-Infinity|-0|-0\\.0",
        r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,3})?",
        text.clone(),
    ];
    leaf.prop_recursive(4, 24, 5, move |inner| {
        let field = (text.clone(), inner.clone()).prop_map(|(key, value)| format!("{key} :{value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..5).prop_map(|items| format!("[{}]", items.join(",\r\n"))),
            prop::collection::vec(field, 0..5).prop_map(|fields| format!("{{ {}}}", fields.join("\t,"))),
        ]
    })
}

#[test]
fn generated_documents_read_and_write_as_in_python() {
    assert_eq!(assert_agrees_with_python(&samples(1500, json_text())), 1500);
}

#[test]
fn damaged_documents_are_refused_exactly_when_python_refuses_them() {
    let damage =
        (json_text(), any::<prop::sample::Index>(), r#"[\]\[{},:"\\.eE+0\n-]?"#).prop_map(|(text, at, put)| {
            let mut characters: Vec<_> = text.chars().collect();
            let at = at.index(characters.len());
            characters.splice(at..=at, put.chars());
            characters.into_iter().collect()
        });
    let valid = assert_agrees_with_python(&samples(1500, damage));
    assert!((100..1400).contains(&valid), "{valid} valid texts test only one side");
}

#[test]
fn floats_are_written_as_python_writes_them() {
    let random = samples(5000, any::<u64>()).into_iter().map(f64::from_bits).filter(|float| float.is_finite());
    // Powers of two hold the ties on which shortest-digit algorithms differ.
    let powers = (-1022..1024)
        .map(|power| 2f64.powi(power))
        .chain((-25..25).flat_map(|power| [1.0, 1.5].map(|m| m * 10f64.powi(power))));
    let texts: Vec<_> = random.chain(powers).map(|float| format!("{float:e}")).collect();
    assert_eq!(assert_agrees_with_python(&texts), texts.len());
}

#[test]
fn a_repeated_key_is_found_in_a_large_object() {
    let fields: String = (0..100).map(|index| format!("\"k{index}\": {index}, ")).collect();
    let text = format!("{{{fields}\"k77\": 0}}");
    assert_eq!(pyjson::parse(&text, Rules::Unambiguous).unwrap_err().kind, ErrorKind::RepeatedKey("k77".into()));
    assert_eq!(assert_agrees_with_python(&[text]), 1);
}

#[test]
fn the_json_test_suite_reads_as_in_python() {
    let Some(folder) = shared_data("jsontestsuite") else { return };
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let texts: Vec<_> = files.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert_eq!(assert_agrees_with_python(&texts), 95);
}

#[test]
fn invalid_bytes_are_escaped_as_python_does() {
    let bytes =
        samples(500, prop::collection::vec(prop::sample::select(&b"a\xC3\xA9\xED\xA0\x80\xF0\x9F\x98\xFF"[..]), 0..8));
    let script = "import json, sys; print(json.dumps([bytes(b).decode('utf-8', 'backslashreplace') for b in json.load(sys.stdin)]))";
    assert_eq!(
        json!(bytes.iter().map(|bytes| pyjson::backslashreplace(bytes)).collect::<Vec<_>>()),
        python(script, &json!(bytes))
    );
}
