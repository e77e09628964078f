// Searches, filters and pages the overview's list. `caseList` comes from list-data.js: `ids`, and columns that each
// hold their distinct `values` and, in `rows`, the number of every case's value. Text enters the page as text only.
"use strict";

const byId = (id) => document.getElementById(id);
const form = byId("filters");
const PARAMETERS = ["q", "split", "category", "outcome", "status", "group", "page"];
const STATUSES = {
  included: "Repair included",
  withheld: "Repair withheld",
  absent: "No repair",
  drifted: "Drifted",
  unstable: "Unstable",
};

/** By filter: its column, and which of the filter's choices a value of that column has. */
const FILTERS = {
  split: [caseList.split, (split) => [split]],
  category: [caseList.category, (category) => [category]],
  group: [caseList.group, (group) => [group]],
  outcome: [caseList.state, ([, outcomes]) => outcomes],
  status: [caseList.state, ([, , statuses]) => statuses],
};

let state = new URLSearchParams(location.search);
let found = [];
let searched;

const number = (count) => count.toLocaleString("en");
const amount = (count) => `${number(count)} ${count === 1 ? "case" : "cases"}`;
const sorted = (texts) => [...texts].sort(new Intl.Collator("en", { numeric: true }).compare);
const cell = (column, row) => column.values[column.rows[row]];

/** Without case or accents. */
function fold(text) {
  return /^[ -~]*$/.test(text) ? text.toLowerCase() : text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

/** As on the other pages: cut short, with characters that would hide or reorder text spelt out. */
function shown(text) {
  const characters = [...text];
  const short = characters.length > 200 ? `${characters.slice(0, 200).join("")}…` : text;
  const hidden = /[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return short.replace(hidden, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function searchedColumns() {
  const { ids, title, symptom, cause, contract, family, evaluationGroup, category } = caseList;
  searched ??= [{ values: ids, rows: ids.map((_, row) => row) }, title, symptom, cause, contract, family, evaluationGroup, category]
    .map(({ values, rows }) => ({ values: values.map(fold), rows }));
  return searched;
}

/** The rows that pass every filter and hold every word. A case whose id is the whole query comes first. */
function matchingRows() {
  let rows = caseList.ids.map((_, row) => row);
  for (const [filter, [column, choicesOf]] of Object.entries(FILTERS)) {
    const choice = state.get(filter);
    if (choice === null) continue;
    const passes = column.values.map((value) => choicesOf(value).includes(choice));
    rows = rows.filter((row) => passes[column.rows[row]]);
  }
  const query = fold(state.get("q") ?? "").trim();
  if (!query) return rows;
  for (const word of new Set(query.split(/\s+/))) {
    const holds = new Uint8Array(caseList.ids.length);
    for (const { values, rows: numbers } of searchedColumns()) {
      // By distinct text: 0 while it is unread, then 1 if it holds the word and -1 if not.
      const verdicts = new Int8Array(values.length);
      for (let at = 0; at < rows.length; at++) {
        const row = rows[at];
        if (holds[row]) continue;
        const text = numbers[row];
        if ((verdicts[text] ||= values[text].includes(word) ? 1 : -1) > 0) holds[row] = 1;
      }
    }
    rows = rows.filter((row) => holds[row]);
  }
  const exact = rows.findIndex((row) => searchedColumns()[0].values[row] === query);
  if (exact > 0) rows.unshift(...rows.splice(exact, 1));
  return rows;
}

function tableRow(row) {
  const id = caseList.ids[row];
  const href = `cases/${encodeURIComponent(caseList.stems[row] || id)}.html`;
  const headline = cell(caseList.title, row).trim() || cell(caseList.symptom, row);
  const signs = cell(caseList.state, row)[0].map(([tone, label, meaning]) =>
    element("span", { className: `sign ${tone}`, role: "img", title: meaning, ariaLabel: meaning }, label),
  );
  const cells = [
    [element("a", { className: "id", href }, shown(id)), " ", element("span", {}, shown(headline))],
    [shown(cell(caseList.category, row)) || "No category"],
    [element("span", { className: "tag" }, shown(cell(caseList.split, row)))],
    signs,
  ];
  return element("tr", {}, ...cells.map((children) => element("td", {}, ...children)));
}

const pageCount = () => Math.max(1, Math.ceil(found.length / caseList.pageSize));
const currentPage = () => Math.min(Math.max(1, parseInt(state.get("page"), 10) || 1), pageCount());

function draw() {
  const page = currentPage();
  const rows = found.slice((page - 1) * caseList.pageSize, page * caseList.pageSize);
  document.querySelector(".cases tbody").replaceChildren(...rows.map(tableRow));
  const isFiltered = PARAMETERS.some((parameter) => parameter !== "page" && state.has(parameter));
  byId("count").textContent = `${isFiltered ? `${number(found.length)} of ` : ""}${amount(caseList.ids.length)}`;
  byId("clear").hidden = !isFiltered;
  byId("group").hidden = !state.has("group");
  byId("group").textContent = `Group ${shown(state.get("group") ?? "")}`;
  byId("none").hidden = found.length > 0;
  byId("pages").hidden = pageCount() === 1;
  byId("pages").firstElementChild.textContent = `Page ${number(page)} of ${number(pageCount())}`;
  // Not `disabled`, which would drop the keyboard's focus on the last page.
  byId("previous").setAttribute("aria-disabled", page === 1);
  byId("next").setAttribute("aria-disabled", page === pageCount());
}

/** Keeps the state in the address, for the back button and for links. */
function remember() {
  try {
    history.replaceState(null, "", `?${state}#cases`);
  } catch {
    // Some browsers refuse this for files, or when it happens often. The list works without it.
  }
}

function refresh() {
  found = matchingRows();
  draw();
}

/** Sets the controls from the state. A choice is its option's `choice`, since "" is a category too. */
function restore() {
  form.elements.q.value = state.get("q") ?? "";
  for (const select of form.querySelectorAll("select")) {
    const choice = state.get(select.name);
    if (![...select.options].some((option) => option.choice === choice)) {
      select.append(element("option", { choice }, `${shown(choice)} (0)`));
    }
    select.selectedIndex = [...select.options].findIndex((option) => option.choice === choice);
  }
  refresh();
}

function fillChoices(filter, known, label) {
  const [column, choicesOf] = FILTERS[filter];
  const perValue = new Uint32Array(column.values.length);
  column.rows.forEach((value) => perValue[value]++);
  const counts = new Map(known.map((choice) => [choice, 0]));
  column.values.forEach((value, at) => {
    for (const choice of choicesOf(value)) counts.set(choice, (counts.get(choice) ?? 0) + perValue[at]);
  });
  const options = document.createDocumentFragment();
  options.append(element("option", { choice: null }, "Any"));
  for (const [choice, count] of counts) {
    options.append(element("option", { choice, value: choice }, `${label(choice)} (${number(count)})`));
  }
  form.elements[filter].replaceChildren(options);
}

fillChoices("split", caseList.splits, shown);
fillChoices("category", sorted(caseList.category.values), (category) => shown(category) || "No category");
fillChoices("outcome", sorted(caseList.state.values.flatMap(([, outcomes]) => outcomes)), shown);
fillChoices("status", Object.keys(STATUSES), (status) => STATUSES[status]);

form.addEventListener("input", ({ target }) => {
  const value = target.name === "q" ? target.value || null : target.selectedOptions[0].choice;
  if (value === null) state.delete(target.name);
  else state.set(target.name, value);
  state.delete("page");
  refresh();
  remember();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  document.querySelector(".cases a")?.focus();
});
byId("clear").addEventListener("click", () => {
  state = new URLSearchParams();
  restore();
  remember();
  form.elements.q.focus();
});
for (const [button, step] of [["previous", -1], ["next", 1]]) {
  byId(button).addEventListener("click", () => {
    state.set("page", Math.min(Math.max(1, currentPage() + step), pageCount()));
    draw();
    remember();
    if (byId("count").getBoundingClientRect().top < 0) byId("cases").scrollIntoView();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey || form.contains(event.target)) return;
  event.preventDefault();
  form.elements.q.focus();
});
// The charts link to filtered lists. Following such a link here saves loading the data again.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="index.html?"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  state = new URLSearchParams(link.search);
  restore();
  remember();
  byId("cases").scrollIntoView();
  byId("clear").focus({ preventScroll: true });
});

form.hidden = false;
byId("plain").remove();
restore();
(window.requestIdleCallback ?? setTimeout)(searchedColumns);
