import { fill, html } from "./dom.js";

let lists = 0;

/**
 * A list of offers under an editor. `suggest(textBeforeCaret, forced)` gives `{start, offers}`, each offer
 * `{text, detail}`. The chosen one replaces the text from `start`, unless `choose` takes it instead.
 * On a page, where Enter starts a line, the list opens only on request.
 */
export function complete(editor, suggest, choose) {
  const { input } = editor;
  const list = html("ul", { class: "completions", role: "listbox", id: `completions-${++lists}`, hidden: "" });
  let [start, offers, current] = [0, [], 0];
  editor.root.append(list);
  Object.assign(input, { role: editor.isPage ? null : "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  input.setAttribute("aria-controls", list.id);

  function show(fresh) {
    offers = fresh;
    list.hidden = !offers.length;
    input.ariaExpanded = String(!list.hidden);
    fill(list, offers.map(item));
    if (editor.isPage && offers.length) list.style.top = `${editor.caretLine.offsetTop + editor.caretLine.offsetHeight}px`;
    highlight(0);
  }

  function item({ text, detail }, index) {
    const onpointerdown = (event) => {
      event.preventDefault();
      accept(offers[index]);
    };
    const words = [html("span", {}, text), html("span", { class: "muted" }, detail)];
    return html("li", { role: "option", id: `${list.id}-${index}`, onpointerdown }, words);
  }

  function highlight(index) {
    current = (index + offers.length) % offers.length;
    [...list.children].forEach((row, place) => (row.ariaSelected = String(place === current)));
    input.setAttribute("aria-activedescendant", list.children[current]?.id ?? "");
    list.children[current]?.scrollIntoView({ block: "nearest" });
  }

  function accept(offer) {
    if (choose) {
      choose(offer);
    } else {
      const rest = input.value.slice(input.selectionEnd).match(/^[\p{L}\p{N}_]*/u)[0];
      input.setRangeText(offer.text, start, input.selectionEnd + rest.length, "end");
      input.dispatchEvent(new Event("input"));
    }
    show([]);
  }

  function offer(forced) {
    const found = suggest(input.value.slice(0, input.selectionEnd), forced);
    start = found.start;
    show(found.offers);
  }

  const keys = {
    ArrowDown: () => highlight(current + 1),
    ArrowUp: () => highlight(current - 1),
    Enter: () => accept(offers[current]),
    Tab: () => accept(offers[current]),
    Escape: () => show([]),
  };
  input.addEventListener("keydown", (event) => {
    if (event.ctrlKey && event.key === " ") offer(true);
    else if (offers.length && keys[event.key] && !event.shiftKey && !event.isComposing) keys[event.key]();
    else return ["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) && show([]);
    event.preventDefault();
  });
  input.addEventListener("input", () => (!editor.isPage || offers.length) && offer(false));
  for (const leaving of ["blur", "pointerdown"]) input.addEventListener(leaving, () => show([]));
}
