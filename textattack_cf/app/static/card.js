// One result: its diff, the boxes that edit it, and the decision on it.

import { $, ask, pause, say, show } from "./server.js";

const READ_AFTER_MS = 400;
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Card {
  // `state` is the server's {key, draft, view, verdict}, and all that the user has changed since.
  // `book` has the decisions by key, and hears of every change.
  constructor(state, book) {
    const decided = book.decided[state.key];
    const { edited, label } = decided ?? state.draft;
    this.state = { edited, label, ...state };
    this.book = book;
    this.element = $("#card").content.firstElementChild.cloneNode(true);
    this.select = $("select", this.element);
    this.boxes = [...this.element.querySelectorAll("textarea")];
    const texts = Object.values(this.state.edited);
    this.boxes.splice(texts.length).forEach((box) => box.remove());
    this.boxes.forEach((box, at) => {
      box.value = texts[at];
      box.oninput = () => this.edit();
    });
    this.select.onchange = () => this.relabel();
    $(".accept", this.element).onclick = () => this.decide(true);
    $(".reject", this.element).onclick = () => this.decide(false);
    this.select.value = this.state.label;
    this.update();
  }

  name(number) {
    this.element.id = `result-${number}`;
    this.select.ariaLabel = `True label of result ${number}`;
    this.boxes.forEach((box, at) => (box.ariaLabel = `Edit result ${number}${at ? ", second text" : ""}`));
  }

  get isOffered() {
    return Boolean(this.state.view) && same(this.state.edited, this.state.draft.edited);
  }

  // The stored decision, if it is on the text that is in the boxes.
  get decision() {
    const decided = this.book.decided[this.state.key];
    return decided && same(decided.edited, this.state.edited) ? decided : null;
  }

  get isUnsaved() {
    return Boolean(this.state.isTyped) && !this.isOffered && !this.decision;
  }

  get draft() {
    const { draft, edited, label } = this.state;
    return { ...draft, offered: draft.offered ?? draft.edited, edited, label };
  }

  edit() {
    const fields = Object.keys(this.state.edited);
    this.state.edited = Object.fromEntries(fields.map((field, at) => [field, this.boxes[at].value]));
    this.state.isTyped = true;
    // No label is carried over to another text.
    this.setLabel(this.decision?.label ?? (this.isOffered ? this.state.draft.label : ""));
    this.update();
  }

  setLabel(label) {
    this.state.label = this.select.value = label;
    this.book.changed();
  }

  update() {
    this.showStanding();
    say($(".verdict", this.element), this.isOffered ? this.state.verdict : "");
    if (this.isOffered) return show($(".view", this.element), this.state.view);
    this.rescore();
    this.reading = this.read();
  }

  // One question at a time, and then one more for what was typed meanwhile.
  async rescore() {
    if (this.isScoring) return;
    this.isScoring = true;
    for (let scored; scored !== this.state.edited; ) {
      scored = this.state.edited;
      const { view, error } = await ask("score", this.draft);
      if (!this.isOffered) show($(".view", this.element), view, error);
    }
    this.isScoring = false;
  }

  async read() {
    const { edited } = this.state;
    await pause(READ_AFTER_MS);
    if (edited !== this.state.edited) return;
    const { verdict, label, error } = await ask("read", this.draft);
    if (edited !== this.state.edited) return;
    say($(".verdict", this.element), error ? `No verdict. ${error}` : verdict);
    if (label && !this.state.label) this.setLabel(label);
    this.showStanding();
  }

  relabel() {
    this.setLabel(this.select.value);
    if (this.decision) this.decide(this.decision.accepted);
    else this.showStanding();
  }

  async decide(accepted) {
    const standing = $(".standing", this.element);
    const { edited } = this.state;
    say(standing, "Saving…");
    if (accepted && !this.state.label) await this.reading;
    if (edited !== this.state.edited) return;
    const { error } = await this.book.decide({ ...this.draft, accepted });
    if (!error) return this.showStanding();
    say(standing, `Not saved. ${error}`, "problem");
    if (!this.state.label) this.select.focus();
  }

  // Another tab may have decided otherwise.
  sync() {
    if (this.decision) this.state.label = this.select.value = this.decision.label;
    this.showStanding();
  }

  showStanding() {
    const { decision } = this;
    let text = this.state.label ? "Not decided." : "Not decided. Choose the true label of your edit.";
    if (decision) text = decision.accepted ? `Accepted as ${decision.label}. ${decision.warning}` : "Rejected.";
    else if (this.book.decided[this.state.key]) text += " A decision will replace the one on its earlier wording.";
    say($(".standing", this.element), text.trim(), decision?.warning ? "warning" : "");
  }
}
