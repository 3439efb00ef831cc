// Sending the pasted text and the chosen files to be checked, and cancelling that.
import { call, capabilities, events } from "../api.js";
import { announce, byId } from "../dom.js";
import { choices } from "./changes.js";
import { PASTED, chosen, megabytes, remove, takeFiles } from "./files.js";
import { Results } from "./results.js";

let running = null;
let results = null;

async function check(adding) {
  reset();
  setRunning(new AbortController());
  const { signal } = running;
  const own = (results = new Results());
  try {
    await adding;
    const uploads = await snapshots();
    const body = new FormData();
    for (const [name, content] of uploads) body.append(name.includes("/") ? "folder" : "file", content, name);
    const response = await call("v1/citations/check?stream=true&downloads=true&changes=true", {
      method: "POST",
      body,
      signal,
    });
    for await (const event of events(response)) own.add(event, uploads);
  } catch (error) {
    if (signal.aborted) return;
    own.fail();
    byId("draft-error").textContent = error.message;
  }
  if (signal.aborted) return;
  setRunning(null);
  announce(own.summary, { isShown: false });
}

// The corrections count bytes in what was sent, and the file on disk may change after that.
async function snapshots() {
  const text = byId("draft-text").value;
  const files = [...chosen, ...(text.trim() ? [[PASTED, new Blob([text])]] : [])];
  const { most_files: mostFiles, largest_upload: largest } = await capabilities();
  const bytes = files.reduce((sum, [, file]) => sum + file.size, 0);
  const advice = "Remove some, or use “citeprobe check” in a terminal.";
  if (!files.length) throw new Error("Paste some text, or add a file.");
  if (files.length > mostFiles)
    throw new Error(`There are ${files.length} files, and the server takes ${mostFiles}. ${advice}`);
  if (bytes > largest)
    throw new Error(`The files have ${megabytes(bytes)}, and the server takes ${megabytes(largest)}. ${advice}`);
  const read = async ([name, file]) => {
    const content = await file.arrayBuffer().catch(() => {
      throw new Error(`${name} has changed or moved since it was added. Add it again.`);
    });
    return [name, new Blob([content])];
  };
  return new Map(await Promise.all(files.map(read)));
}

function reset() {
  running?.abort();
  results?.discard();
  results = null;
  byId("draft-error").textContent = "";
  setRunning(null);
}

function setRunning(controller) {
  running = controller;
  if (document.activeElement === byId("cancel")) byId("check").focus({ preventScroll: true });
  byId("cancel").hidden = !running;
}

// The results are always those of the listed files.
takeFiles((adding) => (adding || chosen.size || byId("draft-text").value.trim() ? check(adding) : reset()));
byId("draft-text").oninput = () => byId("outdated").removeAttribute("hidden");
byId("check").onclick = () => check();
byId("draft-text").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) check();
};
byId("cancel").onclick = () => {
  running.abort();
  results.cancel();
  announce(results.summary, { isShown: false });
  setRunning(null);
};
byId("clear-draft").onclick = () => {
  reset();
  choices.clear();
  remove([...chosen.keys()]);
  byId("draft-text").value = "";
  byId("draft-text").focus();
};
