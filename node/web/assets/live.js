// Keeps a page whose <main> is marked data-live up to date. The server has already
// escaped all that it sends, and no script in it would run.
"use strict";

const pauseMillis = 1000;

async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  // Replacing the page would drop a selection that someone is about to copy.
  if (!document.hidden && getSelection().isCollapsed) {
    const stale = document.getElementById("stale");
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
      stale.textContent = response.status === 401 ? "Signed out: run mrnode ui" : "The cluster does not answer";
      if (response.ok) {
        const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
        if (!fresh.isEqualNode(main) && !main.matches(":active")) main.replaceWith(fresh);
      }
      stale.hidden = response.ok;
    } catch {
      stale.textContent = "This node does not answer";
      stale.hidden = false;
    }
  }
  setTimeout(refresh, pauseMillis);
}

setTimeout(refresh, pauseMillis);

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
