"""Anything with scikit-learn's `fit`, `predict` and `transform`, whether its library is known or not."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import layers, rows, shapes, timing
from leakguard.static.arrays.convert import along_its_row, sources_of, to_data
from leakguard.static.domain.affine import ONE, SIZE, always, bound, fresh
from leakguard.static.domain.data import MAYBE_COLUMNS, Column, Data, new_axis
from leakguard.static.domain.facts import Pass, Run, Score, Selection, SetAside, Training
from leakguard.static.domain.reach import Read, Step
from leakguard.static.domain.values import Call, Items, Lookup, Native, Site, Stream, Unknown, Value, members, number_of
from leakguard.static.libraries import scoring

INPUT_NAMES = ("X", "x", "data", "generator")
STOPPING_LABEL = "stops training by the validation loss"
CHECKPOINT_LABEL = "keeps the epoch with the best validation loss"
PLATEAU_LABEL = "sets the learning rate by the validation loss"
SEARCH_LABEL = "the search chooses its parameters by these rows"
STOPPING_OPTIONS = ("early_stopping_rounds", "early_stopping_round", "od_wait", "use_best_model")


class Stopper(Value):
    """A callback that stops training or keeps a checkpoint, by the loss on the validation data."""

    def __init__(self, at: Site, label: str) -> None:
        self.at, self.label = at, label


def watch(score: Score, options: dict[str, Any], at: Site) -> None:
    """Record that the validation data steers a fit, if any of the fit's options makes it."""
    callbacks = options.get("callbacks")
    stoppers = [
        entry
        for entry in (callbacks.parts() if isinstance(callbacks, Items) else [callbacks])
        if isinstance(entry, Stopper)
    ]
    if any(options.get(name) for name in STOPPING_OPTIONS):
        stoppers.append(Stopper(at, "stops early by the loss on the validation data"))
    for stopper in stoppers[:1]:
        Selection(stopper.at, score.scorings, stopper.label, by_hand=False)


def minimise(objective: Any, at: Site, args: list[Any]) -> None:
    """One trial stands for all."""
    vm, passes = at.vm, at.vm.passes
    vm.passes = (*passes, (at, Pass()))
    try:
        if score := scoring.scores_in(vm.apply(objective, [Unknown(at), *args], at)):
            Selection(at, score.scorings, SEARCH_LABEL)
    finally:
        vm.passes = passes


class Transformer(Value):
    """A scaler, imputer or encoder. `learns` is what fitting it makes the output depend on, if anything."""

    def __init__(self, learns: str = "", mixes: bool = False, selects: bool = False, fills: bool = False) -> None:
        self.learns, self.mixes, self.selects, self.fills = learns, mixes, selects, fills
        self.learned: tuple[Read, ...] = ()

    def attribute(self, name: str, at: Site) -> Any:
        if name.endswith("_") and self.learned:
            return Data([new_axis(kind=MAYBE_COLUMNS)], [Column(self.learned, wide=True)])
        return super().attribute(name, at)

    def do_fit(self, call: Call) -> Any:
        if self.learns:
            earlier = self.learned if call.name == "partial_fit" else ()
            self.learned = earlier + timing.statistic(to_data(call.arg(0, *INPUT_NAMES), call.at), call.at, self.learns)
        return self

    def kept(self, data: Data) -> Data:
        return data.each_read(Read.doubted) if self.selects else data

    def do_transform(self, call: Call) -> Any:
        data = to_data(call.arg(0, *INPUT_NAMES, "y"), call.at)
        given, seen = next(data.reads, None), next(iter(self.learned), None)
        if given and seen and given.table is seen.table and always(bound(given.first, upward=False) - seen.last - 1):
            SetAside(call.at, seen.statistic)
        data = data.mixed() if self.mixes else timing.filled(data) if self.fills else data
        result = self.kept(data).also(self.learned)
        result.pandas = False
        return result

    def do_fit_transform(self, call: Call) -> Any:
        return self.do_fit(call).do_transform(call)

    def do_inverse_transform(self, call: Call) -> Any:
        value = call.arg(0, *INPUT_NAMES)
        if not isinstance(value, Data) and (found := scoring.scores_in(value)):
            return found
        data = to_data(value, call.at)
        return Data(
            data.axes, [column.holding(r for r in column.reads if r not in self.learned) for column in data.columns]
        )

    def do_set_output(self, call: Call) -> Any:
        return self

    do_partial_fit = do_adapt = do_fit
    do_predict = call = do_transform
    do_fit_predict = do_fit_transform


class Estimator(Value):
    """A model of one flat vector a sample. If its library is not `known`, it may be a network or a forecaster."""

    def __init__(
        self, options: dict[str, Any] | None = None, known: bool = True, history: list[Any] | None = None
    ) -> None:
        self.options, self.known = options or {}, known
        self.history = history or []  # the series that it was constructed with
        self.training: Training | None = None
        self.is_network = False

    def attribute(self, name: str, at: Site) -> Any:
        if name in ("best_estimator_", "best_model", "estimator"):
            return self
        return super().attribute(name, at) if hasattr(self, "do_" + name) else Unknown(at, self.history)

    def do_fit(self, call: Call) -> Any:
        at, x, y = call.at, call.arg(0, *INPUT_NAMES, "df", "series"), call.arg(1, "y", "label", "targets")
        exogenous = call.option("exog", "exogenous")
        if x is None or y is None:
            series = next((value for value in (x, y, *self.history) if isinstance(value, Value)), Unknown(at))
            self.training = continuation(self, to_data(series, at), exogenous, at, self.known)
            return self
        inputs, targets = ([shapes.as_samples(data) for data in scoring.arrays_in(value, at)] for value in (x, y))
        outputs = [layers.flatten(data) if self.known else layers.opaque(data, at) for data in inputs]
        self.training = Training(at, self, inputs, outputs, targets)
        watched = call.option("eval_set", "validation_data")
        pair = (
            watched.entries[-1]
            if isinstance(watched, Items) and watched.entries and isinstance(watched.entries[-1], Items)
            else watched
        )
        if isinstance(pair, Items) and len(pair.entries) >= 2:
            x, y = (scoring.arrays_in(entry, at) for entry in pair.entries[:2])
            watch(scoring.evaluate(self, x, y, at, "validation"), self.options | call.kwargs, at)
        return self

    def do_predict(self, call: Call) -> Any:
        if self.training is not None and self.training.forecaster:
            return forecast(self.training, call)
        given = call.arg(0, *INPUT_NAMES)
        given = to_data(given, call.at) if self.known and isinstance(given, Items) else given  # a list of samples
        predicted = scoring.predict(self, scoring.arrays_in(given, call.at), call.at)
        if self.training is None or not self.training.targets or self.training.passes:
            return predicted
        return predicted.also(
            timing.statistic(
                self.training.targets[0],
                self.training.at,
                "a model whose output becomes an input is fitted on these rows",
            )
        )

    def do_staged_predict(self, call: Call) -> Any:
        predicted = self.do_predict(call)
        return Items([Stream(fresh(SIZE), lambda _: predicted)])

    def do_score(self, call: Call) -> Any:
        x, y = call.arg(0, *INPUT_NAMES), call.arg(1, "y")
        return scoring.evaluate(self, scoring.arrays_in(x, call.at), scoring.arrays_in(y, call.at), call.at)

    def do_set_params(self, call: Call) -> Any:
        self.options = self.options | call.kwargs
        return self

    def call(self, call: Call) -> Any:
        data = scoring.arrays_in(call.arg(0), call.at)
        return scoring.forward(self, call, lambda: layers.opaque(data[0], call.at)) if data else call.unknown()

    do_partial_fit = do_fit_generator = do_train_on_batch = do_fit
    do_predict_proba = do_decision_function = do_predict_classes = do_forecast = do_predict
    do_evaluate = do_score


def continuation(model: Any, series: Data, exogenous: Any, at: Site, known: bool = True) -> Training:
    """Training for a model that forecasts a series from its own past, and perhaps from other columns."""
    along_its_row(series, at)
    axis = next(iter(series.row_axes), None)
    if known or exogenous is not None:
        series.mark_temporal()
    past = (
        series.copy()
        if axis is None
        else series.each_read(lambda read: read.where({axis.symbol: axis.symbol.form - 1}))
    )
    inputs = [past, *scoring.arrays_in(exogenous, at)]
    outputs = [layers.flatten(data) for data in inputs]
    training = Training(at, model, inputs, outputs, [series.copy()])
    training.forecaster = True
    return training


def forecast(training: Training, call: Call) -> Data:
    """It reads the whole history. `predict` may also return the fitted values of that history."""
    run = Run(call.at, training.model, [], "forecast")
    history = training.targets[0]
    reads = [read._replace(run=run) for read in rows.collapse(history, list(history.axes)) if not read.statistic]
    steps = number_of(call.arg(0, "steps", "n_periods") or 1) if call.name == "forecast" else None
    return Data([new_axis(steps or fresh(SIZE))] if steps != ONE else [new_axis(ONE)], [Column(tuple(reads))])


def method_of_unknown(value: Unknown, name: str, at: Site) -> Native | None:
    """An object from a library that is not modelled is what its methods say it is."""
    if value.data is not None:
        return None
    if name in ("transform", "fit_transform", "inverse_transform"):
        if value.model is not None and value.model.training is not None:
            value.model.training.withdrawn = True
        return Native(_unknown_transform, name)
    if name in ("parameters", "zero_grad", "state_dict", "trainable_variables") or (
        name in ("to", "cuda", "eval") and not sources_of(value)
    ):
        _model_of(value).is_network |= name not in ("to", "cuda")
        return Native(lambda call: value)
    if not hasattr(Estimator, "do_" + name) or name == "set_params":
        return None
    model = _model_of(value)
    return Native(lambda call: _unknown_method(model, value, call), name)


def _model_of(value: Unknown) -> Estimator:
    if value.model is None:
        value.model = Estimator(
            known=False,
            history=[entry for entry in value.inputs if isinstance(entry, Data | Items) and sources_of(entry)],
        )
    model: Estimator = value.model
    return model


def _unknown_method(model: Estimator, value: Unknown, call: Call) -> Any:
    first = call.arg(0, *INPUT_NAMES)
    if call.name in ("fit", "fit_generator", "evaluate") and call.arg(1, "y") is None and hasattr(first, "batch"):
        call = Call(members(first.batch(call.at))[:2], call.kwargs, call.at, call.name)
    result = getattr(model, "do_" + call.name)(call)
    return value if result is model else result


def _unknown_transform(call: Call) -> Any:
    first = call.arg(0, *INPUT_NAMES)
    if call.name == "inverse_transform" or isinstance(first, Lookup):
        return first
    if not sources_of(first):
        return call.unknown()
    return to_data(first, call.at).mixed().after(Step("untraced", call.at))  # a transformer keeps its rows
