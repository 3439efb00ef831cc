class UserError(Exception):
    """Something the user can put right. Commands print the message, without a traceback."""


class TooLarge(UserError):
    """Input past a stated limit."""


def explained(error: BaseException) -> str:
    """A failure as a user is told it. One that was not foreseen takes one line."""
    if isinstance(error, UserError):
        return str(error)
    detail = " ".join(str(error).split())[:300]
    if isinstance(error, OSError) and error.strerror:
        return detail.partition("] ")[2] or detail
    return f"Unexpected {type(error).__name__}" + (f": {detail}" if detail else ".")
