import { html } from "../core/dom.js";

export const field = (label, ...content) => html("div", { class: "entry" }, html("h2", {}, label), html("div", { class: "row wrap" }, content));
export const textBox = (label, attributes) => html("input", { type: "text", "aria-label": label, autocomplete: "off", autocapitalize: "off", spellcheck: false, ...attributes });
