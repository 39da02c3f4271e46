/** The list of models in the header, the file button, and files dropped on the page. */
import { byId, fill, html, option } from "../core/dom.js";
import { state, watch } from "../core/store.js";
import { draftNames, open, openFile } from "./library.js";

const [picker, fileInput] = [byId("picker"), byId("file")];
const files = new Map();
let [examples, origins] = [{}, []];

export function offer(bundled, served) {
  examples = bundled;
  if (served) files.set(served.id, served);
}

function list() {
  const { origin } = state;
  if (origin.kind === "file") files.set(origin.id, origin);
  const groups = {
    Files: [...files.values()],
    "Your edits": draftNames().map((name) => ({ kind: "draft", name })),
    Examples: Object.keys(examples).map((name) => ({ kind: "example", name })),
  };
  origins = Object.values(groups).flat();
  const entry = (item) => Object.assign(option(origins.indexOf(item), item.name), { title: item.kind === "example" ? examples[item.name] : "" });
  fill(picker, Object.entries(groups).map(([label, items]) => items.length && html("optgroup", { label }, items.map(entry))));
  picker.value = origins.findIndex(({ kind, name, id }) => kind === origin.kind && name === origin.name && id === origin.id);
  document.title = `${origin.name} · Ponder`;
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

picker.addEventListener("change", () => open(origins[picker.value]));
byId("open-file").addEventListener("click", () => fileInput.click());
fileInput.addEventListener("change", () => {
  if (fileInput.files.length) openFile(fileInput.files[0]);
  fileInput.value = "";
});
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") openFile(event.dataTransfer.files[0]);
  });
}
watch(["origin"], list);
