// What both views say about a reference.
import { make } from "./dom.js";

const STATES = {
  retracted: "✗ Retracted", concern: "✗ Concern", not_found: "✗ Not found", mismatch: "✗ Mismatch", unchecked: "? Unchecked",
  verified: "✓ Verified", error: "✗ Error", unreadable: "✗ Unreadable", notice: "ⓘ Notice",
};

const NAMES = { doi: "DOI", isbn: "ISBN", pmid: "PMID", arxiv: "arXiv id", url: "Link" };

export const fieldName = (name) => NAMES[name] ?? name[0].toUpperCase() + name.slice(1);
export const valuesOf = ({ fields, details }) => ({ ...fields, ...details });
export const stateOf = (reference) => (reference.retracted ? "retracted" : reference.notice ? "concern" : reference.verdict);
export const badge = (state, severity) => make("span", { class: `state ${state}` }, STATES[state], severity && ` (${severity})`);

export function evidence(reference) {
  const nearest = reference.nearest.map((record) => make("li", {}, linked(record)));
  return [
    reference.record && make("p", {}, `Record, from ${reference.record.source ?? "the catalogue"}: `, linked(reference.record)),
    nearest.length && make("p", {}, "Nearest real works:"),
    nearest.length && make("ul", {}, ...nearest),
    !reference.record && reference.fields.title && make("p", {}, search(reference.fields.title.original ?? reference.fields.title.text)),
  ];
}

function linked(record) {
  const authors = record.authors.slice(0, 3).join(", ") + (record.authors.length > 3 ? " et al." : "");
  const details = [authors, record.venue, record.year].filter(Boolean).join(", ");
  const title = /^https?:\/\//.test(record.url) ? link(record.url, record.title) : record.title;
  return make("span", {}, make("cite", {}, title), details && ` (${details})`, !record.url && " ", !record.url && search(record.title));
}

const search = (title) => link(`https://scholar.google.com/scholar?${new URLSearchParams({ q: title.slice(0, 200) })}`, "Search for it");
const link = (href, text) => make("a", { href, target: "_blank", rel: "noreferrer" }, text);
