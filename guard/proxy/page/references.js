// What both views say about a reference.
import { capitalised, isWebAddress, link, make } from "./dom.js";

// The worst comes first. The stylesheet gives each its sign and colour.
export const STANDINGS = {
  unreadable: "unreadable",
  retracted: "retracted",
  not_found: "not found",
  concern: "under concern",
  mismatch: "mismatch",
  error: "problem",
  withdrawn: "withdrawn",
  left_out: "left out",
  risky: "risky",
  unchecked: "unchecked",
  pending: "being looked up",
  notice: "notice",
  corrected: "corrected",
  partial: "verified in part",
  verified: "verified",
};
const NAMES = { doi: "DOI", isbn: "ISBN", pmid: "PMID", arxiv: "arXiv id", url: "link" };
const MOST_AUTHORS = 3;
// dblp's names go on with the place and the dates.
const LONG_VENUE = /^(?=.{75})(.{1,70}\w)\b.*/s;

export const fieldName = (name) => NAMES[name] ?? name;
export const fieldLabel = (name) => (name === "arxiv" ? NAMES.arxiv : capitalised(fieldName(name)));
export const valuesOf = ({ fields, details }) => Object.entries({ ...fields, ...details });

export function verdictOf({ retracted, notice, verdict, fields, details }) {
  if (retracted || notice) return retracted ? "retracted" : "concern";
  // A book's publisher is its venue too.
  const values = [
    ...Object.values(fields),
    ...Object.values(details).filter((one) => one.start !== fields.venue?.start),
  ];
  return verdict === "verified" && values.some((value) => value.status === "unknown") ? "partial" : verdict;
}

export function badge(standing, severity) {
  return make("span", { class: `state ${standing}` }, capitalised(STANDINGS[standing]), severity && ` (${severity})`);
}

// Each standing that occurs, with its count.
export function tally(standings) {
  const groups = Map.groupBy(standings, (standing) => standing);
  return Object.keys(STANDINGS).flatMap((standing) =>
    groups.has(standing) ? [[standing, groups.get(standing).length]] : [],
  );
}

export function card({ key, standing, severity, heading, place }, ...body) {
  const head = make("p", { class: "head" }, badge(standing, severity), " ", make("span", { class: "quiet" }, place));
  const title = heading && make("p", { class: "title" }, heading);
  return make("article", { class: `entry ${standing}`, "data-key": key }, head, title, body);
}

// The values that are wrong or disputed, beside the record's.
export function comparison(values) {
  const row = ([name, { text, expected, disputed }]) => {
    const recorded = expected ?? disputed ?? "—";
    const cells = [
      differing(text, recorded, disputed ? "mark" : "del"),
      differing(recorded, text, disputed ? "mark" : "ins"),
    ];
    return make(
      "tr",
      {},
      make("th", { scope: "row" }, fieldLabel(name)),
      cells.map((cell) => make("td", {}, cell)),
    );
  };
  // A title that no record has is the heading already.
  const differs = ([name, { status, expected, disputed }]) =>
    expected || disputed || (status === "wrong" && name !== "title");
  const rows = values
    .filter(([, value]) => value.original == null)
    .filter(differs)
    .map(row);
  const head = make(
    "tr",
    {},
    ["Field", "Written", "Record"].map((name) => make("th", { scope: "col" }, name)),
  );
  return rows.length && make("table", { class: "comparison" }, head, rows);
}

// The text, with the words that the other lacks in an element of their own.
export function differing(text, other, tag) {
  const word = /([\p{L}\p{M}\p{N}]+)/u;
  const shared = new Set(["and", ...other.toLowerCase().split(word)]);
  return text
    .split(word)
    .map((part, index) => (index % 2 && !shared.has(part.toLowerCase()) ? make(tag, {}, part) : part));
}

export function recordLine({ record, fields }) {
  if (record) return make("p", { class: "record" }, `Record, from ${record.source ?? "the catalogue"}: `, work(record));
  return (
    fields.title && make("p", { class: "record" }, search(fields.title.original ?? fields.title.text, "Search for it"))
  );
}

export function nearestWorks({ nearest }, describe = work) {
  const items = nearest.map((record) => make("li", {}, describe(record)));
  return items.length && [make("p", { class: "quiet" }, "Nearest real works:"), make("ul", { class: "works" }, items)];
}

export function work({ title, authors, venue, year, url, source }) {
  const names = authors.slice(0, MOST_AUTHORS).join(", ") + (authors.length > MOST_AUTHORS ? " et al." : "");
  const details = [names, venue?.replace(LONG_VENUE, "$1…"), year].filter(Boolean).join(", ");
  // A title from the conversation is the user's own text, which no link may carry to a search engine.
  const searched = !url && source !== "conversation" && [" ", search(title, "Search")];
  return make(
    "span",
    {},
    make("cite", {}, isWebAddress(url) ? link(url, {}, title) : title),
    details && ` (${details})`,
    searched,
  );
}

function search(title, label) {
  return link(`https://scholar.google.com/scholar?${new URLSearchParams({ q: title.slice(0, 200) })}`, {}, label);
}
