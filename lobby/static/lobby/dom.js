export const one = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];

// Strings become text nodes, so nothing that a person wrote is ever read as markup.
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Rewriting the same words would make a screen reader say them again.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function announce(text) {
  one("#announcer").replaceChildren(make("p", {}, text));
}

export function onSubmit(selector, handle) {
  one(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(new FormData(event.target));
  });
}

export function wireDialogs() {
  for (const button of all("[data-opens]")) {
    button.addEventListener("click", () => one(`#${button.dataset.opens}`).showModal());
  }
  for (const button of all("[data-closes]")) {
    button.addEventListener("click", () => button.closest("dialog").close());
  }
}
