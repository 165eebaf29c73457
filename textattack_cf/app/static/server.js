// Helpers for the other scripts: sending requests to the server, and showing text and HTML.

export const $ = (selector, within = document) => within.querySelector(selector);
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

// Posts a request, and gives the server's answer or {error}. While the server cannot be reached it
// tries again each second, so every request must be safe to send twice.
export async function ask(name, question) {
  const headers = { "Content-Type": "application/json" };
  for (;;) {
    try {
      const response = await fetch(name, { method: "POST", headers, body: JSON.stringify(question) });
      const body = await response.text();
      $("#offline").hidden = true;
      if (response.headers.get("Content-Type") === "application/json") {
        const answer = JSON.parse(body);
        if (response.ok || answer.error) return answer;
      }
      return { error: `The server failed (HTTP ${response.status}).` };
    } catch {
      $("#offline").hidden = false;
      await pause(1000);
    }
  }
}

// Shows plain text, styled as a "problem" or a "warning" if `kind` says so.
export function say(element, text, kind = "") {
  element.textContent = text;
  for (const each of ["problem", "warning"]) element.classList.toggle(each, each === kind);
}

// Shows HTML from the server, which has escaped every value in it, or else an error.
export function show(element, html, error) {
  element.innerHTML = error ? '<p class="problem" role="alert"></p>' : html;
  if (error) element.firstChild.textContent = error;
}

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Enter calls `then`, and Shift+Enter starts a new line.
export function onEnter(box, then) {
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    then();
  };
}
