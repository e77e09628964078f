"""Drives the report in headless Chromium, from disk. Any console error or request beyond the site fails a test."""

import json
import os
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright
from small_records import build
from suite_records import in_parts

MARKUP = "</script></title><b id=injected>\"'&amp; <!-- %2F#?"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    problems, contexts = [], []

    def open_page(site, path="index.html", **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        inside = (site.as_uri() + "/", "data:", "blob:")
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(inside) or problems.append(request.url))
        page.goto(f"{site.as_uri()}/{path}")
        return page

    open_page.problems = problems
    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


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


def listed(page):
    return page.locator(".cases tbody a").all_text_contents()


def test_search_filter_open_a_case_and_come_back(visit, site, cases):
    page = visit(site)
    page.get_by_label("Search").fill("VANISH doubled")
    assert listed(page) == sorted(id for id, row in cases.items() if row["title"] == "Doubled quotes vanish")
    page.get_by_label("Search").fill("no such words")
    expect(page.get_by_text("No case matches.")).to_be_visible()
    page.get_by_role("button", name="Clear filters").click()

    chosen = next(row for row in cases.values() if row["split"] == "test")
    wanted = sorted(id for id, row in cases.items() if (row["split"], row["category"]) == ("test", chosen["category"]))
    page.select_option("[name=split]", "test")
    page.select_option("[name=category]", chosen["category"])
    expect(page.get_by_role("status")).to_have_text(f"{len(wanted)} of {len(cases)} cases")
    page.get_by_role("link", name=chosen["id"], exact=True).click()
    expect(page.locator("h1")).to_have_text(chosen["title"])
    page.go_back()
    expect(page.locator("[name=split]")).to_have_value("test")
    assert listed(page) == wanted


def test_each_bar_of_the_outcomes_leads_to_its_cases(visit, site, cases):
    page = visit(site)
    rows = page.locator(".outcomes tr").all()
    assert len(rows) >= 4
    for row in rows:
        row.locator("a").click()
        expect(page.get_by_role("status")).to_have_text(f"{row.locator('.number').inner_text()} of {len(cases)} cases")


def test_the_keyboard_is_enough(visit, site, cases):
    page = visit(site)
    seen = listed(page)
    page.locator("#next").focus()
    while page.locator("#next").get_attribute("aria-disabled") == "false":
        page.keyboard.press("Enter")
        seen += listed(page)
    assert sorted(seen) == sorted(cases)

    page.keyboard.press("/")
    page.keyboard.type("csv-1")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    page.wait_for_url("**/CSV-1.html")
    page.locator("#stage-0 .source > summary").press("Enter")
    expect(page.locator("#stage-0 .source")).to_have_attribute("open", "")


def test_each_stage_shows_its_whole_source_with_true_line_numbers(visit, site, cases):
    page = visit(site, "cases/CSV-1.html")
    assert page.locator("[data-same]").count() > 0
    for index, stage in enumerate(cases["CSV-1"]["stages"]):
        lines = page.locator(f"#stage-{index} [data-n]").evaluate_all(
            "ls => ls.map(l => [+l.dataset.n, l.textContent])"
        )
        assert lines == [[n, line] for n, line in enumerate(stage["source"].splitlines(keepends=True), 1)]


def test_the_downloads_give_the_same_row(visit, site, cases, caseforge, tmp_path):
    page = visit(site, "cases/CSV-1.v2.html")
    for name in ["JSON", "Source bundle"]:
        with page.expect_download() as started:
            page.get_by_text(name, exact=True).click()
        started.value.save_as(tmp_path / started.value.suggested_filename)
    with zipfile.ZipFile(tmp_path / "CSV-1.v2.zip") as bundle:
        assert bundle.read("CSV-1.v2/broken.py").decode() == cases["CSV-1.v2"]["stages"][0]["source"]
    caseforge("build", tmp_path / "CSV-1.v2.json", "--splits", "all=1", "--deny", "drift", "--out", tmp_path / "out")
    row = json.loads(next((tmp_path / "out/jsonl/cases").iterdir()).read_text())
    assert row["content_sha256"] == cases["CSV-1.v2"]["content_sha256"]


def test_a_case_shows_who_passes_which_suite_and_leads_to_its_tests(visit, suites_site):
    page = visit(suites_site, "cases/PARTS.html")
    rows = page.locator(".suites tbody tr")
    attempt = {row.locator("a").inner_text(): row.locator(".pill").nth(1).inner_text() for row in rows.all()}
    assert attempt == {"asserts": "failed", "calls": "failed", "io": "failed", "judged": "passed", "unit": "passed"}
    rows.get_by_role("link", name="judged").click()
    expect(page.locator(":target")).to_contain_text("float(open(sys.argv[2])")
    # A suite that a stage fails starts open.
    expect(page.locator("#stage-1 .checks:visible")).to_have_count(3)
    assert set(page.locator("#changes .file > summary").all_text_contents()) == {"rate.py"}

    page = visit(suites_site)
    page.select_option("[name=outcome]", "attempt: compile error")
    page.get_by_role("link", name="PYTEST", exact=True).click()
    expect(page.locator("#stage-1 .output")).to_be_visible()
    expect(page.locator("#stage-1 .output")).to_contain_text("SyntaxError")


def test_the_text_of_suites_stays_text(visit, awkward_suites):
    page = visit(awkward_suites, "cases/A.html")
    assert page.locator("#injected").count() == 0
    for part in [
        "#shared summary",
        "#shared pre",
        ".suites tbody",
        ".examples td",
        ".examples th",
        ".checks td",
        "ins",
    ]:
        assert any(MARKUP[:24] in text for text in page.locator(part).all_text_contents()), part


def test_it_reads_without_scripts(visit, site, cases):
    page = visit(site, java_script_enabled=False)
    expect(page.get_by_label("Search")).to_be_hidden()
    page.get_by_label("All cases").get_by_role("link").click()
    expect(page.locator(".cases tbody a")).to_have_count(len(cases))
    page.get_by_role("link", name="CSV-1", exact=True).click()
    expect(page.locator("#code")).to_contain_text("def solve(")
    expect(page.get_by_role("link", name="Source bundle")).to_be_visible()


def test_the_script_draws_the_rows_that_the_page_came_with(visit, awkward):
    describe = "all => all.map(it => [it.tagName, it.className, it.textContent, it.href ?? '', it.ariaLabel ?? ''])"
    pages = [visit(awkward, java_script_enabled=enabled) for enabled in (True, False)]
    drawn, written = [page.locator(".cases tbody *").evaluate_all(describe) for page in pages]
    assert drawn == written != []


def test_record_text_stays_text(visit, awkward):
    page = visit(awkward)
    page.get_by_label("Search").fill("ete")
    assert "Été" in listed(page)
    page.get_by_label("Search").fill("</script>")
    assert listed(page) == [MARKUP] and page.locator("#injected").count() == 0
    page.locator(".cases tbody a").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert MARKUP in page.title() and page.locator("#injected").count() == 0
    page.locator(".crumbs a").nth(1).click()
    expect(page.get_by_role("status")).to_have_text("1 of 3 cases")


def test_the_policy_stops_an_inline_script(visit, site):
    page = visit(site)
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in visit.problems.pop()


def test_pages_fit_a_phone_and_have_contrast_in_light_and_dark(visit, site, awkward, suites_site, awkward_suites):
    clipped = "cards => cards.filter(it => it.scrollWidth > it.offsetWidth).map(it => it.innerText.slice(0, 50))"
    pages = {
        site: [site / "index.html", site / "cases/CSV-1.html"],
        awkward: awkward.rglob("*.html"),
        suites_site: [suites_site / "cases/PARTS.html", suites_site / "cases/HELD.html"],
        awkward_suites: [awkward_suites / "cases/A.html"],
    }
    for root, files in pages.items():
        page = visit(root, viewport={"width": 375, "height": 700})
        for file in files:
            page.goto(file.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == 375, file
            assert page.locator(".card").evaluate_all(clipped) == [], file
            backgrounds = set()
            for scheme in ["light", "dark"]:
                page.emulate_media(color_scheme=scheme)
                backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
                contrast, element = page.evaluate(WORST_CONTRAST)
                assert contrast >= 4.5, (scheme, element)
            assert len(backgrounds) == 2
