export const byId = (id) => document.getElementById(id);

function furnished(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** An HTML element. Strings among the children are always text, never markup. */
export const html = (tag, attributes = {}, ...children) => furnished(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  furnished(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's children. Lists are flattened, and anything falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const muted = (words) => words && html("p", { class: "muted" }, words);
export const link = (words, onclick) => html("button", { class: "link", onclick }, words);
export const option = (value, words = value) => html("option", { value }, words);
export const waiting = (words) => html("p", { class: "row muted" }, html("span", { class: "spinner" }), words);

/** The server's words may begin with a name, whose case matters, so they get a label and not a capital. */
const sentence = (label, words) => (/^\p{Lu}/u.test(words) ? "" : `${label}: `) + words + (/[.?!]$/.test(words) ? "" : ".");

export const note = (words) => words && muted(sentence("Note", words));

export function problem({ message, hint }, ...more) {
  const parts = [html("strong", {}, sentence("Error", message)), hint && html("p", {}, sentence("Hint", hint))];
  return html("div", { class: "problem", role: "alert" }, parts, more);
}

/** HTML that the library rendered and escaped, with its style sheet kept apart from the page's. */
export function embedded({ html: markup, css }, moreCss = "") {
  const host = html("div", { class: "embedded" });
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css + moreCss);
  root.adoptedStyleSheets = [sheet];
  root.innerHTML = markup;
  return host;
}

/** Hand the browser a file to download. */
export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `action`, put off until calls have paused for `delay` milliseconds. */
export function debounced(action, delay) {
  let timer;
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(action, delay);
  };
  later.cancel = () => clearTimeout(timer);
  return later;
}

export function announce(error) {
  const banner = byId("banner");
  banner.hidden = !error;
  if (error) fill(banner.firstChild, problem(error));
}
