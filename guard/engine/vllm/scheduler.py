"""What runs in vLLM's engine core: its own scheduler, with a salt for each block where vLLM has one for a request."""

import hashlib
from bisect import bisect_left
from operator import itemgetter
from typing import Any

from vllm.v1.core.sched.scheduler import Scheduler

from guard.engine.vllm.salts import SALTS_KEY


class SaltingScheduler(Scheduler):  # type: ignore[misc]
    def add_request(self, request: Any) -> None:
        # A request has no hasher when the prefix cache is off.
        if request._block_hasher:
            request._block_hasher, request.block_hashes = self._new_block_hashes, []
            request.update_block_hashes()
        super().add_request(request)

    def _new_block_hashes(self, request: Any) -> list[bytes]:
        salts, size = request.sampling_params.extra_args[SALTS_KEY], self.hash_block_size
        hashes = request.block_hashes[-1:] or [request.cache_salt.encode()]
        for end in range((len(request.block_hashes) + 1) * size, request.num_tokens + 1, size):
            _, salt = salts[bisect_left(salts, end, key=itemgetter(0))]
            block = hashes[-1], salt, request.all_token_ids[end - size : end]
            hashes.append(hashlib.sha256(repr(block).encode()).digest())
        return hashes[1:]
