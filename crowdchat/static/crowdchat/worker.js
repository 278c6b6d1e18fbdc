// On every worker page: remembers the personal link, so that the shared link can offer the way back.

import { keep, recall } from "./store.js";

const { linkKey, step } = document.querySelector("main").dataset;
const key = `crowdchat:link:${linkKey}`;

if (step) {
  if (/^\/p\/[^/]+\/$/.test(location.pathname)) keep(key, step === "finished" ? null : location.pathname);
} else if (recall(key) && !location.pathname.startsWith("/console/")) {
  document.querySelector("#resume a").href = recall(key);
  document.querySelector("#resume").hidden = false;
}

document.querySelector("#copy")?.addEventListener("click", async (event) => {
  const code = document.querySelector("#completion-code");
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    event.target.textContent = "Copied";
  } catch {
    event.target.textContent = "Selected: now copy it"; // a frame or plain http has no clipboard
  }
});
