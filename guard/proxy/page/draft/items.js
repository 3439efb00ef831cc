// The rows of a check's results. Each is an entry, or a problem with a file.
import { copyWorks } from "../clipboard.js";
import { button, make } from "../dom.js";
import { STANDINGS, card, comparison, nearestWorks, recordLine, valuesOf, verdictOf, work } from "../references.js";
import { PASTED } from "./files.js";

export const SEVERITIES = ["fabricated", "error", "slip"];
const ORDER = Object.keys(STANDINGS);

export const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function entryItem(path, reference, group, changes) {
  const { label, fields, text, reason, severity } = reference;
  // A title alone may have been misread, or be several entries'.
  const heading = fields.title && (label || fields.authors) ? fields.title.text : text;
  const words = searchable(
    [path, label, text, reason, ...valuesOf(reference).map(([, value]) => value.text)].join(" "),
  );
  return {
    key: `${path} ${reference.start} ${label}`,
    standing: verdictOf(reference),
    severity,
    heading,
    group,
    path,
    reference,
    changes,
    hasChanges: changes.length > 0,
    words,
    place: placeOf(path, reference),
  };
}

export function problemItem(path, problem, index) {
  const { severity: standing, message, label } = problem;
  const [group, severity] = standing === "notice" ? ["notice", null] : [null, "error"];
  return {
    key: `${path} problem ${index}`,
    standing,
    severity,
    group,
    path,
    message,
    words: searchable(`${path} ${label} ${message}`),
    place: placeOf(path, problem),
  };
}

function placeOf(path, { label, line, page }) {
  return [label, path !== PASTED && path, line && `line ${line}`, page && `page ${page}`].filter(Boolean).join(" · ");
}

// Among groups of one standing, the longer heading says more that was left open.
function rank({ standing, severity, group, reference }) {
  const gravity = standing === "unreadable" ? -1 : severity ? SEVERITIES.indexOf(severity) : SEVERITIES.length;
  return [gravity, ORDER.indexOf(standing), reference?.unread ? -Infinity : -(group?.length ?? 0)];
}

export function worstFirst(one, other) {
  const [ours, theirs] = [rank(one), rank(other)];
  const differing = ours.findIndex((value, index) => value !== theirs[index]);
  if (differing >= 0) return ours[differing] - theirs[differing];
  return one.path === other.path
    ? (one.reference?.start ?? 0) - (other.reference?.start ?? 0)
    : one.path < other.path
      ? -1
      : 1;
}

export function itemCard(item, changes) {
  const { reference, changes: offered } = item;
  if (!reference) return card({ ...item, severity: null }, make("p", {}, item.message));
  const uncorrected = valuesOf(reference).filter(([name]) => !offered.some((change) => change.fields.includes(name)));
  const isReplaceable = offered.some((change) => change.nearest !== null);
  return card(
    item,
    (item.group !== "verified" || !reference.fields.title) && make("p", {}, reference.reason),
    comparison(uncorrected),
    recordLine(reference),
    isReplaceable ? changes.replacements(item) : [nearestWorks(reference, copyable), changes.corrections(item)],
  );
}

function copyable(record) {
  const attributes = { class: "small", "aria-label": `Copy ${record.title}` };
  return [work(record), " ", button("Copy", () => copyWorks([record], "text", "the reference"), attributes)];
}
