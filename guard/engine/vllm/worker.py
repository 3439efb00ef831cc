"""What runs in each of vLLM's workers: hooks on its model, and readings sent back with each token."""

import pickle
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from vllm.distributed import get_tp_group

from guard.engine.edits import Edits, Shard, Share
from guard.engine.families.family import Family
from guard.engine.messages import Mitigation, Vectors
from guard.engine.taps import Hooks, Point, Tap
from guard.engine.vllm.experts import by_layer
from guard.engine.vllm.orders import KEY, Order
from guard.engine.weights import Weights

SHARDED = ("heads", "neurons")


class Extension:
    """vLLM mixes this into its worker. The pickles come from the server's own process, never from a client."""

    model_runner: Any

    def citeprobe_attach(self, arguments: bytes) -> None:
        self._citeprobe = TappedRunner(self.model_runner, *pickle.loads(arguments))

    def citeprobe_add_vectors(self, vectors: bytes) -> None:
        self._citeprobe.vectors.append(pickle.loads(vectors))


class TappedRunner:
    def __init__(self, runner: Any, tap: Tap | None, family: Family, directory: Path) -> None:
        self._runner, self._tap, self._group = runner, tap, get_tp_group()
        self._shard = Shard(runner.device, family, self._group.rank_in_group, self._group.world_size)
        self._family, self._weights = family, Weights(directory)
        self._layers = getattr(runner.get_model(), "language_model", runner.get_model()).model.layers
        self.vectors: list[Vectors] = []
        self._read_order = lru_cache(maxsize=256)(self._parse_order)
        self._hooked: set[Point] = set()
        # These five describe the current step. The requests are in the order of vLLM's batch.
        self._lengths: dict[str, int] = {}
        self._shares: list[Share] = []
        self._is_read = False
        self._hooks = Hooks()
        self._edits = Edits(self._hooks, [], self._shard)
        runner.execute_model = partial(self._execute, runner.execute_model)
        runner.sample_tokens = partial(self._sample, runner.sample_tokens)
        runner.get_model().register_forward_pre_hook(self._prepare)

    def _execute(self, execute: Callable[..., Any], scheduled: Any, *rest: Any) -> Any:
        self._lengths = scheduled.num_scheduled_tokens
        return execute(scheduled, *rest)

    def _prepare(self, *_: Any) -> None:
        """Only once the model is called has vLLM put its batch in order."""
        batch, first = self._runner.input_batch, 0
        self._shares, self._is_read = [], False
        for index, name in enumerate(batch.req_ids):
            state, rows = self._runner.requests[name], range(first, first + self._lengths[name])
            first = rows.stop
            tapped, mitigation = self._read_order(state.sampling_params.extra_args[KEY])
            # After a preemption, the reply so far is computed again with the prompt, and steered as it was.
            unsteered = max(state.num_prompt_tokens - 1 - int(batch.num_computed_tokens_cpu[index]), 0)
            self._shares.append(Share(mitigation, rows, rows[unsteered:]))
            self._is_read |= tapped
        self._hooks = Hooks()
        if self._tap and self._is_read:
            last_rows = torch.tensor([share.rows[-1] for share in self._shares], device=self._shard.device)
            self._hooks = Hooks(self._tap.points, last_rows)
        self._edits = Edits(self._hooks, self._shares, self._shard)
        for point in self._hooks.points - self._hooked:
            self._hook(point)

    def _sample(self, sample: Callable[[Any], Any], grammar: Any) -> Any:
        # vLLM masks the logits for a grammar before it takes its "raw" log-probabilities.
        raw = self._runner.execute_model_state.logits.float().log_softmax(dim=1) if grammar else None
        # It also draws for a prompt that is not yet whole, and then rewinds a seeded generator, which crashes a CPU's.
        generators, is_partial = self._runner.input_batch.generators, self._runner.discard_request_mask.np
        withheld = {index: generators.pop(index) for index in list(generators) if is_partial[index]}
        extra, output = self._extra_columns(), sample(grammar)
        generators.update(withheld)
        if (given := output.logprobs) is not None:
            ids, logprobs = given.logprob_token_ids, given.logprobs
            if raw is not None:
                chosen = torch.tensor(ids[:, :1], device=raw.device).long()
                best = torch.cat([chosen, raw.topk(ids.shape[1] - 1).indices], dim=1)
                ids, logprobs = best.cpu().numpy(), raw.gather(1, best).cpu().numpy()
            # These rows travel with their tokens whatever their width, so the readings need no channel of their own.
            output.logprobs = given._replace(logprob_token_ids=ids, logprobs=np.hstack([logprobs, extra]))
        return output

    def _extra_columns(self) -> Any:
        """For each request, whether its last row was steered, and then the tap's reading of it."""
        steered = self._edits.steered_rows()
        columns = torch.tensor(
            [[float(share.rows[-1] in steered)] for share in self._shares], device=self._shard.device
        )
        steerings = [share.mitigation.steering for share in self._shares]
        if any(steering and steering.vectors.component in SHARDED for steering in steerings):
            columns = self._group.all_reduce(columns)
        if self._tap and self._is_read:
            states = {
                point: self._group.all_gather(values) if point[0] in SHARDED else values
                for point, values in self._hooks.states.items()
            }
            columns = torch.cat([columns, self._tap.read(states)], dim=1)
        return columns.cpu().numpy()

    def _hook(self, point: Point) -> None:
        """Hooks a point when it is first used, so that a point that nobody asks for costs nothing."""
        site, index = point
        layer = self._layers[index]
        attention = layer.self_attn if index in self._family.attention_layers else layer.linear_attn

        def visit(values: Tensor) -> Tensor:
            return self._hooks.visit(site, index, values)

        def visit_residual(_layer: Any, _inputs: Any, parts: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            # vLLM leaves this sum to the next layer's norm.
            if not self._hooks.touches(point):
                return parts
            whole = parts[0] + parts[1]
            return parts if (visited := visit(whole)) is whole else (torch.zeros_like(whole), visited)

        if site == "neurons" and self._family.experts:
            layer.mlp.forward = partial(self._mix, layer.mlp.forward, index)
        elif site in SHARDED:
            projection = (
                layer.mlp.down_proj if site == "neurons" else getattr(attention, "o_proj", None) or attention.out_proj
            )
            # vLLM would otherwise round a quantised model's activations before the hook saw them.
            projection.requires_unquantized_input = True
            projection.register_forward_pre_hook(lambda _, inputs: visit(inputs[0]))
        elif site == "residual":
            layer.register_forward_hook(visit_residual)
        else:
            block = attention if site == "attention" else layer.mlp
            block.register_forward_hook(lambda _block, _inputs, output: visit(output))
        self._hooked.add(point)

    def _mix(self, mixture: Callable[[Tensor], Tensor], index: int, hidden: Tensor) -> Tensor:
        # This comes first, since vLLM's kernel may write over its input.
        change = torch.zeros_like(hidden)
        for suppression, rows in self._edits.suppressed.items():
            if neurons := by_layer(suppression, self._weights, self._family, hidden.device).get(index):
                change[rows] = ((suppression.beta - 1) * neurons.output(hidden[rows])).to(hidden.dtype)
        return mixture(hidden) + change

    def _parse_order(self, text: str) -> tuple[bool, Mitigation]:
        order = Order.model_validate_json(text)
        return order.tapped, order.mitigation(self.vectors)
