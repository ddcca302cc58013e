"""`frame[...]`, `.loc`, `.iloc` and the index."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import columns, indexing, rows, timing
from leakguard.static.arrays.column_names import NameTest, OtherNames, listed, names_of
from leakguard.static.arrays.combine import align, as_table, shares_table
from leakguard.static.arrays.convert import known_data, sources_of, to_data
from leakguard.static.domain.affine import ZERO, Affine
from leakguard.static.domain.data import COLUMNS, Column, Data, Mask
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Part, Read, Step, distinct
from leakguard.static.domain.values import Items, Site, Unknown, Value, members, reachable
from leakguard.static.interpreter.operators import is_literal
from leakguard.static.libraries import dates

INDEX = Pick(name="the index")
AGE_PARTS = ("year", "quarter", "month", "days")  # plain tables use these too, as when a house was sold


def index_of(data: Data) -> Data:
    axis = data.axes[0]
    anchor = next(
        (read for read in data.reads if read.moves_with(axis.symbol) and not read.steps_of("lag", "lead")), None
    )
    anchor = anchor or next((read for read in data.reads if not read.statistic), None)
    row = axis.symbol.form * axis.stride + (axis.origin or ZERO)
    reads = (
        ()
        if anchor is None
        else (
            Read(
                anchor.table,
                INDEX,
                row,
                row,
                tuple(anchor.steps_of("bar", "group")),
                within=anchor.within,
                calendar=True,
            ),
        )
    )
    result = Data([axis], [Column(reads)], True)
    result.counter = row
    return result


def tells_time(read: Read) -> bool:
    """An index may be row numbers or keys. If it is dates, its table is known to be a series."""
    return read.is_date and (read.pick != INDEX or read.table.temporal)


def set_index(data: Data, labels: Data, at: Site) -> Data:
    """Labels count in the rows of the table that they were read from."""
    read = next(labels.reads, None)
    if not data.axes or not labels.row_axes:
        return data.copy()
    symbol, row = labels.row_axes[0].symbol, labels.counter or (read and read.last)
    if read is not None and read.is_date and read.pick != INDEX:
        data.mark_temporal()
    origin = row.where({symbol: ZERO}) if row and row.weight(symbol) >= 1 else None
    stride = int(row.weight(symbol)) if row and origin else 1
    result = data.shaped([data.axes[0]._replace(origin=origin, stride=stride), *data.axes[1:]])
    result.pandas = True
    return result.after(Step("index", at))


def _is_names(key: Any) -> bool:
    if isinstance(key, Unknown):
        return key.data is None and not sources_of(key)
    return all(isinstance(name, str | int | Unknown | OtherNames) for name in listed(key))


def _is_computed(key: Any) -> bool:
    """A choice among the frame's own names, by a test that is not understood."""
    return isinstance(key, Unknown) and any(getattr(part, "kind", "") == "names" for part in reachable(key, 10))


def _select(data: Data, key: Any) -> Data:
    numbered = [name for name in listed(key) if isinstance(name, int) and all(c.name != name for c in data.columns)]
    if numbered:  # a frame made from an array names its columns by position
        picked = [columns.as_one(columns.at_position(data.columns, name)) for name in numbered]
        return columns.with_columns(data, picked, keep_axis=isinstance(key, Items))
    result = columns.select(data, key)
    if isinstance(key, Unknown) and len(result.axes) > 1:
        result.axes = (*result.axes[:-1], result.axes[-1]._replace(kind="maybe columns"))
    result.pandas = True
    return result


def item(data: Data, key: Any, at: Site) -> Any:
    if data.is_frame and data.column_axis is None and _is_names(key):
        data = as_table(data)
    if dates.is_date(key) and all(column.name != key for column in data.columns):
        return by_label(data, key, at)
    if isinstance(key, slice):
        labelled = any(read.steps_of("index", "bar") for read in data.reads)
        if not all(end is None or _is_position(end, labelled) for end in (key.start, key.stop)):
            return by_label(data, key, at)
    surely_frame = data.column_axis is not None and data.axes[data.column_axis].kind == COLUMNS
    if data.column_axis is not None and _is_names(key) and (surely_frame or not isinstance(key, int | Unknown)):
        return _select(data, key)
    if isinstance(key, str):
        return data.copy()
    if surely_frame and isinstance(key, Items) and all(isinstance(e, Data) and not e.mask for e in listed(key)):
        return data.having(column.doubted() for column in data.columns)  # names that were worked out from the data
    if isinstance(key, Data) and key.is_frame:  # `frame[frame > 0]`
        return data.copy()
    return by_label(data, key, at) if isinstance(key, Data) and key.pandas else indexing.index(data, key, at)


def _is_position(end: Any, labelled: bool) -> bool:
    """A row that was found by a date is a label only where the rows have labels."""
    if isinstance(end, Affine):
        return not (labelled and any(symbol.rank and weight == 1 for symbol, weight in end.terms.items()))
    return isinstance(end, int | float | Unknown) or (
        isinstance(end, Data) and not (labelled and any(read.is_date for read in end.reads))
    )


def by_label(data: Data, key: Any, at: Site) -> Data:
    """`.loc` on the rows. A slice includes its end."""
    if not data.axes or data.axes[0].is_columns:
        return _select(data, key) if data.axes and _is_names(key) else data.copy()
    data = data if isinstance(key, Data) and key.mask else rows.by_label(data)
    axis = data.axes[0]
    origin = axis.origin or ZERO
    if isinstance(key, slice):
        if key.start is None and key.stop is None:
            return indexing.index(data, key, at)
        start, stop = (
            None if end is None else dates.row_in(data, end, at) or dates.row_of("", at)
            for end in (key.start, key.stop)
        )
        if dates.is_date(key.start) or dates.is_date(key.stop):
            data.mark_temporal()
        moving = any(end is not None and end.variables for end in (start, stop))
        span = dates.between(axis, origin, start, stop and stop + 1)
        return rows.masked(data, 0, span).after(Step("slice" if moving else "split", at))
    if isinstance(key, str):
        data.mark_temporal() if dates.is_date(key) else None
        return rows.masked(data, 0, Mask(parts=frozenset({Part(("equal", INDEX, key), False)}))).after(
            Step("split", at)
        )
    labels = known_data(key)
    if labels is not None and labels.counter is not None and labels.mask is None:
        key = labels.copy()
        key.counter = labels.counter - origin
    elif labels is not None and not labels.axes and (row := dates.row_of(labels, at)):
        key = row - origin
    elif (position := indexing.scalar(key)) is not None:
        key = position - origin
    return indexing.index(data, key, at)


class Indexer(Value):
    """`.loc` or `.iloc`."""

    def __init__(self, data: Data, labels: bool) -> None:
        self.data, self.labels = data, labels

    def _split(self, key: Any) -> tuple[Any, Any]:
        keys = (
            key.entries
            if isinstance(key, Items) and key.kind == "tuple" and len(key.entries) == 2
            else [key, indexing.EVERYTHING]
        )
        return keys[0], keys[1]

    def item(self, key: Any, at: Site) -> Any:
        if not self.labels:
            return indexing.index(self.data, key, at)
        (chosen, names), data = self._split(key), self.data
        if isinstance(names, NameTest) or _is_computed(names):
            names = at.vm.item(names_of(data), names, at)
        if isinstance(names, slice):
            data = (
                data
                if names == indexing.EVERYTHING
                else columns.with_columns(data, [c.perhaps() for c in data.columns])
            )
        elif data.column_axis is not None:
            data = (
                _select(data, names) if _is_names(names) else data.having(column.perhaps() for column in data.columns)
            )
        return by_label(data, chosen, at)

    def assign_item(self, key: Any, value: Any, at: Site) -> None:
        (chosen, names), data = self._split(key), self.data
        all_rows = isinstance(chosen, slice) and chosen == indexing.EVERYTHING
        if all_rows and not self.labels and data.is_frame:
            picked = names_of(indexing.index(data, key, at))
            if all(map(is_literal, picked.entries)) and isinstance(names, int | slice | Items):
                return assign_item(data, picked, value, at)
        if not self.labels or isinstance(names, slice) or not _is_names(names):
            if sources_of(value):
                whole = all_rows and isinstance(names, slice) and names == indexing.EVERYTHING
                placed = align(data, to_data(value, at))
                data.become(data.also(r if whole or r.statistic else r.doubted() for r in placed.reads))
        elif all_rows:
            assign_item(data, names, value, at)
        elif isinstance(value, int | float) and not abs(value) <= 2:  # a gap or a correction, and no new label
            for name in listed(names):
                data.become(columns.assign(data, name, timing.unfilled(columns.select(data, name)).columns[0]))
        else:
            for name in listed(names):
                old = Data(
                    data.axes[:1],
                    [
                        c
                        for c in data.columns
                        if c.name == name or (c.name is None and any(name in r.table.named for r in c.reads))
                    ]
                    and columns.named(data, name),
                )
                if isinstance(chosen, Data) and chosen.axes and not any(old.reads):
                    old = chosen.having(chosen.columns)  # a label, set where a test of the data holds
                indexing.assign(old, chosen, to_data(value, at), at) if sources_of(value) else None
                data.become(columns.assign(data, name, columns.as_one(align(data, old).columns)))
        return None


def assign_item(data: Data, key: Any, value: Any, at: Site) -> None:
    if not _is_names(key) or (data.column_axis is None and not isinstance(key, str | Items)):
        given = value if sources_of(value) else key if isinstance(key, Data) and not any(data.reads) else None
        return None if given is None else indexing.assign(data, key, to_data(given, at), at)
    new = to_data(value, at) if isinstance(value, Value) else Data((), ())
    if not any(data.reads) and new.row_axes:  # an empty frame takes the rows of its first column
        data.become(Data([new.row_axes[0], *as_table(data).axes[-1:]], data.columns, True))
    table = as_table(data) if data.column_axis is None else data
    new = joined_back(table, align(table, indexing.on_same_rows(new, table)), at)
    names = listed(key)
    for position, name in enumerate(names):
        column = new.columns[position] if len(new.columns) == len(names) > 1 else columns.as_one(new.columns)
        if len(names) > 1 and len(new.columns) == 1 and new.columns[0].wide:
            column = columns.as_one(columns.at_position(new.columns, position))
        table = columns.assign(table, name, _as_feature(column, name, at))
    table.pandas = True
    return data.become(table)


def _as_feature(column: Column, name: Any, at: Site) -> Column:
    """Remember where a column was computed from others."""
    step = Step("derived", at, "computed here", name)
    known = (r.statistic or name in (r.pick.name, *(s.detail for s in r.steps_of("derived"))) for r in column.reads)
    return column.holding(read if same else read.after(step) for read, same in zip(column.reads, known, strict=True))


def joined_back(left: Data, right: Data, at: Site) -> Data:
    """Aggregates that return to the rows they were made from bring those rows' futures with them."""
    if not any(read.steps_of("group", "bar") for read in right.reads) or not shares_table(left, right):
        return right
    own = {(step.kind, step.label) for read in left.reads for step in read.steps_of("group", "bar")}

    def returned(read: Read) -> list[Read]:
        step = next(
            (s for s in reversed(read.steps) if s.kind in ("group", "bar") and (s.kind, s.label) not in own), None
        )
        if step is None or (step.kind == "group" and not step.detail):
            return [read]
        later = read.steps[read.steps.index(step) :]
        read = read._replace(steps=tuple(other for other in read.steps if other is not step))
        if any(other.kind == "lag" for other in later):
            return [read]
        if step.kind == "group":
            return list(step.detail)
        if step.detail != "holds its stamp":
            read = read._replace(first=read.first - 1, last=read.last - 1)
        if step.detail != "unfinished":
            return [read]
        fill = Step("fill", step.at, "each bar is stamped with its start, but is known only at its end")
        return [
            read.spreading(fill, None, read.table.length - 1)
            .after(fill)
            .after(Step("join", at, "joined to rows inside the bar"))
        ]

    return right.having(c.holding(distinct(new for read in c.reads for new in returned(read))) for c in right.columns)


def assign_attribute(data: Data, name: str, value: Any, at: Site) -> None:
    if name == "columns":
        names = members(value)
        known = isinstance(value, Items) and value.sure and value.is_concrete
        data.become(
            columns.renamed(as_table(data), names)
            if known
            else data.having(c._replace(name=None) for c in data.columns)
        )
        data.pandas = True
    elif name == "index":
        data.become(set_index(data, to_data(value, at), at))
    elif name != "name" and data.is_frame:
        assign_item(data, name, value, at)


def mark_dates(data: Data) -> None:
    """A column that surely is this value holds dates. One that was only mixed into it may hold anything."""
    reads = [read for read in data.reads if read.sure and not read.statistic and not read.run]
    for read in reads if len({read.pick for read in reads}) == 1 else ():
        read.table.dates.add(read.pick.name)


def calendar(data: Data, name: str) -> Data:
    """The hour, weekday or such of a date: known in advance."""
    if any(read.steps_of("lead") and not read.is_date for read in data.reads):
        return data.having(data.columns)
    if name not in AGE_PARTS:
        data.mark_temporal()
    mark_dates(data)
    reads = [read._replace(calendar=True, pick=Pick(name=f"the {name}")) for read in timing.filled(data).reads]
    return Data(data.axes, [Column(tuple(reads[:1]), name)], True)
