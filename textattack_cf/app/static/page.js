// The page's main script: the text boxes, the prediction, the search and its result cards.
// A tab's state is kept in sessionStorage, so it outlasts a reload.

import { Card } from "./card.js";
import { Decisions } from "./decisions.js";
import { RowList } from "./rows.js";
import { $, ask, newId, onEnter, same, say, show } from "./server.js";

const boxes = [...document.querySelectorAll("#text textarea")];
const settings = $("#settings");
const dialog = $("dialog");
// The key names the model, since another may be served at this address later.
const storageKey = JSON.stringify([$("main").dataset.model, boxes.length]);
const stored = JSON.parse(sessionStorage.getItem(storageKey)) ?? {};
const decisions = new Decisions(stored, render, restore);
const rows = $("#filter") && new RowList(stored.rows, pick, render);
let cards = [];
let reopened = null; // the card in the dialog
let search = null; // the request of the search that is under way
let pickedRow = stored.text?.row ?? null;
let picking = null; // the request for a picked row's texts
let asked = null; // the text whose prediction is shown, or on its way

const typed = () => ({ texts: boxes.map((box) => box.value), row: pickedRow });
const chosen = () => Object.fromEntries(new FormData(settings));
const shownResults = () => cards.map((card) => card.result);
const isUnsaved = (result) => Boolean(result.draft || result.problem);

// Redraws the cards and stores the tab's state. Call it after every change.
function render() {
  for (const card of cards) card.render(typed().texts);
  reopened?.render();
  const results = new Set([...shownResults(), ...[reopened?.result ?? {}].filter(isUnsaved)]);
  const state = {
    text: typed(),
    isPredicted: Boolean(asked),
    settings: chosen(),
    search,
    status: $("#status").textContent,
    results: [...results],
    saved: Object.fromEntries([...results].map(({ id }) => [id, decisions.saved[id]])),
    waiting: decisions.waiting,
    rows: rows?.state,
  };
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(state));
  } catch (error) {
    sessionStorage.removeItem(storageKey);
    console.warn("This text is too long to outlast a reload.", error);
  }
}

// New results go on top. Cards that stay are not moved, so one being typed in keeps the focus.
function setResults(added, keeps = () => true) {
  for (const card of cards) if (!keeps(card.result)) card.element.remove();
  const fresh = added.map((result) => new Card(result, decisions));
  $("#cards").prepend(...fresh.map((card) => card.element));
  cards = [...fresh, ...cards.filter((card) => keeps(card.result))];
  cards.forEach((card, at) => card.name(at + 1));
  render();
}

// Gives a decision's result. Every card that shows it shares the one object.
function resultOf({ id, origin, offered }) {
  return [...shownResults(), reopened?.result].find((each) => each?.id === id) ?? { id, origin, offered };
}

// A decision that was not saved goes back into its card, unless a later one has overtaken it.
function restore(decision, problem) {
  if (decisions.isWaiting(decision.id)) return;
  const result = resultOf(decision);
  const { texts, label, label_chosen } = decision;
  if (decision.isTyped) result.draft ??= { texts, label, label_chosen };
  result.problem = problem;
  if (result !== reopened?.result && !shownResults().includes(result)) setResults([result]);
}

// Here and below, `mine` is this call's request. Its answer is dropped if a later one has replaced it.
async function predict() {
  const mine = (asked = typed());
  show($("#prediction"), '<p class="note">Predicting…</p>');
  render();
  const { html, is_long, error } = await ask("predict", mine);
  if (mine !== asked) return;
  show($("#prediction"), html, error);
  if (is_long) $("#effects button").onclick = () => measure(mine);
  else if (!error) measure(mine);
}

async function measure(mine) {
  show($("#effects"), '<p class="note">Measuring each word’s effect…</p>');
  const { html, error } = await ask("effects", mine);
  if (mine === asked) show($("#effects"), html, error);
}

async function pick(row) {
  const mine = (picking = { texts: [], row });
  const { texts, error } = await ask("row", mine);
  if (mine !== picking) return; // Another was picked meanwhile, or something was typed.
  if (error) return show($("#prediction"), "", error);
  boxes.forEach((box, at) => (box.value = texts[at]));
  rows.mark((pickedRow = row));
  predict();
}

// Starts or rejoins a search, and polls it until it ends.
async function follow(mine) {
  search = mine;
  $("#stop").disabled = false;
  say($("#status"), mine.stop ? "Stopping…" : "Searching…");
  render();
  let answer = await ask("search", mine);
  while (!answer.error && !answer.results) {
    if (mine === search && !mine.stop) say($("#status"), answer.status);
    answer = await ask("watch", { id: mine.id, stop: mine.stop || mine !== search });
  }
  if (mine !== search) return;
  search = null;
  $("#stop").disabled = true;
  say($("#status"), answer.error ?? answer.status, answer.error && "problem");
  if (answer.error) return render();
  const found = answer.results.map((result) => ({ ...result, id: idFor(result), searched: mine.texts }));
  setResults(found, isUnsaved);
}

// Gives a result a new id, or that of a decision on the same text which no other card is editing.
function idFor({ origin, offered }) {
  const isFree = (decision) => decision.id !== reopened?.result.id && !isUnsaved(resultOf(decision));
  const isIt = (decision) => decision.origin === origin && same(decision.texts, offered);
  return decisions.all.find((decision) => isIt(decision) && isFree(decision))?.id ?? newId();
}

$("#text").onsubmit = (event) => {
  event.preventDefault();
  predict();
};

for (const box of boxes) {
  box.oninput = () => {
    asked = picking = null;
    rows?.mark(null);
    show($("#prediction"), "");
    render();
  };
  onEnter(box, predict);
}

settings.oninput = render;
settings.onsubmit = (event) => {
  event.preventDefault();
  if (!asked) predict();
  follow({ ...typed(), ...chosen(), id: newId() });
};

$("#stop").onclick = () => {
  search.stop = true;
  say($("#status"), "Stopping…");
  render();
};

$("#decisions").onclick = ({ target }) => {
  if (target.matches(".everything")) {
    decisions.everything = true;
    decisions.sync();
  } else if (target.dataset.id) {
    closeReopened();
    reopened = new Card(resultOf(decisions.on(target.dataset.id)), decisions);
    reopened.name("reopened");
    dialog.prepend(reopened.element);
    render();
    dialog.showModal();
  }
};

function closeReopened() {
  if (!reopened) return;
  const { result, element } = reopened;
  reopened = null;
  element.remove();
  setResults(isUnsaved(result) && !shownResults().includes(result) ? [result] : []);
  $(`[data-id="${CSS.escape(result.id)}"]`)?.focus({ preventScroll: true });
}

// This event comes late, perhaps after the dialog has been opened again.
dialog.onclose = () => dialog.open || closeReopened();

addEventListener("focus", () => decisions.sync());
addEventListener("beforeunload", (event) => decisions.waiting.length && event.preventDefault());

stored.text?.texts.forEach((text, at) => (boxes[at].value = text));
for (const [name, value] of Object.entries(stored.settings ?? {})) settings.elements[name].value = value;
say($("#status"), stored.status ?? "");
setResults(stored.results ?? []);
if (stored.isPredicted) predict();
if (stored.search) follow(stored.search);
decisions.sync();
