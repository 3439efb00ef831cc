// One reply: what has arrived of it, and how that is shown.
import { copy, copyWorks } from "../clipboard.js";
import { button, counted, eachFrame, make, update } from "../dom.js";
import { STANDINGS, tally, work } from "../references.js";
import { REMARK, divided } from "./answer.js";
import { CONFIRMED, referenceCard, standingOf } from "./explanations.js";
import { markedAnswer } from "./marks.js";
import { isPanelOpen, refreshPanel } from "./panel.js";

const FORMATS = { text: "Text", bibtex: "BibTeX", ris: "RIS" };
const NATURAL_ENDS = ["stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"];
const CUT_SHORT = {
  length: "The reply is incomplete: it reached the length limit.",
  content_filter: "The reply is incomplete: the provider's content filter ended it.",
};
const STOPPED = "Stopped. Whatever has no mark was not checked.";
const PROBLEMS = {
  marker: ({ text }) => `${text} points to no source that was given or listed.`,
  unread: ({ text }) => `“${text}” could not be read as a reference, and was not checked.`,
  repeat: ({ labels: [repeat, first] }) => `Entry ${repeat} repeats entry ${first}.`,
};

export class Reply {
  element = make("article", { class: "reply" });
  #state;
  #redraw = eachFrame(() => followingTheEnd(() => this.#draw()));

  // `state` is plain data, which can be stored and given again.
  constructor(state) {
    this.#state = { content: "", thinking: "", references: [], report: {}, isOver: false, ...state };
    this.#draw();
  }

  toJSON() {
    return this.#state;
  }

  // With citeprobe's note, from which the server tells the model what was found.
  get said() {
    return this.#state.content.slice(divided(this.#state.content).start).trim();
  }

  get summary() {
    const { references, warning, failure } = this.#state;
    const counts = tally(references.map(standingOf)).map(([standing, count]) => `${count} ${STANDINGS[standing]}`);
    return [failure, warning, counts.join(", ") || "No references were read."].filter(Boolean).join(" ");
  }

  add({ choices: [{ delta = {}, finish_reason: reason } = {}], guard }) {
    const state = this.#state;
    state.content += Array.isArray(delta.content) ? textOf(delta.content) : (delta.content ?? "");
    state.content += delta.refusal ?? "";
    state.thinking += delta.reasoning_content ?? delta.reasoning ?? "";
    if (guard) {
      const { references, ...report } = guard;
      // A reference comes again with its verdict, and the last chunk has them all.
      const latest = new Map([...state.references, ...references].map((one) => [`${one.start} ${one.end}`, one]));
      state.references = (reason ? references : [...latest.values()]).filter((one) => !one.tool_call_id);
      state.report = report;
    }
    if (reason && !NATURAL_ENDS.includes(reason.toLowerCase())) {
      state.warning = Object.hasOwn(CUT_SHORT, reason)
        ? CUT_SHORT[reason]
        : `The reply is incomplete: it ended with “${reason}”.`;
    }
    if (reason && !this.said && !state.references.length) state.warning ??= "The model gave no answer.";
    state.isOver ||= Boolean(reason);
    this.#redraw();
  }

  // Without an error, it was stopped.
  end(error) {
    const state = this.#state;
    if (state.isOver) return;
    Object.assign(
      state,
      { isOver: true },
      error && error.name !== "AbortError" ? { failure: error.message } : { warning: STOPPED },
    );
    if (state.failure && this.said) state.warning = "The reply is incomplete. Whatever has no mark was not checked.";
    for (const reference of state.references.filter((one) => one.pending)) {
      Object.assign(reference, { pending: false, reason: "The reply ended before this was looked up." });
    }
    this.#redraw();
  }

  #draw() {
    const { title, content, references, report, isOver, warning, failure } = this.#state;
    const { thinking: tagged, answer } = divided(content);
    const thinking = (this.#state.thinking + tagged).trim();
    const activity = references.some((one) => one.pending)
      ? "Looking up…"
      : answer.trim()
        ? "Writing…"
        : thinking
          ? "Thinking…"
          : "Waiting…";
    update(
      this.element,
      title && make("h3", { class: "side" }, title),
      thinking && folded("thinking", "Thinking (not checked)", make("p", {}, thinking)),
      make(
        "div",
        { class: "text" },
        markedAnswer(content, references, (index) => this.#state.references[index] ?? references[index]),
      ),
      !isOver && make("p", { class: "activity quiet" }, activity),
      failure && make("p", { class: "failure" }, failure),
      warning && make("p", { class: "warning" }, warning),
      report.problems?.map((problem) =>
        make("p", { class: "warning" }, PROBLEMS[problem.kind]?.(problem) ?? problem.text),
      ),
      references.length
        ? standings(references)
        : isOver && answer.trim() && make("p", { class: "quiet" }, "No references were read."),
      grounding(report),
      mitigations(report),
      isOver && answer.trim() && copying(answer, references),
    );
    refreshPanel();
  }
}

const textOf = (parts) => parts.map((part) => (part.type === "text" ? part.text : "")).join("");
const folded = (kind, summary, ...body) => make("details", { class: kind }, make("summary", {}, summary), body);

// The page stays at its end as a reply grows, unless the user is reading elsewhere.
function followingTheEnd(change) {
  const page = document.documentElement;
  const isFollowing = page.scrollHeight - scrollY - innerHeight < 8 && !isPanelOpen() && location.hash !== "#draft";
  change();
  if (isFollowing) scrollTo(0, page.scrollHeight);
}

function standings(references) {
  const counts = tally(references.map(standingOf)).map(([standing, count]) => [
    " ",
    make("span", { class: `state ${standing}` }, `${count} ${STANDINGS[standing]}`),
  ]);
  return folded("standings", [`${counted(references.length, "reference")}:`, counts], references.map(referenceCard));
}

function grounding({ offered, replaced }) {
  const list = (items) =>
    make(
      "ul",
      { class: "works" },
      items.map((item) => make("li", {}, item)),
    );
  return [
    offered?.length === 0 && make("p", { class: "quiet" }, "No real works were offered to the model."),
    offered?.length &&
      folded("offered", `${counted(offered.length, "real work")} offered to the model`, list(offered.map(work))),
    replaced?.length &&
      folded("replaced", `${counted(replaced.length, "unconfirmed reference")} replaced`, list(replaced)),
    offered?.length &&
      make(
        "p",
        { class: "quiet" },
        "The confirmed works are real, but nobody has checked what the reply says about them.",
      ),
  ];
}

function mitigations({ mitigations = {}, steering }) {
  const sentences = Object.entries(mitigations).map(([mode, { summary }]) => `${mode}: ${summary}`);
  if (steering) {
    const { field_tokens = 0, other_tokens = 0, field_tokens_steered = 0, other_tokens_steered = 0 } = steering;
    sentences.push(`Steered ${field_tokens_steered + other_tokens_steered} of ${field_tokens + other_tokens} tokens.`);
  }
  return sentences.length && make("p", { class: "quiet" }, sentences.join(" "));
}

function copying(answer, references) {
  const works = references.filter((one) => one.record && CONFIRMED.includes(standingOf(one))).map((one) => one.record);
  const confirmed = counted(works.length, "confirmed reference");
  const formats = Object.entries(FORMATS).map(([format, name]) =>
    button(name, () => copyWorks(works, format, `${confirmed} as ${name}`), {
      "aria-label": `Copy ${confirmed} as ${name}`,
    }),
  );
  return make(
    "div",
    { class: "actions row" },
    button("Copy reply", () => copy(answer.replace(REMARK, "").trim(), "the reply")),
    works.length &&
      make("span", { class: "row" }, make("span", { class: "quiet" }, `Copy ${works.length} confirmed:`), formats),
  );
}
