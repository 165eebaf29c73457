// The text, the search and the list of decisions. A tab's state outlasts a reload.

import { Card } from "./card.js";
import { $, ask, say, show } from "./server.js";

const boxes = [...document.querySelectorAll("#text textarea")];
const settings = $("#settings");
const dialog = $("dialog");
// Another model may be served at this address later.
const storageKey = JSON.stringify([$("header").textContent, $("#target").textContent, boxes.length]);
const stored = JSON.parse(sessionStorage.getItem(storageKey)) ?? {};
let cards = [];
let reopened = null;
let search = null;
let asked = null; // the text whose prediction is shown, or on its way
let listings = 0;

const typed = () => ({ texts: boxes.map((box) => box.value), row: $("#row")?.value || null });
const chosen = () => Object.fromEntries(new FormData(settings));

const book = {
  decided: {},
  everything: false,
  changed() {
    const held = [...cards, ...(reopened?.isUnsaved ? [reopened] : [])].map((card) => card.state);
    const state = { text: typed(), settings: chosen(), search, cards: held };
    Object.assign(state, { isPredicted: Boolean(asked), status: $("#status").textContent });
    try {
      sessionStorage.setItem(storageKey, JSON.stringify(state));
    } catch (error) {
      console.warn("This text is too long to outlast a reload.", error);
    }
  },
  async decide(decision) {
    const answer = await ask("decide", decision);
    if (!answer.error) await this.refresh();
    return answer;
  },
  async refresh() {
    const turn = ++listings;
    const { html, decided, error } = await ask("decisions", { everything: this.everything });
    if (turn !== listings) return;
    // Only on a change, or a click that also focuses the window would miss its button.
    if (error || html !== this.html) show($("#decisions"), html, error);
    this.html = html;
    this.decided = decided ?? this.decided;
    for (const card of [...cards, reopened]) card?.sync();
  },
};

function setCards(list) {
  // Those that stay are not moved, so that one being typed in keeps the focus.
  for (const card of cards) if (!list.includes(card)) card.element.remove();
  $("#cards").prepend(...list.filter((card) => !cards.includes(card)).map((card) => card.element));
  cards = list;
  cards.forEach((card, at) => card.name(at + 1));
  book.changed();
}

async function predict() {
  const mine = (asked = typed());
  show($("#prediction"), '<p class="note">Predicting…</p>');
  book.changed();
  const { html, error } = await ask("predict", mine);
  if (mine === asked) show($("#prediction"), html, error);
}

async function follow(mine) {
  search = mine;
  $("#stop").disabled = false;
  say($("#status"), mine.stop ? "Stopping…" : "Searching…");
  book.changed();
  let answer = await ask("search", mine);
  while (!answer.error && !answer.cards) {
    if (mine === search && !mine.stop) say($("#status"), answer.status);
    answer = await ask("watch", { id: mine.id, stop: mine.stop || mine !== search });
  }
  if (mine !== search) return;
  search = null;
  $("#stop").disabled = true;
  say($("#status"), answer.error ?? answer.status, answer.error && "problem");
  const unseen = (answer.cards ?? []).filter(({ key }) => !cards.some((card) => card.state.key === key));
  setCards([...unseen.map((state) => new Card(state, book)), ...cards]);
}

$("#text").onsubmit = (event) => {
  event.preventDefault();
  predict();
};

for (const box of boxes) {
  box.oninput = () => {
    if ($("#row")) $("#row").value = "";
    asked = null;
    show($("#prediction"), "");
    book.changed();
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    predict();
  };
}

$("#row")?.addEventListener("change", async ({ target }) => {
  const row = target.value;
  if (!row) return;
  const { texts, error } = await ask("row", typed());
  if (row !== target.value) return; // Another was picked meanwhile, or something was typed.
  if (error) return show($("#prediction"), "", error);
  boxes.forEach((box, at) => (box.value = texts[at]));
  predict();
});

settings.oninput = () => book.changed();
settings.onsubmit = (event) => {
  event.preventDefault();
  if (!asked) predict();
  setCards(cards.filter((card) => card.isUnsaved));
  follow({ ...typed(), ...chosen(), id: crypto.getRandomValues(new Uint32Array(4)).join("-") });
};

$("#stop").onclick = () => {
  search.stop = true;
  say($("#status"), "Stopping…");
  book.changed();
};

$("#decisions").onclick = ({ target }) => {
  if (target.id === "everything") {
    book.everything = true;
    book.refresh();
  } else if (target.dataset.key) {
    const { key } = target.dataset;
    const { warning, ...draft } = book.decided[key];
    reopened = new Card({ key, draft }, book);
    reopened.name("reopened");
    dialog.prepend(reopened.element);
    dialog.showModal();
  }
};

dialog.onclose = () => {
  const card = reopened;
  reopened = null;
  card.element.remove();
  if (card.isUnsaved) setCards([card, ...cards]);
  $(`[data-key="${card.state.key}"]`)?.focus({ preventScroll: true });
};

addEventListener("focus", () => book.refresh());

stored.text?.texts.forEach((text, at) => (boxes[at].value = text));
if ($("#row")) $("#row").value = stored.text?.row ?? "";
for (const [name, value] of Object.entries(stored.settings ?? {})) settings.elements[name].value = value;
say($("#status"), stored.status ?? "");
setCards((stored.cards ?? []).map((state) => new Card(state, book)));
if (stored.isPredicted) predict();
if (stored.search) follow(stored.search);
book.refresh();
