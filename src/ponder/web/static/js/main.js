import { call } from "./core/api.js";
import { announce, byId, option } from "./core/dom.js";
import { stopEverything } from "./core/lane.js";
import { recall, remember } from "./core/storage.js";
import { state, update, watch } from "./core/store.js";
import { open } from "./model/library.js";
import { offer } from "./model/picker.js";
import { startEditing } from "./model/view.js";
import "./network/findings.js";
import { search } from "./network/gestures.js";
import "./network/inspector.js";
import "./network/movers.js";
import "./network/reports.js";
import "./network/variables.js";
import "./pond/view.js";
import "./question/view.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

function showView() {
  document.body.dataset.view = state.view;
  for (const tab of tabs) {
    const current = tab.dataset.view === state.view;
    Object.assign(tab, { ariaSelected: String(current), tabIndex: current ? 0 : -1 });
    byId(`panel-${tab.dataset.view}`).hidden = !current;
  }
  byId("pond-stage").hidden = state.view !== "pond";
  byId("network-stage").hidden = state.view === "pond";
}

function enter(tab) {
  update({ view: tab.dataset.view });
  const start = { network: "#canvas", question: "#question-box textarea", model: "#model-box textarea", pond: "#pond-overlay" };
  document.querySelector(start[state.view]).focus({ preventScroll: true });
}

function stepTabs(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const next = step && tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
  if (!next) return;
  update({ view: next.dataset.view });
  next.focus();
}

function shortcut(event) {
  const typing = event.target.matches("textarea, select");
  // On a Mac, Option with a digit types signs such as # and |.
  const types = typing && /^[^\d\u00a1\u2122\u00a3\u00a2]$/.test(event.key);
  const tab = event.altKey && !event.ctrlKey && !types && tabs[event.code.match(/^Digit(\d)$/)?.[1] - 1];
  if (tab) enter(tab);
  else if (event.key === "/" && !typing) search.input.focus();
  else if (event.key === "?" && !typing) byId("help").showModal();
  else return;
  event.preventDefault();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (dataset.theme = dark ? "light" : "dark"));
}

/** Carry on from the last visit, unless the server has since been started on another model. */
async function start() {
  const { model, examples, first_example: first, methods, formats, functions } = await call("start");
  update({ functions });
  const served = model && { kind: "file", ...model };
  const fallback = served ?? { kind: "example", name: first };
  for (const id of ["method", "pond-method"]) byId(id).append(...methods.map((name) => option(name)));
  byId("download-format").append(...formats.map((name) => option(name, `.${name}`)));
  offer(examples, served);
  startEditing(fallback);
  const key = `visit.${model?.id ?? ""}`;
  const visit = recall(key);
  watch(["origin", "evidence", "question", "view"], () => {
    const { origin, evidence, question, view } = state;
    if (origin) remember(key, { origin, evidence, question, view });
  });
  if (visit) open(visit.origin, visit, () => open(fallback));
  else open(fallback);
}

if (recall("theme")) document.documentElement.dataset.theme = recall("theme");
for (const tab of tabs) {
  tab.addEventListener("click", () => enter(tab));
  tab.addEventListener("keydown", stepTabs);
}
addEventListener("keydown", shortcut);
byId("theme").addEventListener("click", switchTheme);
byId("stop").addEventListener("click", stopEverything);
byId("show-help").addEventListener("click", () => byId("help").showModal());
byId("banner").lastChild.addEventListener("click", () => announce(null));
watch(["view"], showView);
showView();
start().catch(announce);
