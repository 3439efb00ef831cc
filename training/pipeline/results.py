"""What a pack's manifest records of its measurements. Each stage after `probes` adds its part."""

from pathlib import Path

from pydantic import BaseModel

from guard.toolkit.files import UserError
from guard.toolkit.packs import FORMAT, Book, FieldRisk, Pack
from guard.toolkit.references import Field
from training.benchmark.recall.accuracy import RecallResults
from training.neurons.experiment import Experiment
from training.neurons.selection import Selection
from training.probes.analysis.probing import Analysis
from training.probes.evaluation import Slice
from training.steering.choice import Choice
from training.steering.evaluation import Evaluation


class NeuronResults(BaseModel):
    depth: int
    fields: dict[Field, Selection]


class DatasetResults(BaseModel):
    is_open_book: bool
    # `knowledge` counts items by field and by what the model knows. `labels` counts examples by variant and label.
    knowledge: dict[str, dict[str, int]]
    labels: dict[str, dict[str, int]]
    evaluation: Evaluation | None = None


class SteeringResults(BaseModel):
    datasets: dict[str, DatasetResults]
    served: dict[Book, Choice] = {}


class Results(BaseModel):
    replies: int
    references: dict[str, dict[str, int]]
    validation_auc: dict[Field, dict[int, float]]
    test: list[Slice]
    # The same calibrations without any probe, fitted on the same values.
    baseline: dict[Field, FieldRisk] = {}
    recall: RecallResults | None = None
    analysis: Analysis | None = None
    neurons: NeuronResults | None = None
    suppress: Experiment | None = None
    steering: SteeringResults | None = None


def current_pack(directory: Path) -> Pack:
    """A pack that the stages after `probes` can add to."""
    if (pack := Pack.load(directory)).manifest.format < FORMAT:
        raise UserError(f"The pack in {directory} is from an earlier citeprobe. Run citeprobe-train without a stage.")
    return pack


def read_results(directory: Path) -> Results:
    return Results.model_validate(current_pack(directory).manifest.results)
