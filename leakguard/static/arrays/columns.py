"""Choosing, dropping and assigning columns, by name or by position."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import Any

from leakguard.static.arrays.column_names import UNTOLD, OtherNames, listed, same_name
from leakguard.static.domain.affine import ONE, SIZE, ZERO, Affine, fresh
from leakguard.static.domain.data import COLUMNS, Column, Data, new_axis
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Read, distinct
from leakguard.static.domain.values import HOLE, Items, Unknown, Value, is_known_text, number_of

WIDEST_FRAME = 400  # columns that are followed one by one


def with_columns(data: Data, columns: list[Column], keep_axis: bool = True) -> Data:
    index = data.column_axis
    axes = list(data.axes)
    if len(columns) > WIDEST_FRAME:
        columns = [
            *columns[: WIDEST_FRAME // 2],
            _untold(columns[WIDEST_FRAME // 2 : -WIDEST_FRAME // 4]),
            *columns[-WIDEST_FRAME // 4 :],
        ]
    if index is not None:
        axes[index : index + 1] = [new_axis(kind=COLUMNS)] if keep_axis else []
    return Data(axes, columns if keep_axis else [as_one(columns)], data.pandas)


def _untold(columns: list[Column]) -> Column:
    return Column(distinct(read for column in columns for read in column.reads), wide=True, pick=UNTOLD)


def as_one(columns: list[Column] | tuple[Column, ...]) -> Column:
    if len(columns) == 1:
        return columns[0]._replace(wide=False, floating=False)
    return Column(distinct(read for column in columns for read in column.reads))


def named(data: Data, name: Any) -> list[Column]:
    """The columns that a name, a formatted name or an unknown key refers to."""
    if isinstance(name, OtherNames):
        return _others(data, name)
    exact = [column for column in data.columns if column.name == name]
    found = exact[:1] or [column for column in data.columns if same_name(column.name, name)]
    if found:
        return [column.present() for column in exact[:1] if is_known_text(name)] or [
            _matched_by(name, c) for c in found
        ]
    rest = [c for c in data.columns if c.name is None and not (c.pick and name in c.pick.dropped)]
    guessed = [] if is_known_text(name) else [c for c in data.columns if c.name is not None]
    if not rest:
        guessed = list(data.columns)
    elif (
        len({(r.last, len(r.spreads)) for column in rest for r in column.reads if not r.statistic}) > 1
        and len(rest) > 1
    ):
        guessed, rest = guessed + rest[1:], [rest[0].doubted()]
    chosen = _narrowed(rest[0], Pick(name=name), False) if rest else Column()
    chosen = chosen.present() if len(rest) == 1 and not guessed else chosen
    for read in chosen.reads:
        read.table.named.add(name)
    doubts = [read.doubted() for column in guessed for read in column.reads]
    return [Column(distinct([*chosen.reads, *doubts]), name, False, chosen.pick, floating=True)]


def _matched_by(name: Any, column: Column) -> Column:
    """`load_mean`, of the columns that `add_suffix("_mean")` named, is the one that was `load`."""
    if not (is_known_text(name) and column.wide and column.name.count(HOLE) == 1) or column.pick in (None, UNTOLD):
        return column
    prefix, suffix = column.name.split(HOLE)
    return _narrowed(column, Pick(name=name.removeprefix(prefix).removesuffix(suffix)), False)._replace(name=name)


def _others(data: Data, names: OtherNames) -> list[Column]:
    pick = names.column.pick
    rest = [column for column in data.columns if column.name is None]
    if pick is not None:
        rest = [_narrowed(c, pick.without(list(c.pick.dropped)), names.column.wide) if c.pick else c for c in rest]
    if not rest:
        return [column.doubted() for column in data.columns]
    own = not names.tables or any(read.table in names.tables for column in rest for read in column.reads)
    return rest if names.sure and own else [column.perhaps() for column in rest]


def _narrowed(column: Column, pick: Pick, wide: bool) -> Column:
    if column.pick is UNTOLD:
        return column.doubted()._replace(wide=wide, width=None)
    if column.pick is None or column.pick.name is not None:
        return column._replace(wide=wide)
    return column.repicked(pick, wide)


def select(data: Data, key: Any) -> Data:
    """`frame[key]` for a name or a list of names."""
    columns = [column for name in listed(key) for column in named(data, name)]
    if isinstance(key, Unknown):  # one name or many
        return with_columns(data, [columns[0]._replace(wide=True)])
    if not isinstance(key, Items):
        return with_columns(data, columns, keep_axis=False)
    columns = [column._replace(floating=False) for column in columns]
    return with_columns(data, columns if key.sure else [column.perhaps() for column in columns])


def mentioned(data: Data, formula: str) -> Data:
    """The columns that a formula names, as against its functions, modules and `@variables`."""
    return select(data, Items(re.findall(r"(?<![@.\w])[^\W\d]\w*\b(?![.(])", formula)))


def drop(data: Data, key: Any) -> Data:
    names = listed(key)
    literal = [name for name in names if not isinstance(name, OtherNames)]
    vague = isinstance(key, Items) and not key.sure
    present = {column.name for column in data.columns}
    patterns = [name for name in (*literal, *present) if not _is_whole(name)]
    gone = (
        present.intersection(literal)
        if not patterns
        else {n for n in present if any(same_name(n, name) for name in literal)}
    )
    unseen = [name for name in literal if name not in present and not any(same_name(name, other) for other in gone)]
    vague = vague or any(isinstance(n, Value) and all(c.name is not n for c in data.columns) for n in literal)
    kept = []
    for column in data.columns:
        if column.name is not None and column.name in gone:
            only_some = column.wide and not _is_whole(column.name) and all(map(_is_whole, literal))
            kept += [column.perhaps()] if only_some else []
            continue
        if unseen and column.name is None and not column.wide and any(read.is_date for read in column.reads):
            continue  # the index that `reset_index` made a column of, under a name that is not known
        if column.name is None and column.wide and column.pick is not None and column.pick is not UNTOLD:
            others = [name.column.pick for name in names if isinstance(name, OtherNames)]
            if column.pick in others and not vague:
                continue
            others = [] if vague else others
            replaced = [name for name in gone if any(name in read.table.named for read in column.reads)]
            column = column.repicked(column.pick.without(unseen + replaced + others), True)
        kept.append(column.perhaps() if vague and column.name is not None else column)
    return with_columns(data, kept)


def assign(data: Data, name: Any, value: Column) -> Data:
    """`frame[name] = value`, where the value is on the frame's own axes."""
    if isinstance(name, OtherNames):
        for spared in sorted(n for n in (name.column.pick or Pick()).dropped if isinstance(n, str)):
            if any(c.name is None and c.pick and spared not in c.pick.dropped for c in data.columns) and all(
                c.name != spared for c in data.columns
            ):
                data = assign(data, spared, named(data, spared)[0])
        return data.having(c.holding(_repick(value, c)) if c.name is None else c for c in data.columns)
    many = isinstance(name, str) and HOLE in name
    column = Column(value.reads, name, many, UNTOLD if many else None)
    columns = list(data.columns)
    for index, other in enumerate(columns):
        if other.name == name:
            reads = distinct(other.reads + value.reads) if many else value.reads
            columns[index] = column._replace(reads=reads, floating=other.floating)
            return data.having(columns)
    replaces = any(name in read.table.named for other in columns if other.name is None for read in other.reads)
    kept = drop(data, name).columns if replaces else [c for c in columns if c.reads or c.name is not None]
    return with_columns(data, [*kept, column._replace(floating=replaces)])


def _is_whole(name: Any) -> bool:
    return not (isinstance(name, str) and HOLE in name)


def _repick(value: Column, column: Column) -> tuple[Read, ...]:
    """The part of a value for all unnamed columns that belongs to one group of them."""
    tables = {read.table for read in column.reads}
    reads = [read for read in value.reads if read.table in tables or read.pick.name is not None]
    return (
        tuple(r._replace(pick=column.pick) if column.pick and r.pick.name is None else r for r in reads) or column.reads
    )


def renamed(data: Data, names: list[Any]) -> Data:
    """`frame.columns = names`."""
    columns = [column for column in data.columns if not column.floating]
    wide = [index for index, column in enumerate(columns) if column.wide]
    if any(isinstance(name, OtherNames) for name in names):
        if [isinstance(name, OtherNames) for name in names] != [column.wide for column in data.columns]:
            return data
        pairs = zip(data.columns, names, strict=True)
        return data.having(c if isinstance(name, OtherNames) else c._replace(name=name) for c, name in pairs)
    if len(names) == len(data.columns) and (len(columns) == len(names) or not wide):
        if all(name == HOLE or isinstance(name, Unknown) for name in names):
            return data  # each name was tidied in a way that is not known
        return data.having(
            c._replace(name=name, floating=False, wide=c.wide and (c.pick is UNTOLD or not _is_whole(name)))
            for c, name in zip(data.columns, names, strict=True)
        )
    if len(wide) > 1 or len(names) > 200 or not all(map(_is_whole, names)):
        return data.having(column._replace(name=None) for column in data.columns)
    edge = wide[0] + len(names) - len(columns) + 1 if wide else len(names)
    picked = [as_one(at_position(data.columns, i if i < edge else i - len(names), edge)) for i in range(len(names))]
    return with_columns(data, [column._replace(name=name) for column, name in zip(picked, names, strict=True)])


def _by_certainty(columns: tuple[Column, ...]) -> tuple[list[Column], list[Column]]:
    """The columns whose order is known, and those that lie somewhere among the file's own."""
    if not any(column.wide for column in columns):
        return list(columns), []
    return [column for column in columns if not column.floating], [column for column in columns if column.floating]


def at_position(columns: tuple[Column, ...], position: Any, known_width: int = 0) -> list[Column]:
    """One column, then the doubted ones that the position could mean instead."""
    fixed, others = _by_certainty(columns)
    if not isinstance(position, int):
        if len(fixed) > 1:
            return [column.doubted() for column in columns]
        remaining = position
    else:
        fixed, skip = (fixed, position) if position >= 0 else (fixed[::-1], -position - 1)
        while skip and len(fixed) > 1 and not fixed[0].wide:
            fixed, skip = fixed[1:], skip - 1
        others += fixed[1:] if skip and not known_width else []
        remaining = skip if position >= 0 else -skip - 1
    column = fixed[0]
    if not column.wide:
        return [column]
    pick = (column.pick or Pick()).narrowed(remaining)
    return [_narrowed(column, pick, False), *(other.doubted() for other in others)]


def in_range(columns: tuple[Column, ...], start: Any, stop: Any) -> list[Column]:
    """`columns[start:stop]`, where a bound is None, an int or a form."""
    if not start and stop is None:
        return list(columns)
    fixed, floating = _by_certainty(columns)
    floating = [column.doubted() for column in floating]
    if len(fixed) == 1 and fixed[0].wide:
        return [_span(fixed[0], start or None, stop), *floating]
    if any(column.width for column in fixed):
        edges = _edges(fixed)
        if all(end is None or number_of(end) in edges for end in (start, stop)):
            return fixed[edges.get(number_of(start)) : edges.get(number_of(stop))] + floating
    if any(isinstance(end, Affine) for end in (start, stop)):
        return [column.doubted() for column in columns]
    if not any(column.wide for column in fixed):
        return fixed[start:stop] + floating
    if stop is not None:
        fixed = _divide(fixed, stop)[0]
    return (_divide(fixed, start)[1] if start else fixed) + floating


def _edges(columns: list[Column]) -> dict[Affine | None, int]:
    """The positions at which one column ends and the next starts, counted from either end."""
    widths = [(column.width or fresh(SIZE)) if column.wide else ONE for column in columns]
    ends = list(accumulate(widths, initial=ZERO))
    return {end - offset: index for offset in (ends[-1], ZERO) for index, end in enumerate(ends)}


def _span(column: Column, start: Any, stop: Any) -> Column:
    single = isinstance(start or 0, int) and (stop or 0) == (start or 0) + 1
    return _narrowed(column, (column.pick or Pick()).narrowed((start or 0) if single else (start, stop)), not single)


def _divide(columns: list[Column], position: int) -> tuple[list[Column], list[Column]]:
    """The columns before a position, and those from it on. A wide column holds at least one."""
    backward = position < 0
    near: list[Column] = []
    far, count = columns[::-1] if backward else list(columns), abs(position)
    while count and far and not far[0].wide:
        near.append(far.pop(0))
        count -= 1
    if count and far:
        edge = -count if backward else count
        halves = [_span(far[0], None, edge), _span(far[0], edge, None)]
        inner, outer = halves[::-1] if backward else halves
        near += [inner, *(column.doubted() for column in far[1:count])]
        far = [outer, *far[1:]]
    return (far[::-1], near[::-1]) if backward else (near, far)


def position_key(value: Any, width: Affine) -> Any:
    """An index on a column axis as an int where it can be: `width - 1` is -1."""
    form = None if value is None else number_of(value)
    if form is None:
        return None
    if form.integer is not None:
        return form.integer
    from_end = (form - width).integer
    return form if from_end is None else (from_end if from_end < 0 else None)


def slice_names(names: Items, key: Any) -> Any:
    """Index a list of column names by position."""
    columns = tuple(e.column if isinstance(e, OtherNames) else Column(name=e) for e in names.entries)
    width = new_axis().length

    def name(column: Column) -> Any:
        return OtherNames(column) if column.name is None else column.name

    if isinstance(key, slice):
        chosen = in_range(columns, position_key(key.start, width), position_key(key.stop, width))
        return names.like([name(column) for column in chosen])
    found = [name(at_position(columns, position_key(entry, width))[0]) for entry in listed(key)]
    return names.like(found) if isinstance(key, Items) else found[0]
