import { call, callWork } from "../core/api.js";
import { Computed } from "../core/computed.js";
import { byId, fill, html, muted, note, option, problem } from "../core/dom.js";
import { isRead, state, watch } from "../core/store.js";
import { headline } from "../question/answer.js";
import { working } from "../question/derivation.js";
import { showNewScene, startEditing } from "./editing.js";
import { overlay } from "./overlay.js";
import { adoptScene, commitScene, scene } from "./scene.js";
import { pondText } from "./text.js";

const DIRECTIONS = ["north", "east", "south", "west"];
const [premise, conclusion, method, heat] = ["premise", "conclusion", "method", "heat"].map((name) => byId(`pond-${name}`));
const [summary, details, picture] = ["answer", "working", "picture"].map((name) => byId(`pond-${name}`));
let isDragging = false;

function showNothing(words) {
  fill(picture);
  fill(details);
  fill(summary, words);
}

function show(answer) {
  overlay.classList.remove("invalid");
  if (!answer) return showNothing(muted("Draw a rock to begin."));
  const symmetries = answer.symmetries?.length === 0 ? ["no symmetry"] : answer.symmetries;
  const badges = symmetries?.map((words) => html("span", { class: "badge" }, words));
  picture.innerHTML = answer.picture;
  fill(summary, headline(answer), html("p", { class: "row wrap" }, badges), note(answer.refusal));
  fill(details, answer.derivation && working(answer));
}

function fail(error) {
  overlay.classList.toggle("invalid", error.type !== "Disconnected");
  showNothing(problem(error));
}

/** The text of a drawn pond goes with the request, which spares the server from describing and holding each step of a drag. */
function solve(options, signal) {
  if (scene?.rings?.every(({ hole }) => hole)) return null;
  if (isDragging || state.work.pond) return call("pond", { ...options, text: pondText(scene) }, signal);
  return callWork(state.work, "pond", options, signal);
}

function showScene() {
  if (adoptScene()) {
    isDragging = false;
    showNewScene();
  }
  for (const [name, select] of Object.entries({ premise, conclusion })) {
    Object.assign(select, { value: scene?.[name] ?? "", disabled: !scene?.template });
  }
}

watch(["opening"], () => showNothing());
watch(["work", "model", "fault", "readEdition"], showScene);

/** While a corner moves, the answer and the picture follow it; the checked derivation comes when it rests. */
const solution = new Computed({
  live: true,
  waitsForModel: false,
  inputs: () => ({ frame: scene?.frame, method: method.value || null, heat: heat.checked, explain: !isDragging }),
  when: () => state.view === "pond" && (scene || (isRead() && state.fault)),
  compute: solve,
  show,
  fail,
  elements: [summary, details, picture],
});

for (const [name, select] of Object.entries({ premise, conclusion })) {
  select.append(...DIRECTIONS.map((direction) => option(direction)));
  select.addEventListener("change", () => {
    scene[name] = select.value;
    commitScene(null);
  });
}
for (const control of [method, heat]) control.addEventListener("change", () => solution.refresh());
startEditing((dragging, gesture) => {
  isDragging = dragging;
  if (dragging) return solution.again();
  commitScene(gesture);
  solution.refresh();
});
