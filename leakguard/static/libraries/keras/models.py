"""Keras models: how they are built, trained and evaluated."""

from __future__ import annotations

from copy import copy
from typing import Any

from leakguard.static.arrays import layers, rows, shapes
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import each_array, sources_of, to_data, typical
from leakguard.static.domain.data import COLUMNS, SAMPLES, Data, from_table, new_axis
from leakguard.static.domain.facts import Network, Run, Score, Training
from leakguard.static.domain.reach import Step, Table
from leakguard.static.domain.values import (
    Call,
    Items,
    Lookup,
    Record,
    Site,
    Stream,
    Unknown,
    Value,
    members,
    pack,
    size_of,
)
from leakguard.static.interpreter.objects import MISSING, Instance
from leakguard.static.interpreter.operators import truth
from leakguard.static.libraries import scoring
from leakguard.static.libraries.estimators import CHECKPOINT_LABEL, PLATEAU_LABEL, STOPPING_LABEL, Stopper, watch
from leakguard.static.libraries.keras.layers import Layer
from leakguard.static.libraries.keras.table import names
from leakguard.static.libraries.symbolic import Symbolic, deferred, is_symbolic, resolve


@names.define("Input")
def _input(call: Call) -> Any:
    return Symbolic(None, call.arg(0, "shape"), call.option("name"))


class Model(Value):
    """A model whose layers are not known, such as one loaded from a file."""

    def __init__(self, call: Call) -> None:
        self.at = call.at
        self.history: Any = Unknown(call.at)

    def compute(self, call: Call) -> Any:
        arrays = scoring.arrays_in(call.arg(0), call.at)
        return layers.opaque(elementwise(arrays), self.at) if arrays else None

    def call(self, call: Call) -> Any:
        if is_symbolic(call.values):
            return deferred(call, self.call)
        return scoring.forward(self, call, lambda: self.compute(call))

    def attribute(self, name: str, at: Site) -> Any:
        if name == "history":
            return self.history
        return super().attribute(name, at) if hasattr(self, "do_" + name) else Unknown(at)

    def outputs_for(self, x: Any, at: Site) -> list[Data]:
        at.vm.in_model += 1
        try:
            return scoring.arrays_in(self.compute(Call([x], {}, at)) or Unknown(at, [x]), at)
        finally:
            at.vm.in_model -= 1

    def do_fit(self, call: Call) -> Any:
        at = call.at
        x, y = _batch(call.arg(0, "x", "generator"), call.arg(1, "y") if call.name != "fit_generator" else None, at)
        held, fraction = call.option("validation_data"), call.option("validation_split")
        held_x, held_y = [*members(held), None, None][:2]
        validation = None if held is None else _batch(held_x, held_y, at)
        if validation is None and truth(fraction) is not False and y is not None:
            (x, held_x), (y, held_y) = (_divided(value, fraction, at) for value in (x, y))
            validation = held_x, held_y
        Training(at, self, scoring.arrays_in(x, at), self.outputs_for(x, at), scoring.arrays_in(y, at))
        self.history = Record(history=Unknown(at))
        if validation is not None:
            score = scoring.evaluate(
                self, scoring.arrays_in(validation[0], at), scoring.arrays_in(validation[1], at), at, "validation"
            )
            watch(score, call.kwargs, at)
            self.history = Record(history=Losses(score))
        return self.history

    def do_evaluate(self, call: Call) -> Any:
        x, y = _batch(call.arg(0, "x", "generator"), call.arg(1, "y") if call.name == "evaluate" else None, call.at)
        return scoring.evaluate(self, scoring.arrays_in(x, call.at), scoring.arrays_in(y, call.at), call.at)

    def do_predict(self, call: Call) -> Any:
        x, _ = _batch(call.arg(0, "x", "generator"), None, call.at)
        return scoring.predict(self, scoring.arrays_in(x, call.at), call.at)

    do_fit_generator = do_train_on_batch = do_fit
    do_evaluate_generator = do_test_on_batch = do_evaluate
    do_predict_generator = do_predict_on_batch = do_predict_classes = do_predict_proba = do_predict


names.define("load_model model_from_json KerasRegressor KerasClassifier")(Model)


@names.define("clone_model")
def _clone(call: Call) -> Any:
    return copy(call.arg(0, "model"))


class Losses(Value):
    """`history.history`."""

    def __init__(self, validation: Score) -> None:
        self.validation = validation

    def item(self, key: Any, at: Site) -> Any:
        return self.validation if isinstance(key, str) and key.startswith("val_") else Unknown(at)


def _batch(x: Any, y: Any, at: Site) -> tuple[Any, Any]:
    """Inputs and targets, from arrays or from anything that yields batches of them."""
    yields = (
        hasattr(x, "batch")
        or isinstance(x, Instance)
        or (
            isinstance(x, Items)
            and y is None
            and isinstance(typical(x.entries), Items)
            and typical(x.entries).kind == "tuple"
        )
    )
    if y is None and yields:
        element = x.batch(at) if hasattr(x, "batch") else typical(at.vm.entries(x, at))
        element = each_array(element, shapes.as_samples)
        x, y = [*members(element), None, None][:2] if isinstance(element, Items) else (element, None)
    return _arrays(x, at), _arrays(y, at)


def _arrays(value: Any, at: Site) -> Any:
    if value is None or isinstance(value, Lookup):
        return value
    arrays = scoring.arrays_in(value, at)
    return arrays[0] if len(arrays) == 1 else Items(list(arrays))


def _divided(value: Any, fraction: Any, at: Site) -> list[Any]:
    """`validation_split` holds out the last samples."""
    if isinstance(value, Lookup | Items):
        keys = list(value.entries) if isinstance(value, Lookup) else None
        halves = list(zip(*(_divided(part, fraction, at) for part in value.parts()), strict=True)) or [(), ()]
        return [Items(list(half)) if keys is None else Lookup(dict(zip(keys, half, strict=True))) for half in halves]
    data = to_data(value, at)
    if not data.axes or data.axes[0].merged or data.axes[0].is_columns:
        return [data, data]
    edge = data.axes[0].length * (1 - (fraction if isinstance(fraction, float) else 0.2))
    return [rows.cut(data, 0, None, edge), rows.cut(data, 0, edge, None).after(Step("split", at))]


def _placeholder(shape: Any, at: Site) -> Data:
    sizes = members(shape) if isinstance(shape, Items) else [None, None]
    data = from_table(Table(at, "parameter"), COLUMNS)
    return data.shaped(
        [
            data.axes[0]._replace(kind=SAMPLES),
            *(new_axis(None if s is None else size_of(s)) for s in sizes[:-1]),
            data.axes[1],
        ]
    )


def _inspect_later(model: Model, input_shapes: Any, at: Site) -> None:
    """When all layers are in place, run the model on stand-in data to learn its structure."""

    def inspect() -> None:
        inputs = [_placeholder(shape, at) for shape in input_shapes()]
        outputs = model.outputs_for(inputs[0] if len(inputs) == 1 else Items(list(inputs)), at)
        Network(at, [read.steps for data in outputs for read in data.reads])

    at.vm.finally_.append((at.node, inspect))


@names.define("Sequential")
class Sequential(Model):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        given = call.arg(0, "layers")
        self.layers = Items(
            list(given.entries) if isinstance(given, Items) else [] if given is None else [given],
            "list",
            call.at.vm.loops,
        )
        _inspect_later(self, lambda: [self._shape()], call.at)

    def _shape(self) -> Any:
        first = next(iter(self.layers.parts()), None)
        if isinstance(first, Layer):
            return pack(None) if first.options.name == "Embedding" else first.options.option("input_shape", "shape")
        return first.shape if isinstance(first, Symbolic) else None

    def do_add(self, call: Call) -> None:
        layer = call.arg(0, "layer")
        if isinstance(layer, Layer):
            layer.branches |= {guard.at: guard.side for guard in call.at.vm.guards}
        self.layers.entries.append(layer)

    def compute(self, call: Call) -> Any:
        value = call.arg(0, "inputs")
        for layer in self.layers.entries:
            layer = layer.sample()[1] if isinstance(layer, Stream) else layer
            if not isinstance(layer, Symbolic):
                result = call.at.vm.apply(layer, [value], getattr(layer, "at", call.at))
                value = (
                    result
                    if sources_of(result) and not isinstance(result, Unknown)
                    else layers.opaque(to_data(value, call.at), call.at)
                )
        return value


@names.define("Model")
class Functional(Model):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self.inputs, self.outputs = call.arg(0, "inputs", "input"), call.arg(1, "outputs", "output")
        if self._inputs():
            _inspect_later(self, lambda: [tensor.shape for tensor in self._inputs()], call.at)

    def _inputs(self) -> list[Symbolic]:
        given = self.inputs.parts() if isinstance(self.inputs, Items | Lookup) else [self.inputs]
        return [tensor for tensor in given if isinstance(tensor, Symbolic)]

    def compute(self, call: Call) -> Any:
        given, tensors = call.arg(0, "inputs"), self._inputs()
        if not tensors or not is_symbolic(self.outputs.parts() if isinstance(self.outputs, Lookup) else [self.outputs]):
            return super().compute(call)
        if isinstance(given, Lookup):
            keys = list(self.inputs.entries) if isinstance(self.inputs, Lookup) else [tensor.name for tensor in tensors]
            values = [given.entries.get(key, Unknown(call.at, [given])) for key in keys]
        else:
            values = members(given) if len(tensors) > 1 else [given]
        values += [Unknown(call.at, [given]) for _ in tensors[len(values) :]]
        return resolve(
            self.outputs, {tensor: to_data(value, call.at) for tensor, value in zip(tensors, values, strict=False)}
        )


class Subclassed(Model):
    """The inherited part of a user's layer or model."""

    def __init__(self, instance: Instance, at: Site) -> None:
        super().__init__(Call([], {}, at))
        self.instance = instance
        self.graph: Functional | None = None
        self.built = False

    def do___init__(self, call: Call) -> None:
        if call.option("outputs") is not None:
            self.graph = Functional(call)

    def do_add_weight(self, call: Call) -> Any:
        return Data([new_axis(), new_axis()], ())

    def compute(self, call: Call) -> Any:
        if not self.built:
            self.built = True
            self.instance.send("build", Call([Unknown(call.at)], {}, call.at))
        result = self.instance.send("call", call)
        if result is not MISSING:
            return result
        return self.graph.compute(call) if self.graph else super().compute(call)


names.bases.update(Model=Subclassed, Sequential=lambda instance, at: Sequential(Call([], {}, at)), Layer=Subclassed)


STEERING = {
    "EarlyStopping": STOPPING_LABEL,
    "ModelCheckpoint": CHECKPOINT_LABEL,
    "ReduceLROnPlateau": PLATEAU_LABEL,
}


@names.define(" ".join(STEERING))
def _callback(call: Call) -> Any:
    saves = call.name == "ModelCheckpoint"
    monitor = call.arg(int(saves), "monitor", default="val_loss")
    if isinstance(monitor, str) and monitor.startswith("val") and (not saves or call.arg(3, "save_best_only") is True):
        return Stopper(call.at, STEERING[call.name])
    return Unknown(call.at)


@names.define("GradientTape")
class Tape(Value):
    def __init__(self, call: Call) -> None:
        """Its settings do not matter."""

    def do_gradient(self, call: Call) -> Any:
        loss = scoring.scores_in(call.arg(0, "target"))
        if loss:
            loss.train(call.at)
        elif call.at.vm.facts and isinstance(call.at.vm.facts[-1], Run) and not sources_of(call.arg(1, "sources")):
            Training(call.at, self, [], [], [])
        return Unknown(call.at)
