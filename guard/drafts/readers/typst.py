"""A Typst source: the files that it includes, the keys that it cites, and the entries that those name."""

import os
import re
from dataclasses import replace
from pathlib import Path

from guard.drafts.draft import Draft
from guard.drafts.readers.manuscript import Manuscript, Mention
from guard.drafts.readers.typst_syntax import TypstToken, tokens_in
from guard.drafts.readers.yaml_works import read_yaml


def is_typst(text: str) -> bool:
    return bool(re.search(r"(?m)^#bibliography\(", text))


def read_typst(root: Draft) -> list[Draft]:
    manuscript, sources, has_bibliography = Manuscript(root), [root], False
    # Packages for glossaries and theorems make labels from strings and from a dictionary's keys.
    labels: set[str] = set()
    for draft in sources:
        for token in tokens_in(draft.text):
            mention = Mention(draft, token.offset, token.text)
            if cite := _cite(token, mention):
                manuscript.cites.append(cite)
            elif token.kind == "true":
                manuscript.cites_all |= (token.callee, token.text) == ("bibliography", "full")
            elif token.kind == "string" and token.callee in ("include", "import"):
                sources += _included(manuscript, mention)
            elif token.kind == "string" and _names_bibliography(token, path := _path(root, mention), root):
                has_bibliography = True
                manuscript.add_bibliography(mention, path, None if path.suffix.lower() == ".bib" else read_yaml)
            else:
                labels.add(token.text)
    # A chapter on its own cites keys that the main file defines.
    manuscript.is_complete &= has_bibliography
    # Packages also add to a label, as in @fig:tides and @api:pl.
    manuscript.cites = [
        cite if labels.isdisjoint((cite.name, *cite.name.partition(":")[::2])) else replace(cite, is_certain=False)
        for cite in manuscript.cites
    ]
    return manuscript.finish()


def _cite(token: TypstToken, mention: Mention) -> Mention | None:
    if token.kind == "reference":
        # A key can follow a word directly, as the host in an e-mail address does.
        follows_word = mention.draft.text[token.offset - 1 : token.offset].isalnum()
        return replace(mention, name=token.text.rstrip(".:"), is_certain=not follows_word)
    if token.kind == "label":
        return replace(mention, is_certain=token.callee == "cite")
    return mention if token.kind == "string" and token.callee == "cited label" else None


def _included(manuscript: Manuscript, mention: Mention) -> list[Draft]:
    # A name that starts so is a package's.
    if mention.name.startswith("@"):
        return []
    path = _path(manuscript.root, mention)
    # A file that is missing may define labels.
    manuscript.is_complete &= manuscript.root.files.has(path)
    return [included] if (included := manuscript.include(mention, [path])) else []


def _names_bibliography(token: TypstToken, path: Path, root: Draft) -> bool:
    if token.callee == "bibliography":
        return path.suffix.lower() in (".bib", ".yml", ".yaml")
    # Templates take the file's name as an argument.
    return path.suffix.lower() == ".bib" and root.files.has(path)


def _path(root: Draft, mention: Mention) -> Path:
    """A path starts from the file that has it, or with a slash from the project's folder."""
    source = root if mention.name.startswith("/") else mention.draft
    return Path(os.path.normpath(source.path.parent / mention.name.lstrip("/")))
