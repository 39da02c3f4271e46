/** Learning a network, or the open model's tables, from a data set, and the evaluation of the result. */
import { call, callModel, describe } from "../core/api.js";
import { embedded, fill, html, muted, note, option, problem, waiting } from "../core/dom.js";
import { Lane } from "../core/lane.js";
import { counted } from "../core/numbers.js";
import { state } from "../core/store.js";
import { openDraft, replaceText } from "../core/workspace.js";
import { advice } from "./advice.js";
import { field, textBox } from "./fields.js";

const DATA_SET = /\.(csv|tsv|parquet|pq|xlsx|xlsm)(\.gz)?$/i;
const lane = new Lane();
const [title, form, results] = [html("h2", { id: "learning-title" }), html("div", { class: "options" }), html("div", { "aria-live": "polite" })];
const close = html("form", { method: "dialog", class: "row spread" }, title, html("button", { class: "quiet", "aria-label": "Close" }, "×"));
const dialog = html("dialog", { id: "learning", "aria-labelledby": "learning-title", onclose: () => lane.cancel() }, close, form, results);
const chooser = html("input", { id: "cases", type: "file", hidden: "", onchange: chosen });

export const isDataSet = (file) => DATA_SET.test(file.name);
export const chooseCases = () => chooser.click();

const shown = ({ html: report, css }) => embedded({ html: advice(report), css }, ".ponder-report { font: inherit; }");
const refused = (error) => problem({ message: error.message, hint: advice(error.hint) }, error.place?.line && muted(`Line ${error.place.line}`));

function send(action, file, options, signal) {
  const given = Object.entries({ name: file.name.slice(-200), ...options }).filter(([, values]) => values);
  const fields = given.flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return call(`cases/${action}?${new URLSearchParams(fields)}`, file, signal);
}

/** The id of the open model, once the server is sure to hold it. */
const heldModel = () => callModel("parse", {}).then(async () => (await describe(state.work)).id);

function chosen() {
  if (chooser.files.length) offerCases(chooser.files[0]);
  chooser.value = "";
}

/** `openAsModel` is offered if the file is a joint table. */
export function offerCases(file, openAsModel) {
  title.textContent = `Learn from ${file.name}`;
  fill(form);
  fill(results, waiting("Reading…"));
  dialog.showModal();
  lane.run(
    async (signal) => send("columns", file, { model: await heldModel().catch(() => null) }, signal),
    (reply) => showOptions(file, reply, reply.is_model && openAsModel),
    (error) => fill(results, refused(error)),
  );
}

const choice = (label, blank, names) => html("select", { "aria-label": label }, option("", blank), names.map((name) => option(name)));

function showOptions(file, { columns, rows }, openAsModel) {
  const names = columns.map(({ name }) => name).filter(Boolean);
  const target = choice("Column to predict", "Nothing in particular", names);
  const boxes = names.map((name) => html("input", { type: "checkbox", checked: "", value: name }));
  const blanks = textBox("Marks of a blank", { placeholder: "Such as ?, -99" });
  const cases = [option("", "Ask about letter case"), option("true", "Letter case matters"), option("false", "Ignore letter case")];
  const [letterCase, everyRow] = [html("select", { "aria-label": "Letter case" }, cases), html("input", { type: "checkbox" })];
  const options = () => ({
    target: target.value,
    ignore: boxes.filter((box) => !box.checked).map((box) => box.value),
    missing: blanks.value.trim() && blanks.value.split(",").map((mark) => mark.trim()),
    match_case: letterCase.value,
    every_row: everyRow.checked,
  });
  const known = columns.filter(({ variable }) => variable).map(({ name }) => name);
  const tables = known.length && html("button", { onclick: () => learnTables(file, options(), known) }, `Learn only the tables of ${state.work.name}`);
  const network = html("button", { class: "primary", onclick: () => learnNetwork(file, options(), names, tables) }, "Learn a network");
  const joint = openAsModel && html("button", { onclick: openAsModel }, "Open as a joint table");
  if (joint) joint.addEventListener("click", () => dialog.close());
  fill(results);
  fill(
    form,
    muted(`${counted(rows, "row")} and ${counted(names.length, "column")}.${joint ? " It can also be read as a joint table, whose last column holds weights." : ""}`),
    field("Predict", target),
    field("Columns", boxes.map((box) => html("label", {}, box, box.value))),
    field("Blanks", blanks, letterCase, html("label", {}, everyRow, "Every row is a case")),
    html("div", { class: "row wrap" }, network, tables, joint),
  );
  target.focus();
}

function learn(request, succeed) {
  fill(results, waiting("Learning…"));
  lane.run(request, succeed, (error) => fill(results, refused(error)));
}

function learnNetwork(file, options, names, tablesButton) {
  const request = async (signal) => {
    const reply = await send("learn", file, options, signal);
    const { id } = await call("models?name=model.prob", new Blob([reply.text]), signal);
    return [reply, id];
  };
  learn(request, ([reply, model]) => {
    openDraft(file.name.replace(DATA_SET, ""), reply.text);
    if (tablesButton) tablesButton.remove(); // that model is no longer the open one
    showResults(file, reply, { ...options, model }, names, "The learnt network is now open.");
  });
}

/** The folds start from the model as it was, so no fold's tables have seen the cases that they predict. */
function learnTables(file, options, names) {
  const { edition } = state.work;
  const request = async (signal) => {
    const model = await heldModel();
    return [await send("learn", file, { ...options, model }, signal), model];
  };
  learn(request, ([reply, model]) => {
    if (state.work.edition !== edition) return fill(results, problem({ message: "The model changed meanwhile, so it was left as it is" }));
    replaceText(reply.text, { format: reply.format });
    showResults(file, reply, { ...options, model }, names, "The open model now has the learnt tables. Undo brings back its own.");
  });
}

function showResults(file, reply, options, names, done) {
  const target = choice("Column to evaluate on", "Choose a column…", names.filter((name) => !options.ignore.includes(name)));
  const evaluation = html("div", { id: "evaluation" });
  const evaluate = () => {
    fill(evaluation, target.value && waiting("Cross-validating…"));
    if (!target.value) return lane.cancel();
    const request = (signal) => send("evaluate", file, { ...options, target: target.value }, signal);
    lane.run(request, (report) => fill(evaluation, shown(report)), (error) => fill(evaluation, refused(error)));
  };
  const look = html("button", { onclick: () => dialog.close() }, "Show the network");
  fill(
    results,
    html("div", {}, html("div", { class: "row wrap spread" }, html("h3", {}, done), look), reply.notices.map(advice).map(note)),
    html("div", {}, field("Evaluate", target), evaluation),
    shown(reply),
  );
  target.value = options.target;
  target.addEventListener("change", evaluate);
  evaluate();
}

document.body.append(dialog, chooser);
