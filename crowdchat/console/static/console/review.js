// Reviewing conversations without leaving the page, and by keyboard.

import { ask, complain, parse } from "./asking.js";

const cards = () => [...document.querySelectorAll(".conversation")];

function go(card) {
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

function step(from, by) {
  const all = cards();
  const next = from ? all[all.indexOf(from) + by] : all[0];
  if (next) go(next);
  return next;
}

function beginRedaction(card) {
  const selection = getSelection();
  const box = card.querySelector("[name=words]");
  if (card.contains(selection.anchorNode)) box.value = String(selection).trim();
  box.closest("details").open = true;
  box.focus();
}

addEventListener("keydown", (event) => {
  const card = event.target.closest(".conversation");
  if (event.key === "Escape" && card) return ((card.querySelector(".review details") ?? {}).open = false), go(card);
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  if (!cards().length || !/^[jkaxur]$/.test(event.key)) return;
  event.preventDefault();
  const control = card?.querySelector(`[data-key=${event.key}]`);
  if (event.key === "j" || event.key === "k") {
    const isDown = event.key === "j";
    if (!step(card, isDown ? 1 : -1) && !event.repeat) document.querySelector(`[rel=${isDown ? "next" : "prev"}]`)?.click();
  } else if (control && !event.repeat) {
    event.key === "r" ? beginRedaction(card) : control.click();
  }
});

// The focus moves on at once, so that the next key is for the next conversation however slow the server is.
addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const card = form.closest(".conversation");
  if (!card) return;
  event.preventDefault();
  const fields = new FormData(form, submitter);
  if (!(fields.get("review") && step(card, 1))) go(card);
  try {
    const fresh = parse(await ask(form.action, fields)).querySelector(".conversation");
    card.className = fresh.className;
    card.replaceChildren(...fresh.childNodes);
    complain("");
    document.querySelector("#announcer")?.replaceChildren(fields.has("words") ? "Redacted" : fields.get("review") || "Undone");
  } catch ({ message }) {
    complain(`Not saved, for ${card.ariaLabel.toLowerCase()}: ${message}`);
    go(card);
  }
});
