// The files that are to be checked: choosing, dropping, listing and removing them.
import { capabilities } from "../api.js";
import { announce, button, byId, counted, make, update } from "../dom.js";

// By name. A file that was found in a folder has the folder in its name.
export const chosen = new Map();
// The server tells the format of a file of this name from its content.
export const PASTED = "text";
let onChange = null;

const isHidden = (name) => /^(\.|~\$|node_modules$)/.test(name);
const folderOf = (name) => name.slice(0, name.indexOf("/") + 1);
// The server would give these names back changed, or take one for the pasted text's.
const sendable = (name) => (name === PASTED ? `${name}.txt` : name.replace(/["\\\r\n]|(?<=^.):/g, "_"));
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : megabytes(bytes));

// A file takes the place of an earlier one of its name, and a folder that of the whole earlier folder.
async function add(found) {
  const { suffixes } = found.some(([name]) => folderOf(name)) ? await capabilities() : {};
  const isDraft = (name) =>
    !name.split("/").slice(1).some(isHidden) && suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
  const wanted = found.filter(([name]) => !folderOf(name) || isDraft(name));
  if (!wanted.length) throw new Error("Nothing in that folder looks like a draft.");
  const folders = new Set(wanted.map(([name]) => folderOf(name)).filter(Boolean));
  for (const name of chosen.keys()) if (folders.has(folderOf(name))) chosen.delete(name);
  for (const [name, file] of wanted.sort(([one], [other]) => one.localeCompare(other))) {
    if (chosen.has(sendable(name))) announce(`${name} took the place of another file of that name.`);
    chosen.set(sendable(name), file);
  }
  list();
}

export function remove(names) {
  for (const name of names) chosen.delete(name);
  list();
}

function list() {
  const removal = (label, names) => {
    const onclick = () => {
      remove(names);
      onChange();
      announce(`Removed ${label}.`, { isShown: false });
      byId("check").focus();
    };
    return button("×", onclick, { class: "close", "aria-label": `Remove ${label}` });
  };
  const row = (name, shown = name) =>
    make(
      "li",
      { "data-key": name },
      make("span", {}, shown, " ", make("span", { class: "quiet" }, size(chosen.get(name).size))),
      removal(name, [name]),
    );
  const rows = [...Map.groupBy(chosen.keys(), folderOf)].map(([folder, names]) => {
    if (!folder) return names.map((name) => row(name));
    const summary = make("summary", {}, folder, " ", make("span", { class: "quiet" }, counted(names.length, "file")));
    const inside = make(
      "ul",
      {},
      names.map((name) => row(name, name.slice(folder.length))),
    );
    return make("li", { "data-key": folder }, make("details", {}, summary, inside), removal(folder, names));
  });
  update(byId("chosen"), rows);
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const [reader, found] = [entry.createReader(), []];
  // A reader gives a folder's entries a hundred at a time.
  for (let entries; (entries = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    for (const inner of entries.filter(({ name }) => !isHidden(name))) found.push(await filesIn(inner));
  }
  return found.flat();
}

// The items can be read only while the event lasts.
async function dropped(items) {
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : [[item.getAsFile().name, item.getAsFile()]];
  });
  return (await Promise.all(found)).flat();
}

// Where files are added, `listener` gets a promise, which is settled once they are among the chosen ones.
export function takeFiles(listener) {
  onChange = listener;
  for (const id of ["files", "folder"]) {
    byId(`add-${id}`).onclick = () => byId(id).click();
    byId(id).onchange = ({ target }) => {
      onChange(add([...target.files].map((file) => [file.webkitRelativePath || file.name, file])));
      // Or choosing the same file again, once edited, would do nothing.
      target.value = "";
    };
  }
  // Anywhere on the page, since a browser would leave it to show a file that misses.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type !== "drop") return;
      location.hash = "#draft";
      onChange(dropped([...event.dataTransfer.items].filter((item) => item.kind === "file")).then(add));
    });
  }
}
