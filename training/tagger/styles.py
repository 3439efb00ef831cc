"""Known works written out in citation styles and in chat models' habits, with their fields marked."""

import re
from collections.abc import Sequence
from random import Random

from guard.toolkit.evidence import Record
from guard.toolkit.references import FIELDS
from training.tagger.examples import DATA, FieldSpans, MarkedText

STYLES = [line.split("\t") for line in (DATA / "styles.tsv").read_text(encoding="utf-8").splitlines()[1:]]
PUBLISHERS = (
    "MIT Press", "Springer", "Penguin Books", "Oxford University Press", "Cambridge University Press", "Routledge",
    "Random House", "Wiley", "HarperCollins", "Simon & Schuster", "O'Reilly Media", "Addison-Wesley", "Vintage",
    "W. W. Norton & Company", "Little, Brown and Company", "Farrar, Straus and Giroux", "Basic Books", "Elsevier",
    "Prentice Hall", "Doubleday", "Scribner", "Princeton University Press", "McGraw-Hill", "Houghton Mifflin Harcourt",
)  # fmt: skip
SCHOOLS = ("Stanford University", "MIT", "University of Toronto", "ETH Zurich", "Microsoft Research", "INRIA")
VERBS = "Sort Filter Group Order Rank Replace Split Search Organize Select Start Divide Track Compare".split()
CITIES = (
    "New York",
    "New York, NY",
    "London",
    "Cambridge, MA",
    "Berlin",
    "Boston, MA, USA",
    "Vancouver, Canada",
    "Paris",
)
JOURNALS = (
    "Nature", "Science", "Cell", "The Lancet", "N Engl J Med", "JAMA", "Phys. Rev. Lett.", "PLoS ONE", "J Biol Chem",
    "American Economic Review", "Psychological Review", "Nature Communications", "Proc Natl Acad Sci U S A",
    "Journal of Personality and Social Psychology", "Annual Review of Sociology", "Econometrica", "Scientific Reports",
)  # fmt: skip
_CHOICE, _OPTION, _EMPHASIS = re.compile(r"‹([^‹›]*)›"), re.compile(r"<([^<>]*)>"), re.compile(r"_([^_]*)_")
_SLOT = re.compile(r"\{(\w+)\}")


def render(work: Record, remarks: Sequence[str], random: Random) -> MarkedText:
    """One line. `remarks` are sentences of commentary, one of which may follow the reference."""
    _, names, template = random.choice([style for style in STYLES if (style[0] == "book") == work.is_book])
    while _CHOICE.search(template) or _OPTION.search(template):
        template = _CHOICE.sub(lambda match: random.choice(match[1].split("¦")), template)
        template = _OPTION.sub(lambda match: random.choice((match[1], "")), template)
    mark = random.choice(("", "", "*"))
    template = _EMPHASIS.sub(rf"{mark}\1{mark}", template)
    if random.random() < 0.2:
        template = re.sub(r'"([^"]*)"', r"“\1”", template)
    slots = _slots(work, names, random)
    if "{school}" in template:
        template, slots["venue"] = template.replace("{school}", "{venue}"), random.choice(SCHOOLS)
    if "{number}" in template:
        template, slots["title"] = template.replace("{number}", "{title}"), str(random.randint(1400, 2100))
    if slots["venue"].startswith("arXiv"):
        template = template.replace("{venue}", "{venue}" + random.choice((" arXiv:{arxiv}", ":{arxiv}", "")))
    if random.random() < 0.15:
        template += random.choice((" - ", " ", " – ") if template.endswith(".") else (": ", " - ", ". ")) + "{remark}"
        slots["remark"] = random.choice(remarks)
    # A citation in the text names no title, and is not a reference.
    slots |= {"cited": slots["authors"], "when": slots["year"], "claim": random.choice(remarks).lower()}
    # Nor is a step such as "**Sort Rows** by Customer Name".
    nouns = [word.capitalize() for word in work.title.split() if word.isalpha() and len(word) > 3] or ["Name"]
    slots |= {"verb": random.choice(VERBS), "words": nouns[0], "other": " ".join(nouns[-2:])}
    return _filled(template, slots)


def _filled(template: str, slots: dict[str, str]) -> MarkedText:
    text, spans = "", FieldSpans()
    for index, part in enumerate(_SLOT.split(template)):
        if index % 2 == 0:
            text += part.removeprefix(".") if text.endswith((".", "?", "!")) else part
            continue
        if part in FIELDS:
            spans[part] = (len(text), len(text) + len(slots[part]))
        text += slots[part]
    return MarkedText(text=text, references=[spans])


def _slots(work: Record, names: str, random: Random) -> dict[str, str]:
    page, doi = random.randint(1, 3000), work.doi or f"10.1000/{random.getrandbits(24)}"
    title = work.title.rstrip(".")
    if title[-1:].isalpha() and random.random() < 0.04:
        title += "?"
    return {
        "title": random.choice((title, title, title.capitalize())),
        "authors": _author_list(work.authors, names, random),
        "editors": _author_list(work.authors[::-1][:2], "ieee", random),
        "venue": random.choice(PUBLISHERS) if work.is_book else _venue(work, random),
        "year": str(random.choice((work.year, random.randint(1950, 2026)))),
        "n": str(random.randint(1, 400)),
        "k": str(random.randint(4, 12)),
        "pages": f"{page}{random.choice('-–')}{page + random.randint(1, 30)}",
        "month": random.choice(("Jan", "Mar", "May", "June", "Oct", "December")),
        "city": random.choice(CITIES),
        "publisher": random.choice((*PUBLISHERS, "IEEE", "ACM", "PMLR", "Association for Computational Linguistics")),
        "link": random.choice(
            ("https://doi.org/{}", "doi:{}", "doi: {}", "DOI: {}", "[DOI](https://doi.org/{})")
        ).format(doi),
        "url": f"https://example.org/{page}",
        "arxiv": f"{random.randint(10, 25)}0{random.randint(1, 9)}.{random.randint(10000, 19999)}",
    }


def _venue(work: Record, random: Random) -> str:
    if not work.venue or random.random() < 0.15:
        return random.choice(JOURNALS)
    if work.venue == "arXiv":
        return random.choice(("arXiv", "arXiv preprint", "arXiv preprint"))
    # dblp's names run on into places and dates.
    name = re.split(r", (?=[A-Z]{2}|[A-Z]\w+,)| \d+:| - ", work.venue)[0]
    if random.random() < 0.15 and " " in name:
        dot = random.choice((".", ""))
        kept = [word for word in name.split() if not word.islower()]
        return " ".join(word[: random.randint(3, 6)] + dot if len(word) > 7 else word for word in kept)
    return name


def _author_list(authors: Sequence[str], style: str, random: Random) -> str:
    names = []
    for position, author in enumerate(authors):
        *given, family = re.sub(r" \d+$", "", author).split()
        dotted = random.choice((" ", " ", "")).join(f"{name[0]}." for name in given)
        forms = {
            "apa": f"{family}, {dotted}",
            "harvard": f"{family}, {dotted.replace(' ', '')}",
            "vancouver": f"{family} {''.join(name[0] for name in given)}",
            "ieee": f"{dotted} {family}",
            "mla": f"{family}, {' '.join(given)}" if position == 0 else " ".join([*given, family]),
        }
        names.append(forms.get(style, " ".join([*given, family])).strip(" ,"))
    if style == "full" and random.random() < 0.04:
        names = [f"Dr. {name}" for name in names]
    if len(names) > 2 and random.random() < 0.25:
        return ", ".join(names[: random.choice((1, 1, 3))]) + random.choice((" et al.", ", et al."))
    last = {"apa": (", & ", ", & ", ", and "), "vancouver": (", ",), "harvard": (" and ", " & ")}
    joint = random.choice(last.get(style, (", and ", " and ", ", and ", ", ")))
    return joint.join(filter(None, (", ".join(names[:-1]), names[-1])))
