// How a reply's references and their fields stand, in words.
import { make } from "../dom.js";
import {
  badge,
  card,
  comparison,
  fieldLabel,
  fieldName,
  nearestWorks,
  recordLine,
  valuesOf,
  verdictOf,
} from "../references.js";

export const FIELD_STATES = {
  correct: "confirmed",
  corrected: "corrected",
  wrong: "wrong",
  retracted: "retracted",
  concern: "under concern",
  risky: "risky",
  unknown: "unchecked",
  pending: "being looked up",
};
export const CONFIRMED = ["verified", "partial", "corrected"];

export const percent = (risk) => `${Math.min(Math.round(100 * risk), 99)}%`;
const isCorrected = (value) => value.original != null;

export function standingOf(reference) {
  const verdict = verdictOf(reference);
  const fields = Object.values(reference.fields);
  if (reference.original != null) return reference.abstained ? "left_out" : "withdrawn";
  if (reference.pending) return "pending";
  if (verdict === "unchecked" && fields.some((field) => field.flagged)) return "risky";
  const wrong = valuesOf(reference).filter(([, value]) => value.status === "wrong");
  return verdict === "mismatch" && wrong.length && wrong.every(([, value]) => isCorrected(value))
    ? "corrected"
    : verdict;
}

export function stateOf(reference, name, value) {
  if (reference.notice && name === ("title" in reference.fields ? "title" : valuesOf(reference)[0][0]))
    return verdictOf(reference);
  if (isCorrected(value)) return "corrected";
  if (value.status !== "unknown") return value.status;
  return value.flagged ? "risky" : reference.pending ? "pending" : "unknown";
}

export function aboutField(reference, name) {
  const value = reference.fields[name] ?? reference.details[name];
  if (!value) return aboutWhole(reference);
  const state = stateOf(reference, name, value);
  const recorded = value.expected ?? value.disputed;
  const head = make(
    "p",
    { class: "head" },
    make("span", { class: `state ${state}` }, `${fieldLabel(name)}: ${FIELD_STATES[state]}`),
  );
  if (state === "corrected") {
    const sentence = make(
      "p",
      {},
      "The model wrote ",
      make("del", {}, value.original),
      ". The reply now has the record's value.",
    );
    return [head, sentence, recordLine(reference)];
  }
  return [
    head,
    recorded &&
      make(
        "p",
        {},
        value.expected ? "The record has " : "A record has ",
        make("b", {}, recorded),
        value.disputed ? ", which does not rule it out." : ".",
      ),
    // Evidence overrides risk.
    value.status === "unknown" && value.risk != null && make("p", {}, riskOf(value)),
    make("div", { class: "whole" }, make("p", {}, "The reference: ", badgeOf(reference)), findings(reference)),
  ];
}

export const aboutWhole = (reference) => [make("p", { class: "head" }, badgeOf(reference)), findings(reference)];

export function referenceCard(reference, key) {
  const values = valuesOf(reference).map(([, value]) => value.text || value.original);
  const heading = reference.fields.title?.text || reference.fields.title?.original || values.join(", ");
  const head = {
    key,
    standing: standingOf(reference),
    severity: severityOf(reference),
    heading,
    place: reference.label,
  };
  return card(head, findings(reference, comparison(valuesOf(reference))));
}

const severityOf = (reference) => (standingOf(reference) === "corrected" ? null : reference.severity);
const badgeOf = (reference) => badge(standingOf(reference), severityOf(reference));

function findings(reference, table) {
  const standing = standingOf(reference);
  const corrections = valuesOf(reference).filter(([, value]) => isCorrected(value) && value.text);
  const risks = Object.entries(reference.fields).filter(([, field]) => field.flagged && field.status === "unknown");
  return [
    reference.original && make("blockquote", {}, reference.original),
    // A corrected reference's reason is about text that is no longer there.
    standing !== "corrected" && make("p", {}, reference.reason),
    corrections.map(([name, value]) =>
      make("p", {}, `${fieldLabel(name)} corrected from `, make("del", {}, value.original), "."),
    ),
    standing === "left_out" &&
      make("p", {}, `The model was unsure of the ${risks.map(([name]) => fieldName(name)).join(", ") || "reference"}.`),
    table,
    recordLine(reference),
    nearestWorks(reference),
  ];
}

function riskOf({ risk, calibrated }) {
  if (calibrated) return `The probes put its risk of being wrong at ${percent(risk)}.`;
  return `Its risk is ${risk.toFixed(2)}, which ranks it among the others and is no probability.`;
}
