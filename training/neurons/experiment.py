"""Whether the neurons cause errors: scaling them on half-known values, beside random ones, for `suppress`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest

from pydantic import BaseModel

from guard.toolkit.engine import Family, Mitigation, Neuron, Suppression
from guard.toolkit.packs import Gain, Pack, SuppressDefaults
from guard.toolkit.references import Field
from training.neurons.selection import CONTROLS, Selection
from training.probes.dataset import FEWEST, Floats
from training.progress import tracked
from training.rows import saved
from training.trials.bench import Bench
from training.trials.gains import Interval, mean_change
from training.trials.items import Items
from training.trials.risk import RiskCheck, check_risk

SIZES, BETAS = (10, 30, 100, 300), (0.0, 0.5, 2.0, 4.0, 8.0)
Sets = dict[Field, frozenset[Neuron]]


class Condition(BaseModel):
    # With a field, the neurons and the items are that field's alone.
    field: Field | None = None
    neurons: int
    beta: float
    items: int
    # These are changes in the right answer's log-probability: with the best neurons, with random ones, and the excess.
    best: Interval
    random: Interval
    difference: Interval


class Experiment(BaseModel):
    items: dict[Field, int]
    conditions: list[Condition]
    served: SuppressDefaults
    neurons: int
    # The rest is of the served setting, on test data. It is absent where no setting was fit to serve.
    test: Condition | None = None
    gains: list[Gain] = []
    risk: RiskCheck | None = None


def experiment(bench: Bench, pack: Pack, selections: Mapping[Field, Selection]) -> tuple[Experiment, Sets] | None:
    """Gives None when the model half knows too few values."""
    items, family = bench.validation_items, bench.trials.decoder.checkpoint.family
    if min(len(items.chosen), len(bench.test_items.chosen)) < FEWEST:
        return None
    counts = {field: count for field in selections if (count := sum(item.field == field for item in items.chosen))}
    scale = partial(_scaled, bench, selections)
    available = len({neuron for selection in selections.values() for neuron in selection.ranked})
    grid: list[tuple[Field | None, int]] = [(None, size) for size in SIZES if size <= max(available, SIZES[0])]
    if bench.size.is_full:
        grid += [(field, SIZES[1]) for field, count in counts.items() if count >= FEWEST]
    settings = [(*cell, beta) for cell in grid for beta in BETAS]
    conditions = [scale(items, *setting) for setting in tracked(settings, "Scaling neurons", len(settings))]

    gaining = (tried for tried in conditions if not tried.field and tried.beta < 1 and tried.best[0] > 0)
    ranked = sorted(gaining, key=lambda tried: -tried.best[0])
    harmless = (
        tried
        for tried in ranked
        if bench.prose.is_kept(_mitigation(_sets(selections, tried.neurons, family), tried.beta))
    )
    best = next(harmless, None)
    # Without a setting that gains, the default changes nothing, and a request can still give its own beta.
    size, beta = (best.neurons, best.beta) if best else (SIZES[0], 1.0)
    sets = _sets(selections, size, family)
    served = SuppressDefaults(fields=list(sets), beta=beta)
    results = Experiment(items=counts, conditions=conditions, served=served, neurons=size)
    if best:
        pack, quiz = (
            replace(pack, manifest=pack.manifest.model_copy(update={"suppress": served}), neurons=sets),
            bench.test_from_memory,
        )
        results.test = scale(bench.test_items, None, size, beta)
        results.gains = [bench.test_items.gain(_mitigation(sets, beta)), bench.trials.gain(quiz, pack, "suppress")]
        results.risk = check_risk(quiz, *(bench.trials.run(quiz, pack, mode) for mode in ("flag", "suppress")))
        measured = {"gain": results.gains[0], "recalibration": results.risk and results.risk.recalibration}
        results.served = served.model_copy(update=measured)
    return results, sets


def _scaled(
    bench: Bench, selections: Mapping[Field, Selection], items: Items, field: Field | None, size: int, beta: float
) -> Condition:
    family = bench.trials.decoder.checkpoint.family
    chosen = {field: selections[field]} if field else selections
    best, *controls = (_sets(chosen, size, family, draw) for draw in (None, *range(CONTROLS)))
    rows = [row for row, item in enumerate(items.chosen) if field in (None, item.field)]
    tried, groups = [items.chosen[row] for row in rows], [items.groups[row] for row in rows]

    def logprobs(draws: Sequence[Sets]) -> Floats:
        return items.logprobs(tried, [_mitigation(sets, beta) for sets in draws])

    def measure() -> Condition:
        plain, scaled, random = items.plain[rows], logprobs([best]), logprobs(controls)
        return Condition(
            field=field,
            neurons=size,
            beta=beta,
            items=len(rows),
            best=mean_change(plain, scaled, groups),
            random=mean_change(plain, random, groups),
            difference=mean_change(random, scaled, groups),
        )

    inputs = [[sorted(map(sorted, sets.values())) for sets in (best, *controls)], beta, tried, items.decoder.precision]
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    return saved(bench.trials.directory / f"scaling-{digest[:16]}.json", Condition, measure)


def _sets(selections: Mapping[Field, Selection], size: int, family: Family, draw: int | None = None) -> Sets:
    """The fields take turns to give their best neuron. With `draw`, each neuron is replaced by a random one like it."""
    turns = zip_longest(*([(field, place) for place in range(len(each.ranked))] for field, each in selections.items()))
    distinct: dict[int, tuple[Field, int]] = {}
    for field, place in (pair for turn in turns for pair in turn if pair):
        distinct.setdefault(selections[field].ranked[place], (field, place))
    sets: dict[Field, set[Neuron]] = {}
    for neuron, (field, place) in islice(distinct.items(), size):
        number = neuron if draw is None else selections[field].controls[draw][place]
        sets.setdefault(field, set()).add(family.neuron(*divmod(number, family.width("neurons"))))
    return {field: frozenset(neurons) for field, neurons in sets.items()}


def _mitigation(sets: Sets, beta: float) -> Mitigation:
    return Mitigation(Suppression(frozenset(neuron for neurons in sets.values() for neuron in neurons), beta))
