"""A LaTeX source: the files that it includes, the keys that it cites, and the entries that those name."""

import re
from collections.abc import Iterator
from pathlib import Path

from guard.drafts.draft import Draft, Problem
from guard.drafts.files import decode
from guard.drafts.readers.bbl import read_bbl
from guard.drafts.readers.bibtex import add_entries
from guard.errors import UserError
from guard.references.bibtex.entry import read_bibtex
from guard.references.latex import without_comments

_INPUT = re.compile(
    r"\\(?:input|include|subfile)\s*\{([^{}#]+)\}|\\input\s+([\w./-]+)|\\(?:sub)?import\*?\{([^{}#]*)\}\{([^{}#]+)\}"
)
_BIBLIOGRAPHY = re.compile(r"\\(?:bibliography|addbibresource(?:\[[^\]]{0,500}\])?)\s*\{([^{}#]+)\}")
# Journals' names, which come with TeX.
_INSTALLED = ("IEEEabrv.bib", "IEEEfull.bib")
_NOTES = r"(?:\s*(?:\[[^\]]{0,500}\]|\([^()]*\)|<[^<>]*>)){0,4}"
# \cite, \citep, \textcite and their kin take one list of keys. biblatex's plurals, such as \autocites, take several.
_CITE = re.compile(
    r"\\(?![a-zA-Z]{41}|[a-zA-Z]*cite(?:style|text|color|setup|name|authoryear))[a-zA-Z]*[cC]ite"
    rf"(?:s\*?((?:{_NOTES}\{{[^{{}}]*\}})+)|[a-zA-Z]*\*?{_NOTES}\s*(\{{[^{{}}]*\}}))"
)
_FILE_CONTENTS = re.compile(
    r"\\begin\{filecontents\*?\}(?:\[[^\]]{0,500}\])?\{([^{}]+\.bib)\}((?:(?!\\begin\{filec).)*?)\\end\{filecontents\*?\}",
    re.DOTALL,
)
# A search ends at the next opener, or many that are never closed would take quadratic time.
_NOT_TYPESET = re.compile(
    r"\\begin\{(verbatim|comment|lstlisting|minted|filecontents)\*?\}(?:(?!\\begin\{\1).)*?\\end\{\1\*?\}|"
    r"\\verb([^\w\s*])[^\n]{0,1000}?\2|\\iffalse\b(?:(?!\\iffalse).)*?\\(?:fi|else)\b",
    re.DOTALL,
)


def is_tex(text: str) -> bool:
    return bool(re.search(r"\\(?:bibitem|documentclass|bibliography|addbibresource)\b", text))


def read_tex(root: Draft) -> list[Draft]:
    """The root, and each other file that has an entry or a problem to show."""
    sources = list(_sources(root, root.path.parent, {root.files.identity(root.path)}))
    cites = [(draft, offset, key) for draft, source in sources for offset, key in _cites(source)]
    keys = {key.lower() for _, _, key in cites}
    drafts, is_complete = [draft for draft, _ in sources], True
    for draft, source in sources:
        read_bbl(draft, source)
    inline = {match[1]: (draft, match) for draft in drafts for match in _FILE_CONTENTS.finditer(draft.text)}
    macros: dict[str, str] = {}
    cited = None if "*" in keys or not keys else keys
    opened: set[Path] = set()
    for draft, offset, name in _bibliographies(sources):
        if name in inline:
            owner, match = inline[name]
            add_entries(owner, read_bibtex(match[2], macros), cited, match.start(2))
            continue
        path, typeset = root.path.parent / name, root.path.with_suffix(".bbl")
        # Sources are often shared with the typeset bibliography alone.
        is_typeset = not root.files.has(path) and root.files.has(typeset)
        path = typeset if is_typeset else path
        if (identity := root.files.identity(path)) in opened:
            continue
        opened.add(identity)
        if not (bibliography := _open(path, draft, offset)):
            is_complete = False
            continue
        drafts.append(bibliography)
        if is_typeset:
            read_bbl(bibliography)
        else:
            bibliography.is_bibtex = True
            add_entries(bibliography, read_bibtex(bibliography.text, macros), cited)

    defined = {"*"} | {(entry.label or "").lower() for draft in drafts for entry in draft.entries}
    # A chapter on its own cites keys that the main file defines.
    if is_complete and (len(defined) > 1 or r"\documentclass" in root.text):
        for draft, offset, key in cites:
            if key.lower() not in defined:
                defined.add(key.lower())
                draft.problems.append(Problem("error", "It is cited, but no entry has this key.", offset, key))
    return [draft for draft in drafts if draft is root or draft.entries or draft.problems]


def _sources(draft: Draft, directory: Path, seen: set[Path]) -> Iterator[tuple[Draft, str]]:
    """Each file with the part of it that is typeset. LaTeX looks for every file from the root's folder."""
    source = _NOT_TYPESET.sub(lambda match: " " * len(match[0]), without_comments(draft.text))
    source = source.partition(r"\end{document}")[0]
    yield draft, source
    for match in _INPUT.finditer(source):
        name = (match[1] or match[2] or f"{match[3] or '.'}/{match[4]}").strip()
        paths = [folder / file_name for folder in (directory, draft.path.parent) for file_name in (f"{name}.tex", name)]
        path = next((path for path in paths if draft.files.has(path)), None)
        if path is None:
            # It may well be part of the TeX installation.
            draft.problems.append(
                Problem("notice", f"The included file {name} is not here, and was skipped.", match.start())
            )
        elif draft.files.identity(path) not in seen:
            seen.add(draft.files.identity(path))
            if included := _open(path, draft, match.start()):
                yield from _sources(included, directory, seen)


def _cites(source: str) -> Iterator[tuple[int, str]]:
    for match in _CITE.finditer(source):
        for group in re.findall(r"\{([^{}]*)\}", re.sub(r"\[[^\]]{0,500}\]", "", match[1] or match[2])):
            # Keys with # or \ are a macro's arguments, in a definition.
            yield from (
                (match.start(), key) for key in map(str.strip, group.split(",")) if key and not {"#", "\\"} & set(key)
            )


def _bibliographies(sources: list[tuple[Draft, str]]) -> list[tuple[Draft, int, str]]:
    found = {}
    for draft, source in sources:
        for match in _BIBLIOGRAPHY.finditer(source):
            for name in filter(None, map(str.strip, match[1].replace(r"\jobname", sources[0][0].path.stem).split(","))):
                name = name if name.lower().endswith(".bib") else f"{name}.bib"
                if name not in _INSTALLED:
                    found[name] = (draft, match.start(), name)
    return list(found.values())


def _open(path: Path, parent: Draft, offset: int) -> Draft | None:
    try:
        return Draft(path, decode(parent.files.read(path)), files=parent.files)
    except UserError as error:
        parent.problems.append(Problem("unreadable", f"Cannot read {path}. {error}", offset))
        return None
