import { html, link } from "../core/dom.js";
import { approximately } from "./answer.js";

const cell = (words) => html("td", {}, words);
const milliseconds = (seconds) => `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms`;

/** Every method's answer or its reason. `choose(method)` shows that method's working. */
export function comparison({ question, methods }, choose) {
  const row = ({ method, shown, kind, error, seconds, reason }) =>
    reason
      ? [html("td", { class: "muted" }, method), html("td", { class: "muted", colspan: 3 }, reason)]
      : [link(method, () => choose(method)), approximately(shown, kind), error ? error.toExponential(1) : error === 0 ? "0" : "", milliseconds(seconds)].map(cell);
  const headings = ["Method", "Answer", "Error", "Time"].map((words) => html("th", {}, words));
  const rows = [headings, ...methods.map(row)].map((cells) => html("tr", {}, cells));
  return [html("code", { class: "asked" }, question), html("table", { class: "comparison" }, rows)];
}
