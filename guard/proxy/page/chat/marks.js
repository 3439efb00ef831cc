// A reply's answer, with a mark on each field that opens its explanation.
import { make } from "../dom.js";
import { STANDINGS, fieldLabel, valuesOf } from "../references.js";
import { GAP, REMARK, divided } from "./answer.js";
import { FIELD_STATES, aboutField, aboutWhole, percent, standingOf, stateOf } from "./explanations.js";
import { markdown } from "./markdown.js";
import { togglePanel } from "./panel.js";

const HIDDEN = { draw: () => null };
const STAND_IN = "\ufffc";

// `latest(index)` is what is known of a reference now, since an open panel outlasts this drawing.
export function markedAnswer(content, references, latest) {
  const { start, answer } = divided(content);
  const offsets = unitOffsets(content, start);
  const marks = references.flatMap((reference, index) =>
    reference.original == null ? fieldMarks(reference, index, latest) : [gapMark(reference, index, latest)],
  );
  const notices = new Map([...answer.matchAll(GAP)].map((gap) => [gap.index, gap.index + gap[0].length]));
  const spans = new Array(answer.length);
  const bareGaps = [];
  // A value that could not be placed covers its whole reference, and gives way to the others.
  for (const mark of marks.sort((one, other) => other.length - one.length)) {
    const from = offsets[mark.start];
    if (!(from >= 0)) continue;
    // A table's row puts a border before the notice.
    const notice = [from, from + 2].find((offset) => notices.has(offset));
    if (!mark.isGap) spans.fill(mark, from, offsets[mark.start + mark.length] ?? from);
    else if (notice !== undefined) spans.fill(mark, notice, notices.get(notice));
    else bareGaps.unshift([from, mark]);
  }
  for (const remark of answer.matchAll(REMARK)) spans.fill(HIDDEN, remark.index, remark.index + remark[0].length);
  return markdown(withStandIns(answer, spans, bareGaps), spans);
}

// Nothing is written where an entry of BibTeX, JSON or CSV was taken out. The gaps come last to first.
function withStandIns(answer, spans, gaps) {
  for (const [offset, mark] of gaps) {
    // The line that follows a row may be a fence.
    const standIn = /^\n[^\n]/.test(answer.slice(offset - 1, offset + 1)) ? `${STAND_IN}\n` : STAND_IN;
    answer = answer.slice(0, offset) + standIn + answer.slice(offset);
    spans.splice(offset, 0, mark, ...new Array(standIn.length - 1));
  }
  return answer;
}

// The server counts code points from the start of the content, and a string counts UTF-16 units.
function unitOffsets(content, answerStart) {
  const offsets = [-answerStart];
  for (const character of content) offsets.push(offsets.at(-1) + character.length);
  return offsets;
}

function fieldMarks(reference, index, latest) {
  const isBare = !Object.keys(reference.fields).length;
  // Most records lack details, and a mark on each would bury the rest.
  const isShown = ([name, value]) => isBare || name in reference.fields || value.flagged || value.disputed;
  return valuesOf(reference)
    .filter(isShown)
    .map(([name, value]) => {
      const state = stateOf(reference, name, value);
      const risk = value.status === "unknown" && value.calibrated ? percent(value.risk) : null;
      const label = `${fieldLabel(name)}: ${value.text}, ${FIELD_STATES[state]}${risk ? `, risk ${risk}` : ""}`;
      return new Mark(value, {
        key: `${index}-${name}`,
        state,
        risk,
        label,
        explain: () => aboutField(latest(index), name),
      });
    });
}

function gapMark(reference, index, latest) {
  const state = standingOf(reference);
  const label = `Reference ${STANDINGS[state]}`;
  return new Mark(reference, { key: `${index}`, state, label, isGap: true, explain: () => aboutWhole(latest(index)) });
}

// Markdown can cut a field into pieces. The first is the button, and the last has the sign.
class Mark {
  #look;
  #last = null;

  constructor({ start, end }, look) {
    this.start = start;
    this.length = end - start;
    this.isGap = look.isGap;
    this.#look = look;
  }

  draw(written) {
    const { key, state, risk, label, explain } = this.#look;
    if (this.isGap && this.#last) return null;
    const toggle = ({ currentTarget }) => togglePanel(currentTarget.closest(".text"), key, explain);
    const onclick = (event) => getSelection().isCollapsed && toggle(event);
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle(event);
    };
    const asButton = this.#last
      ? {}
      : { role: "button", tabindex: 0, "aria-label": label, "aria-expanded": false, onkeydown };
    this.#last?.classList.remove("signed");
    this.#last = make(
      "span",
      { class: `field ${state} signed`, "data-key": key, "data-risk": risk, onclick, ...asButton },
      !this.isGap && written,
    );
    return this.#last;
  }
}
