"""Arrays that meet: arithmetic, concatenation and the two sides of a branch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from leakguard.static.arrays import columns, rows
from leakguard.static.arrays.column_names import UNTOLD
from leakguard.static.domain.affine import ONE, ZERO, Affine
from leakguard.static.domain.data import COLUMNS, SAMPLES, Axis, Column, Data, new_axis
from leakguard.static.domain.reach import Part, Read, Step, distinct
from leakguard.static.domain.values import Site

MOST_COLUMNS = 64  # a window of up to this many steps can become as many columns


def align(base: Data, other: Data, leading: bool = False) -> Data:
    """`other` with its positions renamed to those of `base`. Axes without a partner are collapsed."""
    mine, theirs = base.row_axes, other.row_axes
    if len(mine) == len(theirs) or leading:
        pairs = list(zip(mine, theirs, strict=False))
    else:
        pairs = [(a, b) for a, b in _broadcast(base, other) if a in mine and b in theirs]
    renaming = {leaf.symbol: ZERO for leaf in other.leaves if leaf.length == ONE}
    by_label = base.pandas and other.pandas and shares_table(base, other)
    for axis, partner in pairs:
        renaming[partner.symbol] = axis.symbol.form
        if by_label and axis.origin and partner.origin:
            label = axis.origin + axis.symbol.form * axis.stride
            renaming[partner.symbol] = (label - partner.origin) * (1 / partner.stride)
    if alone := [axis for axis in theirs if axis.symbol not in renaming]:
        other = rows.squash(other, alone).each_read(Read.doubted)
    if all(symbol.form == form for symbol, form in renaming.items()):
        return other
    return other.where(renaming)


def shares_table(one: Data, other: Data) -> bool:
    return not {read.table for read in one.reads}.isdisjoint(read.table for read in other.reads)


def _broadcast(base: Data, other: Data) -> list[tuple[Axis, Axis]]:
    mine, theirs = base.leaves, other.leaves
    batches = len(base.axes) == len(other.axes) > 1 and base.axes[0].length == other.axes[0].length
    if batches and (len(base.axes) > 2 or base.axes[0].kind == SAMPLES):
        return list(zip(base.axes, other.axes, strict=True))
    if base.pandas and other.pandas:
        return list(zip(base.row_axes, other.row_axes, strict=False))
    if (
        mine
        and theirs
        and mine[-1].is_columns
        and theirs[-1] in other.row_axes
        and theirs[-1].length != mine[-1].length
    ):
        mine = mine[:-1]
    elif mine and theirs and theirs[-1].is_columns and mine[-1] in base.row_axes and len(theirs) > 1:
        theirs = theirs[:-1]
    return list(zip(reversed(mine), reversed(theirs), strict=False))


def elementwise(operands: list[Data]) -> Data:
    """Each position reads what it read in any operand."""
    base = max(operands, key=lambda d: (any(d.reads), len(d.row_axes), len(d.axes), d.column_axis is not None))
    for other in operands:
        base = _widened(base, other)
    result = Data(base.axes, base.columns, any(data.pandas for data in operands))
    for other in operands:
        if other.columns is not base.columns and any(other.reads):
            placed = align(base, other)
            by_name = base.is_frame and other.is_frame and len(placed.columns) != len(result.columns)
            result.columns = _matched(result, placed) if by_name else _paired(result.columns, placed.columns)
    if len(result.columns) > 1 and result.column_axis is None:
        result = as_table(result)
    origins = [data.axes[0].origin for data in operands if data.pandas and data.axes and shares_table(base, data)]
    early = min(
        [0, *((origin - base.axes[0].origin).integer or 0 for origin in origins if origin and base.axes[0].origin)]
    )
    if early:  # pandas takes the union of the labels
        axis = result.axes[0]
        result = rows.replace_axis(
            result,
            0,
            [axis._replace(length=axis.length - early, origin=(axis.origin or ZERO) + early)],
            axis.symbol.form + early,
        )
    return result


def _widened(base: Data, other: Data) -> Data:
    """Broadcasting between two tables, as in `sin(steps + phases[:, None])`, stretches an axis of length 1."""
    if other is base or base.pandas or len(other.axes) > len(base.axes) or shares_table(base, other):
        return base
    pairs = zip(reversed(base.axes), reversed(other.axes), strict=False)
    wider = {
        mine: new_axis(theirs.length)
        for mine, theirs in pairs
        if mine.length == ONE and theirs in other.row_axes and other.mentions(theirs.symbol)
    }
    stretches = wider and all(axis.length != own.length for axis in wider.values() for own in base.row_axes)
    return (
        base.where({axis.symbol: ZERO for axis in wider}).shaped(wider.get(axis, axis) for axis in base.axes)
        if stretches
        else base
    )


def outer(one: Data, other: Data) -> tuple[list[Axis], Affine, Affine] | None:
    """Broadcast two arrays of row numbers: the axes of the result, and both values on them."""
    if one.counter is None or other.counter is None:
        return None
    rank = max(len(one.axes), len(other.axes))
    padded = [[new_axis(ONE)] * (rank - len(data.axes)) + list(data.axes) for data in (one, other)]
    axes = [new_axis((a if a.length != ONE else b).length) for a, b in zip(*padded, strict=True)]
    first, second = (
        counter.where(
            {old.symbol: ZERO if old.length == ONE else new.symbol.form for old, new in zip(own, axes, strict=True)}
        )
        for counter, own in zip((one.counter, other.counter), padded, strict=True)
    )
    return axes, first, second


def _paired(mine: tuple[Column, ...], theirs: tuple[Column, ...]) -> tuple[Column, ...]:
    if len(mine) == 1 and len(theirs) > 1:
        mine, theirs = theirs, mine
    if len(mine) != len(theirs):
        theirs = (theirs[0] if len(theirs) == 1 else columns.as_one(theirs).doubted(),) * len(mine)
    return tuple(a.holding(distinct(a.reads + b.reads)) for a, b in zip(mine, theirs, strict=True))


def either(taken: Data, other: Data) -> Data:
    """After a branch that cannot be decided: findings follow `taken`, and a clean verdict needs both."""
    if len(taken.row_axes) != len(other.row_axes) or not any(taken.reads):
        return taken if any(taken.reads) else other
    known = {(read.table, read.pick, read.last, read.spreads) for read in taken.reads}
    extra = [r for r in align(taken, other).reads if (r.table, r.pick, r.last, r.spreads) not in known]
    tables = {read.table for read in taken.reads}
    extra = [r for r in extra if r.table in tables or r.table.kind == "lost" or len(r.steps) > len(r.steps_of("index"))]
    if not extra:
        return taken
    result = taken.copy()
    result.columns = taken.also(read.doubted() for read in extra).columns
    return result


def as_table(data: Data, index: int = -1) -> Data:
    """Make an axis the column axis. The steps of a window become one column each."""
    index = index if index < len(data.axes) else -1
    if data.column_axis is not None and data.axes[index].is_columns:
        return data
    if len(data.axes) < 2 and index == -1 and (data.row_axes or not data.axes):
        return data.shaped([*data.axes, new_axis(kind=COLUMNS)])
    axis = data.axes[index]
    size = axis.length.integer
    if size is not None and size <= MOST_COLUMNS and not axis.merged:
        made = [columns.as_one(data.where({axis.symbol: Affine(step)}).columns) for step in range(size)]
    else:
        made = [Column(rows.collapse(data, [axis]), wide=True, pick=UNTOLD)]
    axes = [new_axis(kind=COLUMNS) if a is axis else new_axis(ONE) if a.is_columns else a for a in data.axes]
    return Data(axes, made, data.pandas)


def side_by_side(pieces: list[Data], index: int = -1) -> Data:
    tables = [as_table(piece, index if len(piece.axes) > 1 else -1) for piece in pieces]
    base = max(tables, key=lambda data: (any(data.reads), len(data.row_axes)))
    made = [column for table in tables for column in align(base, table).columns]
    result = columns.with_columns(base, made)
    result.pandas = any(piece.pandas for piece in pieces)
    return result


def concatenate(pieces: list[Data], index: int, at: Site) -> Data:
    pieces = [
        piece for piece in pieces if piece.axes and not (piece.is_empty and (index == 0 or not piece.pandas))
    ] or pieces[:1]
    base = max(pieces, key=lambda data: (any(data.reads), len(data.axes)))
    if len(pieces) == 1 or not base.axes:
        return base.copy()
    index = min(index, len(base.axes) - 1) % len(base.axes)
    axis = base.axes[index]
    is_last = index == len(base.axes) - 1 and index > 0
    if index == len(base.axes) - 1 and any(p.axes[-1].merged and not rows.is_long(p.axes[-1]) for p in pieces):
        return side_by_side(
            [as_table(piece, len(piece.axes) - 1) for piece in pieces]
        )  # a flattened window, as features
    if axis.is_columns or (is_last and not _continues(pieces, index)):
        return side_by_side(pieces, index)
    return _end_to_end(base, [piece for piece in pieces if len(piece.axes) > index], index, at)


def _continues(pieces: list[Data], index: int) -> bool:
    """Whether pieces on their last axis are steps of one sequence, rather than features."""
    if any(len(piece.axes) <= index or piece.axes[index].is_columns for piece in pieces):
        return False
    picks = {(read.table, read.pick) for piece in pieces for read in piece.reads if not read.statistic}
    return len(picks) == 1 and any(piece.axes[index].length != ONE for piece in pieces)


def _end_to_end(base: Data, pieces: list[Data], index: int, at: Site) -> Data:
    axis = base.axes[index]
    whole_sets = index == 0 and any(
        rows.is_long(p.axes[0]) or (p.axes[0].kind == SAMPLES and len(p.axes) > 1) for p in pieces
    )
    position, offset, apart = axis.symbol.form, ZERO, False
    merged: Data | None = None
    for piece in pieces:
        own = piece.axes[index]
        placed = _placed(base, piece, index, position - offset)
        if merged is None or not any(merged.reads):
            merged = placed
        elif (
            not any(placed.reads)
            or _rows_of(placed) <= _rows_of(merged)
            or not (whole_sets and shares_table(merged, placed))
        ):
            if not whole_sets and not _rows_of(merged) <= _rows_of(placed):
                merged = clamped(merged, axis, offset - 1, at)
            merged = merged.having(_matched(merged, placed))
        elif _lies_later(placed, merged) or (own.length.is_large and _leads_in(merged, placed, offset)):
            # Rows may be missing in between, so the last piece says where it all ends.
            merged = placed.also(read for read in merged.reads if read.statistic or read.run)
        else:  # more samples of the same rows: the first piece speaks for them
            merged, apart = merged.also(read for read in placed.reads if read.run), True
            continue
        offset += own.length
    assert merged is not None
    axes = [
        *base.axes[:index],
        Axis(axis.symbol, offset, axis.kind, pieces[0].axes[index].origin),
        *base.axes[index + 1 :],
    ]
    result = Data(axes, merged.columns, base.pandas)
    return rows.tagged(result, 0, frozenset({Part(at, "pieces")})) if apart else result


def _placed(base: Data, piece: Data, index: int, position: Affine) -> Data:
    own = piece.axes[index]
    if own.length == ONE:  # so that slicing this element off again leaves its row behind
        piece = piece.each_read(
            lambda r: (
                r
                if r.statistic or r.moves_with(own.symbol)
                else r._replace(first=r.first + own.symbol.form, last=r.last + own.symbol.form)
            )
        )
    renaming = {b.symbol: a.symbol.form for a, b in zip(base.axes, piece.axes, strict=False)}
    return piece.where({**renaming, own.symbol: position})


def _rows_of(data: Data) -> set[object]:
    return {(read.table, read.last) for read in data.reads if not read.statistic}


def _lies_later(piece: Data, earlier: Data) -> bool:
    mine, theirs = ([read for read in data.reads if not read.statistic] for data in (piece, earlier))
    gaps = {
        (a.last - b.last).integer if (a.table, a.within) == (b.table, b.within) else None
        for a, b in zip(mine, theirs, strict=False)
    }
    return len(mine) == len(theirs) and len(gaps) == 1 and (gaps.pop() or 0) > 0


def _leads_in(earlier: Data, piece: Data, length: Affine) -> bool:
    """A few rows from the end of one subset, put before another to fill its first window."""
    subsets = [{read.within for read in data.reads if not read.statistic} for data in (earlier, piece)]
    return not length.is_large and subsets[0] != subsets[1]


def _matched(one: Data, other: Data) -> tuple[Column, ...]:
    """The columns of two arrays, laid on each other: those of frames by name."""
    if not (one.is_frame and other.is_frame):
        return _paired(one.columns, other.columns)
    own = {column.name for column in one.columns}
    extra = [column for column in other.columns if column.name is not None and column.name not in own]
    return (*_with_namesakes(one.columns, other), *_with_namesakes(extra, one))


def _with_namesakes(wanted: Iterable[Column], frame: Data) -> Iterator[Column]:
    by_name = {column.name: [column] for column in frame.columns}
    by_name[None] = rest = [column for column in frame.columns if column.name is None]
    for column in wanted:
        namesakes = by_name[column.name] if column.name in by_name else rest and columns.named(frame, column.name)
        yield column.holding(distinct(column.reads + columns.as_one(namesakes).reads))


def clamped(data: Data, axis: Axis, end: Affine, at: Site) -> Data:
    """Positions after `end` on an axis are padding, so no read goes past what `end` reads."""
    step = Step("clamp", at)
    return data.along(axis, lambda read: read.spreading(step, ZERO, read.last.extreme(axis.symbol, ZERO, end, True)))


def padded(data: Data, index: int, before: Affine, after: Affine, at: Site) -> Data:
    axis = data.axes[index]
    if axis.is_columns or axis.merged:
        return data.copy()
    source = data if after == ZERO else clamped(data, axis, axis.length - 1, at)
    longer = Axis(axis.symbol, axis.length + before + after, axis.kind)
    return rows.replace_axis(source, index, [longer], axis.symbol.form - before)
