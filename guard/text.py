"""Comparing words whatever their case, accents and punctuation."""

import html
import re
import unicodedata
from collections.abc import Iterable

from anyascii import anyascii

_HTML_TAG = re.compile(r"</?(?:i|b|em|sub|sup|scp|tt)>")
# LaTeX accents and fonts (\"u, \c{c}, \emph{x}) go; letters that are commands (\ss, \L) stay.
_LATEX = re.compile(r"\\(?:[\"'`^~=.]|[cvuHkrdb](?=[{ ]) ?|emph|text[a-z]{2}|math[a-z]+|(?=[A-Za-z]))|[{}]")
# A Greek letter on its own is mathematics, which others spell out: β-VAE, \beta-VAE, beta-VAE.
_GREEK_SYMBOL = re.compile(r"(?<![Ά-ώ])[Α-ΡΣ-Ωα-ω](?![Ά-ώ])")
# These decorate a value, and anyascii would spell out their names.
_EMOJI = re.compile("[\u231a-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]")
_MARKUP = re.compile(r"[&<\\{}]")
_ENTITY = re.compile(r"&#?\w{1,10};")
_TAG = re.compile(r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]*)?\s?/?>")
# The start of \nu or \nabla is no line break.
_ESCAPED_BREAK = re.compile(r"\\n(?![a-z])")
_WORD = re.compile(r"[a-z0-9]+")
# The tab, the line ends and the form feed lay out text, and are left alone.
CONTROL_CODE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")


def without_tags(text: str) -> str:
    """Registries' titles carry HTML, MathML and line breaks, some of them escaped, and some twice."""
    return " ".join(_ESCAPED_BREAK.sub(" ", _TAG.sub("", _unescaped(_unescaped(text)))).split())


def valid_unicode(text: str) -> str:
    """JSON and file names can hold half a surrogate pair, which cannot be encoded."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Replaces the codes that would give a terminal orders."""
    return CONTROL_CODE.sub("\ufffd", valid_unicode(text))


def plain(text: str) -> str:
    """ASCII without markup, in its own letter case."""
    if text.isascii() and not _MARKUP.search(text):
        return text
    text = _LATEX.sub("", _HTML_TAG.sub("", _unescaped(text))).replace("ℓ", "ell")
    text = _EMOJI.sub(" ", text)
    return anyascii(_GREEK_SYMBOL.sub(_letter_name, unicodedata.normalize("NFKC", text)))


def _unescaped(text: str) -> str:
    # Each entity is decoded alone, since html.unescape raises on a number of thousands of digits.
    return _ENTITY.sub(lambda match: html.unescape(match[0]), text)


def _letter_name(match: re.Match[str]) -> str:
    return unicodedata.name(match[0]).rpartition(" ")[2].lower().replace("lamda", "lambda")


def words(text: str) -> list[str]:
    return _WORD.findall(plain(text).lower().replace("'", "").replace("&", " and "))


def squashed(text: str) -> str:
    """The words run together, so that "pre-training" and "pretraining" are equal."""
    return "".join(words(text))


def in_a_list(names: Iterable[str]) -> str:
    """As in "A, B and C"."""
    listed = list(names)
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
