"""Comparing words whatever their case, accents and punctuation."""

import html
import re
import unicodedata

from anyascii import anyascii

_HTML_TAG = re.compile(r"</?(?:i|b|em|sub|sup|scp|tt)>")
# LaTeX accents and fonts (\"u, \c{c}, \emph{x}) go; letters that are commands (\ss, \L) stay.
_LATEX = re.compile(r"\\(?:[\"'`^~=.]|[cvuHkrdb](?=[{ ]) ?|emph|text[a-z]{2}|math[a-z]+|(?=[A-Za-z]))|[{}]")
_WORD = re.compile(r"[a-z0-9]+")


def without_tags(text: str) -> str:
    """Registries' titles carry HTML, MathML and line breaks."""
    return " ".join(html.unescape(re.sub(r"</?[A-Za-z][\w:]*(?:\s[^<>]*)?/?>", "", text)).split())


def plain(text: str) -> str:
    """ASCII without markup, in its own letter case."""
    return anyascii(unicodedata.normalize("NFKC", _LATEX.sub("", _HTML_TAG.sub("", html.unescape(text)))))


def words(text: str) -> list[str]:
    return _WORD.findall(plain(text).lower().replace("'", "").replace("&", " and "))


def squashed(text: str) -> str:
    """Without spaces too, so that "pre-training" and "pretraining" are equal."""
    return "".join(words(text))
