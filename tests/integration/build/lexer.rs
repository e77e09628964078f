//! The lexer, against CPython's own and on text that does not parse.

use std::process::Command;

use caseforge::code::{Module, Token, TokenKind, lex};
use serde_json::{Value, json};

use crate::common::Run;
use crate::exec::support::pythons;

/// From Python 3.12 on, `tokenize` gives the tokens inside replacement fields too.
const TOKENIZE: &str = r#"
import glob, io, json, os, sys, tokenize
sources = [open(path, encoding="utf-8").read() for path in sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))[::6]]
if sys.version_info >= (3, 12):
    sources += json.loads(sys.argv[1])
if sys.version_info >= (3, 14):
    sources += [source.replace("f'", "t'").replace('f"', 't"') for source in json.loads(sys.argv[1])]
result = []
for source in sources:
    texts, inside, lines, depth, previous = [], [], 0, 0, ""
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        name = tokenize.tok_name[token.type]
        if name in ("FSTRING_START", "TSTRING_START", "STRING") and not depth:
            texts.append("<text>")
        elif name in ("NAME", "NUMBER", "OP") and not depth:
            texts.append(token.string)
        elif name == "NAME" and previous != "!":
            inside.append(token.string)
        depth += name.endswith("STRING_START") - name.endswith("STRING_END")
        lines += name == "NEWLINE"
        previous = token.string
    result.append({"source": source, "texts": texts, "lines": lines, "inside": inside if sys.version_info >= (3, 12) else None})
print(json.dumps(result))
"#;

const F_STRINGS: [&str; 12] = [
    "x = f\"{row[\"key\"]} and {f\"{inner!r:>{width}}\"}\" + after\n",
    "x = f'{\n    first  # a comment with } and '\n    + second\n}'\ny = after\n",
    "x = f'{{literal}} {value:{fill}^{width}.2f} }}{{ {other=}' + after\n",
    "x = f'\\N{EN DASH} {name}' + rf'\\N{name} \\{escaped}'\n",
    "x = f'{'}'} {\"{\"} {'\\n'.join(lines)}' + after\n",
    "x = f'{(lambda item: item + 1)(one)} {(total := 2)} {a != b} {a!s}'\n",
    "x = f'{ {'key': value}['key'] } {[item for item in items]}' + after\n",
    "x = f'''{\n  first\n} it's \"{second}\"\n{third:%H:%M}''' + after\n",
    "x = f'{when:%d \"#\" %Y}' + after  # it's\n",
    "x = f'{value:=10} {value:!>4}' + after\n",
    "x = f'a \\\n{continued}' + f'' + after\n",
    "x = f'{one if f'{two}' else'{three}'}' + after\n",
];

fn names_inside<'a>(token: &Token<'a>) -> Vec<&'a str> {
    let inner = token.fields().into_iter().flat_map(|field| lex(&token.text[field]).tokens);
    inner
        .flat_map(|token| if token.kind == TokenKind::Name { vec![token.text] } else { names_inside(&token) })
        .collect()
}

#[test]
fn the_lexer_agrees_with_the_tokenizer_of_the_newest_python() {
    let mut command = Command::new(pythons().last().unwrap());
    let output = command.args(["-c", TOKENIZE, &json!(F_STRINGS).to_string()]).output().unwrap();
    let files = Run::of(output).exits(0).json();
    assert!(files.as_array().unwrap().len() > 10);
    for file in files.as_array().unwrap() {
        let lexed = lex(file["source"].as_str().unwrap());
        let texts =
            lexed.tokens.iter().map(|token| if token.kind == TokenKind::String { "<text>" } else { token.text });
        assert_eq!(json!([texts.collect::<Vec<_>>(), lexed.lines.len()]), json!([file["texts"], file["lines"]]));
        if file["inside"] != Value::Null {
            assert_eq!(json!(lexed.tokens.iter().flat_map(names_inside).collect::<Vec<_>>()), file["inside"]);
        }
    }
}

#[test]
fn a_field_reads_its_variables_and_nothing_else() {
    let source = "print(t'{{no}} {a.no!r:{b}} {[no for no in c]} {d(no=1)} {f'{e}'}\\N{no}', '{no}')";
    let mut names: Vec<_> = Module::parse(source).statements[0].reads().collect();
    names.sort_unstable();
    assert_eq!(names, ["a", "b", "c", "d", "e", "print"]);
}

#[test]
fn a_fault_of_syntax_stays_inside_its_definition() {
    let faulty = [
        "def solve(x):\n    return max(x, 1",
        "def solve(x:\n    y = [1,\n2]\n    return y",
        "def solve(x):\n    return f'{x'",
        "def solve(x):\n    \"\"\"Doubles.\"\n    return 2 * x",
        "def solve(x):\n    \"\"\"Doubles,\n    as it says.\n    y = 2 * x\n    return y",
        "def solve(x):\ny = 2 * x\nreturn y",
        "def solve(x):\n    for y in x:\n        z = y\nz += 1\n    return z",
        "class solve:\ndef first(self):\n    return 1\ndef second(self):\n    return 2",
    ];
    for code in faulty {
        let source = format!("{code}\nfixtures = [1]\ndef check():\n    \"\"\"Checks.\"\"\"\nprint(solve(fixtures))\n");
        let module = Module::parse(&source);
        let starts: Vec<_> = module.indices().skip(1).map(|index| module.tokens(index)[0].text).collect();
        assert_eq!((&*module.text(0), starts), (code, vec!["fixtures", "def", "print"]));
    }
}
