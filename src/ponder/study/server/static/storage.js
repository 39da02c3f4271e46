// What the browser keeps: each participant's secret, and the ratings that the server has yet to acknowledge.
// Every rating has a key of its own, so no tab and no later participant can overwrite it.

const SECRETS = `ponder-study ${location.pathname} `;
const RATINGS = `ponder-rating ${location.pathname} `;

// Where storage is blocked or full the study still runs, though what is kept here cannot outlive the page.
const unsaved = new Map();

function stored() {
  try {
    return Object.entries(localStorage);
  } catch {
    return [];
  }
}

function entries(prefix) {
  return [...new Map([...stored(), ...unsaved])]
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, text]) => [key.slice(prefix.length), JSON.parse(text)]);
}

// Returns whether the value will outlive the page.
function write(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    unsaved.set(key, JSON.stringify(value));
    return false;
  }
}

function remove(key) {
  unsaved.delete(key);
  if (stored().length) localStorage.removeItem(key);
}

// The id is "" for someone who came without one. Its letter case matters only where both spellings are kept.
export function secretOf(id) {
  const alike = entries(SECRETS).filter(([other]) => other.toUpperCase() === id.toUpperCase());
  const [, saved] = alike.find(([other]) => other === id) ?? alike[0] ?? [];
  return saved?.secret;
}

export function keepSecret(id, secret) {
  write(SECRETS + id, { secret });
}

export function forgetSecret(id) {
  remove(SECRETS + id);
}

export function secretsWithRatings() {
  return new Set(entries(RATINGS).map(([key]) => key.split(" ")[0]));
}

export function queuedRatings(secret) {
  const ratings = entries(`${RATINGS}${secret} `).map(([, rating]) => rating);
  return ratings.sort((one, other) => one.number - other.number);
}

export function queueRating(secret, rating) {
  return write(`${RATINGS}${secret} ${rating.number}`, rating);
}

export function dropRating(secret, rating) {
  remove(`${RATINGS}${secret} ${rating.number}`);
}

// Calls back with the participant's secret whenever another tab queues a rating.
export function watchOtherTabs(callback) {
  addEventListener("storage", ({ key, newValue }) => {
    if (newValue && key.startsWith(RATINGS)) callback(key.slice(RATINGS.length).split(" ")[0]);
  });
}

// The page of version 1 kept its queue beside the secret.
export function migrate() {
  for (const [id, { secret, outbox }] of entries(SECRETS)) {
    if (outbox?.map((rating) => queueRating(secret, rating)).every(Boolean)) keepSecret(id, secret);
  }
}
