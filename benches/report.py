"""Times the report's list in headless Chromium, on an index grown to many cases.

It repeats the rows of a real report with new ids, titles, families and groups, so that no text is shared between
repeats. The peer is the plain way, in the same page: lower-case each case's texts and look for the word.

    python benches/report.py out/report --cases 100000
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

PREFIX, SUFFIX = "const caseList = JSON.parse(", ");\n"
DISTINCT = ["title", "symptom", "cause", "contract", "family", "evaluationGroup", "group"]
SHARED = ["category", "split", "state"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ROUNDS = 9

# From the input event to the new rows' layout.
CHANGE = """([name, value]) => {
  const control = document.getElementById("filters").elements[name];
  control.value = value;
  const start = performance.now();
  control.dispatchEvent(new Event("input", { bubbles: true }));
  document.body.offsetHeight;
  return performance.now() - start;
}"""
PLAIN_SCAN = """(word) => {
  const names = ["title", "symptom", "cause", "contract", "family", "evaluationGroup", "category"];
  const columns = names.map((it) => caseList[it]);
  const start = performance.now();
  const texts = (id, row) => [id, ...columns.map((column) => column.values[column.rows[row]])].join(" ");
  window.hits = caseList.ids.filter((id, row) => texts(id, row).toLowerCase().includes(word));
  return performance.now() - start;
}"""


def grown(index: dict[str, Any], count: int) -> dict[str, Any]:
    places = [divmod(row, len(index["ids"])) for row in range(count)]
    result = {**index, "ids": [f"{index['ids'][row]}-{repeat}" for repeat, row in places], "stems": [""] * count}
    for name in SHARED:
        result[name] = {**index[name], "rows": [index[name]["rows"][row] for _, row in places]}
    result["facets"] = [
        {**facet, "column": {**facet["column"], "rows": [facet["column"]["rows"][row] for _, row in places]}}
        for facet in index["facets"]
    ]
    for name in DISTINCT:
        values, rows = index[name]["values"], index[name]["rows"]
        result[name] = {
            "values": [f"{value} {repeat}" for repeat in range(places[-1][0] + 1) for value in values],
            "rows": [repeat * len(values) + rows[row] for repeat, row in places],
        }
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("report", type=Path, help="a folder that `caseforge report` wrote")
    parser.add_argument("--cases", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        site = Path(
            shutil.copytree(args.report, f"{scratch}/site", ignore=shutil.ignore_patterns("cases", "list", "packs"))
        )
        data = site / "list-data.js"
        index = json.loads(json.loads(data.read_text("utf-8").removeprefix(PREFIX).removesuffix(SUFFIX)))
        data.write_text(PREFIX + json.dumps(json.dumps(grown(index, args.cases), separators=(",", ":"))) + SUFFIX)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        times: dict[str, list[float]] = {}
        for _ in range(ROUNDS):
            page.goto("about:blank")
            page.goto((site / "index.html").as_uri())
            measured = {
                "open the overview": page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart"),
                "first search": page.evaluate(CHANGE, ["q", "e"]),
                "search, three words": page.evaluate(CHANGE, ["q", "the is 1"]),
                "search, no match": page.evaluate(CHANGE, ["q", "zebra"]),
                "clear the search": page.evaluate(CHANGE, ["q", ""]),
                "filter by split": page.evaluate(CHANGE, ["split", index["splits"][0]]),
                "peer: plain scan, no match": page.evaluate(PLAIN_SCAN, "zebra"),
            }
            for step, milliseconds in measured.items():
                times.setdefault(step, []).append(milliseconds)
        print(f"{args.cases:,} cases, index of {data.stat().st_size / 1e6:.1f} MB; medians of {ROUNDS} rounds")
        for step, rounds in times.items():
            print(f"{step:28}{statistics.median(rounds):6.0f} ms")


if __name__ == "__main__":
    main()
