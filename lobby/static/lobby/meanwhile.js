// Paid work for the wait, in a frame that is only hidden during a chat, so that nothing in it is lost.

import { keep, recall } from "../crowdchat/store.js";
import { one } from "./dom.js";

const section = one("#meanwhile");
const frame = one("#meanwhile iframe");
const WAS_TAKEN = `crowdchat:meanwhile:${location.pathname}`;
let step = "";

function open() {
  keep(WAS_TAKEN, true);
  one("#meanwhile-offer").hidden = true;
  Object.assign(frame, { src: section.dataset.path, hidden: false });
}

// Between chats it stays only for an item that was left unanswered.
export function drawMeanwhile(state) {
  if (!section) return;
  step = state.step;
  if (frame.hidden && recall(WAS_TAKEN)) open();
  const hasItem = Boolean(frame.contentDocument?.querySelector("#task"));
  section.hidden = !(step === "waiting" || (step === "idle" && hasItem));
  one("#waiting").classList.toggle("busy", !frame.hidden);
}

export function onEarning(handle) {
  addEventListener("message", ({ source }) => frame && source === frame.contentWindow && handle());
}

one("#start-meanwhile")?.addEventListener("click", () => {
  open();
  drawMeanwhile({ step });
  frame.focus();
});
frame?.addEventListener("load", () => {
  drawMeanwhile({ step }); // after a reload, the chat can be over before the item is here
  const page = frame.contentDocument?.body;
  if (page) new ResizeObserver(() => (frame.style.height = `${page.offsetHeight + 8}px`)).observe(page);
});
