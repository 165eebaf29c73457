// A view of one result: its diff, the boxes that edit it, and the decision on it.
//
// A result is the server's {origin, offered, label, view, verdict} with an `id`. It gains a `draft`
// while it has changes that are not decided on, and a `problem` if a decision was not saved.

import { $, ask, onEnter, pause, same, say, show } from "./server.js";

const READ_AFTER_MS = 400;

export class Card {
  constructor(result, decisions) {
    Object.assign(this, { result, decisions });
    this.element = $("#card").content.firstElementChild.cloneNode(true);
    this.select = $("select", this.element);
    this.boxes = [...this.element.querySelectorAll("textarea")];
    this.boxes.splice(result.offered.length).forEach((box) => box.remove());
    this.boxes.forEach((box, at) => {
      box.oninput = () => this.edit(at, box.value);
      onEnter(box, () => this.select.focus());
    });
    this.select.onchange = () => this.relabel(this.select.value);
    $(".accept", this.element).onclick = () => this.decide(true);
    $(".reject", this.element).onclick = () => this.decide(false);
  }

  name(number) {
    this.element.id = `result-${number}`;
    this.select.ariaLabel = `True label of result ${number}`;
    this.boxes.forEach((box, at) => (box.ariaLabel = `Edit result ${number}${at ? ", second text" : ""}`));
  }

  get decision() {
    return this.decisions.on(this.result.id);
  }

  get offer() {
    return { texts: this.result.offered, label: this.result.label ?? "", label_chosen: false };
  }

  // The texts and the label that the card shows, and that a decision would store.
  get shown() {
    const { texts, label, label_chosen } = this.result.draft ?? this.decision ?? this.offer;
    return { texts, label, label_chosen };
  }

  edit(at, text) {
    const draft = { ...this.shown, texts: this.shown.texts.with(at, text) };
    // A label that the user chose stays. One that was suggested belongs to its own text.
    const known = [this.decision, this.offer].find((each) => same(each?.texts, draft.texts));
    if (!draft.label_chosen) draft.label = known?.label ?? "";
    this.setDraft(draft);
  }

  relabel(label) {
    const decision = !this.result.draft && this.decision;
    this.setDraft({ ...this.shown, label, label_chosen: true });
    if (decision) this.decide(decision.accepted);
  }

  setDraft(draft) {
    const { texts, label, label_chosen } = this.decision ?? this.offer;
    this.result.draft = same(draft, { texts, label, label_chosen }) ? null : draft;
    this.result.problem = null;
    this.decisions.onChange();
  }

  decide(accepted) {
    const { id, origin, offered, draft } = this.result;
    const isTyped = Boolean(draft || this.decision?.isTyped);
    const decision = { id, origin, offered, ...this.shown, accepted, isTyped };
    this.result.draft = this.result.problem = null;
    this.decisions.submit(decision);
  }

  // `currentTexts` are those in the page's own boxes.
  render(currentTexts) {
    const { texts, label } = this.shown;
    const { searched } = this.result;
    $(".earlier", this.element).hidden = !currentTexts || same(searched, currentTexts);
    // A function that returns labels may have named a new one since the page was loaded.
    if (![...this.select.options].some((option) => option.value === label)) this.select.add(new Option(label, label));
    this.select.value = label;
    this.showStanding();
    if (same(texts, this.texts)) return;
    this.texts = texts;
    this.boxes.forEach((box, at) => box.value !== texts[at] && (box.value = texts[at]));
    say($(".verdict", this.element), this.isOffered ? this.result.verdict : "");
    if (this.isOffered) return show($(".view", this.element), this.result.view);
    this.rescore();
    this.read();
  }

  get isOffered() {
    return Boolean(this.result.view) && same(this.texts, this.result.offered);
  }

  // Updates the prediction, with one request at a time and a last one for what was typed meanwhile.
  async rescore() {
    if (this.isScoring) return;
    this.isScoring = true;
    for (let texts; texts !== this.texts; ) {
      texts = this.texts;
      const { view, error } = await ask("score", { origin: this.result.origin, texts });
      if (!this.isOffered) show($(".view", this.element), view, error);
    }
    this.isScoring = false;
  }

  // Asks for the reader's verdict, once the user has paused in typing.
  async read() {
    const { texts } = this;
    await pause(READ_AFTER_MS);
    if (texts !== this.texts) return;
    const { verdict, label, error } = await ask("read", { origin: this.result.origin, texts });
    if (texts !== this.texts) return;
    say($(".verdict", this.element), error ? `No verdict. ${error}` : verdict);
    const { draft } = this.result;
    if (label && draft && !draft.label && same(draft.texts, texts)) this.setDraft({ ...draft, label });
  }

  // Says whether the result is undecided, being saved, saved, or refused.
  showStanding() {
    const { decision, decisions, result } = this;
    const tell = (text, kind) => say($(".standing", this.element), text.trim(), kind);
    const outcome = decision?.accepted ? `Accepted as ${decision.label}` : "Rejected";
    if (result.problem) {
      tell(`Not saved. ${result.problem} ${decision ? `What stands: ${outcome}.` : ""}`, "problem");
    } else if (result.draft || !decision) {
      const hint = this.shown.label ? "" : " Choose the true label of your edit.";
      tell(`Not decided.${hint} ${decision ? "A decision will replace the one on its earlier wording." : ""}`);
    } else if (decisions.isWaiting(result.id)) {
      tell(`Saving as ${decision.accepted ? "accepted" : "rejected"}…`);
    } else {
      const warning = decisions.warnings[result.id] ?? "";
      tell(`${outcome}. ${warning}`, warning && "warning");
    }
  }
}
