// Calling the server.
import { askForKey, keyHeaders } from "./key.js";

// A call that is refused for want of the key is made again once the user has given one.
export async function call(path, options = {}) {
  for (;;) {
    const authorization = await keyHeaders(options.signal);
    const response = await fetch(path, { ...options, headers: { ...options.headers, ...authorization } }).catch(
      unreachable,
    );
    if (response.ok) return response;
    // An upstream's 401 passes through without this header, and no key of the user's would help.
    if (!response.headers.has("WWW-Authenticate")) {
      const body = await response.json().catch(() => null);
      throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
    }
    askForKey({ wasRefused: "Authorization" in authorization });
  }
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new Error("The server could not be reached.");
}

export const get = async (path) => (await call(path)).json();

export function asJson(body) {
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

let known = null;
export const capabilities = async () => (known ??= await get("v1/capabilities"));

export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () =>
    reader.read().catch((error) => (error.name === "AbortError" ? Promise.reject(error) : { done: true }));
  let unfinished = "";
  for (let piece = await read(); !piece.done; piece = await read()) {
    const lines = piece.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines.filter((text) => text.startsWith("data: "))) {
      if (line === "data: [DONE]") return;
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
  throw new Error("The connection to the server was lost.");
}
