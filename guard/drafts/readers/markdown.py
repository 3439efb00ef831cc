"""Markdown, Quarto and R Markdown: the references that are typed in it, and the entries that its `@keys` name."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from guard.drafts.draft import Draft
from guard.drafts.readers.exports.csl import read_csl
from guard.drafts.readers.exports.ris import read_ris
from guard.drafts.readers.free_text import read_free_text
from guard.drafts.readers.manuscript import Manuscript, Mention
from guard.drafts.readers.pandoc_syntax import blanked, cites_in, labels_in, metadata_spans, without_code
from guard.drafts.readers.yaml_tree import YamlMapping, as_list, load_yaml, mappings_in
from guard.drafts.readers.yaml_works import add_csl_references, csl_references, read_yaml
from guard.errors import UserError

_ABOUT_CITING = re.compile(r"(?<![^\r\n])(?:bibliography|references|nocite) *:")
_CITING_FIELDS = ("nocite", "abstract", "title", "subtitle")
_INCLUDE = re.compile(
    r"""(?<![^\r\n])[ \t]*+(?:\{\{< *include +["']?([^\s"'>]++)|```+ *\{r[^}\n]*?\bchild *= *["']([^"'\n]++))"""
)
# Quarto and pandoc-crossref keep these prefixes for cross-references.
_CROSS_REFERENCES = "fig tbl lst tip nte wrn imp cau thm lem cor prp cnj def exm exr sol rem alg eq sec".split()


class Metadata(NamedTuple):
    draft: Draft
    fields: YamlMapping


def is_pandoc(text: str) -> bool:
    return text.lstrip().startswith("---") and bool(_ABOUT_CITING.search(text))


def read_markdown(root: Draft) -> list[Draft]:
    manuscript = Manuscript(root)
    metadata, body = _split(root, manuscript)
    # The document's own title and author are no reference.
    read_free_text(typed := replace(root, text=body, entries=[]))
    metadata += _project_metadata(manuscript)
    if with_bibliography := [block.draft for block in metadata if _add_bibliographies(block, manuscript)]:
        # A project's folder has notes too, such as a README that thanks people by their handles.
        is_certain = with_bibliography[0] is root or root.path.suffix.lower() in (".qmd", ".rmd")
        _add_cites(manuscript, metadata, body, is_certain)
    drafts = manuscript.finish()
    root.entries += typed.entries
    return drafts


def _split(draft: Draft, manuscript: Manuscript) -> tuple[list[Metadata], str]:
    """The blocks of metadata, and the text with those blanked out."""
    metadata, parts, position = [], [], 0
    first = len(draft.text) - len(draft.text.lstrip())
    for start, yaml_end, end in metadata_spans(draft.text):
        # Further down, two rules with text between them look the same.
        is_about_citing = _ABOUT_CITING.search(draft.text, start, end)
        if start != first and not is_about_citing:
            continue
        try:
            fields = load_yaml(draft.text[start:yaml_end], start)
        except UserError as error:
            if is_about_citing:
                manuscript.is_complete = False
                Mention(draft, start, "").report("unreadable", f"Cannot read the metadata. {error}")
            continue
        if not isinstance(fields, YamlMapping):
            continue
        metadata.append(Metadata(draft, fields))
        # References that are typed out are left for the reader of free text.
        if not fields.get("references") or csl_references(fields["references"]):
            parts += [draft.text[position:start], blanked(draft.text[start:end])]
            position = end
    return metadata, "".join([*parts, draft.text[position:]])


def _project_metadata(manuscript: Manuscript) -> Iterator[Metadata]:
    """What a Quarto project's `_quarto.yml` says, and the `_metadata.yml` of each folder on the way to it."""
    root, folder = manuscript.root, manuscript.root.path.parent
    paths: list[Path] = []
    for _ in root.files.identity(root.path).parents:
        names = (f"_{stem}.{suffix}" for stem in ("metadata", "quarto") for suffix in ("yml", "yaml"))
        paths += filter(root.files.has, (folder / name for name in names))
        if paths and paths[-1].stem == "_quarto":
            break
        folder = Path(os.path.normpath(folder / ".."))
    else:
        return
    for path in paths:
        if draft := manuscript.open(mention := Mention(root, 0, path.name), path):
            try:
                yield from (Metadata(draft, fields) for fields in mappings_in(load_yaml(draft.text)))
            except UserError as error:
                manuscript.report_unreadable(mention, path, error)


def _add_bibliographies(metadata: Metadata, manuscript: Manuscript) -> bool:
    """Says whether there were any."""
    draft, fields = metadata
    readers: dict[str, Callable[[Draft], None]] = {
        ".json": read_csl,
        ".yaml": read_yaml,
        ".yml": read_yaml,
        ".ris": partial(_read_ris, manuscript),
    }
    # Quarto lets each output format have its own.
    formats = [options for named in mappings_in(fields.get("format")) for options in mappings_in([*named.values()])]
    names = [name for options in (fields, *formats) for name in as_list(options.get("bibliography"))]
    names = [name for name in names if isinstance(name, str) and name.lower() not in ("true", "false")]
    offset = max(draft.text.find("bibliography", fields.start, fields.end), fields.start)
    for name in names:
        mention, path = Mention(draft, offset, name), Path(os.path.normpath(draft.path.parent / name))
        # It is a web address, or R code.
        if re.search(r"`r |://|\)$", name):
            manuscript.is_complete = False
            mention.report("notice", f"The bibliography {name} is not a file here, so its entries went unchecked.")
        elif path.suffix.lower() in (".bib", ".bibtex", ".biblatex", *readers):
            manuscript.add_bibliography(mention, path, readers.get(path.suffix.lower()))
        else:
            manuscript.report_unreadable(mention, path, UserError("Save it as .bib, .json, .yaml or .ris."))
    if items := csl_references(fields.get("references")):
        manuscript.add_defined(draft, partial(add_csl_references, items=items))
    return bool(names or items)


def _read_ris(manuscript: Manuscript, draft: Draft) -> None:
    """Pandoc makes up a key for a record without an ID. Such records are all checked, since any may be cited."""
    read_ris(draft)
    if any(entry.label == str(number) for number, entry in enumerate(draft.entries, start=1)):
        manuscript.is_complete = False
        manuscript.cites += (Mention(draft, entry.start, entry.label) for entry in draft.entries if entry.label)


def _add_cites(manuscript: Manuscript, metadata: list[Metadata], body: str, is_certain: bool) -> None:
    sources = list(_sources(manuscript, body))
    labels = {label for draft, _ in sources for label in labels_in(draft.text)}
    options = [options for _, fields in metadata for options in mappings_in(fields.get("crossref"))]
    custom = (str(kind.get("key")) for crossref in options for kind in mappings_in(crossref.get("custom")))
    prefixes = {*_CROSS_REFERENCES, *custom}
    cites = [(draft, cite) for draft, text in sources for cite in cites_in(without_code(text))]
    for draft, fields in metadata:
        text = " ".join(str(value) for name in _CITING_FIELDS for value in as_list(fields.get(name)))
        manuscript.cites_all |= "@*" in str(fields.get("nocite"))
        cites += ((draft, cite._replace(offset=fields.start)) for cite in cites_in(without_code(text)))
    for draft, (offset, key, is_link) in cites:
        prefix, *rest = re.split("[-:]", key, maxsplit=1)
        is_label = key in labels or (bool(rest) and prefix.lower() in prefixes)
        manuscript.cites.append(Mention(draft, offset, key, is_certain and not is_label and not is_link))


def _sources(manuscript: Manuscript, body: str) -> Iterator[tuple[Draft, str]]:
    """The root and the files that it includes. Quarto and knitr look for them from the root's folder."""
    sources = [(manuscript.root, body)]
    for draft, text in sources:
        yield draft, text
        for found in _INCLUDE.finditer(text):
            mention = Mention(draft, found.start(), found[1] or found[2])
            paths = [source.path.parent / mention.name for source in (manuscript.root, draft)]
            if included := manuscript.include(mention, paths):
                sources.append((included, _split(included, manuscript)[1]))
