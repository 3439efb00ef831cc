"""The server's log, which says where something failed and never with what."""

import logging
import traceback

# These packages write only fixed messages. Other libraries quote the text that they could not read.
_TRUSTED = ("guard", "uvicorn")


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        is_trusted = record.name.partition(".")[0] in _TRUSTED
        message = record.getMessage().strip() if is_trusted else f"at {record.filename}, line {record.lineno}"
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"]
        error = record.exc_info[1] if record.exc_info else None
        while error:
            # An error's message is left out, since it can quote a prompt or a key.
            lines += ["".join(traceback.format_tb(error.__traceback__)) + type(error).__name__]
            error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        return "\n".join(lines)


def log_discreetly() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Discreet())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
