"""What training may use of guard's small helpers: errors for the user, safe writing, paths, and comparing words."""

from guard.errors import UserError
from guard.files import replacing
from guard.paths import user_data
from guard.text import squashed, words

__all__ = ["UserError", "replacing", "squashed", "user_data", "words"]
