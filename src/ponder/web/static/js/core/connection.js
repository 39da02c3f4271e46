/** Notices when the server goes, comes back, or has been started on a new version of its file. */
import { call } from "./api.js";
import { byId, debounced } from "./dom.js";
import { state, update, watch } from "./store.js";
import { keep, newWork } from "./works.js";
import { announceNewVersion } from "./workspace.js";

const RETRY_PAUSE = 1000;

/** The served file is copied like any other, so it stays in the list when the server moves on. Its evidence outlasts edits. */
export async function copyServedFile(server = state.server) {
  if (!server.model) return;
  const { id: edition, name } = server.model;
  const id = `served:${name}`;
  if (state.works.get(id)?.edition === edition) return;
  const bytes = await call(`models/${edition}/file`);
  const known = state.works.get(id);
  keep({ ...(known ?? newWork("file", edition, name)), id, edition }, bytes);
  if (known?.edition && known.edition !== edition) announceNewVersion(known);
}

async function reconnect() {
  if (!state.work && !state.offline) return;
  try {
    const server = await call("start");
    if (!state.work) return location.reload(); // the page never got started
    await copyServedFile(server);
    update({ server, offline: false });
  } catch {
    reconnectSoon();
  }
}
const reconnectSoon = debounced(reconnect, RETRY_PAUSE);

for (const sign of ["focus", "serverforgot"]) addEventListener(sign, reconnect);
watch(["offline"], () => {
  byId("offline").hidden = !state.offline;
  if (state.offline) reconnectSoon();
});
