"""Runs a model and reads its hidden states. `messages` can be imported without torch or NumPy."""

import os

# On Linux, weights in huge pages are read about a tenth faster. torch looks at this before its first tensor.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
