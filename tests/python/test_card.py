"""The dataset card, as the Hub's library and a Markdown parser read it."""

import json
import re
import subprocess
import sys

import pytest
from forger import TABLES, read_lines
from markdown_it import MarkdownIt
from offline import huggingface_hub, load_dataset, mlcroissant
from small_records import build, record

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

HOSTILE = [
    "x\n---\nconfigs: []\n# Heading\n```",
    "<script>alert(1)</script> <!-- &amp;",
    "![image](x.png) [link](y) [^1]",
    "a | b \\| c \\",
    "*bold* _it_ ~~no~~ `code` $x$ {{ y }}",
    "- item\u2028> quote\r1. one\x1b",
    "yes: !!python/object 'a' \"b\" #c",
]


def load_card(dataset):
    return huggingface_hub.DatasetCard((dataset / "README.md").read_text())


def plain_texts(card):
    """Each paragraph, heading and cell that is text and nothing else."""
    inlines = [token.children for token in MARKDOWN.parse(card.text) if token.type == "inline"]
    return ["".join(it.content for it in parts) for parts in inlines if all(it.type == "text" for it in parts)]


def test_the_card_describes_the_example_archive(example_dataset):
    card = load_card(example_dataset)
    assert card.data.license == ["cc0-1.0"]
    assert [(it["config_name"], it.get("default")) for it in card.data.configs] == list(zip(TABLES, [True, None, None]))
    texts = "\n".join(plain_texts(card))
    cases = [case for path in (example_dataset / "jsonl/cases").iterdir() for case in read_lines(path)]
    for case in cases:
        extra = json.loads(case["extra_json"])
        assert extra["limitations"] in texts and extra["provenance"]["created_by"] in texts
        kin = [other["split"] for other in cases if other["category"] == case["category"]]
        by_split = " | ".join(str(kin.count(split)) for split in ("train", "validation", "test"))
        assert f"| {case['category']} | {len(kin)} | {by_split} |" in card.text
    assert f"| train | {sum(case['split'] == 'train' for case in cases)} |" in card.text


def test_the_card_says_what_suites_withhold_and_need(suites_dataset):
    texts = "\n".join(plain_texts(load_card(suites_dataset)))
    assert "Some tests are withheld in 2 cases" in texts and f"pytest=={pytest.__version__}" in texts


def test_every_column_has_a_meaning(dataset_of_each_format):
    text = load_card(dataset_of_each_format).text
    for table in TABLES:
        row = read_lines(next((dataset_of_each_format / "jsonl" / table).iterdir()))[0]
        inner = [f"{column}.{key}" for column, items in row.items() if isinstance(items, list) for key in items[0]]
        inner += [f"metadata.{key}" for key in row.get("metadata", {})]
        documented = re.findall(r"^\| `(.+?)` \| \w+ \| \S.+ \|$", text.split(f"### {table}")[1].split("\n#")[0], re.M)
        assert sorted(documented) == sorted([*row, *inner])


def test_its_recipe_gives_the_digest(dataset_of_each_format):
    dataset = dataset_of_each_format
    recipe = re.findall(r"```python\n(.*?)```", load_card(dataset).text, re.DOTALL)[-1]
    printed = subprocess.check_output([sys.executable, "-c", recipe], cwd=dataset, text=True)
    assert printed.strip() == json.loads((dataset / "manifest.json").read_text())["dataset_sha256"]


def test_text_from_records_stays_text(caseforge, tmp_path):
    records = [
        record(f"R{number}", ["broken"], category=it, license=it, limitations=[it], provenance={"created_by": it})
        for number, it in enumerate(HOSTILE)
    ]
    dataset = build(caseforge, tmp_path, records, "--splits", "1=1,null=1")
    card = load_card(dataset)
    assert card.data.license == ["other"]
    texts = plain_texts(card)
    for text in (" ".join(it.replace("\x1b", " ").split()) for it in HOSTILE):
        assert (texts.count(text), texts.count(f"1 case: {text}")) == (1, 3)
    assert set(load_dataset(str(dataset))) == {"1", "null"}
    creators = mlcroissant.Dataset(dataset / "croissant.json").metadata.creators
    assert sorted(creator.name for creator in creators) == sorted(HOSTILE)
    caseforge("audit", dataset)


@pytest.mark.parametrize(
    ("licenses", "expected"), [(["MIT", "CC BY 4.0"], ["cc-by-4.0", "mit"]), (["", "Ours"], ["other", "unknown"])]
)
def test_licences_take_the_hubs_names(licenses, expected, caseforge, tmp_path):
    records = [record(f"R{number}", ["broken"], license=it) for number, it in enumerate(licenses)]
    assert load_card(build(caseforge, tmp_path, records)).data.license == expected


def test_it_stays_small_whatever_the_records_hold(caseforge, tmp_path):
    def sprawling(number):
        texts = [f"{number} {index} {'long ' * 400}" for index in range(10)]
        fields = {"category": texts[0], "license": texts[0], "limitations": texts, "provenance": {"created_by": texts}}
        return {"id": f"R{number}", "implementations": {"broken": {"source": "1 / 0"}}, **fields}

    dataset = build(caseforge, tmp_path, [sprawling(number) for number in range(300)])
    assert "2980 more" in load_card(dataset).text and "200 more" in load_card(dataset).text
    assert all((dataset / name).stat().st_size < 100_000 for name in ("README.md", "croissant.json"))
