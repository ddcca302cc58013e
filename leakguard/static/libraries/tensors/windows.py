"""Array operations that move values along an axis, or choose some."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import rows, shapes, timing
from leakguard.static.arrays.column_names import listed
from leakguard.static.arrays.combine import padded, side_by_side
from leakguard.static.arrays.convert import relaid, to_data
from leakguard.static.arrays.indexing import EVERYTHING, index
from leakguard.static.domain.affine import ONE, ZERO
from leakguard.static.domain.data import new_axis, sequences
from leakguard.static.domain.reach import Read, Step
from leakguard.static.domain.values import Call, Items, Value, members, number_of, pack, size_of
from leakguard.static.libraries.tensors.table import axis_option, names, one_axis, subject


@names.define("sliding_window_view view_as_windows unfold frame")
def _sliding(call: Call) -> Any:
    data = subject(call)
    if "window" in call.name:
        sizes, stride = members(call.arg(1, "window_shape")), 1
        place = one_axis(call, 2, 0)
    elif call.name == "unfold":
        place, sizes, stride = (
            one_axis(call, None, call.arg(1, "dimension")),
            [call.arg(2, "size")],
            call.arg(3, "step"),
        )
    else:
        sizes, stride, place = [call.arg(1, "frame_length")], call.arg(2, "frame_step"), one_axis(call, 5, -1)
    place = shapes.axis_index(data, place if isinstance(place, int) else 0)
    place = 0 if place == 1 and data.axes[1].kind == "maybe columns" else place
    if place == data.column_axis == 1 and len(data.columns) == 1:  # each row of the table is a series
        data = sequences(next(relaid(data, call.at).reads).table, data.axes[1].length)
    if not data.axes or not sizes or data.axes[place].is_columns:
        return call.unknown()
    result = rows.sliding(
        data, place, size_of(sizes[0]), call.at, stride if isinstance(stride, int) and stride > 0 else 1
    )
    axes = [
        axis
        for axis in result.axes
        if axis.kind != "maybe columns" or axis_option(call, 2) is not None or len(sizes) > 1
    ]
    if len(sizes) > 1:
        return result.shaped([axes[0], new_axis(ONE), *axes[1:]])
    steps = axes[place + 1]
    return result.shaped(axes if call.name == "frame" else [*(axis for axis in axes if axis is not steps), steps])


@names.define("as_strided")
def _as_strided(call: Call) -> Any:
    data, shape, strides = (
        subject(call),
        members(call.arg(1, "shape", "size")),
        members(call.arg(2, "strides", "stride")),
    )
    if len(shape) < 2 or not strides or strides[0] is not strides[:2][-1] or not data.row_axes:
        return call.unknown()
    return rows.cut(rows.sliding(data, 0, size_of(shape[1]), call.at), 0, None, size_of(shape[0]))


@names.define("take gather index_select")
def _take(call: Call) -> Any:
    place, chosen = (
        (call.arg(1, "dim"), call.arg(2, "index"))
        if call.name == "index_select"
        else (one_axis(call, 2, 0), call.arg(1, "indices"))
    )
    if not isinstance(place, int) or chosen is None or (call.name == "gather" and isinstance(call.arg(2), Value)):
        return call.unknown()
    return index(subject(call), pack(*[EVERYTHING] * shapes.axis_index(subject(call), place), chosen), call.at)


@names.define("flip flipud reverse")
def _flip(call: Call) -> Any:
    data, chosen = subject(call), axis_option(call, 1, None if call.name == "flip" else 0)
    places = (
        range(len(data.axes))
        if chosen is None
        else [shapes.axis_index(data, p) for p in members(chosen) if isinstance(p, int)]
    )
    return index(
        data, pack(*(slice(None, None, -1) if p in places else EVERYTHING for p in range(len(data.axes)))), call.at
    )


@names.define("roll")
def _roll(call: Call) -> Any:
    data = subject(call)
    periods = number_of(next(iter(members(call.arg(1, "shift", "shifts"))), None))
    place = shapes.axis_index(data, one_axis(call, 2, 0))
    if periods is None or not data.axes or data.axes[place] not in data.row_axes:
        return call.unknown() if periods is None else data.mixed()
    axis = data.axes[place]
    moved = timing.shifted(data, axis, periods, call.at, leaves_gaps=False)
    if call.at.vm.in_model:  # the last steps come round to the front
        return timing.spread(data, axis, None, Step("noncausal", call.at, "rolls the last steps round to the first"))
    return moved


@names.define("diff ediff1d")
def _diff(call: Call) -> Any:
    data = subject(call)
    axis, order = timing.time_axis(data, one_axis(call, 2, -1)), size_of(call.arg(1, "n"))
    result = timing.trailing(data, axis, order, call.at)
    if axis is None or call.option("prepend", "to_begin") is not None:
        return result
    result = result.after(Step("forward", call.at, "each difference is stored on the earlier of its two rows"))
    result.pandas = False
    if call.option("append", "to_end") is not None:
        return timing.shifted(result, axis, -order, call.at)
    return rows.cut(result, data.axes.index(axis), order, None) if axis in data.axes else call.unknown()


@names.define("cumsum cumprod nancumsum cummax cummin")
def _cumulative(call: Call) -> Any:
    data = subject(call)
    place = one_axis(call, 1, 0)
    if data.axes and shapes.axis_index(data, place) == data.column_axis:  # along a row that is a sequence
        return data.copy()
    axis = timing.time_axis(data, place)
    if call.option("reverse") is True:
        return timing.spread(data, axis, None, Step("filter", call.at, "sums from the last row back"))
    result = timing.accumulated(data, axis, None, call.at)  # rankings and histograms are summed so too
    return timing.shifted(result, axis, ONE, call.at, leaves_gaps=False) if call.option("exclusive") is True else result


@names.define("pad")
def _pad(call: Call) -> Any:
    data, widths = subject(call), members(call.arg(1, "pad", "pad_width", "paddings"))
    if all(isinstance(entry, Items) for entry in widths):
        pairs = dict(enumerate(map(members, widths)))
    else:  # one pair for a vector, or PyTorch's pairs from the last axis back
        widths *= 2 if len(widths) == 1 else 1
        last = len(data.axes) - 1 - (len(data.axes) == 2 and data.axes[1].kind == "maybe columns")
        pairs = {last - i // 2: widths[i : i + 2] for i in range(0, len(widths), 2)}
    for place, pair in pairs.items():
        if 0 <= place < len(data.axes) and len(pair) == 2:
            data = padded(data, place, size_of(pair[0]), size_of(pair[1]), call.at)
    return data


@names.define("insert")
def _insert(call: Call) -> Any:
    data, value = subject(call), to_data(call.arg(2, "values"), call.at)
    place = shapes.axis_index(data, one_axis(call, 3, 0))
    if data.axes and data.axes[place].is_columns:
        return side_by_side([value, data] if call.arg(1) == 0 else [data, value])
    count = value.axes[0].length if len(value.axes) == len(data.axes) else ONE
    return (
        padded(data, place, count, ZERO, call.at)
        if call.arg(1) == 0 and data.axes and not (value.row_axes and any(value.reads))
        else call.unknown()
    )


@names.define("delete")
def _delete(call: Call) -> Any:
    data, position = subject(call), call.arg(1, "obj")
    place = shapes.axis_index(data, one_axis(call, 2, 0))
    gone = listed(position)
    if gone == list(range(len(gone))) or (data.axes and position in (-1, data.length(place).const - 1)):
        return index(
            data, pack(*[EVERYTHING] * place, slice(len(gone), None) if gone[:1] == [0] else slice(None, -1)), call.at
        )
    return data.each_read(Read.doubted) if place == data.column_axis else call.unknown()
