"""Which row a target belongs to: the latest that its label reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from leakguard.static.arrays.column_names import UNTOLD
from leakguard.static.arrays.rows import is_long
from leakguard.static.domain.affine import ZERO, Affine, always, bound
from leakguard.static.domain.data import SAMPLES, Axis, Column, Data
from leakguard.static.domain.facts import Fact, Training
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import BACKWARD, DATA_SPREADS, Read, Spread, Table


class Label(NamedTuple):
    """One target column, as far as it reads one table."""

    read: Read
    row: Affine
    picks: list[Pick]  # the columns that it reads on that row
    earliest: Affine  # the row might be this one instead
    column: int
    start: Affine | None = None  # the first row that it reads, if it is computed from several

    @property
    def table(self) -> Table:
        return self.read.table


def moving_axes(data: Data) -> list[Axis]:
    """The axes along which the rows change, samples first."""
    axes = [axis for axis in data.row_axes if any(read.moves_with(axis.symbol) for read in data.reads)]
    return sorted(axes, key=lambda axis: not holds_samples(axis))


def holds_samples(axis: Axis) -> bool:
    return axis.kind == SAMPLES or is_long(axis)


def is_pooled(read: Read, axes: list[Axis]) -> bool:
    """Whether a read is a statistic that all samples share, given the moving axes of its array."""
    if read.statistic is None:
        return False
    return not read.moves_with(axes[0].symbol) if axes else not (read.first.variables and read.last.variables)


def own_reads(data: Data) -> list[Read]:
    axes = moving_axes(data)
    return [read for read in data.reads if not is_pooled(read, axes)]


def pooled_reads(data: Data) -> list[Read]:
    axes = moving_axes(data)
    return [read for read in data.reads if is_pooled(read, axes)]


def last_row(read: Read) -> Affine:
    """Padding beyond the end of a piece reads no further than that end."""
    row = read.last
    for spread in read.spreads:
        if spread.step.kind == "clamp" and always(row - spread.limit):
            row = spread.limit
    return row


def labels_of(data: Data) -> list[Label]:
    axes = moving_axes(data)
    return [label for index, column in enumerate(data.columns) for label in _labels(column, index, axes)]


def _labels(column: Column, index: int, axes: list[Axis]) -> list[Label]:
    by_table: dict[Table, list[Read]] = {}
    for read in column.reads:
        if not is_pooled(read, axes):
            by_table.setdefault(read.table, []).append(read)
    found = []
    for reads in by_table.values():
        if not any(read.last.variables for read in reads):  # the same for every sample
            continue
        reads = [read for read in reads if not read.is_date] or reads
        latest = latest_of(reads)
        sure = [read for read in reads if read.sure]
        main = latest_of(sure) if sure else latest
        row = last_row(latest)
        earliest = last_row(main) if sure and column.pick is not UNTOLD else earliest_of([r.first for r in reads])
        picks = list(dict.fromkeys(read.pick for read in sure or reads if last_row(read) == last_row(main)))
        if column.width and sure and not main.steps_of("feature", "derived"):  # each of its rows is a target
            found += [Label(main, main.first, picks, main.first, ~index), Label(main, row, picks, row, index)]
        else:
            start = earliest_of([read.first for read in sure if read.pick in picks]) if sure else None
            found.append(Label(main if last_row(main) == row else latest, row, picks, earliest, index, start))
    return found


def latest_of(reads: list[Read]) -> Read:
    best = reads[0]
    for read in reads[1:]:
        gain = last_row(read) - last_row(best)
        if gain != ZERO and always(gain):
            best = read
    return best


def earliest_of(rows: list[Affine]) -> Affine:
    best = rows[0]
    for row in rows[1:]:
        best = row if always(best - row) else best
    return best


def over(form: Affine, axes: list[Axis], upward: bool) -> Affine:
    for axis in reversed(axes):
        form = form.extreme(axis.symbol, ZERO, axis.length - 1, upward)
    return form


def _reversed_tables(training: Training) -> Iterator[Table]:
    """Samples may merely be listed last to first; then their inputs still lie before their targets."""
    for target in training.targets[:1]:
        for axis in moving_axes(target)[:1]:
            for label in labels_of(target):
                if label.row.weight(axis.symbol) < 0 and not label.read.steps_of("descending"):
                    row = label.read.first.where(dict.fromkeys(label.read.first.variables, ZERO))
                    starts = [r.first for data in training.inputs for r in own_reads(data) if r.table is label.table]
                    if not any(always(row - start.where(dict.fromkeys(start.variables, ZERO)) - 1) for start in starts):
                        yield label.table


def orient(facts: list[Fact]) -> None:
    """A file that is reversed before use was saved newest first, unless the code sorted it so by date."""
    backward = {table for fact in facts if isinstance(fact, Training) for table in _reversed_tables(fact)}

    def flip(read: Read) -> Read:
        if read.table not in backward:
            return read
        end = read.table.length - 1
        ahead = [s for s in read.spreads if s.step.kind in DATA_SPREADS and s.step.detail is not BACKWARD]
        spreads = tuple(Spread(s.step, s.ahead, end) for s in ahead)
        steps = tuple(s._replace(kind="feature") if s.detail is BACKWARD else s for s in read.steps)
        return read._replace(first=end - read.last, last=end - read.first, spreads=spreads, steps=steps)

    arrays = {id(data): data for fact in facts for data in fact.arrays()} if backward else {}
    for data in arrays.values():
        data.become(data.each_read(flip))


def constant(form: Affine, axes: list[Axis], upward: bool) -> int | None:
    return bound(over(form, axes, upward), upward).integer
