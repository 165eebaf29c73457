"use strict";
// Only one page of rows is ever in the document, which keeps large audits quick.
// Texts reach it as text nodes, never as markup.
const PAGE_SIZE = 25;
const CONTEXT = 160;

const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("data").textContent);
const form = byId("filters");
const { text, tag, before, after } = form.elements;
const sortKeys = {
  row: (row) => [row.row],
  before: (row) => row.before,
  after: (row) => row.after,
  edits: (row) => row.edits && [row.edits],
};
const view = { matches: rows, page: 0, sort: "row", direction: 1, pattern: {} };

const spaced = (name) => name.replaceAll("_", " ");
const counted = (number) => number.toLocaleString("en");

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function unchanged(kept) {
  const characters = [...kept];
  if (characters.length < 3 * CONTEXT) return [kept];
  const gap = element("button", "gap", "…");
  gap.title = "Show the whole text";
  gap.onclick = () => gap.replaceWith(characters.slice(CONTEXT, -CONTEXT).join(""));
  return [characters.slice(0, CONTEXT).join(""), gap, characters.slice(-CONTEXT).join("")];
}

function diff(fields) {
  return fields.map(([field, runs]) => {
    const node = element("div", "diff", fields.length > 1 && element("span", "field", field));
    node.dir = "auto";
    for (const [kept, removed, added] of runs) {
      node.append(...unchanged(kept));
      if (removed) node.append(element("del", "", removed));
      if (added) node.append(element("ins", "", added));
    }
    return node;
  });
}

function verdict(pair) {
  if (!pair) return [];
  const [label, probability] = pair;
  return [element("span", "label", label), " ", element("span", "sure", `${(100 * probability).toFixed(1)}%`)];
}

function tableRow(row) {
  const tags = row.tags.filter((name) => name !== "flipped");
  const remarks = element("div", "remarks",
    ...tags.map((name) => element("span", `tag ${name}`, spaced(name))), row.notes?.join(" "));
  const correction = row.correction
    ? [element("div", "remarks", "The edit that corrects it:"), ...diff(row.correction)] : [];
  const gold = row.gold && row.gold !== row.before?.[0] && element("div", "sure", `gold: ${row.gold}`);
  return element("tr", "",
    element("td", "number sure", row.row),
    element("td", "text", ...diff(row.diff), remarks, ...correction),
    element("td", "", ...verdict(row.before), gold),
    element("td", "", ...verdict(row.after)),
    element("td", "number", row.edits));
}

function searchable(row) {
  const side = (changed) => row.diff.map(([, runs]) => runs.map((run) => run[0] + run[changed]).join(""));
  return (row.searchable ??= [...side(1), ...side(2), ...(row.notes ?? [])].join("\n").toLowerCase());
}

function matches(row, query) {
  const { word, swap } = view.pattern;
  return (!query.tag || row.tags.includes(query.tag))
    && (!query.before || row.before?.[0] === query.before)
    && (!query.after || row.after?.[0] === query.after)
    && (!word || row.words?.includes(word))
    && (!swap || row.swaps?.some(([old, added]) => old === swap[0] && added === swap[1]))
    && (!query.text || searchable(row).includes(query.text));
}

function compare(first, second) {
  const [a, b] = [sortKeys[view.sort](first), sortKeys[view.sort](second)];
  // Rows without the value come last in both directions.
  if (!a || !b) return !a - !b;
  const place = a.findIndex((value, index) => value !== b[index]);
  return place < 0 ? 0 : view.direction * (a[place] < b[place] ? -1 : 1);
}

function showPage(page) {
  view.page = page;
  const start = page * PAGE_SIZE;
  const total = view.matches.length;
  const shown = view.matches.slice(start, start + PAGE_SIZE);
  byId("table").tBodies[0].replaceChildren(...shown.map(tableRow));
  const range = total ? `${counted(start + 1)}–${counted(start + shown.length)} of ${counted(total)}` : "No";
  byId("count").textContent = total === rows.length
    ? `${range} rows` : `${range} matching rows, among ${counted(rows.length)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + PAGE_SIZE >= total;
}

function refresh() {
  const { word, swap } = view.pattern;
  const query = { text: text.value.trim().toLowerCase(), tag: tag.value, before: before.value, after: after.value };
  view.matches = rows.filter((row) => matches(row, query)).sort(compare);
  byId("pattern").hidden = !word && !swap;
  byId("pattern").textContent = `× ${word ?? swap?.join(" → ")}`;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = view.direction > 0 ? "ascending" : "descending";
    button.parentNode.ariaSort = button.dataset.sort === view.sort ? order : null;
  }
  showPage(0);
}

function setFilters({ word, swap, ...values }) {
  for (const control of [text, tag, before, after]) control.value = values[control.name] ?? "";
  view.pattern = { word, swap };
  refresh();
}

function fill(select, valuesOf, title) {
  const counts = new Map();
  for (const value of rows.flatMap(valuesOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
  for (const [value, count] of [...counts].sort((a, b) => b[1] - a[1])) {
    select.add(new Option(`${title(value)} (${counted(count)})`, value));
  }
}

fill(tag, (row) => row.tags, spaced);
fill(before, (row) => row.before?.[0] ?? [], (label) => `from ${label}`);
fill(after, (row) => row.after?.[0] ?? [], (label) => `to ${label}`);
form.oninput = refresh;
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => setFilters({});
byId("pattern").onclick = () => { view.pattern = {}; refresh(); };
byId("previous").onclick = () => showPage(view.page - 1);
byId("next").onclick = () => showPage(view.page + 1);
for (const link of document.querySelectorAll("[data-filters]")) {
  link.onclick = () => setFilters(JSON.parse(link.dataset.filters));
}
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    view.direction = view.sort === button.dataset.sort ? -view.direction : 1;
    view.sort = button.dataset.sort;
    refresh();
  };
}
refresh();
