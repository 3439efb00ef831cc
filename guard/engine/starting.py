"""Starting whichever engine the options name."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.families.family import Family
from guard.engine.generation import Scheduler
from guard.engine.hardware import choose_device, choose_precision
from guard.engine.memory import require_memory, weight_bytes
from guard.engine.settings import ModelSettings
from guard.engine.taps import Tap
from guard.errors import UserError


@dataclass(frozen=True)
class EngineSettings:
    engine: str = "transformers"
    device: str = "auto"
    dtype: str = "auto"
    vllm_args: tuple[str, ...] = ()
    gpus: int = 1

    @classmethod
    def of(cls, options: ModelSettings) -> Self:
        ranks = [f"--tensor-parallel-size={options.tensor_parallel_size}"] if options.tensor_parallel_size else []
        if (passed := (*ranks, *options.vllm_args)) and options.engine != "vllm":
            raise UserError("--tensor-parallel-size and --vllm-args are for vLLM. Add --engine vllm.")
        return cls(options.engine, options.device, options.dtype, passed, options.tensor_parallel_size or 1)

    def require_room(self, family: Family) -> None:
        """vLLM, which may share the model between devices, makes its own check."""
        if self.engine != "vllm":
            device = choose_device(self.device)
            require_memory(family, device, choose_precision(self.dtype, device), self.gpus)

    def weight_bytes(self, family: Family) -> int:
        return weight_bytes(family, choose_precision(self.dtype, choose_device(self.device)))

    def decoder(self, checkpoint: Checkpoint) -> Decoder:
        return Decoder(checkpoint, self.device, self.dtype, self.gpus)

    def start(self, checkpoint: Checkpoint, tap: Tap | None, size: int, prefix_bytes: int) -> Scheduler:
        if self.engine == "vllm":
            from guard.engine.vllm.launch import launch

            if self.dtype in ("int8", "int4"):
                raise UserError(f"--dtype {self.dtype} is not for vLLM. Choose another, or leave out --engine.")
            defaults = [f"--dtype={self.dtype}", f"--max-num-seqs={size}"]
            if prefix_bytes <= 0:
                defaults.append("--no-enable-prefix-caching")
            return launch(checkpoint, tap, [*defaults, *self.vllm_args])
        # OpenMP keeps a team for each live thread that has used torch, and with two teams its threads sleep between
        # operations, which halves the speed. This thread's team ends with it.
        with ThreadPoolExecutor(1) as loader:
            return Batch(loader.submit(self.decoder, checkpoint).result(), tap, size, prefix_bytes)
