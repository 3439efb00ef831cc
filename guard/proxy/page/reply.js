// One reply as it streams in: its text, with each field marked.
import { make } from "./dom.js";
import { badge, evidence, fieldName, stateOf, valuesOf } from "./records.js";

// The page shows all that the note says, at the fields themselves.
const NOTE = /\n\n---\n[⚠✓] citeprobe:/;
const SIGNS = { correct: "✓", wrong: "✗", risky: "!", unknown: "?", retracted: "✗ retracted" };
const WORDS = { correct: "confirmed", wrong: "wrong", risky: "risky", unknown: "unchecked", retracted: "of a retracted work" };

export class Reply {
  content = "";
  #references = new Map();
  #chosen = null;
  #text = make("p", { class: "text" });
  #tail = document.createTextNode("");
  // Where the text after the last field starts, in UTF-16 units.
  #tailStart = 0;
  #status = make("p", { class: "quiet", role: "status" }, "Writing…");
  #detail = make("div", { class: "detail", "aria-live": "polite" });

  constructor(title) {
    this.#text.append(this.#tail);
    this.element = make("article", { class: "reply" }, make("h3", { class: "quiet" }, title), this.#text, this.#status, this.#detail);
  }

  add({ choices: [choice], guard }) {
    this.content += choice?.delta.content ?? "";
    const doing = choice?.delta.reasoning_content ? "Thinking…" : choice?.delta.content && "Writing…";
    if (doing && doing !== this.#status.textContent) this.#status.textContent = doing;
    if (guard) {
      for (const reference of guard.references) this.#references.set(`${reference.start} ${reference.end}`, reference);
      this.#markFields();
    }
    this.#tail.data = this.content.slice(this.#tailStart).split(NOTE)[0];
    if (choice?.finish_reason) this.#status.textContent = summary(guard, choice.finish_reason);
  }

  fail(error) {
    const wasStopped = error.name === "AbortError";
    this.#status.textContent = wasStopped ? "Stopped, with its look-ups unfinished." : error.message;
    this.#status.classList.toggle("failure", !wasStopped);
  }

  #markFields() {
    // The server counts code points.
    const characters = [...this.content];
    const focused = this.#text.contains(document.activeElement) && document.activeElement.dataset.start;
    const fields = [...this.#references.values()]
      .flatMap((reference) => Object.entries(valuesOf(reference)).map(([name, field]) => ({ reference, name, field })))
      // Most records lack details, and a mark on each would bury the rest.
      .filter(({ reference, name, field }) => name in reference.fields || field.flagged)
      .sort((one, other) => one.field.start - other.field.start);
    const parts = [];
    let position = 0;
    for (const placed of fields) {
      if (placed.field.start < position || placed.field.start === placed.field.end) continue;
      parts.push(characters.slice(position, placed.field.start).join(""), this.#mark(placed));
      position = placed.field.end;
    }
    this.#tailStart = characters.slice(0, position).join("").length;
    this.#text.replaceChildren(...parts, this.#tail);
    if (focused) this.#text.querySelector(`[data-start="${focused}"]`)?.focus({ preventScroll: true });
  }

  #mark({ reference, name, field }) {
    const state = reference.retracted && name === "title" ? "retracted" : stateOfField(field);
    const sign = ["risky", "unknown"].includes(state) && field.calibrated ? `${SIGNS[state]} ${percent(field.risk)}` : SIGNS[state];
    const label = `${fieldName(name)}: ${field.text}, ${field.original ? "corrected" : WORDS[state]}`;
    const attributes = { class: `field ${state}`, role: "button", tabindex: 0, "aria-label": label, "aria-pressed": false, "data-start": field.start };
    const mark = make("span", attributes, field.text, make("sup", {}, field.original ? "✎" : sign));
    mark.style.setProperty("--risk", field.risk ?? 0);
    const choose = () => {
      this.#text.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", false);
      mark.setAttribute("aria-pressed", true);
      this.#chosen = field.start;
      // Left as it is when nothing has changed, so that it keeps the focus and is not read out again.
      const fresh = make("div", {}, ...detail(reference, name, field));
      if (fresh.textContent !== this.#detail.textContent) this.#detail.replaceChildren(fresh);
    };
    mark.onclick = choose;
    mark.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose();
    };
    if (this.#chosen === field.start) choose();
    return mark;
  }
}

function stateOfField(field) {
  if (field.original) return "correct";
  return field.status === "unknown" && field.flagged ? "risky" : field.status;
}

const percent = (risk) => `${Math.min(Math.round(100 * risk), 99)}%`;

function detail(reference, name, field) {
  const risk = field.calibrated ? `Risk ${percent(field.risk)}.` : `Risk ${field.risk?.toFixed(2)}, which only ranks.`;
  const state = field.original ? `corrected from “${field.original}”` : WORDS[stateOfField(field)];
  return [
    make("p", {}, make("b", {}, `${fieldName(name)}: `), `“${field.text}” is ${state}. `, field.risk != null && risk),
    field.expected && !field.original && make("p", {}, "The record has ", make("b", {}, field.expected), "."),
    make("p", {}, badge(stateOf(reference), reference.severity), ` ${reference.reason}`),
    ...evidence(reference),
  ];
}

function summary(guard, reason) {
  const { references = [], steering } = guard ?? {};
  const flagged = references.filter((reference) => reference.notice || Object.values(valuesOf(reference)).some((field) => field.flagged && !field.original));
  const withdrawn = references.filter((reference) => reference.start === reference.end).length;
  const corrected = references.filter((reference) => Object.values(valuesOf(reference)).some((field) => field.original)).length - withdrawn;
  return [
    references.length ? `${references.length} read, ${flagged.length} flagged.` : "No references were read.",
    corrected > 0 && `${corrected} corrected.`,
    withdrawn && `${withdrawn} withdrawn.`,
    references.length > withdrawn && "Choose a field to see why.",
    steering && `Steered ${steering.field_tokens_steered + steering.other_tokens_steered} of ${steering.field_tokens + steering.other_tokens} tokens.`,
    reason === "length" && "It reached the length limit.",
  ].filter(Boolean).join(" ");
}
