"""Array operations that reshape, join or divide."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

from leakguard.static.arrays import rows, shapes
from leakguard.static.arrays.column_names import listed
from leakguard.static.arrays.combine import as_table, concatenate, side_by_side
from leakguard.static.arrays.convert import along_its_row, elements, join_pieces, relaid, to_data
from leakguard.static.arrays.indexing import EVERYTHING, index
from leakguard.static.domain.affine import LENGTH, ONE, SIZE, ZERO, Affine, fresh, plain
from leakguard.static.domain.data import Data, new_axis, positions
from leakguard.static.domain.values import Call, Items, Site, Unknown, Value, members, number_of, pack, size_of
from leakguard.static.libraries.tensors.table import axis_option, listed_after, names, one_axis, subject
from leakguard.static.libraries.tensors.values import derived


def shape_of(data: Data) -> Items:
    return pack(*(plain(data.length(position)) for position in range(len(data.axes))))


@names.define("shape size")
def _shape(call: Call) -> Any:
    shape, position = shape_of(subject(call)), call.arg(1, "dim")
    return shape if position is None else call.at.vm.item(shape, position, call.at)


@names.define("reshape view view_as reshape_as")
def _reshape(call: Call) -> Any:
    sizes = listed_after(call, "shape", "newshape")
    if len(sizes) == 1 and isinstance(sizes[0], Data) and sizes[0].axes:
        sizes = shape_of(sizes[0]).entries
    if len(sizes) == 1 and isinstance(sizes[0], Unknown) and sizes[0].number is None:
        return subject(call).copy()
    if sizes[1:] == [1]:
        along_its_row(subject(call), call.at)
    return shapes.reshape(subject(call), [None if size == -1 else number_of(size) or fresh(SIZE) for size in sizes])


@names.define("flatten ravel")
def _flatten(call: Call) -> Any:
    data, start = subject(call), call.arg(1, "start_dim", default=0)
    end = call.arg(2, "end_dim", default=-1)
    if not isinstance(start, int) or not isinstance(end, int):
        start, end = 0, -1
    lengths = [data.length(i) for i in range(len(data.axes))]
    return shapes.reshape(data, [*lengths[:start], None, *lengths[shapes.axis_index(data, end) + 1 :]])


@names.define("expand_dims unsqueeze")
def _expand(call: Call) -> Any:
    return shapes.expand(subject(call), one_axis(call, 1, -1))


@names.define("squeeze")
def _squeeze(call: Call) -> Any:
    return shapes.squeeze(subject(call), None if axis_option(call, 1) is None else one_axis(call, 1, -1))


@names.define("transpose permute swapaxes moveaxis permute_dimensions t")
def transpose(call: Call) -> Any:
    pair = [call.option("axis1", "dim0", "source"), call.option("axis2", "dim1", "destination")]
    call = call if None in pair else Call([subject(call), *pair], {}, call.at, call.name)
    data, order = subject(call), listed_after(call, "perm", "axes", "dims", "pattern")
    if not all(isinstance(entry, int) and abs(entry) < 8 for entry in order):
        return call.unknown()
    if data.is_frame:
        result = relaid(data, call.at)
        result.pandas = True
        return result
    if call.name == "moveaxis" and len(order) == 2 and data.axes:
        rest = [i for i in range(len(data.axes)) if i != shapes.axis_index(data, order[0])]
        rest.insert(shapes.axis_index(data, order[1]), shapes.axis_index(data, order[0]))
        return shapes.permute(data, rest)
    if (
        len(call.args) == 3
        and call.name != "permute"
        and (len(data.axes) > 2 or sorted(order) != [0, 1] or order == [0, 1])
    ):
        return shapes.swap(data, *order)
    return shapes.permute(data, order or list(range(len(data.axes)))[::-1])


@names.define("concatenate concat cat")
def _concatenate(call: Call) -> Any:
    return join_pieces(call.arg(0, "tensors", "values"), one_axis(call, 1, 0), call.at)


@names.define("append")
def _append(call: Call) -> Any:
    pieces = [to_data(value, call.at) for value in (call.arg(0), call.arg(1, "values"))]
    if axis_option(call, 2) is None:
        pieces = [shapes.reshape(piece, [None if piece.row_axes or piece.axes else ONE]) for piece in pieces]
    return concatenate(pieces, one_axis(call, 2, 0), call.at)


@names.define("hstack vstack row_stack column_stack")
def _glue(call: Call) -> Any:
    value = call.arg(0, "tup")
    pieces = [to_data(piece, call.at) for piece in listed(value)]
    flat = all(len(piece.axes) <= 1 for piece in pieces)
    if call.name == "column_stack" and isinstance(value, Items) and value.is_concrete and pieces:
        return side_by_side(pieces)
    if flat and call.name != "hstack":
        stacked = to_data(value, call.at)
        return shapes.swap(stacked, 0, 1) if call.name == "column_stack" else stacked
    return join_pieces(value, 0 if flat or call.name in ("vstack", "row_stack") else 1, call.at)


@names.define("stack dstack")
def _stack(call: Call) -> Any:
    data = to_data(call.arg(0, "arrays", "tensors", "values"), call.at)
    order = list(range(1, len(data.axes)))
    order.insert(shapes.axis_index(data, one_axis(call, 1, 0 if call.name == "stack" else -1)), 0)
    return shapes.permute(data, order) if data.axes else data


@names.define("split array_split chunk")
def _split(call: Call) -> Any:
    data, at, sections = subject(call), call.at, call.arg(1, "indices_or_sections")
    if sections is None or isinstance(sections, str):  # a string's method
        return call.unknown()
    place = shapes.axis_index(data, one_axis(call, 2, 0))
    if call.at.vm.in_model and data.axes and not any(data.mentions(leaf.symbol) for leaf in data.axes[place].leaves):
        return pack(*(data.copy() for _ in range(sections if sections in (2, 3, 4) else 3)))  # queries, keys and values
    size = data.length(place).integer if data.axes else None
    by_size = call.name == "split" and "numpy" not in call.package
    if isinstance(sections, int) and sections > 0 and size and size <= 64:
        width = sections if by_size and "tensorflow" not in call.package else -(-size // sections)
        sections, by_size = Items(list(range(width, size, width))), False
    if (isinstance(sections, Items) and sections.is_concrete and call.name != "chunk") or (
        not by_size and isinstance(sections, Items)
    ):
        inner = list(accumulate(size_of(entry) for entry in sections.entries[:-1])) if by_size else sections.entries
        edges = [None, *inner, None]
        return Items([index(data, pack(*[EVERYTHING] * place, slice(a, b)), at) for a, b in pairwise(edges)])
    if place == 0 and data.row_axes and not at.vm.in_model and (by_size or call.name == "chunk"):
        return Items([data.copy()])  # one batch stands for all
    parts, length = number_of(sections), data.axes[0].length if data.axes else ZERO
    if place == 0 and parts is not None and parts.terms and length.terms.keys() == parts.terms.keys():
        symbol = next(iter(parts.terms))
        width = round(length.weight(symbol) / parts.weight(symbol))
        return Items(elements(rows.sliding(data, 0, Affine(width), at, max(width, 1))))
    return call.unknown()


@names.define("repeat tile expand broadcast_to expand_as repeat_interleave")
def _repeat(call: Call) -> Any:
    data = subject(call)
    if any(data.reads) and all(read.table.kind == "generated" for read in data.reads) and len(data.axes) == 1:
        return derived(positions(fresh(LENGTH), call.at).each_read(lambda r: r._replace(calendar=True)), [])
    if not any(axis.length == ONE or axis.is_columns for axis in data.axes) and any(data.reads):
        return call.unknown()
    units = {axis.symbol: ZERO for axis in data.axes if axis.length == ONE}
    return data.where(units).shaped(new_axis() if axis.symbol in units else axis for axis in data.axes)


class Joiner(Value):
    """`np.c_` and `np.r_`."""

    def __init__(self, sideways: bool) -> None:
        self.sideways = sideways

    def item(self, key: Any, at: Site) -> Any:
        pieces = [to_data(piece, at) for piece in members(key)]
        if self.sideways:
            return side_by_side([as_table(piece) for piece in pieces])
        return concatenate([piece if piece.axes else shapes.expand(piece, 0) for piece in pieces], 0, at)
