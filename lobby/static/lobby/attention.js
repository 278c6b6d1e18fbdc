// Calling back a worker who is looking elsewhere: the tab's title, and a chime.

const PLAIN_TITLE = document.title;
const RING_EVERY_MS = 5000;
let audio = null;
let ringing = 0;

function wakeAudio() {
  if (!window.AudioContext) return;
  audio ??= new AudioContext();
  audio.resume();
}

// Some browsers allow sound only once the page has been touched.
addEventListener("click", wakeAudio);
addEventListener("keydown", wakeAudio);

export function chime() {
  wakeAudio();
  [660, 880, 1100].forEach((frequency, index) => {
    if (!audio) return;
    const start = audio.currentTime + index * 0.14;
    const tone = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio, { gain: 0 });
    volume.gain.setValueAtTime(0.25, start);
    volume.gain.exponentialRampToValueAtTime(0.001, start + 0.5);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.5);
  });
}

// `reason` is what needs the worker, or "" when nothing does.
export function callFor(reason, { insist = false } = {}) {
  const title = reason ? `● ${reason} · ${PLAIN_TITLE}` : PLAIN_TITLE;
  if (title === document.title) return;
  document.title = title;
  clearInterval(ringing);
  if (reason && (insist || document.hidden || !document.hasFocus())) chime();
  if (reason && insist) ringing = setInterval(chime, RING_EVERY_MS);
}
