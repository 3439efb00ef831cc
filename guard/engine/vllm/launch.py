"""Starting vLLM, with the settings that the taps need."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from guard.engine.checkpoint import Checkpoint
from guard.engine.generation import Scheduler
from guard.engine.taps import Tap
from guard.errors import UserError

SUPPORTED = "0.32"
# Hooks run only in eager mode, and a step's readings must be ready when its tokens are.
FIXED = {
    "enforce_eager": True,
    "language_model_only": True,
    "async_scheduling": False,
    "logprobs_mode": "raw_logprobs",
    "generation_config": "vllm",
    "scheduler_cls": "guard.engine.vllm.scheduler.SaltingScheduler",
    "worker_extension_cls": "guard.engine.vllm.worker.Extension",
}
# These options must keep these values, since others move layers or tokens to where the taps do not see them.
UNSUPPORTED = {"pipeline_parallel_size": 1, "data_parallel_size": 1, "speculative_config": None}


def launch(checkpoint: Checkpoint, tap: Tap | None, arguments: Sequence[str]) -> Scheduler:
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    # vLLM logs warnings and errors, except any that would quote a schema or a reply, or are about its scheduler.
    os.environ.setdefault("VLLM_LOGGING_CONFIG_PATH", str(Path(__file__).with_name("logging.json")))
    os.environ.setdefault("LLGUIDANCE_LOG_LEVEL", "0")
    os.environ["VLLM_USE_V2_MODEL_RUNNER"] = "0"
    # A forked worker would keep the server's port open.
    os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "spawn"
    _require_supported_version()
    if checkpoint.family.is_padded or checkpoint.family.streams > 1:
        raise UserError(f"The probes cannot read the layers of {checkpoint.name} in vLLM. Leave out --engine.")
    if tap and checkpoint.family.experts and any(site == "neurons" for site, _ in tap.points):
        raise UserError("Training reads a mixture's neurons, which vLLM hides. Leave out --engine.")
    from vllm import LLMEngine

    from guard.engine.vllm.batch import VllmBatch

    try:
        engine = LLMEngine.from_engine_args(_engine_args(checkpoint, arguments), enable_multiprocessing=True)
    except (ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split("[type=")[0].split())
        raise UserError(f"vLLM did not start: {reason}") from error
    return VllmBatch(engine, checkpoint, tap)


def _require_supported_version() -> None:
    advice = f"citeprobe needs vLLM {SUPPORTED}. In its clone, run: pip install '.[vllm]'"
    try:
        from vllm import __version__
    except ImportError as error:
        raise UserError(f"vLLM is not installed. {advice}") from error
    if not __version__.startswith(f"{SUPPORTED}."):
        raise UserError(f"vLLM {__version__} is not supported. {advice}")


def _engine_args(checkpoint: Checkpoint, arguments: Sequence[str]) -> Any:
    from vllm import EngineArgs
    from vllm.config import StructuredOutputsConfig
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    parser = EngineArgs.add_cli_args(FlexibleArgumentParser())
    parser.error = _refuse
    given = parser.parse_args([*arguments, "--disable-log-stats", f"--model={checkpoint.directory}"])
    # For a checkpoint that is quantised already, --quantization only chooses a kernel.
    for name, value in (UNSUPPORTED if checkpoint.quantisation else UNSUPPORTED | {"quantization": None}).items():
        if getattr(given, name) != value:
            raise UserError(f"The probes cannot run with vLLM's --{name.replace('_', '-')}. Leave it out.")
    # The proxy's grammars are llguidance's.
    vars(given).update(FIXED, structured_outputs_config=StructuredOutputsConfig(backend="guidance"))
    return EngineArgs.from_cli_args(given)


def _refuse(message: str) -> NoReturn:
    raise UserError(f"--vllm-args: {message}")
