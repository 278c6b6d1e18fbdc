import { make, one } from "./dom.js";

const TYPING_SHOWN_MS = 4000;

export class Transcript {
  room = null;
  #texts = [];
  #typingTimer = 0;

  constructor() {
    // The box shrinks when a keyboard or the rating form appears; the newest turn stays in sight.
    new ResizeObserver(() => this.#scrollDown()).observe(one("#scroller"));
  }

  get last() {
    return this.#texts.length;
  }

  // A server that was restored from a backup can hold fewer turns than are shown, or other ones.
  showRoom(room, turnCount) {
    this.#keepFirst(room === this.room ? turnCount : 0);
    if (room !== this.room) this.hideTyping();
    this.room = room;
  }

  // Returns false if an earlier turn is missing.
  add({ number, mine, text }, partnerName) {
    if (number > this.last + 1) return false;
    if (this.#texts[number - 1] === text) return true;
    this.#keepFirst(number - 1);
    this.#texts.push(text);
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

  #keepFirst(count) {
    for (const _ of this.#texts.splice(count)) one("#turns").lastChild.remove();
  }

  #scrollDown() {
    one("#scroller").scrollTop = one("#scroller").scrollHeight;
  }
}
