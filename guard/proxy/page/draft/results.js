// The results of one check as they come: the summary bar, and the entries that pass its filters.
import { button, byId, counted, eachFrame, make, update } from "../dom.js";
import { STANDINGS, tally } from "../references.js";
import { Changes } from "./changes.js";
import { download } from "./download.js";
import { SEVERITIES, entryItem, itemCard, problemItem, searchable, worstFirst } from "./items.js";

const AT_ONCE = 25;
// With no more entries than this, nothing is folded.
const FEW = 10;
const REPORTS = { "report.html": "HTML", "report.csv": "CSV", "report.json": "JSON" };

export class Results {
  #items = [];
  #total = null;
  #report = null;
  #brokenOff = null;
  #isDiscarded = false;
  // By what they test: `standing`, `severity` or `hasChanges`.
  #filters = {};
  // By group: how many of its entries the user has asked to see.
  #shown = new Map();
  #redraw = eachFrame(() => this.#isDiscarded || this.#draw());
  #changes = new Changes(this.#redraw);

  constructor() {
    byId("search").value = "";
    byId("search").oninput = () => this.#filter(this.#filters);
    byId("results").hidden = false;
    byId("outdated").hidden = true;
    this.#draw();
  }

  get summary() {
    const [done, total] = [this.#items.filter((item) => item.reference).length, this.#total];
    const share = `${done} of ${counted(total ?? 0, "reference")}`;
    if (this.#brokenOff)
      return total === null ? `${this.#brokenOff}.` : `${this.#brokenOff} after ${share}. The rest were not checked.`;
    if (!this.#report) return total === null ? "Reading…" : `Looked up ${share}…`;
    const { checked, references } = this.#report.summary;
    return references ? `Checked ${checked} of ${counted(references, "reference")}.` : "No references were read.";
  }

  add({ total, reference, report, path, group, changes }, uploads) {
    this.#total ??= total;
    if (reference) {
      const offered = changes.flatMap((file) => this.#changes.add(file, reference.label, uploads));
      this.#items.push(entryItem(path, reference, group, offered));
    }
    if (report) {
      this.#report = report;
      for (const { path, problems } of report.files)
        problems.forEach((problem, index) => this.#items.push(problemItem(path, problem, index)));
    }
    this.#redraw();
  }

  cancel() {
    this.#brokenOff = "Cancelled";
    this.#redraw();
  }

  fail() {
    this.#brokenOff = "Failed";
    if (this.#total === null) this.discard();
    this.#redraw();
  }

  discard() {
    this.#isDiscarded = true;
    byId("results").hidden = true;
  }

  #filter(filters) {
    this.#filters = filters;
    this.#shown.clear();
    this.#draw();
    if (byId("results").getBoundingClientRect().top < 0) byId("results").scrollIntoView();
  }

  #draw() {
    const isRunning = !this.#report && !this.#brokenOff;
    const words = searchable(byId("search").value).split(/\s+/).filter(Boolean);
    const filters = Object.entries(this.#filters).filter(([, value]) => value);
    const passes = (item) =>
      filters.every(([name, value]) => item[name] === value) && words.every((word) => item.words.includes(word));
    const passing = this.#items.filter(passes).sort(worstFirst);
    const isFiltered = words.length || filters.length;

    byId("summary").textContent = this.summary;
    byId("search").hidden = this.#items.length <= 1;
    update(
      byId("progress"),
      isRunning &&
        make("progress", { "aria-label": "Progress", max: this.#total, value: this.#total && this.#items.length }),
    );
    update(byId("filters"), this.#chips());
    update(byId("outcome"), this.#outcome());
    const groups = [...Map.groupBy(passing, (item) => item.group)];
    update(
      byId("entries"),
      isFiltered &&
        make(
          "p",
          { class: "row quiet" },
          `${passing.length} of ${this.#items.length} shown.`,
          button("Show all", () => this.#showAll()),
        ),
      groups.map(([group, items]) => this.#group(group, items, isFiltered || (this.#total ?? 0) <= FEW)),
    );
  }

  #showAll() {
    byId("search").value = "";
    this.#filter({});
    byId("filters").querySelector("button").focus();
  }

  #chip(name, value, label, tone = "") {
    const isOn = this.#filters[name] === value;
    const toggle = () => this.#filter({ ...this.#filters, [name]: !isOn && value });
    return button(label, toggle, { class: `chip ${tone}`, "data-key": `${name} ${value}`, "aria-pressed": isOn });
  }

  #chips() {
    const standings = tally(this.#items.map((item) => item.standing)).map(([standing, count]) => {
      const label = ["error", "notice"].includes(standing)
        ? counted(count, STANDINGS[standing])
        : `${count} ${STANDINGS[standing]}`;
      return this.#chip("standing", standing, label, `state ${standing}`);
    });
    const bySeverity = Map.groupBy(this.#items, (item) => item.severity);
    const severities = SEVERITIES.filter((severity) => bySeverity.has(severity)).map((severity) => {
      const count = bySeverity.get(severity).length;
      return this.#chip(
        "severity",
        severity,
        severity === "fabricated" ? `${count} fabricated` : counted(count, severity),
      );
    });
    return [
      make("div", { class: "row", role: "group", "aria-label": "Filter by standing" }, standings),
      severities.length &&
        make(
          "div",
          { class: "row", role: "group", "aria-label": "Filter by severity" },
          make("span", { class: "quiet" }, "Severity"),
          severities,
        ),
    ];
  }

  #outcome() {
    const { summary, downloads = [] } = this.#report ?? {};
    const silences = Object.entries(summary?.unanswered ?? {}).map(
      ([source, reason]) => `${source} did not answer: ${reason}.`,
    );
    const reports = downloads
      .filter(({ name }) => name in REPORTS)
      .map(({ name, text }) =>
        button(REPORTS[name], () => download(name, [text]), {
          "aria-label": `Save the report as ${REPORTS[name]}`,
        }),
      );
    return [
      [...silences, ...this.#changes.refusals].map((sentence) => make("p", { class: "warning" }, sentence)),
      this.#changes.files(this.#chip("hasChanges", true, "Only entries with changes")),
      summary?.references > 0 &&
        make("div", { class: "reports row" }, make("span", { class: "quiet" }, "Save the report:"), reports),
    ];
  }

  // The findings have no group, and are never folded.
  #group(group, items, isOpenAtFirst) {
    // A notice may say that a whole file was passed over.
    const tellsOfUnread = items[0].reference?.unread || (group === "notice" && items.length <= FEW);
    const count = this.#shown.get(group) ?? (!group || isOpenAtFirst || tellsOfUnread ? AT_ONCE : 0);
    const show = (wanted) => {
      this.#shown.set(group, wanted);
      this.#draw();
    };
    const showMore = ({ currentTarget: { parentElement } }) => {
      show(count + 4 * AT_ONCE);
      const firstNew = parentElement.querySelectorAll(".entry")[count];
      firstNew.tabIndex = -1;
      firstNew.focus();
    };
    const label = group === "notice" ? counted(items.length, group) : `${items.length} ${group}`;
    const title = make("span", { class: `state ${items[0].standing}` }, label);
    return make(
      "div",
      { class: "group", "data-key": group },
      group &&
        make(
          "h3",
          {},
          button(title, () => show(count ? 0 : AT_ONCE), { class: "fold", "aria-expanded": count > 0 }),
        ),
      items.slice(0, count).map((item) => itemCard(item, this.#changes)),
      count > 0 &&
        items.length > count &&
        button(`Show more (${items.length - count} left)`, showMore, { class: "more" }),
    );
  }
}
