// The decisions: those that the server has saved, and a queue of those on their way to it.
// One request is under way at a time, so they arrive in the order in which they were made.

import { $, ask, newId, say, show } from "./server.js";

export class Decisions {
  warnings = {};
  everything = false;

  // `saved` are by the id of their result.
  // `onChange()` follows every change, and `onRefusal(decision, reason)` one that was not saved.
  constructor({ saved = {}, waiting = [] }, onChange, onRefusal) {
    Object.assign(this, { saved, waiting, onChange, onRefusal });
  }

  // A result's latest decision, saved or not.
  on(id) {
    return this.waiting.findLast((each) => each.id === id) ?? this.saved[id];
  }

  isWaiting(id) {
    return this.waiting.some((each) => each.id === id);
  }

  get all() {
    const ids = new Set([...Object.keys(this.saved), ...this.waiting.map((each) => each.id)]);
    return [...ids].map((id) => this.on(id));
  }

  submit(decision) {
    const known = [this.saved[decision.id], ...this.waiting].filter((each) => each?.id === decision.id);
    const replaces = known.map((each) => each.revision);
    this.waiting.push({ ...decision, revision: newId(), replaces });
    this.sync();
  }

  // Send what is waiting, and read the list again.
  async sync() {
    this.isWanted = true;
    this.changed();
    if (this.isSyncing) return;
    this.isSyncing = true;
    while (this.isWanted || this.waiting.length) {
      this.isWanted = false;
      const [next] = this.waiting;
      const { error } = next ? await ask("decide", next) : {};
      // It leaves the queue only once the list has it, so a card never falls back in between.
      this.take(await ask("decisions", { everything: this.everything }));
      if (next) this.waiting.shift();
      if (error) this.onRefusal(next, error);
      this.changed();
    }
    this.isSyncing = false;
  }

  take({ html, saved, warnings, model, error }) {
    if (model && model !== $("main").dataset.model) error = "The server has another model now. Reload the page.";
    // Only on a change, or a click that also focuses the window would miss its button.
    if (error || html !== this.html) show($("#decisions"), html, error);
    this.html = error ? null : html;
    if (!error) Object.assign(this, { saved, warnings });
  }

  changed() {
    const count = this.waiting.length;
    say($("#waiting"), count ? `Saving ${count} more…` : "");
    if (count || !this.html) $("#download").removeAttribute("href");
    else $("#download").href = "accepted.jsonl";
    this.onChange();
  }
}
