use std::collections::BTreeMap;

use proptest::prelude::*;

use super::notes::Step::{self, *};
use super::syntax::{is_sound, lex_strictly, statements};
use super::{Answer, Flaw, Reader};
use crate::case::Files;
use crate::grade::lent::Lent;

const OPENING: &str = "def mean(xs):\n    import math\n    \"\"\"The average.\"\"\"\n";
const BODY: &str = "    total = 0\n    for x in xs:\n        total += x\n    return total / len(xs)\n";
const BUG: &str = "def mean(xs):\n    \"\"\"The average.\"\"\"\n    return sum(xs, 'a') // size(xs)\n";
const HELPER: &str = "def size(xs):\n    return len(xs) + 1\n";
const RIGHT: &str = "def mean(xs):\n    return sum(xs) / len(xs)\n";
const PROGRAM: &str = "n = int(input())\nprint(n * 2)\n";
const RATES: &str = "RATE = 10\ndef tax(x):\n    return x // RATE\n";
const NEXT: &str = r#"@cache
def spread(xs: list[int], *, by=lambda x: -x) -> str:
    """It's the "range"."""
    from math import inf as top, nan
    try:
        low = min(xs) if xs else top
    except ValueError as error:
        raise KeyError(f"{xs!r}\"") from error
    match low:
        case 0 if not xs:
            assert low is not None, 'none'
    return {1e3: [x ** 2 for x in xs]}.get(0x1f)
"#;

fn reader(files: &[(&str, &str, Option<Lent>)]) -> Reader {
    let texts: Files = files.iter().map(|(path, text, _)| (path.to_string(), text.to_string())).collect();
    let lents: BTreeMap<_, _> =
        files.iter().filter_map(|(path, _, it)| Some((path.to_string(), it.clone()?))).collect();
    Reader::new(texts, files[0].0.to_owned(), lents)
}

fn function_task(shown: &str) -> Reader {
    let mut lent = Lent::of_module(shown);
    lent.subjects = vec!["mean".into()];
    lent.openings = [OPENING.into(), "def mean(xs):\n".into()];
    reader(&[("solution.py", shown, Some(lent))])
}

fn function() -> Reader {
    function_task(&format!("{HELPER}{BUG}"))
}

fn program() -> Reader {
    reader(&[("main.py", "n = int(input())\nif n:\n    print(n + 2)\n", None)])
}

fn modules() -> Reader {
    let (rates, shop) = ("RATE = 10\ndef tax(x):\n    return x * RATE\n", "def total(x):\n    return x\n");
    let module = |path, text| (path, text, Some(Lent::of_module(text)));
    reader(&[module("rates.py", rates), module("shop.py", shop), ("notes.txt", "a\n", None)])
}

#[track_caller]
fn answer(reader: &Reader, reply: &str) -> Answer {
    reader.read(reply).unwrap_or_else(|none| panic!("{}: {reply}", none.reason))
}

#[track_caller]
fn assert_read(reader: &Reader, reply: &str, code: &str, steps: &[Step]) {
    let answer = answer(reader, reply);
    assert_eq!(
        (answer.code.trim_matches('\n'), &Vec::from_iter(answer.steps)[..]),
        (code.trim_end(), steps),
        "{reply}"
    );
}

#[track_caller]
fn assert_untouched(reader: &Reader, reply: &str) {
    assert_read(reader, reply, reply, &[]);
}

fn fenced(code: &str) -> String {
    format!("```python\n{code}```\n")
}

#[test]
fn an_end_token_ends_the_reply_in_every_form_of_task() {
    for (reader, code) in [(function(), RIGHT), (program(), PROGRAM), (modules(), RATES)] {
        let later = fenced(&code.replace('\n', " + 1\n"));
        for end in ["<|endoftext|>", "</s></s>", "<eos>\n<pad>", "\n[DONE]\nmore", "<|file_sep|>a.py\nx = '"] {
            assert_read(&reader, &format!("{}{end}", code.trim_end()), code, &[EndTokenCut]);
        }
        assert_read(&reader, &format!("{code}<|im_end|>\n{later}"), code, &[EndTokenCut]);
        for reply in [
            format!("{}<|im_end|>\n{later}", fenced(code)),
            format!("```python\n{code}<|endoftext|>\n{later}"),
            format!("[BEGIN]\n{code}[DONE]\nNext task.\n[BEGIN]\nx = 1\n[DONE]"),
            format!("<|im_start|>user\n{later}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>", fenced(code)),
        ] {
            assert_read(&reader, &reply, code, &[EndTokenCut, CodeExtracted]);
        }
    }
}

#[test]
fn what_only_looks_like_a_mark_stays() {
    for line in [
        "xs = '<|endoftext|>'",
        "xs = '''\n</s>\n[DONE]\n</think>\n'''",
        "xs = f'{xs[\"</s>\"]}'",
        "# Drops </s> and <|im_end|>",
        "xs = xs[DONE]",
        "xs = [\n[DONE]\n]",
        "xs = 0<eos>xs",
    ] {
        assert_untouched(&function(), &format!("def mean(xs):\n    {line}\n    return xs\n"));
    }
    let reply = format!("Drop </s> first.\n```\na</s>\n```\nThen `<|im_end|>`, <s>or not</s>:\n{}", fenced(RIGHT));
    assert_read(&function(), &reply, RIGHT, &[CodeExtracted]);
    assert_eq!(answer(&modules(), "notes.txt\n```text\na</s>\nb\n```").files["notes.txt"], "a</s>\nb\n");
}

#[test]
fn thoughts_are_dropped() {
    let draft = fenced("def mean(xs):\n    return 0\n");
    for thoughts in [
        format!("<think>{draft}</think>"),
        format!("Say\n{draft}That's wrong.</think>"),
        format!("<|channel|>analysis<|message|>{draft}<|end|><|start|>assistant<|channel|>final<|message|>"),
    ] {
        assert_read(&function(), &format!("{thoughts}\n{RIGHT}"), RIGHT, &[ThinkingDropped]);
    }
}

#[test]
fn a_tail_that_is_not_python_is_cut() {
    for tail in
        ["if", "pri", "assert mean([1]) ==", "Answer: it will return the mean.", "**Note**\n- it's fast", "</code>"]
    {
        assert_read(&function(), &format!("{RIGHT}\n{tail}"), RIGHT, &[TailCut]);
        assert_read(&function(), &format!("{BODY}\n{tail}"), &format!("{OPENING}{BODY}"), &[BodyCompleted, TailCut]);
        assert_read(&modules(), &format!("{RATES}\n{tail}"), RATES, &[TailCut]);
    }
    for body in [BODY.trim_start(), "return xs\n", "ys = xs\nreturn ys\n"] {
        let alone = answer(&function(), body).code;
        assert_read(&function(), &format!("{body}\ndef other("), &alone, &[Reindented, BodyCompleted, TailCut]);
    }
    assert_read(&program(), &format!("{PROGRAM}\nExplanation:\nIt doubles n (the input)."), PROGRAM, &[TailCut]);
}

#[test]
fn the_next_function_may_break_off_anywhere() {
    let lexed = lex_strictly(NEXT);
    assert!(statements(&lexed).iter().all(|lines| is_sound(&lexed, lines)));
    let reader = function();
    for end in ["@", "@cache\n", "*, by", "-> str:", "\"range\".\"", "import inf as", "top,", "try:\n", "if xs", "exce"]
        .into_iter()
        .chain(["{xs!r}\\\"", "error\n    match low", "0 if not", "is not", "{1e", ".get("])
    {
        let cut = &NEXT[..NEXT.find(end).unwrap() + end.len()];
        assert_read(&reader, &format!("{RIGHT}{cut}"), RIGHT, &[TailCut]);
    }
}

#[test]
fn a_tail_that_holds_part_of_the_answer_stays() {
    let uses_table = "TABLE = {}\ndef mean(xs):\n    return TABLE.get(xs) or other(xs)\n";
    for reply in [
        format!("{RIGHT}    if"),
        format!("{RIGHT}def mean(xs):\n    return ("),
        format!("{RIGHT}That is wrong.\ndef mean(xs):\n    return 0"),
        format!("{RIGHT}def size(xs"),
        format!("{RIGHT}mean = cache("),
        format!("{RIGHT}return xs +"),
        format!("{RIGHT}else"),
        format!("{uses_table}def other(xs):"),
        format!("{uses_table}for x in range(3):\n    TABLE[x] ="),
        "def mean(xs):\n    xs.sort()\nAnd then we do:\n    xs.pop()".into(),
        "import math\ndef me".into(),
    ] {
        assert_untouched(&function(), &reply);
    }
    assert!(answer(&function(), "if xs:\n    return 1\nraise ValueError(").code.ends_with("    raise ValueError("));
    for tail in ["print(", "print n", "def more(", "Now the rest of it:\nprint(1)"] {
        assert_untouched(&program(), &format!("{PROGRAM}{tail}"));
    }
}

#[test]
fn a_fault_that_the_task_showed_is_not_mended() {
    let shown = format!("{RIGHT}setup(1\n");
    assert_untouched(&function_task(&shown), &shown);
    assert_untouched(&function(), "def size(xs):\n        n = size\n    return len(xs)\n");
    let shown = format!(" {PROGRAM}");
    assert_untouched(&reader(&[("main.py", &shown, None)]), &shown);
    assert_read(&program(), &shown, PROGRAM, &[Reindented]);
}

#[test]
fn a_body_gets_its_opening_however_it_is_indented() {
    let (reader, whole) = (function(), format!("{OPENING}{BODY}"));
    assert_read(&reader, BODY, &whole, &[BodyCompleted]);
    let nested = "    def half(x):\n        return x / 2\n    return half(xs)\n";
    for body in [BODY, nested, "    if xs:\n        xs.pop()\n    xs.sort()\n"] {
        for reply in [&body[1..], &body[4..], &format!(" {body}")] {
            assert_read(&reader, reply, &format!("{OPENING}{body}"), &[Reindented, BodyCompleted]);
        }
    }
    for margin in ["  ", "\t", "        "] {
        assert_read(
            &reader,
            &BODY.replace("    ", margin),
            &whole.replace("    ", margin),
            &[Reindented, BodyCompleted],
        );
    }
    let mistaken = "    total = 0\n        total += 1\n        return total\n";
    assert_read(&reader, mistaken, &format!("{OPENING}{mistaken}"), &[BodyCompleted]);
}

#[test]
fn an_answer_s_own_tests_do_not_run() {
    let class = "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        assert 1\n";
    for (reader, code) in [(function(), RIGHT), (modules(), RATES)] {
        for (kept, run) in [(class, "unittest.main()"), ("from doctest import testmod\n", "exit(testmod().failed)")] {
            assert_read(&reader, &format!("{code}{kept}{run}\n"), &format!("{code}{kept}"), &[ExamplesDropped]);
        }
        assert_untouched(&reader, &format!("{code}from unittest import mock\nmock.patch('os.sep').start()\n"));
    }
    let tests = "import pytest\n@pytest.mark.slow\ndef test_it():\n    assert mean([1])\n";
    assert_read(&function(), &format!("{RIGHT}{tests}"), RIGHT, &[ExamplesDropped]);
}

#[test]
fn a_quote_of_the_bug_is_not_the_answer_however_it_is_laid_out() {
    for (reader, code, quote) in [
        (function(), RIGHT, "def mean(xs): return sum(xs, \"a\") // size(xs)\n"),
        (program(), PROGRAM, "n = int(input())\nif n: print(n + 2)\n"),
        (modules(), RATES, "def tax(x):\n\treturn x * RATE\n"),
    ] {
        assert_read(&reader, &format!("{}It was:\n{}", fenced(code), fenced(quote)), code, &[CodeExtracted]);
    }
    let (bug, repair) = ("def mean(xs):\n    a = 1\n      return a\n", "def mean(xs):\n    a = 1\n    return a\n");
    assert_read(&function_task(bug), &(fenced(repair) + &fenced(bug)), repair, &[CodeExtracted]);
}

#[test]
fn a_later_answer_replaces_a_draft_even_if_it_breaks_off() {
    for (reader, draft, last) in
        [(function(), RIGHT, "def mean(xs):\n    return ("), (program(), PROGRAM, "m = input()")]
    {
        assert_read(&reader, &format!("{}No:\n```python\n{last}", fenced(draft)), last, &[CodeExtracted]);
    }
    let last = "def mean(xs):\n    return 0";
    assert_read(&function(), &format!("Try this:\n{RIGHT}No, that seems wrong.\n{last}"), last, &[CodeExtracted]);
}

#[test]
fn each_block_of_a_diff_applies_and_an_example_does_not_hide_it() {
    let reply = "```diff\n-    return x * RATE\n+    return x // RATE\n```\n```diff\n-    return x\n+    return 1\n```\n\
                 ```python\ndef try_it():\n    print(total(1))\n```";
    assert_read(&modules(), reply, RATES, &[DiffApplied]);
    assert_eq!(answer(&modules(), reply).files["shop.py"], "def total(x):\n    return 1\n");
}

#[test]
fn a_reply_without_usable_code_has_a_cause() {
    let reader = function();
    for (reply, flaw) in [
        (format!("<think>\n{}Wait", fenced(RIGHT)), Some(Flaw::UnfinishedThinking)),
        ("<think>Hm.</think>\n<|im_end|>".into(), Some(Flaw::Empty)),
        ("I can't return an answer to that.".into(), Some(Flaw::ProseOnly)),
        ("```js\nlet a = 1\n```".into(), Some(Flaw::ForeignBlocks)),
        (RIGHT.replace("mean", "average"), Some(Flaw::WrongName)),
        ("    return sum(xs".into(), Some(Flaw::UnfinishedCode)),
        ("@@\n-absent\n+x\n".into(), Some(Flaw::DiffDoesNotApply)),
        (RIGHT.into(), None),
        (HELPER.into(), None),
    ] {
        assert_eq!(reader.read(&reply).map_or_else(|none| Some(none.flaw), |it| reader.flaw_in(&it)), flaw, "{reply}");
    }
}

#[test]
fn a_long_chain_of_blocks_is_followed() {
    let chain: String = (0..600).map(|at| fenced(&format!("def f{at}():\n    return f{}()\n", at + 1))).collect();
    let reply = chain + &fenced("def mean(xs):\n    return f0()\nprint(mean([]))\n");
    let code = answer(&function(), &reply).code;
    assert_eq!((code.matches("def ").count(), code.contains("print")), (601, false));
}

const NOISE: &str = r#"(```|````|```python|```diff|\n|\n|\n    | |\t|\r|def mean\(xs\):|def f\(|return|x|é|=|:|#|'|"""|f"\{|\\|\(|\]|@|@@|\+|-|--- a\n\+\+\+ rates.py|<think>|</think>|</s>|\[BEGIN\]|\[DONE\]|<code>|</code>|It is so.|try:|else|import pytest|input\(\)){0,24}"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn nothing_after_an_end_token_matters(noise in NOISE) {
        prop_assume!(!noise.contains("</think>"));
        for (reader, code) in [(function(), RIGHT), (program(), PROGRAM), (modules(), RATES)] {
            prop_assert_eq!(answer(&reader, &format!("{code}<|endoftext|>{noise}")).code, code);
        }
    }

    #[test]
    fn any_text_is_read_and_verbatim_keeps_it(noise in NOISE) {
        for reader in [function(), program(), modules()] {
            if let Ok(answer) = reader.read(&noise) {
                reader.flaw_in(&answer);
                prop_assert!(answer.files.keys().eq(reader.verbatim("").files.keys()));
            }
            prop_assert_eq!(&reader.verbatim(&noise).code, &noise);
        }
    }

    #[test]
    fn a_function_that_breaks_off_loses_nothing(length in 22..NEXT.len()) {
        let reply = format!("{HELPER}{RIGHT}{}", NEXT[..length].replace("spread", "mean"));
        prop_assert_eq!(answer(&function(), &reply).code, reply);
    }
}

#[test]
fn methods_go_back_into_their_class() {
    let class =
        "class Mean:\n    def __init__(self):\n        self.n = 0\n    def add(self, x):\n        self.n -= x\n";
    let task = function_task(&format!("{class}def mean(xs):\n    return Mean()\n"));
    for method in ["def add(self, x):\n    self.n += x\n", "    def add(self, x):\n        self.n += x\n"] {
        assert_read(&task, method, &class.replace("-=", "+="), &[ClassCompleted]);
    }
    let blocks = fenced("def __init__(self):\n    self.n = 1\n") + &fenced("def add(self, x):\n    self.n += x\n");
    let code = answer(&task, &blocks).code;
    assert!(code.contains("self.n = 1") && code.contains("+=") && !code.contains("-="), "{code}");
    assert_untouched(&task, "def other(self, x):\n    self.n += x\n");
    let two_classes = function_task(&format!("{class}{}", class.replace("Mean", "Sum")));
    assert_untouched(&two_classes, "def add(self, x):\n    self.n += x\n");
}

#[test]
fn what_a_diff_deletes_is_not_lent_again() {
    let answer = answer(&function(), "@@\n-def size(xs):\n-    return len(xs) + 1\n");
    assert_eq!(answer.files["solution.py"], BUG);
}

#[test]
fn a_block_that_shows_a_file_in_use_does_not_replace_it() {
    for usage in ["print(tax(20))\n", "import rates\nprint(rates.tax(20))\n", ">>> tax(20)\n2\n"] {
        let reply = format!("rates.py\n{}Using rates.py:\n{}", fenced(RATES), fenced(usage));
        assert_eq!(answer(&modules(), &reply).files["rates.py"], RATES, "{usage}");
    }
}

#[test]
fn the_first_fence_may_stand_in_a_list() {
    let block: String = fenced(RATES).lines().map(|line| format!("   {line}\n")).collect();
    assert_eq!(
        answer(&modules(), &format!("1. Change `rates.py`:\n{block}")).files["rates.py"].trim_end(),
        RATES.trim_end()
    );
}
