// The chat page in one made-up state, with no connection, for the console's preview.

import { Composer } from "./composer.js";
import { one, setText, wireDialogs } from "./dom.js";
import { tile } from "./gallery.js";
import { draw } from "./screens.js";
import { setTimers } from "./timers.js";
import { Transcript } from "./transcript.js";

const { state, photos } = JSON.parse(one("#preview").textContent);
const transcript = new Transcript();

setText(one("#connection"), "Preview");
new Composer({ send() {}, request() {} }).show(state.step === "chatting" ? state.room : null);
one("#gallery").replaceChildren(...photos.map(tile));
draw(state);
setTimers(state);
state.room?.turns.forEach((turn) => transcript.add(turn, "Partner"));
wireDialogs();
