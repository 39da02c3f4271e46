/** The browser's stores: a database for the user's work, and Web Storage for small settings. */
export const PREFIX = "ponder.1.";
const TABLES = ["works", "files"];

let database = null; // the browser closes it when the site's data is cleared

function connect(resolve, reject) {
  const request = indexedDB.open("ponder", 1);
  request.onupgradeneeded = () => TABLES.forEach((name) => request.result.createObjectStore(name));
  request.onsuccess = () => resolve(Object.assign(request.result, { onclose: () => (database = null) }));
  request.onerror = () => reject(request.error);
}

/** Do all that `act(works, files)` asks of the two tables, or none of it. Gives the result of the request that it returns. */
export async function transact(mode, act) {
  database ??= new Promise(connect);
  const transaction = (await database).transaction(TABLES, mode);
  const request = act(...TABLES.map((name) => transaction.objectStore(name)));
  transaction.commit(); // at once, so that it outlives a page that is closing
  await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
  return request.result;
}

/** A setting of the browser, or with "sessionStorage" one of this tab. */
export function recall(key, storage = "localStorage") {
  try {
    return JSON.parse(window[storage].getItem(PREFIX + key));
  } catch {
    return null;
  }
}

export function remember(key, value, storage = "localStorage") {
  try {
    window[storage].setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // A setting is not worth a warning.
  }
}
