"""A LaTeX source: the files that it includes, the keys that it cites, and the entries that those name."""

import re
from collections.abc import Iterator

from guard.drafts.draft import Draft
from guard.drafts.readers.bbl import read_bbl
from guard.drafts.readers.manuscript import Manuscript, Mention
from guard.references.latex import without_comments

_INPUT = re.compile(
    r"\\(?:input|include|subfile)\s*\{([^{}#]+)\}|\\input\s+([\w./-]+)|\\(?:sub)?import\*?\{([^{}#]*)\}\{([^{}#]+)\}"
)
_BIBLIOGRAPHY = re.compile(
    r"\\(?:bibliography|add(?:bibresource|globalbib|sectionbib)(?:\[[^\]]{0,500}\])?)\s*\{((?:[^{}#]|\{\})++)\}"
)
_JOB_NAME = re.compile(r"\\jobname(?![A-Za-z])(?:\{\}|\s*)")
# Journals' names, which come with TeX.
_INSTALLED = ("IEEEabrv.bib", "IEEEfull.bib")
_NOTES = r"(?:\s*(?:\[[^\]]{0,500}\]|\([^()]*\)|<[^<>]*>)){0,4}"
# \cite, \citep, \textcite and their kin take one list of keys. biblatex's plurals, such as \autocites, take several.
_CITE = re.compile(
    r"\\(?![a-zA-Z]{41}|[a-zA-Z]*cite(?:style|text|color|setup|name|authoryear))[a-zA-Z]*[cC]ite"
    rf"(?:s\*?((?:{_NOTES}\{{[^{{}}]*\}})+)|[a-zA-Z]*\*?{_NOTES}\s*(\{{[^{{}}]*\}}))"
)
_FILE_CONTENTS = re.compile(
    r"\\begin\{filecontents\*?\}(?:\[[^\]]{0,500}\])?\{((?:[^{}]|\{\})+\.bib)\}"
    r"((?:(?!\\begin\{filec).)*?)\\end\{filecontents\*?\}",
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
    manuscript = Manuscript(root, ignores_case=True)
    sources = list(_sources(root, manuscript))
    for draft, source in sources:
        read_bbl(draft, source)
        manuscript.cites += (Mention(draft, offset, key, is_certain=key != "*") for offset, key in _cites(source))
    manuscript.cites_all = not manuscript.cites or any(cite.name == "*" for cite in manuscript.cites)
    inline = {
        _file_name(match[1], root): (draft, match[2], match.start(2))
        for draft, _ in sources
        for match in _FILE_CONTENTS.finditer(draft.text)
    }
    for mention in _bibliographies(sources, root):
        path, typeset = root.path.parent / mention.name, root.path.with_suffix(".bbl")
        if mention.name in inline:
            manuscript.add_bibtex(*inline[mention.name])
        # Sources are often shared with the typeset bibliography alone.
        elif root.files.has(path) or not root.files.has(typeset):
            manuscript.add_bibliography(mention, path)
        elif bibliography := manuscript.open(mention, typeset):
            read_bbl(bibliography)
    # A chapter on its own cites keys that the main file defines.
    manuscript.is_complete &= manuscript.has_entries or r"\documentclass" in root.text
    return manuscript.finish()


def _sources(draft: Draft, manuscript: Manuscript) -> Iterator[tuple[Draft, str]]:
    """Each file with the part of it that is typeset. LaTeX looks for every file from the root's folder."""
    source = _NOT_TYPESET.sub(lambda match: " " * len(match[0]), without_comments(draft.text))
    source = source.partition(r"\end{document}")[0]
    yield draft, source
    for match in _INPUT.finditer(source):
        name = _file_name(match[1] or match[2] or f"{match[3] or '.'}/{match[4]}", manuscript.root)
        folders = (manuscript.root.path.parent, draft.path.parent)
        paths = [folder / file_name for folder in folders for file_name in (f"{name}.tex", name)]
        if included := manuscript.include(Mention(draft, match.start(), name), paths):
            yield from _sources(included, manuscript)


def _file_name(written: str, root: Draft) -> str:
    return _JOB_NAME.sub(lambda _: root.path.stem, written).strip()


def _cites(source: str) -> Iterator[tuple[int, str]]:
    for match in _CITE.finditer(source):
        for group in re.findall(r"\{([^{}]*)\}", re.sub(r"\[[^\]]{0,500}\]", "", match[1] or match[2])):
            # Keys with # or \ are a macro's arguments, in a definition.
            yield from (
                (match.start(), key) for key in map(str.strip, group.split(",")) if key and not {"#", "\\"} & set(key)
            )


def _bibliographies(sources: list[tuple[Draft, str]], root: Draft) -> list[Mention]:
    found = {}
    for draft, source in sources:
        for match in _BIBLIOGRAPHY.finditer(source):
            for name in filter(None, (_file_name(written, root) for written in match[1].split(","))):
                name = name if name.lower().endswith(".bib") else f"{name}.bib"
                if name not in _INSTALLED:
                    found[name] = Mention(draft, match.start(), name)
    return list(found.values())
