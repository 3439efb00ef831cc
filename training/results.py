"""What a pack's manifest records of its measurements. Each stage after `probes` adds its part."""

from pydantic import BaseModel

from guard.references import Field
from training.analysis.probing import Analysis
from training.evaluation import Slice
from training.neurons.experiment import Experiment
from training.neurons.selection import Selection
from training.recall.accuracy import RecallResults


class NeuronResults(BaseModel):
    depth: int
    fields: dict[Field, Selection]


class Results(BaseModel):
    replies: int
    references: dict[str, dict[str, int]]
    validation_auc: dict[Field, dict[int, float]]
    test: list[Slice]
    recall: RecallResults | None = None
    analysis: Analysis | None = None
    neurons: NeuronResults | None = None
    suppress: Experiment | None = None
