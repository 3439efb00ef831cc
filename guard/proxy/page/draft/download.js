import { make } from "../dom.js";

// The browser needs the address until it has saved the file.
const KEPT_MILLISECONDS = 60_000;

export function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MILLISECONDS);
}
