"""From a model's name to a folder that holds a whole copy of it."""

import re
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, model_info, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from guard.errors import UserError

WANTED = ["*.json", "*.jinja", "*.txt", "tokenizer.model", "model*.safetensors"]
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
# A model needs one file of each line.
NEEDED = [
    ["config.json"],
    ["tokenizer_config.json"],
    ["tokenizer.json", "tokenizer.model", "tekken.json", "vocab.json"],
    ["tokenizer.json", "tokenizer.model", "tekken.json", "merges.txt"],
    [WEIGHTS, INDEX],
]
LISTING_SECONDS = 10


def locate(name: str, admit: Callable[[Path], object]) -> Path:
    """Before any other download, `admit` is given a folder with the config.json, and may raise UserError."""
    if Path(name).is_dir():
        return Path(name)
    if name.startswith((".", "/", "~")):
        raise UserError(f"There is no folder {name}. Give --model a Hugging Face id or a model folder.")
    try:
        # This is the only look-up of the name. The folder is named for the commit that it found.
        snapshot = Path(hf_hub_download(name, "config.json")).parent
        admit(snapshot)
        _complete(name, snapshot)
    except UserError:
        raise
    # The hub's client lets through the errors of its HTTP library, its transfer library and the disk.
    except Exception as error:
        if copy := whole_copy(name):
            return copy
        # This error says to check the connection, whatever the hub answered.
        cause = (error.__cause__ or error) if isinstance(error, LocalEntryNotFoundError) else error
        if not _snapshots(name):
            raise cause from None
        reason = str(cause).strip().partition("\n")[0]
        raise UserError(f"The download of {name} is incomplete. Run this again to resume it. ({reason})") from cause
    return snapshot


def whole_copy(name: str) -> Path | None:
    """The newest revision in the hub's cache that lacks nothing. Connects to nothing."""
    for snapshot in _snapshots(name):
        try:
            # This raises if the cache holds the revision's list of files, and lacks one of them.
            snapshot_download(
                name, revision=snapshot.name, allow_patterns=WANTED, ignore_patterns="*/*", local_files_only=True
            )
        except FileNotFoundError:
            continue
        if not missing_file(snapshot):
            return snapshot
    return None


def shards(folder: Path) -> set[str]:
    """The files that the index lists. They can have any name, such as `layers-0.safetensors`."""
    index = folder / INDEX
    return set(re.findall(r'"([^"]+\.safetensors)"', index.read_text(encoding="utf-8") if index.exists() else ""))


def missing_file(folder: Path) -> str | None:
    needed = [*NEEDED, *([shard] for shard in sorted(shards(folder)))]
    return next((files[0] for files in needed if not any((folder / file).exists() for file in files)), None)


def _complete(name: str, snapshot: Path) -> None:
    # snapshot_download would not do here: it returns whatever is on disk when the hub does not answer.
    listed = model_info(name, revision=snapshot.name, timeout=LISTING_SECONDS).siblings or []
    files = [entry.rfilename for entry in listed if "/" not in entry.rfilename]
    # Weights come last, so that a copy that has them also has its optional files, such as the chat template.
    for file in sorted(files, key=lambda file: file.endswith(".safetensors")):
        if any(fnmatch(file, pattern) for pattern in WANTED) or file in shards(snapshot):
            hf_hub_download(name, file, revision=snapshot.name)


def _snapshots(name: str) -> list[Path]:
    """The revision that the name last led to, then the others from newest to oldest."""
    cache = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    main = cache / "refs" / "main"
    commit = main.read_text(encoding="ascii") if main.exists() else None
    return sorted(cache.glob("snapshots/*/"), key=lambda folder: (folder.name != commit, -folder.stat().st_mtime))
