// The server's API key, which is asked for when a call needs it.
import { byId } from "./dom.js";
import { load, save } from "./storage.js";

let key = load("key");
let asking = null;

// While the form is open, calls wait for it.
export async function keyHeaders(signal) {
  if (asking) {
    byId("key").focus();
    await Promise.race([asking.promise, new Promise((resolve) => signal?.addEventListener("abort", resolve))]);
  }
  return key ? { Authorization: `Bearer ${key}` } : {};
}

export function askForKey({ wasRefused }) {
  asking ??= Promise.withResolvers();
  keep(null);
  byId("key-form").hidden = false;
  byId("key-error").textContent = wasRefused ? "The server refused that key." : "";
}

function keep(given) {
  key = given;
  save("key", key);
  byId("forget-key").hidden = !key;
}

byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  keep(byId("key").value.trim());
  byId("key-form").reset();
  byId("key-form").hidden = true;
  document.querySelector("section:not([hidden]) textarea").focus();
  asking.resolve();
  asking = null;
};
byId("forget-key").onclick = () => {
  askForKey({ wasRefused: false });
  byId("key").focus();
};
keep(key);
