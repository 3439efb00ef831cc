// Markdown as elements. Its HTML stays text, its pictures become links, and each character keeps its place in the source.
import { isWebAddress, link, make } from "../dom.js";
import { Marked } from "../vendor/marked.js";

// Models often leave the fence off BibTeX and JSON, whose backslashes and indents Markdown would eat.
const BIBTEX = /^ {0,3}@\w+\s*\{[^\n]*,[ \t]*\n[^]*?(?:\n[ \t]*\}(?=[ \t]*(?:\n|$))|(?=\n\n)|$)/;
// U+FFFC stands where an element was withdrawn.
const JSON_TEXT =
  /^ {0,3}\[?[\s\ufffc]*\{\s*"[^]*?(?:\n[\]}](?:[\s\ufffc]*\])?(?![\s\ufffc]*[,\]])|(?=\n\n[^\s"{}\]])|$)/;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0", ndash: "–", mdash: "—" };
const TAGS = { paragraph: "p", heading: "h3", blockquote: "blockquote", strong: "strong", em: "em", del: "s" };

const parser = new Marked({
  breaks: true,
  tokenizer: {
    // Each of these would take a line of the reply out of sight, or out of Markdown.
    html() {},
    def() {},
    // A single tilde is LaTeX's space, as in Roe~et~al. False leaves a double one to the library.
    del: (source) => (source.startsWith("~~") ? false : undefined),
  },
  extensions: [
    {
      name: "unfenced",
      level: "block",
      start: (source) => /\n {0,3}@\w+\s*\{/.exec(source.slice(0, 2000))?.index,
      tokenizer(source) {
        const [raw] = BIBTEX.exec(source) ?? JSON_TEXT.exec(source) ?? [];
        return raw && { type: "code", raw, text: raw };
      },
    },
  ],
});

// `spans[offset]` is the span, if any, that a character belongs to. Its `draw(text)` makes each piece of it.
export function markdown(source, spans) {
  try {
    return new Writer(source, spans).all(parser.lexer(source));
  } catch (error) {
    // A model that repeats a sign can nest deeper than the stack.
    if (!(error instanceof RangeError)) throw error;
    return new Writer(source, spans).all([{ type: "code", raw: source, text: source }]);
  }
}

class Writer {
  #source;
  #spans;
  #position = 0;
  #drawn = [];

  constructor(source, spans) {
    this.#source = source;
    this.#spans = spans;
  }

  all(tokens) {
    return tokens.map((token) => {
      const start = this.#position;
      this.#pass(token.raw);
      const end = this.#position;
      this.#position = start;
      const nodes = this.#one(token, end);
      this.#position = end;
      return nodes;
    });
  }

  #one(token, end) {
    if (token.type in TAGS) return make(TAGS[token.type], {}, this.all(token.tokens));
    switch (token.type) {
      case "space":
        return null;
      case "br":
      case "hr":
        return make(token.type);
      case "list":
        return make(token.ordered ? "ol" : "ul", { start: token.ordered ? token.start : null }, this.all(token.items));
      case "list_item": {
        const [marker, number] = /^\s*(?:(\d+)[.)]|[-+*])?/.exec(token.raw);
        this.#pass(marker);
        // The text may cite an entry by its number. A list can also be numbered 1, 1, 1.
        return make("li", { value: number > 1 ? number : null }, this.all(token.tokens));
      }
      case "code":
        this.#pass(/^\s*(?:```|~~~).*/.exec(token.raw)?.[0] ?? "");
        return make("pre", {}, make("code", {}, this.#text(token.text)));
      case "codespan":
        return make("code", {}, this.#text(token.text));
      case "table":
        return this.#table(token);
      case "link":
      case "image":
        return this.#link(token, end);
      case "escape":
        return this.#text(token.text);
      default:
        if (/^<br\s*\/?>$/i.test(token.raw)) return make("br");
        return token.tokens ? this.all(token.tokens) : this.#text(token.raw, withoutEntities);
    }
  }

  #table({ raw, header, rows }) {
    // Markdown drops the cells that a row has too many of.
    const isRagged = raw.split("\n").some(
      (line) =>
        line
          .trim()
          .replace(/^\||\|$/g, "")
          .split(/(?<!\\)\|/).length > header.length,
    );
    if (isRagged) return make("pre", {}, this.#text(raw));
    const cell = ({ header, align, text, tokens }) =>
      make(header && text ? "th" : "td", { class: align }, this.all(tokens));
    const table = make(
      "table",
      {},
      [header, ...rows].map((cells) => make("tr", {}, cells.map(cell))),
    );
    return make("div", { class: "wide", role: "group", "aria-label": "Table", tabindex: 0 }, table);
  }

  #link({ type, href, tokens }, end) {
    const drawnBefore = this.#drawn.length;
    const words = [type === "image" && "Picture: ", this.all(tokens)];
    // A span can lie in the address alone, as a DOI does.
    const inAddress = this.#spans.slice(this.#position, end).some((span) => span && !this.#drawn.includes(span));
    if (inAddress) words.push(" ", this.#text(this.#source.slice(this.#position, end).replace(/^[^(]*/, "")));
    if (!isWebAddress(href)) return words;
    const address = withoutEntities(href);
    if (this.#drawn.length === drawnBefore) return link(address, { title: address }, tokens.length ? words : address);
    // A span is a button, which cannot be inside a link.
    return [words, link(address, { class: "outward", title: address, "aria-label": `The reply's link to ${address}` })];
  }

  #text(text, decode = String) {
    const spans = this.#pass(text).map((offset) => this.#spans[offset]);
    const nodes = [];
    for (let start = 0, end = 1; start < text.length; end++) {
      if (end < text.length && spans[end] === spans[start]) continue;
      const piece = decode(text.slice(start, end));
      nodes.push(spans[start] ? spans[start].draw(piece) : piece);
      if (spans[start]) this.#drawn.push(spans[start]);
      start = end;
    }
    return nodes;
  }

  // Tokens have no offsets. But apart from white space, a token's text is the source's with some characters left out.
  #pass(text) {
    return text.split("").map((character) => {
      const start = this.#position;
      const found = character > " " ? this.#source.indexOf(character, start) : this.#source[start] <= " " ? start : -1;
      this.#position = Math.max(start, found + 1);
      return Math.max(start, found);
    });
  }
}

function withoutEntities(text) {
  return text.replace(/&(?:#(\d{1,6}|x[\da-f]{1,5})|([a-z]+));/gi, (entity, number, name) => {
    if (number) return String.fromCodePoint(Number(`0${number}`));
    return Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : entity;
  });
}
