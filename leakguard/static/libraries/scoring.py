"""Predictions, and their comparison with the truth."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from leakguard.static.arrays.convert import each_array, known_data, sources_of, to_data
from leakguard.static.arrays.layers import flatten
from leakguard.static.domain.affine import ONE
from leakguard.static.domain.data import MAYBE_COLUMNS, Column, Data, new_axis
from leakguard.static.domain.facts import Ranking, Run, Score, Scoring, Selection
from leakguard.static.domain.reach import Step, distinct
from leakguard.static.domain.values import Call, Items, Lookup, Site, Unknown, count_of, members, reachable

CHOOSERS = ("argmin", "argmax", "nanargmin", "idxmin", "idxmax", "index")


def arrays_in(value: Any, at: Site) -> list[Data]:
    """A model's inputs or targets: one array, or a short list or dict of them."""
    if value is None:
        return []
    if isinstance(value, Lookup):
        return [data for entry in value.entries.values() for data in arrays_in(entry, at)]
    parts = members(value)
    several = 0 < len(parts) <= 12 and all(isinstance(p, Unknown | Items) or getattr(p, "axes", ()) for p in parts)
    return [to_data(part, at).pinned() for part in (parts if several else [value])]


def predict(model: Any, inputs: list[Data], at: Site, role: str = "predict") -> Data:
    """What a model returns, where only the origin of the values matters."""
    run = Run(at, model, inputs, role)
    flat = [flatten(data) for data in inputs[:1]] or [flatten(to_data(Unknown(at), at))]
    reads = distinct(read._replace(run=run, steps=()) for read in flat[0].reads if not read.statistic)
    reads = reads or tuple(read._replace(run=run) for read in to_data(Unknown(at), at).reads)
    return Data([*flat[0].axes[:-1], new_axis(kind=MAYBE_COLUMNS)], [Column(reads[:8], wide=True)])


def forward(model: Any, call: Call, compute: Callable[[], Any]) -> Any:
    """Run a network. The outermost one marks what comes out as its prediction."""
    vm = call.at.vm
    if vm.in_model:
        return compute()
    tensors = [value for value in call.values if isinstance(value, Unknown) or sources_of(value)]
    for value in tensors[:1]:
        arrays_in(value, call.at)
    inputs = [data.pinned() for value in tensors for data in _given(value) if not any(read.run for read in data.reads)]
    stages = [run for run in runs_of(Items(tensors)) if run.is_network and run.model is not model]
    inherited = [data for stage in stages[:2] for data in stage.inputs]  # an encoder's, when this is its decoder
    run = vm.running = Run(call.at, model, list(dict.fromkeys(inherited + inputs))[:6])
    run.is_network, run.stages = True, stages
    vm.in_model += 1
    try:
        output = compute()
    finally:
        vm.in_model, vm.running = vm.in_model - 1, None
    output = to_data(output, call.at) if isinstance(output, Unknown) else output
    return each_array(output, lambda data: data.each_read(lambda read: read._replace(run=run)))


def _given(value: Any) -> list[Data]:
    data = known_data(value)
    return [data] if data else sources_of(value)


def runs_of(value: Any) -> list[Run]:
    return list(dict.fromkeys(read.run for data in sources_of(value) for read in data.reads if read.run))


def score(one: Any, other: Any, at: Site) -> Score | None:
    """Compare two values, if one of them is a prediction."""
    first, second = runs_of(one), runs_of(other)
    if not first and not second:
        return None
    predicted, truth = (one, other) if _latest(first) >= _latest(second) else (other, one)
    known = isinstance(truth, Data | Items | Unknown) and not (first and second and first == second)
    return Score(
        [
            Scoring(
                at, first if predicted is one else second, _array(predicted, at), _array(truth, at) if known else None
            )
        ]
    )


def _latest(runs: list[Run]) -> int:
    return max((run.order for run in runs), default=-1)


def _array(value: Any, at: Site) -> Data:
    return to_data(value, at).pinned()


def errors(residuals: Data, found: Score, at: Site) -> Any:
    """An array of errors may be data for another model. It becomes a score when it is reduced."""
    if not any(axis for axis in residuals.row_axes if residuals.mentions(axis.symbol)):
        return found
    step = Step("errors", at, detail=found)
    return residuals.each_read(
        lambda r: r._replace(run=None, sure=r.sure and not (r.run and r.run.role == "forecast")).after(step)
    )


def metric(call: Call) -> Any:
    """`loss(a, b)`, in either order."""
    values = [value for value in call.values if isinstance(value, Data | Items | Unknown)]
    if len(values) > 1 and (run := call.at.vm.running):  # a network that is handed its targets, and returns its loss
        predicted, truth = (_array(value, call.at) for value in values[:2])
        rows = {(read.table, read.last.const, *read.steps_of("slice")) for read in truth.reads}
        run.inputs = [
            d for d in run.inputs if {(r.table, r.last.const, *r.steps_of("slice")) for r in d.reads} != rows
        ] or run.inputs[:1]
        return Score([Scoring(call.at, [run], predicted, truth)])
    return (len(values) > 1 and score(values[0], values[1], call.at)) or call.unknown()


def evaluate(model: Any, inputs: list[Data], targets: list[Data], at: Site, role: str = "predict") -> Score:
    run = Run(at, model, inputs, role)
    return Score([Scoring(at, [run], None, next(iter(targets), None))])


def unknown_function(call: Call) -> Any:
    """One that is given a prediction and one other array is a metric. With dates, it draws."""
    arrays = [value for value in call.args if isinstance(value, Data) and not all(r.is_date for r in value.reads)]
    predicted = [bool(runs_of(value)) for value in arrays]
    return metric(call) if len(call.args) == 2 and sorted(predicted) == [False, True] else call.unknown()


def scores_in(value: Any) -> Score | None:
    if isinstance(value, Score):
        return value
    if isinstance(value, Data) and not any(read.run for read in value.reads):
        scores = list(dict.fromkeys(step.detail for read in value.reads for step in read.steps_of("errors")[-1:]))
    else:
        scores = (
            [part for part in reachable(value, 40) if isinstance(part, Score)]
            if isinstance(value, Items | Lookup)
            else []
        )
    return Score([scoring for found in scores for scoring in found.scorings]) if scores else None


def note_ranking(value: Any, at: Site) -> None:
    if found := scores_in(value):
        Ranking(at, found.scorings, any(hasattr(part, "do_fit") for part in reachable(value, 40)))


def table_of_scores(value: Any) -> Score | None:
    """A frame that holds scores and settings, but no rows of data, is followed as one score."""
    return scores_in(value) if isinstance(value, Items | Lookup) and not sources_of(value) else None


def computed_from_score(call: Call) -> Score | None:
    """The mean or the root of a score is a score. The position of the best among many is a choice."""
    first = call.arg(0)
    found = (
        scores_in(first)
        if call.name not in ("DataFrame", "concat", "tqdm", "deepcopy", "zip") and not isinstance(first, Data)
        else None
    )
    if found and call.name in CHOOSERS and isinstance(first, Items) and count_of(first.entries) != ONE:
        Selection(call.at, found.scorings, "the best score is chosen here")
    elif found and call.name in CHOOSERS and isinstance(first, Score):
        Ranking(call.at, found.scorings)
    return found
