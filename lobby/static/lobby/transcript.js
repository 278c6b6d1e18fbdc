import { make, one } from "./dom.js";

const TYPING_SHOWN_MS = 4000;

export class Transcript {
  room = null;
  last = 0;
  #typingTimer = 0;

  constructor() {
    // The box shrinks when a keyboard or the rating form appears; the newest turn stays in sight.
    new ResizeObserver(() => this.#scrollDown()).observe(one("#scroller"));
  }

  showRoom(room) {
    if (room === this.room) return;
    [this.room, this.last] = [room, 0];
    one("#turns").replaceChildren();
    this.hideTyping();
  }

  // Returns false if an earlier turn is missing.
  add({ number, mine, text }, partnerName) {
    if (number !== this.last + 1) return number <= this.last;
    this.last = number;
    const speaker = make("b", {}, mine ? "You" : partnerName);
    const words = make("p", { dir: "auto", translate: false }, text);
    one("#turns").append(make("div", { className: mine ? "turn mine" : "turn" }, speaker, words));
    this.hideTyping();
    this.#scrollDown();
    return true;
  }

  showTyping() {
    const wasHidden = one("#typing").hidden;
    one("#typing").hidden = false;
    if (wasHidden) this.#scrollDown();
    clearTimeout(this.#typingTimer);
    this.#typingTimer = setTimeout(() => this.hideTyping(), TYPING_SHOWN_MS);
  }

  hideTyping() {
    one("#typing").hidden = true;
  }

  #scrollDown() {
    one("#scroller").scrollTop = one("#scroller").scrollHeight;
  }
}
