"""Reshapes and transposes, which keep each value's rows."""

from __future__ import annotations

import math

from leakguard.static.arrays import columns, rows
from leakguard.static.domain.affine import ONE, SHORTEST_TABLE, ZERO, Affine
from leakguard.static.domain.data import COLUMNS, LONGEST_SEQUENCE, MAYBE_COLUMNS, SAMPLES, Axis, Data, new_axis


def axis_index(data: Data, index: int, extra: int = 0) -> int:
    rank = len(data.axes) + extra
    return max(0, min(index, rank - 1) if index >= 0 else rank + index)


def expand(data: Data, index: int) -> Data:
    if data.axes and data.axes[-1].kind == MAYBE_COLUMNS and index in (-1, len(data.axes) - 1):
        return data.shaped([*data.axes[:-1], data.axes[-1]._replace(kind=COLUMNS)])
    index = axis_index(data, index, 1)
    result = data.shaped([*data.axes[:index], new_axis(ONE), *data.axes[index:]])
    result.pandas = False
    return result


def squeeze(data: Data, index: int | None = None) -> Data:
    """A lone column goes too, whatever its width: nobody squeezes one that is wider."""
    chosen = data.axes if index is None else data.axes[axis_index(data, index) :][:1]
    gone = [a for a in chosen if a.length == ONE or (a.is_columns and len(data.columns) == 1)]
    result = data.where({axis.symbol: ZERO for axis in gone})
    result.axes = tuple(a for a, old in zip(result.axes, data.axes, strict=True) if old not in gone)
    if result.column_axis is None:
        result.columns = (columns.as_one(result.columns),)
    return result


def permute(data: Data, order: list[int]) -> Data:
    axes = list(data.axes)
    axes += [new_axis(ONE) for _ in range(max(map(abs, order), default=0) + 1 - len(axes))]
    moved = [axes[index] for index in order]
    result = data.shaped([*moved, *(axis for axis in axes if axis not in moved)])
    result.pandas = False
    result.triangular = data.triangular and (
        data.triangular if order == sorted(order) else data.triangular.transposed()
    )
    return result


def swap(data: Data, one: int, other: int) -> Data:
    order = list(range(max(len(data.axes), one + 1, other + 1, -one, -other)))
    order[one], order[other] = order[other], order[one]
    return permute(data, order)


def as_samples(data: Data) -> Data:
    return (
        data.shaped([data.axes[0]._replace(kind=SAMPLES), *data.axes[1:]])
        if data.row_axes and not data.axes[0].is_columns
        else data
    )


def merged(axes: list[Axis]) -> Axis:
    leaves = tuple(leaf for axis in axes for leaf in axis.leaves)
    sizes = sorted((leaf.length for leaf in leaves), key=lambda size: not size.terms)
    product = None if any(size.terms for size in sizes[1:]) else sizes[0] * math.prod(size.const for size in sizes[1:])
    return leaves[0] if len(leaves) == 1 else new_axis(product)._replace(merged=leaves)


def reshape(data: Data, sizes: list[Affine | None]) -> Data:
    """Match the axes that are longer than 1, in order, to the sizes that are. None stands for -1."""
    result = data.pinned()
    result.axes = tuple(leaf for leaf in result.leaves if leaf.length != ONE)
    wanted = [size for size in sizes if size != ONE]
    if sizes[-1:] == [ONE] and len(result.columns) == 1 and not result.columns[0].wide:
        result.axes = tuple(axis for axis in result.axes if not axis.is_columns)
    if len(wanted) == 2 and wanted[1] is None and wanted[0] and 0 < (wanted[0].integer or 0) < SHORTEST_TABLE:
        result.axes = tuple(axis for axis in result.axes if axis.kind != MAYBE_COLUMNS)  # one sequence, cut into a few
    if len(result.axes) > len(wanted):
        result = _fewer_axes(result, wanted)
    elif len(result.axes) < len(wanted):
        result = _more_axes(result, wanted)
    live = iter(result.axes)
    result = result.shaped([*(new_axis(ONE) if size == ONE else next(live) for size in sizes), *live])
    result.pandas = False
    return result


def _fewer_axes(data: Data, wanted: list[Affine | None]) -> Data:
    index = data.column_axis
    leading = (
        len(wanted) > 1 and wanted[-1] is not None and _spans_two(wanted[0], data.axes[0].length, data.axes[1].length)
    )
    if (
        index is not None
        and len(data.columns) == 1
        and not (leading and wanted[-1] != data.axes[len(wanted) - 1].length)
    ):
        data = columns.with_columns(data, list(data.columns), keep_axis=False)
    axes, excess = list(data.axes), len(data.axes) - len(wanted)
    if not excess or not wanted:
        return data
    if leading:
        return (excess == 1 and _rejoined(data)) or data.shaped([merged(axes[: excess + 1]), *axes[excess + 1 :]])
    return data.shaped([*axes[: len(wanted) - 1], merged(axes[len(wanted) - 1 :])])


def _rejoined(data: Data) -> Data | None:
    """Blocks that lie end to end, such as the weeks of a daily series, flatten into plain rows again."""
    blocks, inner = data.axes[:2]
    size = inner.length.integer
    if not size or inner.is_columns or not data.mentions(blocks.symbol):
        return None
    if any(
        row.weight(blocks.symbol) != size * row.weight(inner.symbol) for r in data.reads for row in (r.first, r.last)
    ):
        return None
    whole = new_axis(blocks.length * size)
    return data.where({blocks.symbol: ZERO, inner.symbol: whole.symbol.form}).shaped([whole, *data.axes[2:]])


def _spans_two(size: Affine | None, first: Affine, second: Affine) -> bool:
    """Whether a new first axis may be the product of the old first two, rather than just a batch size."""
    if size is None or size == first:
        return size is None
    steps = second.integer
    return (
        bool(size.terms)
        if not steps
        else all(part % steps == 0 for part in (size.const, *size.terms.values())) or size.is_large
    )


def _more_axes(data: Data, wanted: list[Affine | None]) -> Data:
    while len(data.axes) < len(wanted):
        index = next((i for i, axis in enumerate(data.axes) if not axis.is_columns and axis.length != wanted[i]), None)
        width = None if index is None else wanted[index + 1]
        place, count = data.column_axis, None if index is None else wanted[index]
        keeps_columns = (
            place is None or data.length(place) == wanted[-1] or (len(data.columns) == 1 and data.columns[0].pick)
        )
        if (
            index is not None
            and width is None
            and count
            and 0 < (count.integer or 0) < SHORTEST_TABLE
            and len(data.axes) == 1
        ):  # a few long rows
            width = Affine((data.axes[0].length * (1 / count.const)).integer or LONGEST_SEQUENCE)
        if (
            index is not None
            and width is not None
            and width.integer
            and keeps_columns
            and not (len(wanted) > 2 and wanted[1] == wanted[2] and data.columns[0].wide)  # a row is a square image
            and index == len(data.row_axes) - 1
        ):
            outer, inner = new_axis(data.axes[index].length * (1 / width.const)), new_axis(width)
            data = rows.replace_axis(data, index, [outer, inner], outer.symbol.form * width.const + inner.symbol.form)
            wanted = [*wanted[:index], outer.length, *wanted[index + 1 :]]
        else:
            data = data.shaped([*data.axes, new_axis(kind=COLUMNS if data.column_axis is None else "rows")])
    return data
