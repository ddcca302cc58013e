"""Any value as an array: lists are stacked, and an unknown value becomes a table of its own."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

from leakguard.static.arrays import columns, rows
from leakguard.static.arrays.column_names import UNTOLD
from leakguard.static.arrays.combine import align, concatenate, elementwise
from leakguard.static.domain.affine import ONE, ZERO, Affine, Symbol, always
from leakguard.static.domain.data import (
    COLUMNS,
    MAYBE_COLUMNS,
    ROWS,
    SAMPLES,
    Axis,
    Column,
    Data,
    blank,
    from_table,
    new_axis,
)
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Read, Spread, Step, Table, distinct
from leakguard.static.domain.values import Items, Lookup, Site, Stream, Unknown, Value, number_of, reachable, substitute

SHORTEST_LITERAL_SERIES = 9  # numbers typed into a list; fewer are settings
_WHOLE = object()  # the key under which an unknown value keeps the table that its members share


def known_data(value: Any) -> Data | None:
    """The value if it already is an array."""
    data = value.data if isinstance(value, Unknown) else value
    return data if isinstance(data, Data) else None


def sources_of(value: Any) -> list[Data]:
    """The arrays that a value holds, or was made from."""
    return [part for part in reachable(value) if isinstance(part, Data) and any(part.reads)]


def to_data(value: Any, at: Site) -> Data:
    if isinstance(value, Data):
        return value
    if isinstance(value, Unknown):
        if value.data is None:
            value.data = _promoted(value)
        data: Data = value.data
        return data
    if isinstance(value, Items):
        return _literal_series(value, at) if is_literal_series(value) else stack(value.entries_for(at), at)
    if isinstance(value, Value):
        return lost(at, [value])
    result = blank([])
    result.counter = number_of(value)
    return result


def is_literal_series(items: Items) -> bool:
    return len(items.entries) >= SHORTEST_LITERAL_SERIES and all(
        isinstance(entry, int | float) for entry in items.entries
    )


def _literal_series(items: Items, at: Site) -> Data:
    data = from_table(
        at.vm.remember(("literal", items), lambda: Table(at, "generated", Affine(len(items.entries)))), None
    )
    if (step := _common_step([number_of(entry) for entry in items.entries])) is not None:
        data.counter = data.axes[0].symbol.form * step + items.entries[0]
    return data


def _promoted(value: Unknown) -> Data:
    if _WHOLE not in value.members:
        if (
            value.owner and isinstance(value.owner[1], str) and value.owner[0].role not in ("module", "archive")
        ):  # a column, if its owner is a frame
            owner, name = value.owner
            if _WHOLE not in owner.members:
                owner.members[_WHOLE] = _table_for(owner)
            frame: Data = owner.members[_WHOLE]
            if not frame.row_axes:
                return frame.copy()
            column = columns.select(frame, name)
            return column.shaped([*column.axes, new_axis(kind=MAYBE_COLUMNS)])
        value.members[_WHOLE] = _table_for(value)
    whole: Data = value.members[_WHOLE].copy()
    return whole


def _table_for(value: Unknown) -> Data:
    if sources := sources_of(value):
        collected = [to_data(part, value.at) for part in reachable(value) if _is_data_set(part)]
        if not collected and all(map(_is_one_sample, sources)):  # whatever the call does, it sees no other rows
            reads = [
                r.doubted() if data.row_axes else r for data in sources for r in rows.collapse(data, list(data.axes))
            ]
            return Data([new_axis(kind=MAYBE_COLUMNS)], [Column(distinct(reads), wide=True, pick=UNTOLD)])
        return lost(_call_site(value), [*collected, *value.inputs], value.size())
    roles = {part.role for part in reachable(value) if isinstance(part, Unknown)}
    kind = "parameter" if "parameter" in roles else "file" if "example" in roles else "array"
    return from_table(Table(_call_site(value), kind, value.size()))


def _is_data_set(value: Any) -> bool:
    """A list that a loop over all the rows has filled."""
    streams = [entry for entry in value.entries if isinstance(entry, Stream)] if isinstance(value, Items) else []
    return any(stream.loop and stream.count.is_large and sources_of(stream.template) for stream in streams)


def _is_one_sample(data: Data) -> bool:
    """One element or one window of a loop, or a statistic."""
    positions = {axis.symbol for axis in data.leaves}
    in_loop = any(symbol not in positions for read in data.reads for symbol in read.last.variables)
    return (in_loop or all(read.statistic for read in data.reads)) and not any(map(rows.is_long, data.row_axes))


def _call_site(value: Unknown) -> Site:
    while value.owner:
        value = value.owner[0]
    return value.at


def lost(at: Site, inputs: list[Any], length: Affine | None = None) -> Data:
    """The result of a call that cannot be followed: exact rows are gone, but not where the values came from."""
    table = Table(at, "lost", length)
    result = from_table(table)
    inherited: dict[Any, Read] = {}
    spreads: list[Spread] = []
    for source in sources_of(Items(inputs)):
        spans = [r for r in rows.collapse(source, list(source.axes)) if not r.statistic]
        for read in source.reads:
            table.temporal |= read.table.temporal or (len(source.row_axes) > 1 and bool(read.steps_of("slice")))
            table.text |= read.table.text
            covers = read.statistic and any(s.table is read.table and always(read.last - s.last) for s in spans)
            if read.run:
                inherited[read.run] = result.columns[0].reads[0]._replace(run=read.run)
            elif covers and not read.within and not read.is_date:
                inherited[read.statistic] = Read(table, Pick(), ZERO, table.length - 1, statistic=read.statistic)
        spreads += [Spread(step, None, table.length - 1) for step in _smoothings(source)]
    result = result.each_read(lambda read: read._replace(spreads=tuple(spreads[:1])))
    result.columns = result.also(inherited.values()).columns
    return result


def _smoothings(data: Data) -> list[Step]:
    """The fills and filters of a whole series that an array holds. Of a frame, the call may use other columns."""
    reads = [read for read in data.reads if read.sure and not read.statistic and not read.is_date]
    found = [read.smoothing for read in reads]
    return [] if data.is_frame and not all(found) else [step for step in found if step][:1]


def stack(entries: list[Any], at: Site) -> Data:
    """`np.array(entries)`."""
    pieces = []
    for streams, group in groupby(entries, key=lambda entry: isinstance(entry, Stream)):
        run = list(group)
        pieces += [_stack_stream(stream, at) for stream in run] if streams else [_stack_listed(run, at)]
    return concatenate(pieces, 0, at) if pieces else blank([ZERO])


def _stack_stream(stream: Stream, at: Site) -> Data:
    symbol, element = stream.sample()
    axis = Axis(symbol, stream.count, SAMPLES)
    if isinstance(element, Items) and element.entries and all(map(is_raw, element.entries)):
        fields = [_raw_column(field, axis, at) for field in element.entries]
        return Data([axis, new_axis(kind=COLUMNS)], fields)
    if is_raw(element):
        return Data([axis, new_axis(kind=MAYBE_COLUMNS)], [_raw_column(element, axis, at)])
    inner = to_data(element, at)
    if (
        stream.loop
        and any(inner.reads)
        and not (inner.row_axes or inner.mentions(symbol) or any(r.run for r in inner.reads))
    ):
        kind = "file" if all(read.table.kind != "array" for read in inner.reads) else "lost"
        table = at.vm.remember(
            ("summaries", stream.loop.symbol), lambda: Table(at, kind, stream.count)
        )  # a row a group
        return Data([axis], [Column((Read(table, Pick(name=f"field {id(stream)}"), symbol.form, symbol.form),))])
    result = _below(axis, inner)
    if not any(inner.reads) and inner.counter is not None and symbol in inner.counter.terms:
        row = symbol.form
        result.columns = (Column((Read(Table(at, "generated", stream.count), Pick(), row, row),)),)
    return result


def _below(axis: Axis, inner: Data) -> Data:
    result = inner.shaped([axis, *(a._replace(kind=ROWS) if a.kind == SAMPLES else a for a in inner.axes)])
    result.pandas = False
    return result


def is_raw(value: Any) -> bool:
    """A field that a loop read from outside, such as a cell of a CSV line."""
    return isinstance(value, Unknown) and value.data is None and not sources_of(value)


def _raw_column(value: Unknown, axis: Axis, at: Site) -> Column:
    loops = [part for part in reachable(value) if isinstance(part, Unknown) and part.loop is not None]
    origin = loops[0] if loops else value
    table = at.vm.remember(
        ("raw", origin), lambda: Table(origin.at, "parameter" if origin.role == "parameter" else "array", axis.length)
    )
    pick = Pick(name=f"field {id(value)}")
    return Column((Read(table, pick, axis.symbol.form, axis.symbol.form),))


def _stack_listed(values: list[Any], at: Site) -> Data:
    arrays = [to_data(value, at) for value in values]
    base = max(arrays, key=lambda data: (any(data.reads), len(data.axes)))
    axis = new_axis(Affine(len(arrays)))
    if len(arrays) == 1:
        return _below(new_axis(ONE), base)
    aligned = [align(base, data) for data in arrays]
    if (step := _common_step([data.counter for data in aligned])) is not None:
        result = _below(axis, aligned[0])
        result.counter = axis.symbol.form * step + (aligned[0].counter or ZERO)
        return result
    if not any(base.reads):
        return _below(axis, base.having(()))
    if (step := _row_step(aligned)) is not None:
        return _below(axis, _advancing(aligned[0].shaped(base.axes), axis.symbol, step))
    if base.column_axis is None or (base.axes[base.column_axis].kind == MAYBE_COLUMNS and len(base.columns) == 1):
        inner = [a for a in base.axes if not a.is_columns]
        return Data([new_axis(kind=COLUMNS), *inner], [columns.as_one(data.columns) for data in aligned])
    union = elementwise(arrays)
    same_rows = len({frozenset(read.last for read in data.reads) for data in aligned}) == 1
    return _below(axis, union if same_rows else union.each_read(Read.doubted))


def _common_step(forms: list[Affine | None]) -> float | None:
    known = [form for form in forms if form is not None]
    steps = {after - before for before, after in pairwise(known)}
    step = steps.pop() if len(steps) == 1 and len(known) == len(forms) else None
    return None if step is None or step.terms else step.const


def _row_step(arrays: list[Data]) -> float | None:
    """The constant number of rows by which each array lies after the one before."""
    moving = [[read for read in data.reads if not read.statistic] for data in arrays]
    if len({tuple((read.table, read.pick) for read in reads) for reads in moving}) > 1:
        return None
    steps = {_common_step([read.last for read in same]) for same in zip(*moving, strict=True)}
    return (steps.pop() or None) if len(steps) == 1 else None


def _advancing(data: Data, symbol: Symbol, step: float) -> Data:
    offset = symbol.form * step
    return data.each_read(lambda r: r if r.statistic else r._replace(first=r.first + offset, last=r.last + offset))


def join_pieces(value: Any, index: int, at: Site) -> Data:
    """`np.concatenate(value, index)`, also for pieces that a loop collected."""
    entries = (value.entries_for(at) if isinstance(value, Value) else None) or [value] * (not isinstance(value, Items))
    pieces = [_chained(entry, index, at) if isinstance(entry, Stream) else to_data(entry, at) for entry in entries]
    return concatenate(pieces, index, at) if pieces else blank([ZERO])


def _chained(stream: Stream, index: int, at: Site) -> Data:
    symbol, element = stream.sample()
    piece = to_data(element, at)
    if not piece.mentions(symbol):
        return piece
    if not piece.axes:
        return _below(Axis(symbol, stream.count, SAMPLES), piece)
    index = min(index, len(piece.axes) - 1) % len(piece.axes)
    axis, outer = piece.axes[index], Axis(symbol, stream.count)
    if axis.is_columns or (index and index == len(piece.axes) - 1):
        made = Column(rows.collapse(piece, [outer, axis]), wide=True, pick=UNTOLD)
        return Data([*piece.axes[:index], new_axis(kind=COLUMNS), *piece.axes[index + 1 :]], [made], piece.pandas)
    own = [read for read in piece.reads if read.moves_with(symbol)]
    summarises = any(read.statistic for read in own) and not any(read.moves_with(axis.symbol) for read in own)
    if axis.length == ONE or (summarises and piece.is_frame):
        flat = piece.where({axis.symbol: ZERO})
        return flat.shaped(
            [*flat.axes[:index], outer._replace(kind=axis.kind if index else SAMPLES), *flat.axes[index + 1 :]]
        )
    moving = next((read for read in piece.reads if read.moves_with(axis.symbol)), None)
    if moving is None or axis.length.integer != moving.last.weight(symbol):
        return piece  # one piece stands for all: the loop's symbol stays free
    whole = piece.each_read(
        lambda r: r.where({symbol: ZERO}) if r.moves_with(axis.symbol) else r.over(symbol, ZERO, stream.count - 1)
    )
    longer = axis._replace(length=stream.count * axis.length.const)
    return whole.shaped([*whole.axes[:index], longer, *whole.axes[index + 1 :]])


def elements(data: Data) -> list[Any]:
    """What iterating over an array yields."""
    if not data.axes:
        return [data]
    axis = data.axes[0]
    if axis.is_columns:
        return [columns.with_columns(data, [column], keep_axis=False) for column in data.columns]
    if axis.merged:
        return [data.shaped([*axis.merged, *data.axes[1:]])]
    if axis.length == ONE:
        return [rows.replace_axis(data, 0, [], ZERO)]
    return [Stream(axis.length, lambda position: rows.replace_axis(data, 0, [], position))]


def mapped(entries: list[Any], change: Callable[[Any], Any]) -> list[Any]:
    """`change` applied to every element."""

    def lazily(stream: Stream) -> Stream:
        return Stream(stream.count, lambda position: change(stream.element(position)))

    return [lazily(entry) if isinstance(entry, Stream) else change(entry) for entry in entries]


def component(entries: list[Any], key: Any, at: Site) -> list[Any]:
    """The same item of every element."""

    def part(stream: Stream) -> Stream:
        if stream.loop is None or not isinstance(stream.template, Lookup):
            return Stream(stream.count, lambda position: at.vm.item(stream.element(position), key, at))
        value, loop = at.vm.item(stream.template, key, at), stream.loop  # spares moving all of a record's fields
        return Stream(stream.count, lambda position: substitute(value, {loop.symbol: loop.first + position}))

    return [part(entry) if isinstance(entry, Stream) else at.vm.item(entry, key, at) for entry in entries]


def typical(entries: list[Any]) -> Any:
    return next((entry.sample()[1] if isinstance(entry, Stream) else entry for entry in entries), None)


def collate(entries: list[Any], at: Site) -> Any:
    """Samples as one batch: a tuple or dict of arrays if each sample is a tuple or dict."""
    first = typical(entries)
    if isinstance(first, Lookup):
        return Lookup({key: collate(component(entries, key, at), at) for key in first.entries})
    if isinstance(first, Items) and first.is_concrete and (first.kind == "tuple" or len(first.entries) <= 3):
        parts = [component(entries, index, at) for index in range(len(first.entries))]
        return first.like([collate(part, at) for part in parts])
    return stack(entries, at)


def each_array(value: Any, change: Callable[[Data], Any]) -> Any:
    """`change` applied to every array in a structure."""
    if isinstance(value, Items):
        return value.like(mapped(value.entries, lambda entry: each_array(entry, change)))
    if isinstance(value, Lookup):
        return Lookup({key: each_array(entry, change) for key, entry in value.entries.items()})
    data = known_data(value)
    return value if data is None else change(data)


def along_its_row(data: Data, at: Site) -> Data:
    """One row of a wide table, or its column totals, turns out to be a series: time runs along the file's columns."""
    if (
        [axis.kind for axis in data.axes] == [COLUMNS]
        and all(column.wide for column in data.columns)
        and any(data.reads)
    ):
        series = columns.with_columns(table := relaid(data, at), list(table.columns), keep_axis=False)
        series.pandas = data.pandas
        data.become(series)
    return data


def relaid(data: Data, at: Site) -> Data:
    """A pivot or a transpose makes a new table. It is as good as a file, unless it hides features built before."""
    result = lost(at, [data])
    if not any(
        read.spreads or read.steps_of("lead") or read.table.kind in ("lost", "parameter") for read in data.reads
    ):
        result.columns[0].reads[0].table.kind = "file"
    return result
