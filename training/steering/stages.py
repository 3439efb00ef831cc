"""The three stages of steering. The datasets go into the pack, and are all that the later two need from the first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from guard.engine.decoder import Decoder
from guard.evidence.records import Record
from training.metrics import ENOUGH
from training.packing import add_steering
from training.plan import Question, pools
from training.prose import Prose
from training.results import DatasetResults, SteeringResults, read_results
from training.run import console
from training.steering.answering import Answerer
from training.steering.choice import choose
from training.steering.datasets import Labelled, Row, label_all, read_datasets, write_datasets
from training.steering.evaluation import Study
from training.steering.examples import CLOSED_CITATIONS, Example, citation_examples, qa_examples
from training.trials.direct import Trials


@dataclass
class SteeringStages:
    decoder: Decoder
    works: Callable[[], Iterable[Record]]
    qa: Sequence[Path]
    # How many works, and how many questions of each file.
    size: int
    qa_size: int
    prose: Prose
    directory: Path
    pack: Path

    def label(self) -> None:
        rows: dict[str, Row] = {}
        for name, items in self._items.items():
            rows |= label_all(self._answerer, items, self.directory / "labels", name)
        write_datasets(self.pack, rows)
        add_steering(
            self.pack, SteeringResults(datasets={name: _counted(own) for name, own in self._studies().items()})
        )

    def evaluate(self) -> None:
        earlier = read_results(self.pack).steering
        results = earlier.datasets if earlier else {}
        for name, study in self._studies().items():
            results[name] = _counted(study)
            if study.is_large_enough:
                results[name].evaluation = study.evaluate()
            else:
                console.print(f"Too few examples to steer on {name}, which needs {ENOUGH} of each label.")
        add_steering(self.pack, SteeringResults(datasets=results))

    def serve(self, trials: Trials, questions: Sequence[Question], prompts: int) -> None:
        study, results = self._studies().get(CLOSED_CITATIONS), read_results(self.pack).steering
        chosen = study and study.is_large_enough and choose(study, trials, questions, prompts, self.works)
        if chosen and results:
            results.choice, vectors = chosen
            add_steering(self.pack, results, vectors)
        else:
            console.print(
                "There are too few examples, or no setting is fit to use, so the pack will not serve `steer`."
            )

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.decoder)

    @cached_property
    def _items(self) -> dict[str, list[list[Example]]]:
        checkpoint = self.decoder.checkpoint
        files = {str(path): qa_examples(path, checkpoint, self.qa_size) for path in self.qa}
        return {"citations": citation_examples(pools(self.works()), checkpoint, self.size)} | files

    def _studies(self) -> dict[str, Study]:
        rows, datasets = read_datasets(self.pack), defaultdict(list)
        for example in (own for items in self._items.values() for item in items for own in item if own.key in rows):
            datasets[example.dataset].append(Labelled(example, rows[example.key]))
        return {name: Study(name, own, self._answerer, self.prose, self.directory) for name, own in datasets.items()}


def _counted(study: Study) -> DatasetResults:
    knowledge, labels = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    for own in {own.example.plain: own for own in study.examples}.values():
        knowledge[own.example.field][own.row.knowledge] += 1
    for own in study.examples:
        labels[own.example.variant][own.row.label] += 1
    return DatasetResults(
        is_open_book=study.examples[0].example.misled.rival is not None,
        knowledge={name: dict(own) for name, own in knowledge.items()},
        labels={name: dict(own) for name, own in labels.items()},
    )
