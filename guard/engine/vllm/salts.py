"""Salts for vLLM's cached blocks. Unsalted, a block is found by any prompt that is right as far as the block's end."""

import secrets
from collections import OrderedDict

from guard.engine.messages import Request
from guard.engine.prefixes import prove

SALTS_KEY = "citeprobe_salts"
REMEMBERED_REPLIES = 4096
# Each pair is a length in tokens and the salt of the blocks that end by then. The shortest comes first.
Salts = list[tuple[int, str]]


class Salter:
    """A block's salt is the proof of the message that it ends in.

    A reply's blocks are named before the reply is whole. Their salt is random, and is given to whoever proves the
    whole reply later.
    """

    def __init__(self) -> None:
        self._replies = OrderedDict[tuple[object, bytes], Salts]()

    def salts(self, request: Request) -> Salts:
        proofs = prove(request.prompt, request.boundaries)
        known = (self._replies.get((request.mitigation, proof)) for proof in reversed(proofs.values()))
        inherited = next(filter(None, known), [(0, "")])
        later = [(length, proof.hex()) for length, proof in proofs.items() if length > inherited[-1][0]]
        return [*inherited, *later, (len(request.prompt) + request.max_tokens + 1, secrets.token_hex(16))]

    def remember(self, request: Request, salts: Salts, tokens: list[int]) -> None:
        """`tokens` are the prompt's and the whole reply's."""
        [proof] = prove(tokens, ()).values()
        self._replies[request.mitigation, proof] = [*salts[:-1], (len(tokens), salts[-1][1])]
        if len(self._replies) > REMEMBERED_REPLIES:
            self._replies.popitem(last=False)
