"use strict";
// Only one page of rows is ever in the document, which keeps large audits quick.
// Texts reach it as text nodes, never as markup.
const PAGE_SIZE = 25;
const CONTEXT = 160;
const NO_ANSWER = "(no answer)";

const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("data").textContent);
const form = byId("filters");
const { text, tag, gold, before, after } = form.elements;
const sortKeys = {
  row: (row) => [row.row],
  before: (row) => row.before,
  after: (row) => row.after,
  edits: (row) => row.edits && [row.edits],
};
// The view lives in the address, so that a reload or the Back button keeps it.
const view = () => Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
const address = (values) => `#rows?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;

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

function wordEffects(pieces) {
  const node = element("div", "effects", ...pieces.map(([piece, effect, shade, isIgnored]) => {
    if (effect === null) return piece;
    const word = element("span", isIgnored ? "ignored" : effect > 0 ? "for" : "against", piece);
    word.style.setProperty("--shade", Math.abs(shade));
    word.title = isIgnored ? "ignored" : `${effect > 0 ? "+" : ""}${effect}`;
    return word;
  }));
  node.dir = "auto";
  return node;
}

function scored(pair) {
  if (!pair) return [];
  const [label, probability] = pair;
  return [element("span", "label", label), " ", element("span", "sure", `${(100 * probability).toFixed(1)}%`)];
}

function tableRow(row) {
  const tags = row.tags.filter((name) => name !== "flipped");
  const remarks = element("div", "remarks",
    ...tags.map((name) => element("span", `tag ${name.replaceAll(" ", "-")}`, spaced(name))), [row.reason, ...(row.notes ?? [])].join(" "));
  const nearest = (row.nearest ?? []).map((near) => element("div", "remarks nearest",
    `training row ${near.row}, `, element("span", "label", near.label), `: ${near.text}`));
  const correction = row.correction
    ? [element("div", "remarks", "The edit that corrects it:"), ...diff(row.correction)] : [];
  const yours = row.gold && row.gold !== row.before?.[0] && element("div", "sure", `your label: ${row.gold}`);
  return element("tr", "",
    element("td", "number sure", row.row),
    element("td", "text", ...(row.effects && !row.after ? [] : diff(row.diff)),
      ...(row.effects ?? []).map(wordEffects), remarks, ...correction, ...nearest),
    element("td", "", ...scored(row.before), yours),
    element("td", "", ...scored(row.after)),
    element("td", "number", row.edits));
}

function searchable(row) {
  const side = (changed) => row.diff.map(([, runs]) => runs.map((run) => run[0] + run[changed]).join(""));
  return (row.searchable ??= [...side(1), ...side(2)].join("\n").toLowerCase());
}

function matches(row, query) {
  const { word, removed = "", added = "" } = query;
  return (!query.tag || row.tags.includes(query.tag))
    && (!query.reason || row.reason === query.reason)
    && (!query.gold || row.gold === query.gold)
    && (!query.before || (row.before?.[0] ?? NO_ANSWER) === query.before)
    && (!query.after || row.after?.[0] === query.after)
    && (!word || row.words?.includes(word))
    && (!(removed || added) || row.swaps?.some((swap) => swap[0] === removed && swap[1] === added))
    && (!query.text || searchable(row).includes(query.text.trim().toLowerCase()));
}

function compare(first, second, { sort, down }) {
  const [a, b] = [first, second].map(sortKeys[sort] ?? sortKeys.row);
  // Rows without the value come last in both directions.
  if (!a || !b) return !a - !b;
  const place = a.findIndex((value, index) => value !== b[index]);
  return place < 0 ? 0 : (down ? -1 : 1) * (a[place] < b[place] ? -1 : 1);
}

function refresh() {
  const query = view();
  // Filtered by a finding, a row shows that finding's edit in place of the search's.
  const shownAs = (row) => row.tried?.[query.tag]
    ? { row: row.row, gold: row.gold, tags: [query.tag], ...row.tried[query.tag] } : row;
  const found = rows.map(shownAs).filter((row) => matches(row, query)).sort((a, b) => compare(a, b, query));
  const start = (Number(query.page) || 0) * PAGE_SIZE;
  const shown = found.slice(start, start + PAGE_SIZE);
  byId("table").tBodies[0].replaceChildren(...shown.map(tableRow));
  const range = shown.length ? `${counted(start + 1)}–${counted(start + shown.length)} of ${counted(found.length)}` : "No";
  byId("count").textContent = found.length === rows.length
    ? `${range} rows` : `${range} matching rows, among ${counted(rows.length)}`;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= found.length;
  for (const control of [text, tag, gold, before, after]) control.value = query[control.name] ?? "";
  const swap = (query.removed || query.added) && `${query.removed ?? ""} → ${query.added ?? ""}`;
  const pattern = query.word || query.reason || swap;
  byId("pattern").hidden = !pattern;
  byId("pattern").textContent = `× ${pattern}`;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = query.down ? "descending" : "ascending";
    button.parentNode.ariaSort = button.dataset.sort === (query.sort ?? "row") ? order : null;
  }
}

function change(values) {
  history.replaceState(null, "", address({ ...view(), page: 0, ...values }));
  refresh();
}

function turn(pages) {
  change({ page: (Number(view().page) || 0) + pages });
  byId("rows").scrollIntoView();
}

function follow() {
  refresh();
  if (location.hash.startsWith("#rows")) byId("rows").scrollIntoView();
}

function fill(select, valuesOf, title) {
  const counts = new Map();
  for (const value of rows.flatMap(valuesOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
  for (const [value, count] of [...counts].sort((a, b) => b[1] - a[1])) {
    select.add(new Option(`${title(value)} (${counted(count)})`, value));
  }
}

fill(tag, (row) => row.tags, spaced);
fill(gold, (row) => row.gold ?? [], (label) => `labelled ${label}`);
fill(before, (row) => row.before?.[0] ?? NO_ANSWER, (label) => `from ${label}`);
fill(after, (row) => row.after?.[0] ?? [], (label) => `to ${label}`);
form.oninput = ({ target }) => change({ [target.name]: target.value });
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => change(Object.fromEntries(Object.keys(view()).map((name) => [name, ""])));
byId("pattern").onclick = () => change({ word: "", reason: "", removed: "", added: "" });
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
for (const link of document.querySelectorAll("a[href^='#rows']")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", link.hash);
    follow();
  };
}
for (const button of document.querySelectorAll("[data-sort]")) {
  const { sort } = button.dataset;
  button.onclick = () => change({ sort, down: (view().sort ?? "row") === sort && !view().down });
}
onhashchange = follow;
follow();
