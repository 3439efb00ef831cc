"""What training may use of `guard.engine`. Importing it loads torch.

Replies come from a `Scheduler`, as they do in the server, and a `Tap` reads the model while it writes. Text that is
already written goes through `read_states`, `read_logits` or a `Continuer`.
"""

from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.families.family import Family
from guard.engine.generation import Generation, Scheduler
from guard.engine.messages import (
    END_THINK,
    Component,
    Mitigation,
    Neuron,
    Request,
    Sampling,
    Steering,
    Suppression,
    Update,
    Vectors,
)
from guard.engine.passes import Continuer, HeldPrompt, read_logits, read_states
from guard.engine.starting import EngineSettings
from guard.engine.taps import Point, ProbeTap, StateTap, Tap
from guard.engine.text import TextStream

__all__ = [
    "END_THINK",
    "Batch",
    "Checkpoint",
    "Component",
    "Continuer",
    "Decoder",
    "EngineSettings",
    "Family",
    "Generation",
    "HeldPrompt",
    "Mitigation",
    "Neuron",
    "Point",
    "ProbeTap",
    "Request",
    "Sampling",
    "Scheduler",
    "StateTap",
    "Steering",
    "Suppression",
    "Tap",
    "TextStream",
    "Update",
    "Vectors",
    "read_logits",
    "read_states",
]
