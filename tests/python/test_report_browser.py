"""Drives the report in headless Chromium and Firefox, from disk. Any console error or request fails a test."""

import json
import math
import random
import shutil
import subprocess
import sys
import zipfile
import zlib

import browsers
import pytest
from browsers import eventually
from report_files import packed
from small_records import build, program, record
from suite_records import in_parts

MARKUP = "</script></title><b id=injected>\"'&amp; <!-- %2F#?"

# The lowest contrast of any visible text with the nearest background behind it, as WCAG 2 defines it.
WORST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const linear = (byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("body *:not([aria-disabled=true])")]
    .filter((element) => hasText(element) && element.checkVisibility())
    .map((element) => {
      const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
      return [Math.max(ratio, 1 / ratio), element.outerHTML.slice(0, 100)];
    })
    .sort((left, right) => left[0] - right[0])[0];
}"""


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox], ids=["chromium", "firefox"])
def new_tab(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as opener:
        yield opener


@pytest.fixture
def tab(new_tab, request):
    tab = new_tab(has_scripts=getattr(request, "param", True))
    tab.reset()
    yield tab
    assert tab.take_problems() == []


without_scripts = pytest.mark.parametrize("tab", [False], indirect=True, ids=["no scripts"])


@pytest.fixture(scope="module")
def site(caseforge, example_dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "a site"
    caseforge("report", example_dataset, "--out", out)
    return out


@pytest.fixture(scope="module")
def cases(example_dataset):
    lines = [line for file in (example_dataset / "jsonl/cases").iterdir() for line in file.read_text().splitlines()]
    return {row["id"]: row for row in map(json.loads, lines)}


@pytest.fixture(scope="module")
def awkward(caseforge, tmp_path_factory):
    """Markup in every text, long names, ten folds that are mostly empty, a crash and a rejection."""
    folder = tmp_path_factory.mktemp("awkward")
    report = {"observations": [{"check": MARKUP, "actual": MARKUP, "expected": 1, "passed": False}], "passed": False}
    source = f"def solve():\n    return {MARKUP!r}\nprint(solve())\nprint({json.dumps(report)!r})\nraise SystemExit(1)"
    texts = "id title category abstract contract root_cause family license relevance limitations sha256".split()
    stages = {"broken": {"source": source}, MARKUP: {"source": f"raise ValueError({MARKUP!r})"}}
    records = [
        {**dict.fromkeys(texts, MARKUP), MARKUP: MARKUP, "implementations": stages},
        {**dict.fromkeys(texts, "W" * 300), "implementations": {"W" * 300: {"source": "1 / 0"}}},
        {"id": "Été", "implementations": {"broken": {"source": "[][0]"}}},
        {"id": f"rejected {MARKUP}", "implementations": {"fixed": {"source": "{}[0]"}}},
    ]
    (folder / "all.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    caseforge("build", folder / "all.jsonl", "--folds", 10, "--keep-going", "--out", folder / "dataset")
    caseforge("report", folder / "dataset", "--out", folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def suites_site(caseforge, suites_dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "suites"
    caseforge("report", suites_dataset, "--out", out)
    return out


@pytest.fixture(scope="module")
def awkward_suites(caseforge, tmp_path_factory):
    """Markup and long names in every part of a suite."""
    folder = tmp_path_factory.mktemp("awkward-suites")
    exchange = {"name": MARKUP, "input": f"1\n{MARKUP}", "output": MARKUP + "é" * 900}
    suites = {
        MARKUP: {"stdio": [exchange], "checker": f"raise SystemExit({MARKUP!r})"},
        "W" * 300: {"calls": [{"name": "W" * 300, "args": f"({MARKUP!r},)", "expected": repr(MARKUP)}]},
        "files": {"files": {"test_it.py": f"assert 0, {MARKUP!r}", MARKUP: MARKUP, "W" * 250: "W" * 300}},
    }
    record = in_parts("A", suites, {"broken": "3", MARKUP: f"len({MARKUP!r})"}, files={f"shared {MARKUP}": MARKUP})
    caseforge("report", build(caseforge, folder, [record]), "--out", folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def awkward_results(caseforge, evaluated, tmp_path_factory):
    """Two more runs, with markup and a long word for their names."""
    out, weak = tmp_path_factory.mktemp("report") / "results", evaluated.folder / "public/weak.jsonl"
    runs = [f"--results={name}={weak}" for name in ["<b id>", "W" * 300]]
    caseforge("report", evaluated.dataset("public"), *evaluated.flags("public"), *runs, "--out", out)
    return out


@pytest.fixture(scope="module")
def tricky(caseforge, tmp_path_factory):
    """Texts beyond ASCII, a repair that changes its tests, and stages that are hard to run or to compress."""
    folder = tmp_path_factory.mktemp("tricky")
    words = record("WORDS", title="The user’s Straße", contract="Padding. " * 3000 + "Lastword, Œuvre – ΟΔΟΣ.")
    words["implementations"] = {"broken": program("WORDS", 0, '[[(1, "CAFÉ"), (2, "東京"), (3, "a\\u00a0b")]]')}
    changed = record("CHANGED", stages=["broken"])
    changed["implementations"]["fixed"] = program("CHANGED", 1, "[[(1, 2), (5, 6), (8, 9)]]", prologue="solve(0)")
    stages = record("STAGES")
    stages["implementations"]["json"] = stages["implementations"]["fixed"]
    stages["implementations"]["attempt"] = program("STAGES", 0, prologue="while True: pass")
    noise = record("NOISE", noise=random.Random(1).randbytes(100_000).hex())
    dataset = build(caseforge, folder, [words, changed, stages, noise], "--timeout", 0.5)
    caseforge("report", dataset, "--out", folder / "site")
    return folder / "site"


def listed(tab):
    return tab.texts(".cases tbody a")


def chosen(tab, name):
    return tab.each(f"[name={name}]", "it.value")[0]


def test_search_filter_open_a_case_and_come_back(tab, site, cases):
    tab.open(site)
    tab.search("VANISH doubled")
    assert listed(tab) == sorted(id for id, row in cases.items() if row["title"] == "Doubled quotes vanish")
    tab.search("nosuchword")
    assert tab.is_visible("#none")
    tab.click("#clear")

    category = next(row["category"] for row in cases.values() if row["split"] == "test")
    wanted = sorted(id for id, row in cases.items() if (row["split"], row["category"]) == ("test", category))
    tab.choose("[name=split]", "test")
    tab.choose("[name=category]", category)
    assert tab.text("#count") == f"{len(wanted)} of {len(cases)} cases"
    address = tab.address()
    tab.click(".cases tbody a")
    eventually(lambda: tab.texts("h1"), [cases[wanted[0]]["title"]])
    tab.back()
    tab.wait_for(address)
    assert (chosen(tab, "split"), listed(tab)) == ("test", wanted)


def test_the_list_its_filters_and_the_address_agree_through_the_history(tab, site, cases):
    def assert_at(address, split, count):
        tab.wait_for(address)
        eventually(lambda: (chosen(tab, "split"), tab.text("#count")), (split, count))

    everything = f"{len(cases)} cases"
    of_test = f"{sum(row['split'] == 'test' for row in cases.values())} of {everything}"
    tab.open(site)
    tab.click('.top a[href="#splits"]')
    tab.click('.splits a[href*="split=test"]')
    assert_at("index.html?split=test#cases", "test", of_test)
    tab.back()
    assert_at("index.html#splits", "Any", everything)
    tab.forward()
    assert_at("index.html?split=test#cases", "test", of_test)
    tab.back()
    first = listed(tab)[0]
    tab.click(".cases tbody a")
    tab.wait_for(f"{first}.html")
    tab.back()
    assert_at("index.html#splits", "Any", everything)


def test_back_from_a_link_of_a_chart_is_the_overview(tab, site, cases):
    tab.open(site)
    tab.click('.splits a[href*="split=test"]')
    tab.back()
    tab.wait_for("index.html")
    eventually(lambda: tab.text("#count"), f"{len(cases)} cases")


def test_the_breadcrumb_keeps_the_search_and_the_filters(tab, site, cases):
    state = f"?q=quotes&split={cases['CSV-1']['split']}"
    tab.open(site, f"index.html{state}#cases")
    found = listed(tab)
    tab.click('.cases a[href^="cases/CSV-1.html"]')
    tab.wait_for(f"CSV-1.html{state}")
    tab.click("[rel=next]")
    tab.wait_for(f"CSV-1.v2.html{state}")
    tab.click(".crumbs a")
    tab.wait_for(f"index.html{state}#cases")
    assert (chosen(tab, "q"), listed(tab)) == ("quotes", found)


def test_each_bar_of_the_outcomes_leads_to_its_cases(tab, site, cases):
    tab.open(site)
    bars = list(zip(tab.each(".outcomes a", "it.getAttribute('href')"), tab.texts(".outcomes .number")))
    assert len(bars) >= 4
    for href, count in bars:
        tab.click(f'.outcomes a[href="{href}"]')
        assert tab.text("#count") == f"{count} of {len(cases)} cases"


def test_a_search_finds_typeset_text_and_the_end_of_a_long_one(tab, tricky):
    tab.open(tricky)
    for words in ["user's", "strasse", "lastword", "oeuvre -", "οδοσ"]:
        tab.search(words)
        assert (chosen(tab, "q"), listed(tab)) == (words, ["WORDS"])


def test_the_list_filters_and_sorts_by_results_mutants_findings_and_language(tab, evaluated, evaluated_site):
    scores = {it["id"]: it["score"] for it in json.loads((evaluated.folder / "mutations.json").read_text())["cases"]}
    found = {it["id"] for it in json.loads((evaluated.folder / "public/scan.json").read_text())["findings"]}
    tab.open(evaluated_site)
    ids = listed(tab)
    for name, choice, wanted in [
        ("language", "c", ["TWICE"]),
        ("results", "passed:weak", ["EASY", "HELD"]),
        ("mutation", "survivors", [id for id in ids if scores.get(id, 1) < 1]),
        ("mutation", "unmeasured", ["TWICE"]),
        ("scan", "found", sorted(found)),
    ]:
        tab.choose(f"[name={name}]", choice)
        assert listed(tab) == wanted != ids
        tab.click("#clear")
    for order, key in {
        "language": lambda id: id != "TWICE",
        "results": lambda id: {"HARD": 0, "EASY": 2, "HELD": 2}.get(id, 1),
        "mutation": lambda id: scores.get(id, math.inf),
        "-mutation": lambda id: -scores.get(id, -math.inf),
        "-scan": lambda id: id not in found,
    }.items():
        tab.choose("[name=sort]", order)
        assert listed(tab) == sorted(ids, key=key), order
    tab.click("#passed-by-none header a")
    assert listed(tab) == ["HARD"]


def test_the_keyboard_is_enough(tab, site, cases):
    tab.open(site)
    seen = listed(tab)
    tab.focus("#next")
    while tab.each("#next", "it.ariaDisabled") == ["false"]:
        tab.press("Enter")
        seen += listed(tab)
    assert sorted(seen) == sorted(cases)

    tab.type("/csv-1")
    tab.press("Enter")
    assert tab.evaluate("() => getComputedStyle(document.activeElement).outlineStyle") == "solid"
    tab.press("Enter")
    tab.wait_for("CSV-1.html?q=csv-1")
    tab.focus("#stage-0 .source > summary")
    tab.press("Enter")
    assert tab.each("#stage-0 .source", "it.open") == [True]


def test_the_keyboard_scrolls_code_that_is_wider_than_the_screen(tab, tricky):
    tab.resize(320)
    tab.open(tricky, "cases/CHANGED.html")
    eventually(lambda: tab.each("#code .code", "it.getAttribute('tabindex')"), ["0"])
    tab.focus(".steps li:last-child a")
    tab.press("Tab")
    tab.press("ArrowRight")
    eventually(lambda: tab.each("#code .code", "it.scrollLeft > 0"), [True])


def test_each_stage_shows_its_whole_source_with_true_line_numbers(tab, site, cases):
    tab.open(site, "cases/CSV-1.html")
    assert tab.texts("[data-same]") != []
    for index, stage in enumerate(cases["CSV-1"]["stages"]):
        lines = tab.each(f"#stage-{index} [data-n]", "[+it.dataset.n, it.textContent]")
        assert lines == [[n, line] for n, line in enumerate(stage["source"].splitlines(keepends=True), 1)]


def test_a_link_leads_into_the_packed_part_of_a_page(tab, site):
    tab.open(site, "cases/CSV-1.html#stage-1")
    eventually(lambda: tab.each(":target", "[it.id, it.getBoundingClientRect().top < 100]"), [["stage-1", True]])


def test_a_page_without_its_pack_says_so(tab, tricky, tmp_path):
    site = shutil.copytree(tricky, tmp_path / "site")
    for pack in (site / "packs").iterdir():
        pack.write_text("")
    tab.open(site, "cases/WORDS.html")
    assert "the file packs/1.js" in tab.text(".packed") and tab.texts(".downloads") == []


def test_a_damaged_pack_is_an_error_and_shows_nothing(tab, tricky, tmp_path):
    site = shutil.copytree(tricky, tmp_path / "site")
    script = (site / "packs/1.js").read_text()
    (site / "packs/1.js").write_text(script[: script.rindex('": "') + 404] + '"};')
    tab.open(site, "cases/WORDS.html")
    eventually(lambda: any("cut short" in problem for problem in tab.take_problems()), True)
    assert "the file packs/1.js" in tab.text(".packed")


def test_a_repair_shows_every_change_and_marks_those_of_tests(tab, tricky):
    tab.open(tricky, "cases/CHANGED.html")
    rows = [text.strip()[:12] for text in tab.texts("#changes :is(.part, ins)")]
    assert rows == ["return x + 1", "Tests", "solve(0)", "fixtures = ["]
    assert tab.texts("#changes .pill") == ["Tests changed"]


def test_values_show_their_characters(tab, tricky):
    tab.open(tricky, "cases/WORDS.html")
    assert tab.texts(".checks td:nth-child(3)") == ['"CAFÉ"', '"東京"', '"a\\u00a0b"']


def test_the_downloads_give_the_same_row(tab, site, cases, caseforge, tmp_path):
    tab.open(site, "cases/CSV-1.v2.html")
    for button in [":first-child", ":last-child"]:
        tab.download(f".downloads {button}", tmp_path)
    with zipfile.ZipFile(tmp_path / "CSV-1.v2.zip") as bundle:
        assert bundle.read("CSV-1.v2/broken.py").decode() == cases["CSV-1.v2"]["stages"][0]["source"]
    caseforge("build", tmp_path / "CSV-1.v2.json", "--splits", "all=1", "--deny", "drift", "--out", tmp_path / "out")
    row = json.loads(next((tmp_path / "out/jsonl/cases").iterdir()).read_text())
    assert row["content_sha256"] == cases["CSV-1.v2"]["content_sha256"]


def test_a_bundle_runs_as_it_says_and_warns_of_a_stage_that_never_ends(tab, tricky, tmp_path):
    tab.open(tricky, "cases/STAGES.html")
    assert "attempt was stopped at the time limit" in tab.text(".banner")
    tab.download(".downloads :last-child", tmp_path)
    with zipfile.ZipFile(tmp_path / "STAGES.zip") as bundle:
        bundle.extractall(tmp_path)
    readme = (tmp_path / "STAGES/README.txt").read_text()
    assert "WARNING: `attempt` was stopped at the time limit" in readme and "timeout 1 python attempt.py" in readme
    for file, outcome, code in [("broken.py", "failed", 1), ("fixed.py", "passed", 0), ("stage-json.py", "passed", 0)]:
        done = subprocess.run([sys.executable, file], cwd=tmp_path / "STAGES", capture_output=True)
        assert (done.returncode, done.stderr) == (code, b"")
        assert f"python {file}    # {outcome}, exit code {code}" in readme


def test_a_bundle_has_the_bytes_of_its_pack(tab, tricky, awkward_suites, tmp_path):
    for site, id in [(tricky, "NOISE"), (awkward_suites, "A")]:
        tab.open(site, f"cases/{id}.html")
        tab.download(".downloads :last-child", tmp_path)
        with zipfile.ZipFile(tmp_path / f"{id}.zip") as bundle:
            entries = {path: bundle.read(path) for path in bundle.namelist()}
        assert entries == {path: entry for path, entry in packed(site).items() if path.startswith(f"{id}/")}


def test_each_kind_of_deflate_block_is_read(tab, tricky):
    tab.open(tricky, "cases/WORDS.html")
    generator = random.Random(1)
    data = generator.randbytes(30_000) + b"a" * 1000 + bytes(generator.choices(b"abc", k=5000))
    data += data[:300]
    for level, strategy in [(0, zlib.Z_DEFAULT_STRATEGY), (9, zlib.Z_FIXED), (9, zlib.Z_DEFAULT_STRATEGY)]:
        compressor = zlib.compressobj(level, wbits=-15, strategy=strategy)
        deflated = list(compressor.compress(data) + compressor.flush())
        script = "([bytes, length]) => inflate(JSON.parse(bytes), length).join(', ')"
        assert f"[{tab.evaluate(script, [str(deflated), len(data)])}]" == str(list(data))


def test_a_case_shows_who_passes_which_suite_and_leads_to_its_tests(tab, suites_site):
    tab.open(suites_site, "cases/PARTS.html")
    attempt = dict(zip(tab.texts(".suites tbody a"), tab.texts(".suites td:nth-child(3) .pill")))
    assert attempt == {"asserts": "failed", "calls": "failed", "io": "failed", "judged": "passed", "unit": "passed"}
    tab.click(".suites tr:nth-child(4) a")
    assert "float(open(sys.argv[2])" in tab.text(":target")
    # A suite that a stage fails starts open.
    assert sum(tab.each("#stage-1 .checks", "it.checkVisibility()")) == 3
    assert set(tab.texts("#changes .file > summary")) == {"rate.py"}

    tab.open(suites_site)
    tab.choose("[name=outcome]", "attempt: compile error")
    assert listed(tab) == ["PYTEST"]
    tab.open(suites_site, "cases/PYTEST.html")
    assert tab.is_visible("#stage-1 .output") and "SyntaxError" in tab.text("#stage-1 .output")


def test_the_text_of_suites_stays_text(tab, awkward_suites):
    tab.open(awkward_suites, "cases/A.html")
    assert tab.texts("#injected") == []
    parts = ["#shared summary", "#shared pre", ".suites tbody", ".examples td", ".examples th", ".checks td", "ins"]
    for part in parts:
        assert any(MARKUP[:24] in text for text in tab.texts(part)), part


def test_the_text_of_answers_and_findings_stays_text(tab, awkward_results):
    for page, parts in {
        "index.html": ["#scores", "#pairs", "#by-category", "#scan", "[name=results]"],
        "cases/MIXED.html": ["#answers h3", "#answers ins", "#answers .checks", "#scan"],
    }.items():
        tab.open(awkward_results, page)
        assert tab.texts("#injected") == []
        for part in parts:
            assert any("<b id" in text for text in tab.texts(part)), part


@without_scripts
def test_it_reads_without_scripts(tab, site, cases):
    tab.open(site)
    assert not tab.is_visible("[name=q]")
    tab.click(".all-pages a")
    tab.wait_for("1.html")
    assert len(listed(tab)) == len(cases)
    tab.click('a[href$="/CSV-1.html"]')
    tab.wait_for("CSV-1.html")
    assert "def solve(" in tab.text("#code") and tab.texts("#changes ins") != []
    assert "need JavaScript" in tab.text(".packed")


def test_the_script_draws_the_rows_of_the_plain_list(tab, awkward, evaluated_site):
    described = (
        "[it.tagName, it.className, it.textContent, it.href ?? '', it.ariaLabel ?? '', it.dataset.heading ?? '']"
    )
    for site in [awkward, evaluated_site]:
        tab.open(site)
        drawn = tab.each(".cases tbody *", described)
        tab.open(site, "list/1.html")
        assert drawn == tab.each(".cases tbody *", described) != []


def test_record_text_stays_text(tab, awkward):
    tab.open(awkward)
    tab.search("ete")
    assert "Été" in listed(tab)
    tab.search("</script>")
    assert listed(tab) == [MARKUP] and tab.texts("#injected") == []
    tab.click(".cases tbody a")
    eventually(lambda: tab.texts("h1, #runs h2"), [MARKUP, "Runs"])
    assert MARKUP in tab.text("title") and tab.texts("#injected") == []
    tab.click(".crumbs a:nth-child(2)")
    eventually(lambda: tab.texts("#count"), ["1 of 3 cases"])


def test_the_policy_stops_an_inline_script(tab, site):
    tab.open(site)
    script = "Object.assign(document.createElement('script'), {text: 'document.title = \"ran\"'})"
    tab.evaluate(f"() => document.body.append({script})")
    assert tab.text("title") != "ran"
    eventually(lambda: any("Security" in problem for problem in tab.take_problems()), True)


def test_pages_fit_a_phone_and_have_contrast_in_light_and_dark(
    tab, site, awkward, suites_site, awkward_suites, awkward_results, tricky
):
    files = [
        *[site / "index.html", site / "cases/CSV-1.html", tricky / "cases/CHANGED.html"],
        *awkward.rglob("*.html"),
        *[suites_site / "cases/PARTS.html", suites_site / "cases/HELD.html", awkward_suites / "cases/A.html"],
        *[awkward_results / "index.html", awkward_results / "cases/MIXED.html"],
    ]
    tab.resize(320)
    for file in files:
        tab.go_to(file.as_uri())
        tab.each("details", "it.open = true")
        assert tab.each("html", "it.scrollWidth - it.clientWidth") == [0], file
        assert not any(tab.each(".card, .top", "it.scrollWidth > it.offsetWidth && it.innerText.slice(0, 50)")), file
        backgrounds = set()
        for scheme in ["light", "dark"]:
            tab.prefer(scheme)
            backgrounds.update(tab.each("body", "getComputedStyle(it).backgroundColor"))
            contrast, element = tab.evaluate(WORST_CONTRAST)
            assert contrast >= 4.5, (scheme, element)
        assert len(backgrounds) == 2
