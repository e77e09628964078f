// Searches, filters, sorts and pages the overview's list. `caseList` comes from list-data.js: `ids`, and columns that each
// hold their distinct `values` and, in `rows`, the number of every case's value. Text enters the page as text only.
// The address holds the list's state, and the controls and rows follow from it.
"use strict";

const byId = (id) => document.getElementById(id);
const form = byId("filters");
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
for (const { name, column } of caseList.facets) FILTERS[name] = [column, ({ choices }) => choices];

/** What a keyboard has in place of a typeset character, or of a letter that has no accent to take off. */
const PLAIN_FORMS = [
  [/[‘’‚‛ʼ′´]/g, "'"],
  [/[“”„‟«»″]/g, '"'],
  [/[‐-―−]/g, "-"],
  [/[\u00ad\u200b-\u200d\u2060\ufeff]/g, ""],
];
const PLAIN_LETTERS = { æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ħ: "h", ς: "σ" };

let state;
let found = [];
let searched;

const number = (count) => count.toLocaleString("en");
const amount = (count) => `${number(count)} ${count === 1 ? "case" : "cases"}`;
const sorted = (texts) => [...texts].sort(new Intl.Collator("en", { numeric: true }).compare);
const cell = (column, row) => column.values[column.rows[row]];

/** Without case, accents or typeset punctuation. */
function fold(text) {
  if (/^[\0-~]*$/.test(text)) return text.toLowerCase();
  for (const [typeset, plain] of PLAIN_FORMS) text = text.replace(typeset, plain);
  // Only the way through capitals turns ß and ẞ into ss, and ı into i.
  const caseless = text.normalize("NFKD").toLowerCase().toUpperCase().toLowerCase();
  return caseless.replace(/[\u0300-\u036f]/g, "").replace(/[æœøłđðþħς]/g, (letter) => PLAIN_LETTERS[letter]);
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
  const sought = fold(state.get("q") ?? "").trim();
  if (!sought) return rows;
  for (const word of new Set(sought.split(/\s+/))) {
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
  const exact = rows.findIndex((row) => searchedColumns()[0].values[row] === sought);
  if (exact > 0) rows.unshift(...rows.splice(exact, 1));
  return rows;
}

/** `sort` names a facet, after a minus for the descending order. Equal rows keep their order. */
function inOrder(rows) {
  const sort = state.get("sort");
  const facet = caseList.facets.find(({ name }) => sort === name || sort === `-${name}`);
  if (!facet) return rows;
  const sign = sort === facet.name ? 1 : -1;
  const keys = facet.column.values.map(({ rank }) => (rank === null ? Number.MAX_SAFE_INTEGER : sign * rank));
  return rows.sort((left, right) => keys[facet.column.rows[left]] - keys[facet.column.rows[right]]);
}

const query = () => (String(state) ? `?${state}` : "");

function facetCell({ label, column }, row) {
  const made = element("td", { className: "facet" }, cell(column, row).text);
  made.dataset.heading = label;
  return made;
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
  const facets = caseList.facets.map((facet) => facetCell(facet, row));
  return element("tr", {}, ...cells.map((children) => element("td", {}, ...children)), ...facets);
}

const pageCount = () => Math.max(1, Math.ceil(found.length / caseList.pageSize));
const currentPage = () => Math.min(Math.max(1, parseInt(state.get("page"), 10) || 1), pageCount());

function draw() {
  const page = currentPage();
  const rows = found.slice((page - 1) * caseList.pageSize, page * caseList.pageSize);
  document.querySelector(".cases tbody").replaceChildren(...rows.map(tableRow));
  // The page of a case hands the state back through its own links.
  for (const link of document.querySelectorAll('a[href^="cases/"]')) {
    link.setAttribute("href", link.getAttribute("href").split("?")[0] + query());
  }
  const isFiltered = ["q", ...Object.keys(FILTERS)].some((parameter) => state.has(parameter));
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
    history.replaceState(null, "", `${location.pathname}${query()}#cases`);
  } catch {
    // Some browsers refuse this for files, or when it happens often. The list works without it.
  }
}

function refresh() {
  found = inOrder(matchingRows());
  draw();
}

/** Sets the controls from the state. A choice is its option's `choice`, since "" is a category too. */
function restore() {
  form.elements.q.value = state.get("q") ?? "";
  for (const select of form.querySelectorAll("select")) {
    const choice = state.get(select.name);
    const isChosen = (option) => option.choice === choice;
    if (select.name in FILTERS && ![...select.options].some(isChosen)) {
      select.append(element("option", { choice }, `${shown(choice)} (0)`));
    }
    select.selectedIndex = Math.max(0, [...select.options].findIndex(isChosen));
  }
  refresh();
}

function followAddress() {
  state = new URLSearchParams(location.search);
  restore();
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
form.elements.sort?.append(element("option", { choice: null }, "Id"));
for (const { name, choices, orders } of caseList.facets) {
  const labels = new Map(choices);
  fillChoices(name, [...labels.keys()], (choice) => labels.get(choice));
  [name, `-${name}`].forEach((choice, at) => form.elements.sort.append(element("option", { choice, value: choice }, orders[at])));
}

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
  state = new URLSearchParams(state.has("sort") ? { sort: state.get("sort") } : {});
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
  try {
    history.pushState(null, "", link.href);
  } catch {
    // The browser then follows the link itself.
    return;
  }
  event.preventDefault();
  followAddress();
  byId("cases").scrollIntoView();
  byId("clear").focus({ preventScroll: true });
});
// Back and Forward change the address of this page, or bring the page back as it was left.
window.addEventListener("popstate", followAddress);
window.addEventListener("pageshow", ({ persisted }) => persisted && followAddress());

form.hidden = false;
byId("plain").remove();
followAddress();
(window.requestIdleCallback ?? setTimeout)(searchedColumns);
