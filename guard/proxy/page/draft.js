import { asJson, call } from "./api.js";
import { byId, make, showError } from "./dom.js";
import { badge, evidence, fieldName, stateOf, valuesOf } from "./records.js";

const WORST_FIRST = ["unreadable", "retracted", "not_found", "concern", "mismatch", "error", "unchecked", "notice", "verified"];
const GRAVEST_FIRST = ["fabricated", "error", "slip"];
let running = null;

async function check(request) {
  running?.abort();
  const { signal } = (running = new AbortController());
  for (const old of byId("downloads").children) URL.revokeObjectURL(old.href);
  for (const id of ["downloads", "entries"]) byId(id).replaceChildren();
  showError(null);
  byId("summary").textContent = "Checking…";
  try {
    show(await (await call("v1/citations/check?downloads=true", { ...request, signal })).json());
  } catch (error) {
    if (signal.aborted) return;
    byId("summary").textContent = "";
    showError(error);
  }
}

function checkFiles(files) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  if (files.length) check({ method: "POST", body });
}

function show({ files, summary, downloads }) {
  const counts = ["retracted", "concern", "not_found", "mismatch", "unchecked", "verified"].filter((name) => summary[name]);
  const parts = counts.map((name) => `${summary[name]} ${name.replace("_", " ")}`);
  if (summary.problems) parts.push(`${summary.problems} other ${summary.problems === 1 ? "problem" : "problems"}`);
  const silent = Object.entries(summary.unanswered).map(([source, reason]) => ` ${source} did not answer: ${reason}.`);
  byId("summary").textContent = `Checked ${summary.checked} of ${summary.references}${parts.length ? ": " : ""}${parts.join(", ")}.${silent.join("")}`;
  byId("downloads").append(...downloads.map(({ name, text }) => {
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    return make("a", { class: "download", download: name, href }, `↓ ${name}`);
  }));
  const cards = files.flatMap(({ path, references, problems }) => [
    ...references.map((reference) => card(stateOf(reference), path, reference, heading(reference), reference.reason, comparison(reference), ...evidence(reference))),
    ...problems.map((problem) => card(problem.severity, path, problem, "", problem.message)),
  ]);
  const by = (order, key) => (one, other) => order.indexOf(one.dataset[key]) - order.indexOf(other.dataset[key]);
  cards.sort(by(GRAVEST_FIRST, "severity")).sort(by(WORST_FIRST, "state"));
  for (const entry of cards) byId("entries").append(entry);
}

// A title alone may have been misread, or be several entries'.
const heading = ({ label, fields, text }) => (fields.title && (label || fields.authors) ? fields.title.text : text);

function card(state, path, { label, line, page, severity, fields, details }, title, reason, ...rest) {
  const place = [label, path !== "text" && path, line && `line ${line}`, page && `page ${page}`].filter(Boolean).join(" · ");
  const head = make("p", {}, badge(state, fields && severity), " ", make("b", {}, title), " ", make("span", { class: "quiet" }, place));
  const isWhole = state === "verified" && fields.title && Object.values(valuesOf({ fields, details })).every((field) => field.status === "correct");
  return make("article", { class: `entry ${state}`, "data-state": state, "data-severity": severity ?? "" }, head, !isWhole && make("p", {}, reason), ...rest);
}

function comparison(reference) {
  const row = (name, ...cells) => make("tr", {}, make("th", { scope: "row" }, name), ...cells.map((cell) => make("td", {}, cell)));
  const wrong = Object.entries(valuesOf(reference)).filter(([, field]) => field.flagged);
  const head = make("tr", {}, ...["Field", "Written", "Record"].map((name) => make("th", { scope: "col" }, name)));
  const rows = wrong.map(([name, field]) => row(fieldName(name), make("span", { class: "field wrong" }, field.text), field.expected ?? "—"));
  return reference.record && wrong.length && make("table", {}, head, ...rows);
}

byId("draft-form").onsubmit = (event) => {
  event.preventDefault();
  check(asJson({ text: byId("draft-text").value.toWellFormed() }));
};
byId("files").onchange = ({ target }) => {
  checkFiles([...target.files]);
  // Or choosing the same file again, once edited, would do nothing.
  target.value = "";
};
// Anywhere on the page, since a browser would leave it to show a file that misses.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    location.hash = "#draft";
    checkFiles([...event.dataTransfer.files]);
  });
}
