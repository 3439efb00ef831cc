class UserError(Exception):
    """Something the user can put right. Commands print the message, without a traceback."""


class TooLarge(UserError):
    """Input past a stated limit."""
