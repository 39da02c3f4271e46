import { announce } from "./dom.js";

const PREFIX = "ponder.1.";

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

/** Whether the browser kept it. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  } catch {
    announce({ message: "the browser will not keep this work", hint: "Download the model before you reload." });
    return false;
  }
}

/** What follows `start` in each key that begins with it. */
export function keysAfter(start) {
  try {
    const whole = PREFIX + start;
    return Object.keys(localStorage).filter((key) => key.startsWith(whole)).map((key) => key.slice(whole.length));
  } catch {
    return [];
  }
}
