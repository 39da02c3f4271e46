/** The list of models in the header, the file button, and files dropped on the page. */
import { Refusal, describeFile } from "../core/api.js";
import { announce, byId, fill, html, option } from "../core/dom.js";
import { Lane } from "../core/lane.js";
import { state, watch } from "../core/store.js";
import { freeName, keep, newWork, stemOf } from "../core/works.js";
import { open, openDraft } from "../core/workspace.js";
import { isDataSet, offerCases } from "../edit/learning.js";

const GROUPS = { file: "Files", draft: "Your edits", problem: "Problems opened", example: "Examples" };
const [picker, fileInput] = [byId("picker"), byId("file")];
const lane = new Lane();
let listed;

function group([kind, label]) {
  const works = [...state.works.values()].filter((work) => work.kind === kind);
  if (kind !== "example") works.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  const entry = ({ id, name }) => Object.assign(option(id, name), { title: kind === "example" ? state.server.examples[name] : "" });
  return works.length && html("optgroup", { label }, works.map(entry));
}

function list() {
  if (!state.work) return;
  const ids = [...state.works.keys()].join();
  if (ids !== listed) fill(picker, Object.entries(GROUPS).map(group));
  listed = ids;
  picker.value = state.work.id;
  document.title = `${state.work.name} · Ponder`;
}

/** The browser keeps a copy, since a file can no longer be read once it has changed on the disk. */
function openModel(file) {
  const read = async (signal) => {
    const bytes = new Blob([await file.arrayBuffer().catch(({ message }) => Promise.reject(new Refusal({ error: message })))]);
    return [await describeFile(file.name, bytes, signal), bytes];
  };
  const opened = ([{ id }, bytes]) => {
    const [, stem, ending] = file.name.match(/^(.*?)((?:\.\w+)?(?:\.gz)?)$/s);
    const known = [...state.works.values()].find(({ kind, edition }) => kind === "file" && edition === id);
    const work = known ?? newWork("file", id, freeName("file", stem, ending));
    keep(work, bytes);
    open(work.id);
  };
  announce(null);
  lane.run(read, opened, async (error) => {
    // A model's text opens even with an error, which can then be mended in place.
    if (/\.prob$/i.test(file.name) && error.place?.line) return openDraft(stemOf(file), await file.text());
    const line = error.place?.line ? `, line ${error.place.line}` : "";
    announce({ message: `Cannot open ${file.name}${line}: ${error.message}`, hint: error.hint });
  });
}

const openFile = (file) => (isDataSet(file) ? offerCases(file, () => openModel(file)) : openModel(file));
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

picker.addEventListener("change", () => {
  announce(null);
  open(picker.value);
});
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
watch(["works", "work"], list);
watch(["opening"], () => lane.cancel());
