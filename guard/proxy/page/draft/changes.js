// The changes that are offered for BibTeX files: taking or leaving each, and writing the taken ones into a copy.
import { button, counted, make } from "../dom.js";
import { differing, work } from "../references.js";
import { download } from "./download.js";

const isCorrection = (change) => change.nearest === null;

export class Changes {
  #files;
  #uploads;
  #byEntry;
  #taken;
  #onChange;

  // A correction is taken unless the user leaves it. Only the user can know which nearest work was meant.
  constructor(files, uploads, onChange) {
    this.#files = files;
    this.#uploads = uploads;
    this.#onChange = onChange;
    this.#byEntry = new Map(
      files.map(({ path, changes }) => [path, Map.groupBy(changes, (change) => change.reference)]),
    );
    this.#taken = new Set(files.flatMap(({ changes }) => changes.filter(isCorrection)));
  }

  get refusals() {
    return this.#files.flatMap((file) => file.refusals);
  }

  of({ path, reference }) {
    return this.#byEntry.get(path)?.get(reference?.start) ?? [];
  }

  // A row for each file, with its download.
  files(filter) {
    return this.#files
      .filter((file) => file.changes.length)
      .map((file, index) => {
        const corrections = file.changes.filter(isCorrection);
        const taken = file.changes.filter((change) => this.#taken.has(change));
        const replaced = taken.filter((change) => !isCorrection(change)).length;
        const counts = [
          corrections.length && `${taken.length - replaced} of ${counted(corrections.length, "correction")} taken`,
          replaced && `${counted(replaced, "nearest work")} picked`,
        ];
        const name = correctedName(file.upload);
        return make(
          "div",
          { class: "corrected-file row", "data-key": file.path },
          button(`Download ${name}`, () => download(name, this.#written(file, taken)), {
            class: "primary",
            disabled: taken.length ? null : "",
          }),
          make(
            "span",
            { class: "counts", role: "status" },
            counts.filter(Boolean).join(", ") || "No nearest work is picked yet",
          ),
          corrections.length && [
            button("Take all", () => this.#choose([], corrections)),
            button("Leave all", () => this.#choose(corrections, [])),
          ],
          !index && filter,
        );
      });
  }

  corrections(item) {
    return this.of(item).map((change) => {
      const onchange = ({ target }) => this.#choose([change], target.checked ? [change] : []);
      const box = make("input", { type: "checkbox", checked: this.#taken.has(change), onchange });
      const about = make("span", { class: "quiet" }, `Take this change, from ${change.source}`);
      return make("label", { class: "choice change" }, box, make("span", {}, about, change.edits.map(edited)));
    });
  }

  replacements(item) {
    const offered = this.of(item);
    const picked = offered.find((change) => this.#taken.has(change));
    const option = (change, ...words) => {
      const onchange = () => this.#choose(offered, change ? [change] : []);
      const radio = make("input", { type: "radio", name: item.key, checked: change === picked, onchange });
      return make("label", { class: "choice" }, radio, make("span", {}, words));
    };
    const options = offered.map((change) => {
      const record = item.reference.nearest[change.nearest];
      return option(
        change,
        work(record),
        !record.authors.length && make("span", { class: "quiet" }, " Its record lacks the authors."),
      );
    });
    return make(
      "fieldset",
      { class: "change" },
      make("legend", { class: "quiet" }, "If you meant one of the nearest real works, it can take this entry's place:"),
      option(undefined, "Keep the entry as it is"),
      options,
      picked && make("p", { class: "edit" }, make("code", { class: "new" }, picked.edits[0].new)),
    );
  }

  #choose(left, taken) {
    for (const change of left) this.#taken.delete(change);
    for (const change of taken) this.#taken.add(change);
    this.#onChange();
  }

  // Every byte outside the edits stays, and with them the file's encoding and line ends.
  #written({ upload }, taken) {
    const original = this.#uploads.get(upload);
    const edits = taken.flatMap((change) => change.edits).sort((one, other) => one.start - other.start);
    const parts = edits.flatMap(({ start, base64 }, index) => [
      original.slice(edits[index - 1]?.end ?? 0, start),
      Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)),
    ]);
    return [...parts, original.slice(edits.at(-1).end)];
  }
}

// A file deep in a folder keeps the way to it, since another there can have its name.
function correctedName(upload) {
  const stem = upload.replace(/^[^/]*\/|\.[^./]*$/g, "").replaceAll("/", "-");
  return `${stem === "text" ? "references" : stem}.corrected.bib`;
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
