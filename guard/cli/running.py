"""Running either command: what must be installed, one-line errors, and the exit code."""

import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

from guard.errors import UserError, explained
from guard.text import printable

# The exit code of a command that did only a part of its work.
INCOMPLETE = 3
# The distribution `citeprobe-lite` comes without these.
FULL_ONLY = "torch transformers huggingface_hub llguidance safetensors numpy scipy sklearn matplotlib".split()


def require_full_distribution(purpose: str) -> None:
    if not all(map(find_spec, FULL_ONLY)):
        raise UserError(
            f"{purpose} needs the full distribution, citeprobe, in place of citeprobe-lite: "
            "run `pip uninstall citeprobe-lite`, then `pip install .` in a clone of the project."
        )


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
