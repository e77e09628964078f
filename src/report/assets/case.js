// Completes the page of a case from its pack, which is `casePack`.

/** The parts are markup that the report wrote and escaped, as the page itself is. */
function putBack(parts) {
  const template = Object.assign(document.createElement("template"), { innerHTML: new TextDecoder().decode(parts) });
  document.querySelectorAll(".packed").forEach((place, index) => {
    place.replaceWith(...template.content.children[index].childNodes);
  });
  for (const fold of document.querySelectorAll("details[data-same]")) {
    const copy = document.getElementById(fold.dataset.same).cloneNode(true);
    copy.removeAttribute("id");
    copy.querySelectorAll("[data-n]").forEach((line, index) => (line.dataset.n = Number(fold.dataset.from) + index));
    fold.lastElementChild.replaceWith(copy);
  }
}

function downloadButton(label, fileName, makeBlob) {
  const link = Object.assign(document.createElement("a"), { download: fileName });
  const button = Object.assign(document.createElement("button"), { type: "button", className: "button" });
  button.textContent = label;
  button.addEventListener("click", () => {
    link.href ||= URL.createObjectURL(makeBlob());
    link.click();
  });
  return button;
}

function offerDownloads(heading, stem, files) {
  const [[, record]] = files;
  const buttons = Object.assign(document.createElement("p"), { className: "downloads" });
  buttons.append(
    downloadButton("JSON", `${stem}.json`, () => new Blob([record], { type: "application/json" })),
    downloadButton("Source bundle", `${stem}.zip`, () => zipOf(files)),
  );
  heading.append(buttons);
}

/** The list hands its search and filters on in the address, since pages from disk may share no storage. */
function keepListState() {
  for (const link of document.querySelectorAll('a[href^="../"]')) {
    if (!link.search) link.search = location.search;
  }
}

/** Code scrolls sideways on a narrow screen, and not every browser lets the keyboard reach it by itself. */
function makeScrollingCodeFocusable() {
  const observer = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
      else target.removeAttribute("tabindex");
    }
  });
  document.querySelectorAll(".code").forEach((code) => observer.observe(code));
}

const heading = document.querySelector("[data-stem]");
const { stem } = heading.dataset;
// Without its pack, or with that of another report, the page goes on saying what it lacks.
const entries = typeof casePack === "undefined" ? new Map() : unpack(casePack);
const files = [...entries].filter(([path]) => path.startsWith(`${stem}/`));
if (entries.has(`${stem}.html`)) putBack(entries.get(`${stem}.html`));
if (files.length > 0) offerDownloads(heading, stem, files);
if (location.search) keepListState();
makeScrollingCodeFocusable();
