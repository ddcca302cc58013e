"""Dates as row numbers, and the masks that comparisons make."""

from __future__ import annotations

import re
from typing import Any

from leakguard.static.arrays.convert import known_data
from leakguard.static.domain.affine import CUT, SIZE, ZERO, Affine, Symbol, always, fresh, plain, sometimes
from leakguard.static.domain.data import Axis, Data, Mask
from leakguard.static.domain.reach import Part, Step
from leakguard.static.domain.values import HOLE, Call, Site, Unknown, key_of, number_of

_DATE = re.compile(r"\s*(?:(?:1[89]|2[01])\d\d(?:[-/.]?\d\d?){0,2}|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:[ T][\d:]+)?\s*")
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def is_date(value: Any) -> bool:
    return isinstance(value, str) and _DATE.fullmatch(value) is not None


def _literal(numbers: list[int], at: Site) -> Affine:
    stamp = (*numbers, *(0, 1, 1, 0, 0, 0)[len(numbers) :])
    symbol: Symbol = at.vm.remember(
        ("date", stamp), lambda: Symbol(CUT, rank=stamp if 1000 < stamp[0] < 3000 else None)
    )
    return symbol.form


def row_of(value: Any, at: Site) -> Affine | None:
    """The row that a date or an index label stands for."""
    if is_date(value):
        return _literal([int(number) for number in re.findall(r"\d+", value)], at)
    if isinstance(value, str):
        return fresh(CUT)
    if isinstance(value, Unknown) and value.data is None and value.number is None and value.loop is None:
        value.number = fresh(CUT)
    data = known_data(value)
    if data is None or data.counter is not None:
        return number_of(data or value)
    reads = list(data.reads)
    exact = len(reads) == 1 and not data.row_axes and reads[0].first == reads[0].last
    return reads[0].last if exact else None


def row_in(data: Data, value: Any, at: Site) -> Affine | None:
    """A date from another file may fall on any row of this one."""
    row, date = row_of(value, at), known_data(value)
    sources = {read.table for read in date.reads if read.table.kind == "file"} if date else set()
    if row is None or row.variables or not sources or any(read.table in sources for read in data.reads):
        return row
    cut: Affine = at.vm.remember(("foreign date", frozenset(sources), row - row.const), lambda: fresh(CUT))
    return cut + row.const


def moment(call: Call) -> Any:
    """`Timestamp("2020-01-01")` or `datetime(2020, 1, 1)`."""
    if call.name == "strptime" and (text := known_data(call.arg(0))):
        return text.each_read(lambda read: read._replace(calendar=True))
    if call.args and all(isinstance(value, int) for value in call.args):
        return _literal(call.args[:6], call.at)
    return row_of(call.arg(0), call.at) or call.unknown()


def duration(call: Call) -> Any:
    """A number of rows that is not known, but is the same for the same unit."""
    unit, amount = next(iter(call.kwargs.items()), (call.arg(1, default=call.name), call.arg(0, default=1)))
    if unit == "unit":
        unit, amount = amount, call.arg(0, default=1)
    count = number_of(amount)
    if count is None or count.terms:
        return call.at.vm.remember(("duration", key_of(unit), count or key_of(amount)), lambda: fresh(SIZE))
    return plain(call.at.vm.remember(("duration", key_of(unit)), lambda: fresh(SIZE)) * count.const)


def between(axis: Axis, origin: Affine, start: Affine | None, stop: Affine | None) -> Mask:
    """The positions from row `start` up to row `stop`, on an axis whose first position is row `origin`."""
    first, end = (None if row is None else row - origin for row in (start, stop))
    if first is not None and sometimes(first) is False:
        first = None
    if end is not None and always(end - axis.length) and (axis.length.is_large or not end.is_large):
        end = None
    return Mask(first, end)


def threshold(name: str, data: Data, other: Any, flipped: bool, at: Site) -> Mask | None:
    """What `data < other` selects: a range if the data is time, or else a side of a division."""
    read = next((read for read in data.reads if not read.statistic), None)
    partner = known_data(other)
    if not data.row_axes:
        return None
    name = _MIRRORED.get(name, name) if flipped else name
    if read is None:  # a flag, such as the one that tells the training rows of a joined frame from its test rows
        return _side(name, data.columns[0].name, other) if data.pandas else None
    axis, above = data.row_axes[0], name in ("gt", "ge", "ne")
    value = data.counter or read.last
    ordered = is_date(other) or data.counter is not None or (read.is_date and not isinstance(other, int | float))
    ordered = ordered or (isinstance(other, Affine) and any(symbol.rank for symbol in other.terms))
    ordered = ordered or (
        partner is not None
        and [r.pick for r in partner.reads] == [read.pick]
        and not partner.row_axes
        and (read.is_date or not any(r.steps_of("unique") for r in partner.reads))  # its position is no row
    )
    if ordered and name in _MIRRORED and value.weight(axis.symbol) == 1 and (row := row_in(data, other, at)):
        read.table.temporal |= is_date(other) or (read.is_date and data.counter is None)
        edge, origin = row + (name in ("gt", "le")), value.where({axis.symbol: ZERO})
        return between(axis, origin, edge, None) if above else between(axis, origin, None, edge)
    if read.table.kind == "random" and all(r.table.kind == "random" for r in data.reads):
        return Mask(parts=frozenset({Part(read.table, above, Step("shuffle", read.table.at, "draws a random subset"))}))
    return _side(name, data.columns[0].name or read.pick, other)


def _side(name: str, column: Any, other: Any) -> Mask:
    kind = "equal" if name in ("eq", "ne") else "after" if name in ("gt", "le") else "from"
    limit = object() if isinstance(other, str) and HOLE in other else key_of(other)
    return Mask(parts=frozenset({Part((kind, column, limit), name in ("gt", "ge", "ne"))}))
