import { call } from "../core/api.js";
import { announce, byId, fill, html, muted, option, problem } from "../core/dom.js";
import { Lane } from "../core/lane.js";
import { state, watch } from "../core/store.js";
import { newDraft, open } from "../model/library.js";
import { headline, working } from "../question/answer.js";
import { redraw, startEditing } from "./editing.js";
import { overlay } from "./overlay.js";
import { checkpoint, keep, scene } from "./scene.js";

const DIRECTIONS = ["north", "east", "south", "west"];
const lane = new Lane({ live: true });
const [premise, conclusion, method, heat] = ["premise", "conclusion", "method", "heat"].map((name) => byId(`pond-${name}`));
const [summary, details] = [byId("pond-answer"), byId("pond-working")];
let reloaded = true;

function request(explain) {
  const { rings, gold, blue, frame } = scene;
  const asked = { premise: premise.value, conclusion: conclusion.value, method: method.value || null };
  return { rings, gold, blue, frame, ...asked, heat: heat.checked, explain };
}

function show(answer) {
  const badges = (answer.symmetries.length ? answer.symmetries : ["no symmetry"]).map((words) => html("span", { class: "badge" }, words));
  overlay.classList.remove("invalid");
  byId("pond-picture").innerHTML = answer.picture;
  fill(summary, headline(answer), html("p", { class: "row wrap" }, badges), muted(answer.refusal));
  details.classList.toggle("stale", !answer.derivation);
  if (answer.derivation) fill(details, working(answer));
}

function showNothing(words) {
  fill(byId("pond-picture"));
  fill(details);
  fill(summary, words);
}

function fail(error) {
  overlay.classList.add("invalid");
  showNothing(problem(error));
}

/** While a corner moves, the answer and the picture follow it; the checked derivation comes when it rests. */
function solve(dragging = false) {
  if (!dragging) keep();
  byId("pond-to-model").disabled = !scene.rings.length;
  if (scene.rings.length) return lane.run((signal) => call("pond", request(!dragging), signal), show, fail);
  lane.cancel();
  showNothing(muted("Draw a rock to begin."));
}

/** Take up the open model's rock; but after a reload, keep what was made of it. */
function adopt() {
  const { id, pond } = state.model ?? {};
  const kept = reloaded && scene.from === id;
  reloaded = false;
  if (!pond || kept) return;
  checkpoint();
  Object.assign(scene, structuredClone(pond), { from: id });
  redraw();
}

for (const select of [premise, conclusion]) select.append(...DIRECTIONS.map((name) => option(name)));
conclusion.value = "east";
for (const control of [premise, conclusion, method, heat]) control.addEventListener("change", () => solve());
byId("pond-to-model").addEventListener("click", () => {
  call("pond", request(false)).then(({ text }) => open(newDraft("pond", text), { view: "model" }), announce);
});
startEditing(solve);
watch(["model"], adopt);
watch(["model", "view"], () => state.view === "pond" && solve());
