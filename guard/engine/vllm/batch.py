"""Requests to vLLM's engine core, and its outputs as updates."""

import pickle
import sys
from collections import deque
from contextlib import suppress
from functools import partial
from itertools import count
from queue import Empty
from typing import Any

from vllm import SamplingParams
from vllm.inputs import tokens_input
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.engine.exceptions import EngineDeadError

from guard.engine.checkpoint import Checkpoint
from guard.engine.generation import Deliver, Generation
from guard.engine.messages import Request, Token, Vectors
from guard.engine.taps import Tap
from guard.engine.vllm.orders import KEY, Order
from guard.engine.vllm.salts import SALTS_KEY, Salter, Salts

# A long prompt gives no output for many steps, and other requests must still join and leave.
POLL_SECONDS = 0.01
# The modulus is odd, so that seeds that differ only above 64 bits stay apart.
SEEDS = 2**63 - 25


class VllmBatch:
    """It reads the core's outputs itself, since vLLM's own front end would drop the readings."""

    def __init__(self, engine: Any, checkpoint: Checkpoint, tap: Tap | None) -> None:
        self._engine, self._core, self._has_tap = engine, engine.engine_core, tap is not None
        self.checkpoint, model = checkpoint, engine.model_config
        # The step that reads a reply's last token draws one more.
        checkpoint.context_length = model.max_model_len - 1
        ranks = engine.vllm_config.parallel_config.tensor_parallel_size
        self.description = f"vLLM, tensor-parallel size {ranks}, {str(model.dtype).removeprefix('torch.')}"
        self._waiting: deque[Generation] = deque()
        self._running: dict[str, Generation] = {}
        self._vectors: list[Vectors] = []
        self._salter, self._salts = Salter(), dict[str, Salts]()
        self._numbers = count()
        self._core.collective_rpc(
            "citeprobe_attach", args=(pickle.dumps((tap, checkpoint.family, checkpoint.directory)),)
        )

    @property
    def takes_lark(self) -> bool:
        return False

    @property
    def is_alive(self) -> bool:
        return not self._core.resources.engine_dead

    @property
    def room(self) -> int:
        """vLLM preempts whatever does not fit."""
        return sys.maxsize

    def __len__(self) -> int:
        return len(self._waiting) + len(self._running)

    def add(self, request: Request, deliver: Deliver) -> Generation:
        generation = Generation(request, deliver, self.checkpoint, self._has_tap)
        self._waiting.append(generation)
        return generation

    def step(self) -> None:
        while self._waiting:
            name, generation = str(next(self._numbers)), self._waiting.popleft()
            self._running[name] = generation
            try:
                self._submit(name, generation)
            except Exception as error:
                generation.fail(error)
        for output in self._outputs():
            if (receiver := self._running.get(output.request_id)) and not receiver.over:
                try:
                    _advance(receiver, output)
                except Exception as error:
                    receiver.fail(error)
        over = [name for name, generation in self._running.items() if generation.over]
        with suppress(EngineDeadError):
            self._core.abort_requests(over)
        for name in over:
            generation, salts = self._running.pop(name), self._salts.pop(name, [])
            if generation.leaves_reply:
                self._salter.remember(generation.request, salts, generation.tokens)

    def close(self) -> None:
        self._core.shutdown()

    def _outputs(self) -> list[Any]:
        try:
            outputs = self._core.outputs_queue.get(timeout=POLL_SECONDS)
        except Empty:
            outputs = None
        if isinstance(outputs, Exception) or not self.is_alive:
            for generation in self._running.values():
                generation.fail(RuntimeError("vLLM's engine has stopped."))
            return []
        return list(outputs.outputs) if outputs else []

    def _submit(self, name: str, generation: Generation) -> None:
        request = generation.request
        if (steering := request.mitigation.steering) and steering.vectors not in self._vectors:
            self._core.collective_rpc("citeprobe_add_vectors", args=(pickle.dumps(steering.vectors),))
            self._vectors.append(steering.vectors)
        order, sampling = Order.of(generation.tapped, request.mitigation, self._vectors), request.sampling
        self._salts[name] = self._salter.salts(request)
        parameters = SamplingParams(
            temperature=sampling.temperature if sampling.top_p else 0,
            top_p=sampling.top_p or 1,
            top_k=max(sampling.top_k, 0),
            repetition_penalty=sampling.repetition_penalty,
            presence_penalty=sampling.presence_penalty,
            frequency_penalty=sampling.frequency_penalty,
            logit_bias=dict(sampling.logit_bias) or None,
            seed=None if sampling.seed is None else sampling.seed % SEEDS,
            max_tokens=request.max_tokens + (1 if generation.tapped else 0),
            stop_token_ids=sorted(self.checkpoint.end_tokens),
            logprobs=request.top_logprobs,
            detokenize=False,
            extra_args={KEY: order.model_dump_json(), SALTS_KEY: self._salts[name]},
        )
        prompt = tokens_input(request.prompt, cache_salt=order.salt(request.prompt))
        processed = self._engine.input_processor.process_inputs(name, prompt, parameters, ("generate",))
        if request.grammar:
            if request.grammar.is_begun:
                raise ValueError("vLLM can enforce a schema only from the start of an answer.")
            # The grammar is added after processing, or vLLM would compile it again on this thread for each choice.
            processed.sampling_params.structured_outputs = constraint = StructuredOutputsParams(
                json=request.grammar.text
            )
            constraint._backend = "guidance"
        self._core.add_request(processed)


def _advance(generation: Generation, output: Any) -> None:
    if output.prefill_stats:
        generation.reused = output.prefill_stats.num_cached_tokens
    if output.new_token_ids:
        ids, numbers = output.new_logprobs.logprob_token_ids[0].tolist(), output.new_logprobs.logprobs[0]
        logprobs, steered, reading = numbers[: len(ids)].tolist(), bool(numbers[len(ids)]), numbers[len(ids) + 1 :]
        best = tuple(zip(ids, logprobs, strict=True))[1 : 1 + generation.request.top_logprobs]
        # The first token comes from the prompt's last, which is not read.
        is_read = generation.tapped and len(generation.tokens) > len(generation.request.prompt)
        draw = partial(Token, ids[0], logprobs[0], 0, 0, best)
        generation.advance(draw, reading.copy() if is_read else None, steered)
    if output.finished and not generation.over:
        generation.fail(RuntimeError(f"vLLM ended the request: {output.finish_reason}"))
