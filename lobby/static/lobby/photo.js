import { one, setText } from "./dom.js";

const RETRY_MS = 3000;
const MOST_ZOOM = 8;
const [small, large, pane] = [one("#photo img"), one("#zoom img"), one("#zoom .pane")];
let shown = null;
let zoom = 1;

export function showPhoto(image) {
  one("#photo").hidden = !image;
  one("#chat").classList.toggle("without-photo", !image);
  if (image?.url === shown?.url) return;
  shown = image;
  small.removeAttribute("src"); // or the last chat's photo would stay while this one loads
  if (!image) return;
  small.src = image.url;
  small.alt = large.alt = `Photo: ${image.description}`;
  setText(one("#photo figcaption"), image.credit && `Photo: ${image.credit}`);
}

function zoomTo(level) {
  const across = (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth;
  const down = (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight;
  zoom = Math.min(MOST_ZOOM, Math.max(1, level));
  const fit = Math.min(pane.offsetWidth / shown.width, pane.offsetHeight / shown.height);
  large.width = Math.floor(shown.width * fit * zoom);
  large.height = Math.floor(shown.height * fit * zoom);
  pane.scrollTo(across * pane.scrollWidth - pane.clientWidth / 2, down * pane.scrollHeight - pane.clientHeight / 2);
}

small.addEventListener("error", () => setTimeout(() => shown && (small.src = shown.url), RETRY_MS));
one("#open-zoom").addEventListener("click", () => {
  large.src = shown.url;
  one("#zoom").showModal();
  zoomTo(1);
});
one("#zoom-in").addEventListener("click", () => zoomTo(zoom * 2));
one("#zoom-out").addEventListener("click", () => zoomTo(zoom / 2));
large.addEventListener("click", () => zoomTo(zoom === 1 ? 2 : 1));
