"""Operators, attributes and items of arrays: NumPy's meaning, or pandas's for a frame."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any

from leakguard.static.arrays import attention, indexing, layers, rows
from leakguard.static.arrays.combine import elementwise, outer
from leakguard.static.arrays.convert import known_data, sources_of, to_data
from leakguard.static.domain.affine import Affine, plain
from leakguard.static.domain.data import COLUMNS, Data, Mask, new_axis
from leakguard.static.domain.reach import Part, Step, Table
from leakguard.static.domain.values import (
    Call,
    Handler,
    Items,
    Native,
    Site,
    Unknown,
    Value,
    key_of,
    members,
    number_of,
    pack,
    size_of,
)
from leakguard.static.interpreter.operators import COMPARISONS, Condition, arithmetic, compare, is_literal
from leakguard.static.libraries import dates, scoring, tensors

opaque, first_array = layers.opaque, tensors.first_array

# Attributes that only a frame or series has, and those that any array may have.
PANDAS_ONLY = frozenset(
    "iloc loc columns shift rolling ewm expanding diff pct_change dropna fillna ffill bfill interpolate resample "
    "groupby drop set_index reset_index sort_values sort_index to_numpy head tail dt asfreq assign merge to_frame "
    "rename".split()
)
ARRAY_LIKE = frozenset(
    "shape reshape astype mean std min max T flatten ravel squeeze unsqueeze tolist numpy view".split()
)


class Rank(Value):
    """A number of axes. The file may have other ones than was assumed, so a test of it is only likely."""

    def __init__(self, data: Data) -> None:
        self.likely = len(data.axes)

    def operate(self, operator: str, operands: list[Any], at: Site) -> Any:
        left, right = (self.likely if operand is self else operand for operand in operands)
        decided = operator in COMPARISONS and isinstance(left, int) and isinstance(right, int)
        return Condition([], rare=not compare(operator, left, right, at)) if decided else Unknown(at)


def _frames() -> Any:
    return import_module("leakguard.static.libraries.pandas")


def claims(name: str) -> bool:
    """Whether using this attribute shows that an unknown value is an array."""
    return name in PANDAS_ONLY or name in ARRAY_LIKE or name in ("values", "copy", "index")


def adopt(value: Unknown, name: str, at: Site) -> Data:
    data = to_data(value, at)
    data.pandas |= name in PANDAS_ONLY or name in ("values", "index")
    return data


def opened(call: Call) -> Table:
    """The table in a file. Reading the same file again gives the same rows."""
    path = call.arg(0, "filepath_or_buffer", "fname", "path", "io", "tickers")
    if isinstance(path, Unknown) and path.role == "parameter":  # uncalled functions that share a loader share its files
        seen = call.at.vm.remember(("paths", call.at, path.at), dict)
        path = pack(call.at, seen.setdefault(path, len(seen)))
    rows_chosen = [_as_key(call.kwargs.get(name)) for name in ("sheet_name", "skiprows", "start", "end", "period")]
    if path is None or (isinstance(path, str) and not is_literal(path)):
        return Table(call.at)
    table: Table = call.at.vm.remember(("file", key_of(Items([_as_key(path), *rows_chosen]))), lambda: Table(call.at))
    return table


def saved(path: Any, at: Site) -> list[Any]:
    """What the code itself has written to a file, which it may read back."""
    written: list[Any] = at.vm.remember(("saved", path), list) if is_literal(path) and path else []
    return written


def _as_key(value: Any) -> Any:
    """Unknown values that the same call made from the same constants are taken for the same."""
    if (
        isinstance(value, Unknown)
        and (value.owner or (value.inputs and all(map(is_literal, value.inputs))))
        and not value.loop
    ):
        return (_as_key(value.owner[0]), value.owner[1]) if value.owner else (value.at, *value.inputs)
    return value


def attribute(data: Data, name: str, at: Site, calling: bool) -> Any:
    is_moment = not data.row_axes and name in ("year", "month", "day", "hour", "weekday", "dayofweek", "week")
    if (data.pandas or is_moment or name in PANDAS_ONLY) and (
        found := _frames().attribute(data, name, at, calling)
    ) is not None:
        return found
    if name == "backward" and (loss := scoring.scores_in(data)):
        return loss.attribute(name, at)
    if name == "shape":
        return tensors.shape_of(data)
    if name == "size" and not calling:
        return plain(data.length(0)) if len(data.axes) == 1 else Unknown(at)
    if name == "strides":
        return at.vm.remember(("strides", data), lambda: Items([Unknown(at) for _ in data.axes], "tuple"))
    if name in ("T", "mT"):
        return tensors.transpose(Call([data], {}, at))
    if name in ("data", "values", "real"):
        return data
    if name in ("ndim", "dim"):
        return Native(lambda call: Rank(data)) if calling else Rank(data)
    if name in ("dtype", "device"):
        return Unknown(at)
    handler = tensors.names.functions.get(name)
    if name.endswith("_") and (pure := tensors.names.functions.get(name[:-1])):  # PyTorch's methods that work in place
        return Native(partial(_in_place, pure), name[:-1], data)
    if handler is None and calling and at.vm.in_model:
        return Native(lambda call: opaque(data, at))
    return Native(handler, name, data) if handler else Unknown(at, [data])


def _in_place(handler: Handler, call: Call) -> Any:
    if isinstance(result := handler(call), Data):
        call.args[0].become(result)
    return call.args[0]


def assign_attribute(data: Data, name: str, value: Any, at: Site) -> None:
    if data.pandas or name in ("columns", "index"):
        _frames().assign_attribute(data, name, value, at)


def _by_label(data: Data, key: Any) -> bool:
    return (
        data.pandas or isinstance(key, str) or (isinstance(key, Items) and any(isinstance(e, str) for e in key.entries))
    )


def item(data: Data, key: Any, at: Site) -> Any:
    return _frames().item(data, key, at) if _by_label(data, key) else indexing.index(data, key, at)


def assign_item(data: Data, key: Any, value: Any, at: Site) -> None:
    if _by_label(data, key):
        _frames().assign_item(data, key, value, at)
        return
    decider = known_data(at.vm.guards[-1].test) if at.vm.guards else None
    constant = isinstance(value, int | float)
    if constant and (decider or isinstance(key, Data)) and not any(data.reads):  # a label, set by a test of the data
        value = decider or key
    *leading, last = members(key) or [None]
    if constant and leading and (code := known_data(last)) and code.counter is None and not code.row_axes:  # one-hot
        key, value = pack(*leading, indexing.EVERYTHING), Data([new_axis(kind=COLUMNS)], code.mixed().columns)
    if isinstance(value, Data | int | float) or sources_of(value):
        indexing.assign(data, key, to_data(value, at), at)


def invert(data: Data) -> Data:
    result = data.copy()
    result.mask = data.mask and rows.inverted(data.mask)
    result.triangular = data.triangular and data.triangular.inverse()
    return result


def operate(name: str, left: Any, right: Any, at: Site) -> Any:
    arrays = [to_data(v, at) for v in (left, right) if isinstance(v, Data) or sources_of(v) or known_data(v)]
    if name in ("sub", "eq", "ne") and not at.vm.in_model and (score := _residual(left, right, at)):
        return scoring.errors(elementwise(arrays), score, at)
    if name == "matmul":
        return attention.contraction(to_data(left, at), to_data(right, at), at)
    if name in ("add", "sub", "mul", "floordiv") and (counted := _row_numbers(name, left, right, arrays, at)):
        return counted
    result = elementwise(arrays)
    if name == "sub" and len(arrays) == 2 and all(read.is_date for read in result.reads):  # the wait for the next event
        result = result.each_read(lambda r: r.as_wait() if r.steps_of("lead") else r)
    if name in ("add", "sub") and result.pandas and not result.is_frame and isinstance(right, int | Affine):
        result = result.after(
            Step("offset", at, detail=size_of(right) * (1 if name == "add" else -1))
        )  # of a join's key
    if len(arrays) == 2 and not at.vm.in_model and all(any(not r.statistic for r in data.reads) for data in arrays):
        result = result.after(Step("computed", at, "computed here"))
    result = attention.after_operator(result, name, left, right, at)
    if name in COMPARISONS:
        flipped = not (data := known_data(left)) or not data.row_axes
        result.mask = dates.threshold(
            name, arrays[-1] if flipped else arrays[0], left if flipped else right, flipped, at
        )
    elif name in ("and", "or"):
        masks = [data.mask or Mask(parts=frozenset({Part(data, True)})) for data in arrays]
        result.mask = rows.both(masks[0], masks[-1]) if name == "and" else None
    return tensors.derived(result, arrays)


def _residual(left: Any, right: Any, at: Site) -> Any:
    """A prediction minus, or compared with, other rows is a score."""
    sides = [known_data(left), known_data(right)]
    predicted = [side is not None and any(read.run for read in side.reads) for side in sides]
    if predicted[0] == predicted[1]:
        return None
    truth = right if predicted[0] else left
    data = known_data(truth)
    is_rows = any(not read.statistic for read in data.reads) if data else isinstance(truth, Items) and sources_of(truth)
    prediction = sides[predicted[1]]
    one_value = data is not None and not data.row_axes and not any(read.last.variables for read in data.reads)
    is_change = one_value and prediction is not None and bool(prediction.row_axes)
    score = scoring.score(left, right, at) if is_rows and not is_change else None
    if score and prediction and any(not read.run and not read.statistic for read in prediction.reads):
        score.scorings[0].truth = None  # the prediction was mixed with other rows, so this may not be its label
    return score


def _row_numbers(name: str, left: Any, right: Any, arrays: list[Data], at: Site) -> Any:
    """Arithmetic on indices, and on a date and a duration."""
    first = arrays[0]
    is_date = not first.axes and first.counter is None and all(read.is_date for read in first.reads)
    if is_date and name in ("add", "sub") and isinstance(right, Affine) and (row := dates.row_of(first, at)):
        return arithmetic(name, row, right, at)
    if any(data.counter is None for data in arrays):
        return None
    if len(arrays) == 2 and (broadcast := outer(*arrays)):
        axes, a, b = broadcast
        joined = elementwise(arrays)
        if len(axes) == len(joined.axes) == 1:
            result = joined.where({joined.axes[0].symbol: axes[0].symbol.form}).shaped(axes)
        else:
            result = Data(axes, rows.squash(joined, list(joined.axes)).columns)
    else:
        sides = [arrays[0].counter if known_data(side) else number_of(side) for side in (left, right)]
        if sides[0] is None or sides[1] is None or any(isinstance(side, float) for side in (left, right)):
            return None
        result, (a, b) = arrays[0].copy(), (sides[0], sides[1])
    if name == "mul" and a.variables and b.variables:
        return None
    result.counter = arithmetic(name, a, b, at)
    return result
