"""What both commands share: options that can come from the environment, and one-line errors."""

import argparse
import io
import os
import re
import shlex
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard.errors import UserError, explained
from guard.paths import user_data
from guard.text import printable

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SERVICES = {
    "crossref": "https://api.crossref.org",
    "datacite": "https://api.datacite.org",
    "openalex": "https://api.openalex.org",
    "doi": "https://doi.org",
}
_SWITCH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


def add_option(
    parser: argparse.ArgumentParser, flag: str, help: str, separator: str = os.pathsep, **settings: Any
) -> None:
    """An option whose default is CITEPROBE_<OPTION> when that is set. `separator` parts a list there."""
    variable = "CITEPROBE_" + flag.removeprefix("--").replace("-", "_").upper()
    if isinstance(settings.get("default"), str | int):
        help += f" (default: {settings['default']})"
    if value := os.environ.get(variable):
        if settings.get("action") == "store_true":
            if value.lower() not in _SWITCH:
                parser.error(f"{variable} must be true or false, not {value!r}")
            settings["default"] = _SWITCH[value.lower()]
        elif settings.get("nargs"):
            settings["default"] = [settings["type"](item) for item in value.split(separator)]
        elif value not in settings.get("choices", [value]):
            parser.error(f"{variable} must be one of {', '.join(settings['choices'])}, not {value!r}")
        else:
            settings["default"] = value
    parser.add_argument(flag, help=help, **settings)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "--model", "a Hugging Face model id or a folder", default=DEFAULT_MODEL, metavar="ID_OR_DIR")
    add_option(parser, "--device", "where the model runs", default="auto", choices=("auto", "cuda", "mps", "cpu"))
    precisions = ("auto", "float32", "bfloat16", "float16", "int8")
    add_option(parser, "--dtype", "its precision; int8 is the fastest on a CPU", default="auto", choices=precisions)
    add_option(parser, "--engine", "what runs the model", default="transformers", choices=("transformers", "vllm"))
    add_option(parser, "--tensor-parallel-size", "for vLLM: GPUs that share the model", type=positive, metavar="N")
    add_option(
        parser, "--vllm-args", "its other options, as --vllm-args='--seed 1'", type=shlex.split, metavar="OPTIONS"
    )


def add_evidence_options(parser: argparse.ArgumentParser) -> None:
    add_catalog_option(parser)
    add_option(parser, "--offline", "never connect to a scholarly service", action="store_true")
    add_option(parser, "--openalex-key", "a free key, for ten times the daily searches", type=token, metavar="KEY")
    add_option(
        parser,
        "--contact",
        "an e-mail address, for a faster pace at Crossref and DataCite",
        type=email,
        metavar="EMAIL",
    )
    add_option(
        parser,
        "--cache",
        "where the services' answers are kept",
        type=Path,
        default=user_data() / "cache.sqlite",
        metavar="FILE",
    )
    for name, url in SERVICES.items():
        add_option(parser, f"--{name}-url", "its base URL", default=url, metavar="URL")


def add_catalog_option(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "--catalog", "the local catalogue (default: in your data directory)", type=Path, metavar="DIR")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def whole(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError(text)
    return float(text)


def token(text: str) -> str:
    """Text that is fit for a header. The error does not repeat it, since it may be a key."""
    if not re.fullmatch(r"[!-~]+", text := text.strip()):
        raise argparse.ArgumentTypeError("it must be ASCII, without spaces")
    return text


def origins(text: str) -> list[str]:
    """As a browser sends them."""
    found = [own.strip().rstrip("/").lower() for own in text.split(",")]
    if not all(re.fullmatch(r"\*|[a-z-]+://[^/\s]+", own) for own in found):
        raise argparse.ArgumentTypeError("each must be a site without a path, such as https://chat.example.org, or *")
    return found


def email(text: str) -> str:
    if "@" not in text:
        raise ValueError(text)
    return token(text)


def run_command(command: Callable[[], int | None]) -> None:
    """Any failure exits with 2, since 1 means findings. PYTHONDEVMODE=1 shows an unforeseen one's traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        exit_code = command()
        # A full disk may show only now.
        sys.stdout.flush()
    except SystemExit:
        raise
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        exit_code = 141
    except KeyboardInterrupt:
        exit_code = 130
    except BaseException as error:  # A panic in a Rust library is no Exception.
        exit_code = 2
        with suppress(OSError):
            if sys.flags.dev_mode and not isinstance(error, UserError):
                traceback.print_exc()
            print(f"error: {printable(explained(error))}", file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would try again on leaving, complain, and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(exit_code)
