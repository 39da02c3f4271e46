/** A derivation with the checker's verdict, and the ways to take it away. */
import { announce, embedded, html, link, muted, note, save } from "../core/dom.js";
import { state } from "../core/store.js";
import { stemOf } from "../core/works.js";
import { badge } from "./answer.js";

const WITHOUT_ANSWER = ".answer, .answer + .grid { display: none; }"; // the headline has it
const NARROW_TABLES = ".ponder td, .ponder th { min-width: 0 !important; white-space: normal !important; }"; // or a panel cuts them off
const TONES = { proved: "good", "checked numerically": "good", rejected: "bad" };
const FILES = [["Markdown", "markdown", "md"], ["LaTeX", "latex", "tex"], ["HTML", "page", "html"], ["JSON", "json", "json"]];

/** A file has no mark to say that it is out of date, so such a derivation stays on the page. */
function taker(words, take) {
  const refusal = { message: "This derivation is out of date", hint: "Wait for the new one, or ask again." };
  return link(words, ({ target }) => (target.closest(".stale") ? announce(refusal) : take(target)));
}

function copier(words, text) {
  return taker(words, async (button) => {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      return announce({ message: "The browser does not let this page copy" });
    }
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = words), 1200);
  });
}

export function working({ derivation }, remark) {
  const { verdict, reason } = derivation;
  const saver = ([words, field, extension]) => taker(words, () => save(`${stemOf(state.work)} derivation.${extension}`, derivation[field]));
  const copiers = FILES.slice(0, 2).map(([words, field]) => copier(`Copy ${words}`, derivation[field]));
  const check = badge(`Checker: ${verdict}`, TONES[verdict] ?? "caution", reason || undefined);
  const downloads = html("span", { class: "row muted", role: "group", "aria-label": "Download the derivation" }, "Download", FILES.map(saver));
  return [
    html("div", { class: "row wrap" }, html("h2", {}, "Derivation"), check, html("span", { class: "grow" }), downloads),
    TONES[verdict] !== "good" && note(reason),
    muted(remark),
    embedded(derivation, WITHOUT_ANSWER + NARROW_TABLES),
    html("div", { class: "row end" }, copiers),
  ];
}
