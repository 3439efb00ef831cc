"""The three stages of steering. The datasets go into the pack, and are all that the later two need from the first."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from guard.toolkit.evidence import Record
from guard.toolkit.packs import Book
from training.benchmark.plan import Split
from training.pipeline.packing import add_steering
from training.pipeline.results import DatasetResults, SteeringResults, current_pack, read_results
from training.pipeline.sizes import Size
from training.probes.metrics import ENOUGH
from training.progress import console
from training.steering.answering import Answerer
from training.steering.choice import Chooser
from training.steering.datasets import DATASETS, Labelled, label_all, read_datasets, write_datasets
from training.steering.evaluation import Study
from training.steering.examples import CLOSED_CITATIONS, OPEN_CITATIONS, Example, citation_examples
from training.trials.bench import Bench
from training.trials.prose import Prose

BOOKS: dict[Book, str] = {"closed": CLOSED_CITATIONS, "open": OPEN_CITATIONS}


@dataclass
class SteeringStages:
    pools: Sequence[Sequence[tuple[Record, Split]]]
    # This maps each question file's name to its items. An item is the examples of one question.
    qa: Mapping[str, list[list[Example]]]
    size: Size
    prose: Prose
    directory: Path
    pack: Path

    def label(self) -> None:
        """What the pack has already stays, and is not asked again."""
        rows = read_datasets(self.pack) if (self.pack / DATASETS).exists() else {}
        for name, items in self._items.items():
            unasked = [item for item in items if not any(example.key in rows for example in item)]
            rows |= label_all(self._answerer, unasked, self.directory / "labels", name)
        write_datasets(self.pack, rows)
        results = self._earlier()
        for name, study in self._studies().items():
            counted = _counted(study)
            if name not in results or results[name].labels != counted.labels:
                results[name] = counted
        self._record(results)

    def evaluate(self) -> None:
        results = self._earlier()
        for name, study in self._studies().items():
            results[name] = _counted(study)
            if study.is_large_enough:
                results[name].evaluation = study.evaluate()
            else:
                console.print(f"Too few examples to steer on {name}, which needs {ENOUGH} of each label.")
        self._record(results)

    def serve(self, bench: Bench) -> None:
        studies, pack, served, vectors = self._studies(), current_pack(self.pack), {}, {}
        for book, name in BOOKS.items():
            if name in studies and (chosen := Chooser(book, studies[name], bench, pack).choose()):
                served[book], vectors[book] = chosen
            else:
                console.print(f"With too few examples of {name}, or no good detector, `steer` has no vectors for them.")
        add_steering(self.pack, SteeringResults(datasets=self._earlier(), served=served), vectors)

    def _record(self, datasets: dict[str, DatasetResults]) -> None:
        """The pack goes on serving `steer` unless something has changed."""
        if datasets != self._earlier():
            add_steering(self.pack, SteeringResults(datasets=datasets), {})

    def _earlier(self) -> dict[str, DatasetResults]:
        return results.datasets if (results := read_results(self.pack).steering) else {}

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.prose.decoder)

    @cached_property
    def _items(self) -> dict[str, list[list[Example]]]:
        citations = citation_examples(self.pools, self.prose.decoder.checkpoint, self.size.items)
        return {"citations": citations, **self.qa}

    def _studies(self) -> dict[str, Study]:
        rows, datasets = read_datasets(self.pack), defaultdict(list)
        for items in self._items.values():
            for example in chain.from_iterable(items):
                if example.key in rows:
                    datasets[example.dataset].append(Labelled(example, rows[example.key]))
        shared = self._answerer, self.prose, self.directory, self.size.is_full
        return {name: Study(name, examples, *shared) for name, examples in datasets.items()}


def _counted(study: Study) -> DatasetResults:
    knowledge, labels = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    for labelled in {labelled.example.plain: labelled for labelled in study.examples}.values():
        knowledge[labelled.example.field][labelled.row.knowledge] += 1
    for labelled in study.examples:
        labels[labelled.example.variant][labelled.row.label] += 1
    return DatasetResults(
        is_open_book=study.examples[0].example.misled.rival is not None,
        knowledge={name: dict(counts) for name, counts in knowledge.items()},
        labels={name: dict(counts) for name, counts in labels.items()},
    )
