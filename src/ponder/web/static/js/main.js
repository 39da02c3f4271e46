import { call } from "./core/api.js";
import { copyServedFile } from "./core/connection.js";
import { announce, byId, option } from "./core/dom.js";
import { stopEverything } from "./core/lane.js";
import { migrateAfter } from "./core/migration.js";
import { recall, remember } from "./core/storage.js";
import { state, update, watch } from "./core/store.js";
import { loadWorks } from "./core/works.js";
import { history, homeId, open, redo, undo } from "./core/workspace.js";
import "./course/problems.js";
import "./edit/view.js";
import "./model/picker.js";
import "./model/view.js";
import "./network/findings.js";
import { search } from "./network/gestures.js";
import "./network/inspector.js";
import "./network/movers.js";
import "./network/reports.js";
import "./network/variables.js";
import "./pond/entrance.js";
import "./pond/view.js";
import "./question/view.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
let emptiedBox = null;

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
  update({ view: tab.dataset.view, viewSuitsModel: false });
  const start = { network: "#canvas", question: "#question-box textarea", model: "#model-box textarea", pond: "#pond-overlay" };
  document.querySelector(start[state.view] ?? "#canvas").focus({ preventScroll: true });
}

function stepTabs(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const next = step && tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
  if (!next) return;
  update({ view: next.dataset.view, viewSuitsModel: false });
  next.focus();
}

/** Undo or Redo, if the keys ask for it. A small box with something typed in it, or just taken out, keeps the browser's own. */
function historyCommand({ ctrlKey, metaKey, shiftKey, altKey, key, target, defaultPrevented }) {
  const isBoxInUse = target.matches(".field textarea, input:not([type=checkbox])") && (target.value !== "" || target === emptiedBox);
  if (!(ctrlKey || metaKey) || altKey || defaultPrevented || isBoxInUse) return null;
  return { z: shiftKey ? redo : undo, y: ctrlKey && redo }[key.toLowerCase()];
}

function shortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  // On a Mac, Option with a digit types signs such as # and |.
  const types = typing && /^[^\d\u00a1\u2122\u00a3\u00a2]$/.test(event.key);
  const tab = event.altKey && !event.ctrlKey && !types && tabs[event.code.match(/^Digit(\d)$/)?.[1] - 1];
  const command = historyCommand(event);
  if (tab) enter(tab);
  else if (command) command();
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

function showHistory() {
  byId("undo").disabled = !history().past.length;
  byId("redo").disabled = !history().future.length;
}

function rememberPlace() {
  const place = { id: state.work.id, view: state.view, served: state.server.model };
  for (const storage of ["sessionStorage", "localStorage"]) remember("place", place, storage);
}

/** A reloaded tab carries on unless the server has another file; a new tab, unless it has another version. */
function lastPlace() {
  const isUsable = (place, field) => state.works.has(place?.id) && (!state.server.model || place.served?.[field] === state.server.model[field]);
  const [ofTab, ofBrowser] = [recall("place", "sessionStorage"), recall("place")];
  return isUsable(ofTab, "name") ? ofTab : isUsable(ofBrowser, "id") ? ofBrowser : { id: homeId() };
}

async function start() {
  update({ server: await call("start") });
  const { examples, methods, formats } = state.server;
  for (const id of ["method", "pond-method"]) byId(id).append(...methods.map((name) => option(name)));
  byId("download-format").append(...formats.map((name) => option(name, `.${name}`)));
  await migrateAfter(() => loadWorks(Object.keys(examples)));
  await copyServedFile();
  const { id, view } = lastPlace();
  watch(["work", "gesture"], showHistory);
  watch(["work", "view"], rememberPlace);
  open(id, view);
  document.body.inert = false;
}

if (recall("theme")) document.documentElement.dataset.theme = recall("theme");
for (const tab of tabs) {
  tab.addEventListener("click", () => enter(tab));
  tab.addEventListener("keydown", stepTabs);
}
addEventListener("keydown", (event) => state.work && shortcut(event));
addEventListener("input", ({ target }) => (emptiedBox = target.value ? null : target));
byId("undo").addEventListener("click", undo);
byId("redo").addEventListener("click", redo);
byId("theme").addEventListener("click", switchTheme);
byId("stop").addEventListener("click", stopEverything);
byId("show-help").addEventListener("click", () => byId("help").showModal());
byId("banner").lastChild.addEventListener("click", () => announce(null));
watch(["unkept"], () => (byId("unkept").hidden = !state.unkept.length));
watch(["view"], showView);
showView();
start().catch(announce);
