// The changes that are offered for BibTeX files: taking or leaving each, and writing the taken ones into a copy.
import { button, counted, listed, make } from "../dom.js";
import { differing, work } from "../references.js";
import { download } from "./download.js";
import { PASTED } from "./files.js";

// What the user chose to have in place of some old text, or null to keep it. A new check must not undo that.
export const choices = new Map();

const isCorrection = (change) => change.nearest === null;
const newText = (change) => change.edits.map((edit) => edit.new).join("\n");
// A correction is taken unless the user leaves it. Only the user can know which nearest work was meant.
const isTaken = (change) =>
  choices.has(change.place) ? choices.get(change.place) === newText(change) : isCorrection(change);

export class Changes {
  #files = new Map();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  // Takes in what is offered for one entry, and gives its changes.
  add({ path, upload, changes, refusals }, label, uploads) {
    if (!this.#files.has(path)) this.#files.set(path, { upload, sent: uploads.get(upload), changes: [], refusals: [] });
    for (const change of changes)
      change.place = JSON.stringify([upload, label, change.edits.map((edit) => [edit.name, edit.old])]);
    this.#files.get(path).changes.push(...changes);
    this.#files.get(path).refusals.push(...refusals);
    return changes;
  }

  get refusals() {
    return [...this.#files.values()].flatMap((file) => file.refusals);
  }

  // A row for each file, with its download.
  files(filter) {
    return [...this.#files.values()]
      .filter((file) => file.changes.length)
      .map((file, index) => {
        const corrections = file.changes.filter(isCorrection);
        const taken = file.changes.filter(isTaken);
        const replaced = taken.filter((change) => !isCorrection(change)).length;
        const counts = [
          corrections.length && `${taken.length - replaced} of ${counted(corrections.length, "correction")} taken`,
          replaced && `${counted(replaced, "nearest work")} picked`,
        ];
        const name = correctedName(file.upload);
        return make(
          "div",
          { class: "corrected-file row", "data-key": file.upload },
          button(`Download ${name}`, () => download(name, spliced(file.sent, taken)), {
            class: "primary",
            disabled: taken.length ? null : "",
          }),
          make(
            "span",
            { class: "counts", role: "status" },
            counts.filter(Boolean).join(", ") || "No nearest work is picked yet",
          ),
          corrections.length && [
            button("Take all", () => this.#choose(corrections, true)),
            button("Leave all", () => this.#choose(corrections, false)),
          ],
          !index && filter,
        );
      });
  }

  corrections({ changes }) {
    return changes.map((change) => {
      const onchange = ({ target }) => this.#choose([change], target.checked);
      const box = make("input", { type: "checkbox", checked: isTaken(change), onchange });
      const about = make("span", { class: "quiet" }, `Take this change, from ${change.source}`);
      return make("label", { class: "choice change" }, box, make("span", {}, about, change.edits.map(edited)));
    });
  }

  replacements({ key, changes, reference }) {
    const picked = changes.find(isTaken);
    const option = (change, words) => {
      const onchange = () => this.#choose([change ?? changes[0]], Boolean(change));
      const radio = make("input", { type: "radio", name: key, checked: change === picked, onchange });
      return make("label", { class: "choice" }, radio, make("span", {}, words));
    };
    const doubt = (fields) => `Check its ${listed(fields)} yourself: the record may be wrong or silent there.`;
    return make(
      "fieldset",
      { class: "change" },
      make("legend", { class: "quiet" }, "If you meant one of the nearest real works, it can take this entry's place:"),
      option(undefined, "Keep the entry as it is"),
      changes.map((change) => option(change, work(reference.nearest[change.nearest]))),
      picked?.edits.map(edited),
      picked?.doubtful.length && make("p", { class: "warning" }, doubt(picked.doubtful)),
    );
  }

  #choose(changes, areTaken) {
    for (const change of changes) choices.set(change.place, areTaken ? newText(change) : null);
    this.#onChange();
  }
}

// Every byte outside the edits stays, and with them the file's encoding and line ends.
function spliced(original, changes) {
  const edits = changes.flatMap((change) => change.edits).sort((one, other) => one.start - other.start);
  const parts = edits.flatMap(({ start, base64 }, index) => [
    original.slice(edits[index - 1]?.end ?? 0, start),
    Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)),
  ]);
  return [...parts, original.slice(edits.at(-1).end)];
}

// A file in a folder keeps the way to it, since another can have its name.
function correctedName(upload) {
  const stem = upload === PASTED ? "references" : upload.replace(/\.[^./]*$/, "").replaceAll("/", "-");
  return `${stem}.corrected.bib`;
}

function edited({ name, old, new: fresh }) {
  return make(
    "span",
    { class: "edit" },
    make("b", {}, name),
    make("code", { class: "old" }, differing(old, fresh, "del")),
    fresh
      ? make("code", { class: "new" }, differing(fresh, old, "ins"))
      : make("span", { class: "quiet" }, "is taken out"),
  );
}
