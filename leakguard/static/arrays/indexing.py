"""NumPy's indexing, to read and to write."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import columns, layers, rows
from leakguard.static.arrays.column_names import UNTOLD
from leakguard.static.arrays.combine import align, clamped, elementwise
from leakguard.static.arrays.convert import along_its_row, lost, sources_of, to_data
from leakguard.static.domain.affine import CUT, ONE, SIZE, ZERO, Affine, fresh
from leakguard.static.domain.data import COLUMNS, Column, Data, Mask, new_axis
from leakguard.static.domain.reach import Part, Read, Step, distinct
from leakguard.static.domain.values import Items, Position, Site, Unknown, members, number_of

EVERYTHING = slice(None)


def keys_for(data: Data, key: Any) -> list[Any]:
    keys = list(key.entries) if isinstance(key, Items) and key.kind == "tuple" else [key]
    if any(entry is ... for entry in keys):
        place = next(index for index, entry in enumerate(keys) if entry is ...)
        used = sum(entry is not None and entry is not ... for entry in keys)
        keys[place : place + 1] = [EVERYTHING] * max(len(data.axes) - used, 0)
    return keys


def bounds(key: slice) -> tuple[Affine | None, Affine | None, int]:
    start, stop = (None if end is None else number_of(end) or fresh(SIZE) for end in (key.start, key.stop))
    return start, stop, key.step if isinstance(key.step, int) and key.step else 1


def scalar(key: Any) -> Affine | None:
    """An unknown key is one position only if it has served as a number or counts a loop."""
    if isinstance(key, Unknown) and key.number is None and key.loop is None:
        return None
    return number_of(key)


def index(data: Data, key: Any, at: Site) -> Data:
    if isinstance(key, slice) and _counts_a_loop(key):
        along_its_row(data, at)
    result, place, kind = data, 0, ""
    for entry in keys_for(data, key):
        if entry is None:
            result = result.shaped([*result.axes[:place], new_axis(ONE), *result.axes[place:]])
            place += 1
        elif place < len(result.axes):
            axis, rank = result.axes[place], len(result.axes)
            if isinstance(entry, slice) and entry == EVERYTHING:
                pass
            elif axis.merged:
                live = [leaf for leaf in axis.merged if result.mentions(leaf.symbol)]
                if len(live) != 1 or any(leaf.is_columns for leaf in axis.merged):
                    return lost(at, [data])
                result = on_rows(result.shaped(live[0] if a is axis else a for a in result.axes), place, entry, at)
            elif axis.is_columns:
                result = _on_columns(result, place, entry, at).after(Step("columns", at))
            else:
                result = on_rows(result, place, entry, at)
                moving = place > 0 or len(result.axes) > rank or _counts_a_loop(entry)
                kind = kind if axis.length == ONE or kind == "slice" else "slice" if moving else "split"
            place += len(result.axes) - rank + 1
    return result.after(Step(kind, at)) if kind else result.copy()


def _counts_a_loop(key: Any) -> bool:
    ends = bounds(key)[:2] if isinstance(key, slice) else [scalar(key)]
    return any(end is not None and end.variables for end in ends) or isinstance(key, Items)


def on_rows(data: Data, place: int, key: Any, at: Site) -> Data:
    if isinstance(key, slice):
        return rows.cut(data, place, *bounds(key))
    position = scalar(key)
    if position is not None:
        parts = frozenset(part for read in key.reads for part in read.within) if isinstance(key, Data) else frozenset()
        start = rows.from_start(position, data.axes[place].length)
        found = rows.replace_axis(rows.tagged(data, place, parts), place, [], start)
        if found.counter is None or position.terms:
            return found
        if tests := frozenset(part for read in data.reads for part in read.within if not part.random):
            # The first row that passes may be any row.
            found.counter = at.vm.remember(("found", tests, position), lambda: fresh(CUT))
        return found
    if isinstance(key, Unknown) and sum(source.counter is not None for source in sources_of(key)) > 1:
        return lost(at, [data])  # it was computed from offsets, so it is no plain subset
    if isinstance(key, Unknown) and key.data is None:
        return rows.masked(data, place, Mask(parts=frozenset({Part(key, True)})))
    chosen = to_data(key, at)
    by_value = not any(data.reads) or (len(data.axes) == 1 and COLUMNS in (axis.kind for axis in chosen.axes))
    if by_value and chosen.counter is None and chosen.mask is None:  # a table to look values up in
        return Data([*chosen.axes, *data.axes[1:]], chosen.columns)
    if not chosen.axes:
        return rows.replace_axis(data, place, [], at.vm.remember(("position", chosen), lambda: fresh(SIZE)))
    if chosen.counter is None and chosen.mask is None and (not any(chosen.reads) or chosen.row_axes[1:]):
        return lost(at, [data])
    return rows.take(data, place, chosen)


def _on_columns(data: Data, place: int, key: Any, at: Site) -> Data:
    width = data.length(place)
    if isinstance(key, slice):
        ends = (columns.position_key(end, width) for end in (key.start, key.stop))
        return columns.with_columns(data, columns.in_range(data.columns, *ends))
    if isinstance(key, Items) and key.is_concrete:
        picked = [columns.as_one(_one_column(data, entry, width)) for entry in key.entries]
        return columns.with_columns(data, picked)
    if isinstance(key, Items | Data) and number_of(key) is None:
        return columns.with_columns(data, [column.doubted() for column in data.columns])
    return columns.with_columns(data, _one_column(data, key, width), keep_axis=False)


def _one_column(data: Data, key: Any, width: Affine) -> list[Column]:
    if isinstance(key, str | Position):
        return columns.named(data, key.name if isinstance(key, Position) else key)
    return columns.at_position(data.columns, columns.position_key(key, width))


def assign(data: Data, key: Any, value: Data, at: Site) -> None:
    """`data[key] = value`. What it held before stays too, except in a column that is wholly replaced."""
    keys = [entry for entry in keys_for(data, key) if entry is not None]
    keys += [EVERYTHING] * (len(data.axes) - len(keys))
    keys = keys[: len(data.axes)]
    _blank_last_steps(data, keys, at)
    if not any(value.reads):
        return
    if any(isinstance(entry, Data) and entry.axes for entry in keys):  # some rows, chosen by a mask
        masks = [entry.mask for entry in keys if isinstance(entry, Data) and entry.mask]
        chosen = rows.masked(data, 0, masks[0]) if masks else None
        data.become(elementwise([data, on_same_rows(value, chosen) if chosen else value]))
        return
    last = keys[-1] if keys else None
    if isinstance(last, int) and len(keys) > 1 and data.column_axis is None and not any(data.reads):
        _make_columns(data)
    column_key = None if data.column_axis is None else keys[data.column_axis]
    placed = _placed(data, keys, value)
    if isinstance(column_key, int) and not any(column.wide for column in data.columns):
        changed = list(data.columns)
        changed[column_key % len(changed)] = columns.as_one(placed.columns)
        data.become(data.having(changed))
    elif not any(data.reads):
        data.become(placed)
    elif data.column_axis is None:
        data.become(data.also(placed.reads))
    else:  # which column receives which is not known, and for values of the same row that is all that matters
        own = {(read.table, read.last) for read in data.reads}
        data.become(data.also(r.doubted() if (r.table, r.last) in own and not r.spreads else r for r in placed.reads))


def on_same_rows(value: Data, receiver: Data) -> Data:
    """Without labels, the values of one subset of a table may land on any rows of another."""
    own = {read.table: read.within for read in receiver.reads if read.within and not read.statistic}

    def placed(read: Read) -> Read:
        parts = own.get(read.table, read.within)
        return read.doubted() if not read.statistic and read.within - parts and parts - read.within else read

    return value if value.pandas or not own else value.each_read(placed)


def _blank_last_steps(data: Data, keys: list[Any], at: Site) -> None:
    """`windows[:, lookback:, column] = 0` hides the horizon of one column."""
    chosen = [(axis, key) for axis, key in zip(data.axes, keys, strict=True) if key != EVERYTHING]
    steps = [(axis, key) for axis, key in chosen if not axis.is_columns]
    if len(steps) != 1 or rows.is_long(axis := steps[0][0]) or not data.mentions(axis.symbol):
        return None
    key = slice(-1, None) if steps[0][1] == -1 else steps[0][1]
    if not isinstance(key, slice) or key.start is None or key.stop is not None:
        return None
    blanked = clamped(data, axis, rows.from_start(bounds(key)[0] or ZERO, axis.length) - 1, at).columns
    column_key = next((key for axis, key in chosen if axis.is_columns), EVERYTHING)
    positions = range(len(data.columns))
    if column_key == EVERYTHING:
        hidden = set(positions)
    elif any(column.wide for column in data.columns) or not all(isinstance(each, int) for each in members(column_key)):
        return data.become(data.each_read(Read.doubted))
    else:
        hidden = {position % len(positions) for position in members(column_key)}
    return data.become(data.having(blanked[i] if i in hidden else data.columns[i] for i in positions))


def _make_columns(data: Data) -> None:
    width = data.axes[-1].length.integer
    made = [Column()] * width if width is not None and 0 < width <= 64 else [Column(wide=True, pick=UNTOLD)]
    data.become(Data([*data.axes[:-1], new_axis(kind=COLUMNS)], made))


def _placed(data: Data, keys: list[Any], value: Data) -> Data:
    """The value on the axes of `data`: `x[i] = window(i)` says what every `x[position]` is."""
    solved, open_axes, offsets = {}, [], {}
    for axis, key in zip(data.axes, keys, strict=True):
        position = None if isinstance(key, slice) else number_of(key)
        if position is None:
            start = bounds(key)[0] if isinstance(key, slice) else None
            offsets[axis.symbol] = axis.symbol.form - (ZERO if start is None else rows.from_start(start, axis.length))
            open_axes.append(axis)
        elif counters := [s for s in position.variables if value.mentions(s) and s not in solved]:
            counter = max(counters, key=lambda symbol: symbol.serial)
            weight = position.weight(counter)
            solved[counter] = (axis.symbol.form - position + counter.form * weight) * (1 / weight)
    axes = list(data.axes)
    if any(axis.merged for axis in value.axes):  # a flattened window
        value = layers.dense(value)
    if value.column_axis is not None and data.column_axis is None and len(open_axes) > len(value.row_axes):
        axes[axes.index(open_axes[-1])] = open_axes[-1] = new_axis(kind=COLUMNS)
    moved = align(Data(open_axes, ()), value, leading=True).where(offsets).where(solved)
    if any(axis.is_columns for axis in axes):
        return Data(axes, moved.columns)
    return Data(axes, [Column(distinct(moved.reads))])
