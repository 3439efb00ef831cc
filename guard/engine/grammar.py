"""Compiling a JSON schema or a Lark grammar, once for all the replies that must obey it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llguidance import LLMatcher, LLParserLimits, LLTokenizer

# llguidance's parser gives up on an object with more, after compiling it in quadratic time.
MOST_OPTIONAL_PROPERTIES = 500
# A long forced list of names takes more than the default. This much holds up a step by at most 0.15 s.
LARK_LIMITS = LLParserLimits(step_lexer_fuel=2_000_000)


@dataclass(frozen=True, eq=False)
class Grammar:
    # The text is the schema, with llguidance's options in it.
    text: str
    _compiled: LLMatcher
    is_begun: bool = False
    # The tokens that it leaves no choice about are fed in one step.
    skips_forced: bool = False
    # Past its limits a grammar allows only the end of the reply. An advisory one is dropped there instead.
    is_advisory: bool = False

    def matcher(self) -> LLMatcher:
        return self._compiled.deep_copy()

    def after(self, tokens: Sequence[int]) -> "Grammar":
        """What remains of it once these tokens are written. Raises ValueError if they break it."""
        matcher = self.matcher()
        if not matcher.consume_tokens(list(tokens)):
            raise ValueError("The start of the answer does not fit the JSON schema.")
        return Grammar(self.text, matcher, is_begun=True)


def compile_schema(schema: Mapping[str, Any], vocabulary: LLTokenizer, one_line: bool) -> Grammar:
    """Raises ValueError if it cannot be enforced. llguidance releases the GIL, so a thread can do this."""
    if _most_optional_properties(schema) > MOST_OPTIONAL_PROPERTIES:
        raise ValueError(f"An object has more than {MOST_OPTIONAL_PROPERTIES} properties that are not required.")
    # Without a limit on white space, a small model that is refused its favourite token writes nothing else.
    options = {"whitespace_pattern": " " if one_line else r"\n[ \t]{0,20}| ", "coerce_one_of": True}
    text = json.dumps({**schema, "x-guidance": options})
    compiled = LLMatcher(vocabulary, LLMatcher.grammar_from_json_schema(text), log_level=0)
    # llguidance meets some of its limits only when the grammar is first used.
    compiled.compute_bitmask()
    if compiled.is_error():
        raise ValueError(compiled.get_error().splitlines()[0])
    return Grammar(text, compiled)


def compile_lark(text: str, vocabulary: LLTokenizer, is_advisory: bool) -> Grammar:
    """Raises ValueError if llguidance refuses it."""
    compiled = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(text), log_level=0, limits=LARK_LIMITS)
    if compiled.is_error():
        raise ValueError(compiled.get_error())
    return Grammar(text, compiled, skips_forced=is_advisory, is_advisory=is_advisory)


def _most_optional_properties(schema: Mapping[str, Any]) -> int:
    most, unseen = 0, list[Any]([schema])
    while unseen:
        if isinstance(node := unseen.pop(), list):
            unseen += node
        elif isinstance(node, Mapping):
            unseen += node.values()
            if isinstance(properties := node.get("properties"), Mapping):
                required = names if isinstance(names := node.get("required"), list) else []
                most = max(most, len(properties) - len(required))
    return most
