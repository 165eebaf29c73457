// The list of the input's rows, and its filter. The server predicts more rows each time it is asked.

import { $, ask, show } from "./server.js";

export class RowList {
  everything = false;
  latest = 0;

  // `onPick(row)` gets a row's number, and `onChange()` follows a change of the filter.
  constructor({ filter = {}, mayPredict } = {}, onPick, onChange) {
    this.form = $("#filter");
    // A remote model's answers may cost money, so they wait to be asked for.
    this.mayPredict = mayPredict || !("remote" in this.form.dataset);
    for (const control of this.form.elements) {
      if (control.type === "checkbox") control.checked = control.name in filter;
      else control.value = filter[control.name] ?? "";
    }
    this.form.onsubmit = (event) => event.preventDefault();
    this.form.oninput = () => {
      this.everything = false;
      $("#rows").scrollTop = 0;
      onChange();
      this.refresh();
    };
    $("#predict-rows").onclick = () => {
      this.mayPredict = true;
      onChange();
      this.refresh();
    };
    $("#rows").onclick = ({ target }) => {
      const row = target.closest("[data-row]")?.dataset.row;
      if (row) onPick(Number(row));
      else if (target.matches(".everything")) {
        this.everything = true;
        this.refresh();
      }
    };
    this.refresh();
  }

  get state() {
    return { filter: Object.fromEntries(new FormData(this.form)), mayPredict: this.mayPredict };
  }

  async refresh() {
    const mine = ++this.latest;
    // The first answer predicts nothing, so that a filter acts at once.
    for (let predict = false, more = true; more; predict = true) {
      const question = { ...this.state.filter, everything: this.everything, predict };
      const { html, status, unpredicted, error } = await ask("rows", question);
      if (mine !== this.latest) return;
      $("#row-counts").textContent = error ?? status;
      $("#predict-rows").hidden = this.mayPredict || !unpredicted;
      if (!error && html !== this.html) this.draw(html);
      more = unpredicted && this.mayPredict;
    }
  }

  draw(html) {
    const focused = $("#rows tr:focus-within")?.dataset.row;
    show($("#rows"), (this.html = html));
    if (focused) $(`#rows [data-row="${focused}"] button`)?.focus({ preventScroll: true });
    this.mark(this.picked);
  }

  mark(row) {
    this.picked = row;
    $("#rows [aria-current]")?.removeAttribute("aria-current");
    $(`#rows [data-row="${row}"]`)?.setAttribute("aria-current", "true");
  }
}
