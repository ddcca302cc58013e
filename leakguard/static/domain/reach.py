"""A value's reach: the rows of the columns that it depends on, and the calls that made it so."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from leakguard.static.domain.affine import LENGTH, SIZE, Affine, Symbol, fresh
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.values import Site

MOST_READS = 96  # in one column; past that, the rest become doubtful rather than slow
BACKWARD = object()  # on a filter that reads ahead only if its table runs oldest first
DATA_SPREADS = ("fill", "filter")  # the other spreads are a model's layers, or padding
MOST_STEPS = 5  # of one kind


class Table:
    """Where rows come from: a file, a download, generated numbers, or a call that could not be followed."""

    __slots__ = ("at", "dates", "kind", "length", "named", "temporal", "text", "twin", "width")

    def __init__(self, at: Site, kind: str = "file", length: Affine | None = None) -> None:
        self.at = at
        self.kind = kind  # file, array, generated, random, parameter, or lost
        self.length = fresh(LENGTH) if length is None else length
        self.temporal = False  # it is lagged, rolled, resampled or ordered by dates somewhere
        self.text = False
        self.width = fresh(SIZE) + 2  # its number of columns, where they are steps
        self.twin: Table | None = None  # the same table, read as one sequence a row
        self.dates: set[Any] = set()  # its columns that hold dates
        self.named: set[Any] = set()  # its columns that the code has read by name
        at.vm.tables.append(self)


class Step(NamedTuple):
    """One call on a value's path.

    `kind` is one of: slice, split, lead, lag, feature, statistic, bar, group, shuffle, fill, filter, or a layer's
    role (recurrent, summary, bidirectional, noncausal, padding, embedding, opaque).
    """

    kind: str
    at: Site
    label: str = ""
    detail: Any = None

    def is_among(self, steps: Iterable[Step]) -> bool:
        return any(step.kind == self.kind and step.at == self.at and step.label == self.label for step in steps)


class Spread(NamedTuple):
    """A fill, filter or layer that also reads `ahead` rows further (None: any number), but never past `limit`."""

    step: Step
    ahead: Affine | None
    limit: Affine


class Part(NamedTuple):
    """Membership of one `side` of a division of rows. A shuffle has a `random` step and no side."""

    key: Any
    side: Any = None
    random: Step | None = None


class Read(NamedTuple):
    """Rows `first .. last` of some columns of a table, as forms over the positions on an array's axes."""

    table: Table
    pick: Pick
    first: Affine
    last: Affine
    steps: tuple[Step, ...] = ()
    spreads: tuple[Spread, ...] = ()
    within: frozenset[Part] = frozenset()
    statistic: Step | None = None  # the rows were reduced to one number
    sure: bool = True  # False when the value may not depend on these rows at all
    calendar: bool = False  # known in advance
    filled: bool = False  # no gap is left for a later fill
    run: Any = None  # the model's run that it came out of
    absent: bool = False  # the only doubt is whether its column is there

    def where(self, values: Mapping[Symbol, Affine]) -> Read:
        first = self.first.where(values)
        last = first if self.last is self.first else self.last.where(values)
        if first is self.first and last is self.last and not self.spreads:
            return self
        spreads = tuple(Spread(s.step, s.ahead, s.limit.where(values)) for s in self.spreads)
        return Read(self.table, self.pick, first, last, self.steps, spreads, *self[6:])

    def over(self, symbol: Symbol, low: Affine, high: Affine) -> Read:
        """All that it reads as `symbol` runs from `low` to `high`."""
        if not self.moves_with(symbol):
            return self
        spreads = tuple(Spread(s.step, s.ahead, s.limit.extreme(symbol, low, high, True)) for s in self.spreads)
        first, last = self.first.extreme(symbol, low, high, False), self.last.extreme(symbol, low, high, True)
        return Read(self.table, self.pick, first, last, self.steps, spreads, *self[6:])

    def moves_with(self, symbol: Symbol) -> bool:
        return symbol in self.last.terms or symbol in self.first.terms

    def after(self, step: Step) -> Read:
        alike = [other for other in self.steps if other.kind == step.kind]
        if any(
            other.at.node is step.at.node and (other.detail is step.detail or other.detail == step.detail)
            for other in alike
        ):
            return self
        steps = self.steps if len(alike) < MOST_STEPS else tuple(s for s in self.steps if s is not alike[1])
        return Read(self.table, self.pick, self.first, self.last, (*steps, step), *self[5:])

    def spreading(self, step: Step, ahead: Affine | None, limit: Affine) -> Read:
        spreads = self.spreads if len(self.spreads) < MOST_STEPS * 2 else self.spreads[:-1]
        return self._replace(spreads=(*spreads, Spread(step, ahead, limit)))

    def steps_of(self, *kinds: str) -> list[Step]:
        return [step for step in self.steps if step.kind in kinds]

    def as_wait(self) -> Read:
        """The time between two events is not known in advance, as a calendar is."""
        return self._replace(calendar=False, pick=Pick(name="the time between rows"))

    @property
    def smoothing(self) -> Step | None:
        """The first fill or filter that may read any later row of the whole series."""
        unbounded = (s.step for s in self.spreads if s.ahead is None and not s.limit.variables)
        return next((step for step in unbounded if step.kind in DATA_SPREADS), None)

    def doubted(self) -> Read:
        return self._replace(sure=False, absent=False)

    @property
    def is_date(self) -> bool:
        return self.calendar or (self.pick.name is not None and self.pick.name in self.table.dates)


def distinct(reads: Iterable[Read]) -> tuple[Read, ...]:
    """Merge the reads that differ only by a constant number of rows."""
    merged: dict[Any, Read] = {}
    for read in {id(read): read for read in reads}.values():
        key = (
            read.table, read.pick, frozenset(read.first.terms.items()), frozenset(read.last.terms.items()),
            tuple(spread.step.at for spread in read.spreads), bool(read.steps_of("feature", "lead")),
            read.within, read.statistic, read.sure, read.calendar, read.run,
        )  # fmt: skip
        other = merged.setdefault(key, read)
        if other is not read:
            latest = read if (read.last.const, len(read.steps)) > (other.last.const, len(other.steps)) else other
            first = read.first if read.first.const < other.first.const else other.first
            merged[key] = latest if first == latest.first else latest._replace(first=first)
    result = tuple(merged.values())
    if len(result) <= MOST_READS:
        return result
    ordered = sorted(result, key=lambda read: (not read.spreads, not read.statistic, -read.last.const))
    overflow = ordered[MOST_READS - 1]
    return (*ordered[: MOST_READS - 1], overflow._replace(pick=Pick(), sure=False))
