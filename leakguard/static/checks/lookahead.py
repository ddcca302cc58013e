"""Does an output read its own target's row, or a later one?"""

from __future__ import annotations

import math
from itertools import groupby
from typing import NamedTuple

from leakguard.geometry import Span, Timeline, reaches_target
from leakguard.static.arrays.column_names import UNTOLD
from leakguard.static.checks.labels import Label, constant, holds_samples, labels_of, moving_axes, over, own_reads
from leakguard.static.domain.affine import SHORTEST_TABLE, ZERO, Affine, always, bound, sometimes
from leakguard.static.domain.data import SAMPLES, Axis, Data
from leakguard.static.domain.reach import DATA_SPREADS, Read, Step, Table


class Leak(NamedTuple):
    """`read` reaches `label`: by its own rows, or through the fill, filter or layer `via`."""

    read: Read
    label: Label
    via: Step | None = None
    per_step: bool = False


class Comparison:
    """An output and a target, laid position against position."""

    def __init__(self, output: Data, target: Data, by_sample_only: bool = False) -> None:
        self.labels = labels_of(target)
        self.target_axes, own_axes = moving_axes(target), moving_axes(output)
        pairs, lone_sequence = [], False
        for index, (mine, theirs) in enumerate(zip(own_axes, self.target_axes, strict=False)):
            samples = index == 0 and holds_samples(theirs) and holds_samples(mine)
            differ = (mine.length - theirs.length).integer not in (0, None) or holds_samples(mine) != holds_samples(
                theirs
            )
            lone_sequence = (
                len(own_axes) == len(self.target_axes) == 1 and _is_short(mine, theirs) and _lies_deep(theirs, target)
            )
            if index == 0 and holds_samples(theirs) and mine.kind != SAMPLES and mine != output.row_axes[0]:
                break  # the output's samples are not rows of any table
            if not samples and (index > 0 or lone_sequence) and (by_sample_only or differ):
                break
            pairs.append((mine, theirs))
        has_samples = bool(pairs) and not lone_sequence
        self.sample = pairs[0][1] if has_samples else None
        self.paired = bool(pairs)
        self.per_step = len(pairs) > has_samples
        self.steps = [axis for axis in self.target_axes if axis is not self.sample]
        loose = own_axes[len(pairs) :]
        renaming = {mine.symbol: theirs.symbol.form for mine, theirs in pairs}
        self.reads = [_over_all(read, loose).where(renaming) for read in own_reads(output)]
        self.leaks: list[Leak] = []
        self.doubts: list[Read] = []
        self.related = False

    def reaches(self, last: Affine, row: Affine, far_is_sure: bool = False, moved: float = 0) -> bool | None:
        """Whether `last` is `row` or later for some step. None if unknown, or if samples do not line up.

        `moved` is how far a shift or a filter may have taken it from where the sample lies.
        """
        gap = over(last - row, self.steps, upward=True)
        drifts = self.sample is not None and bool(gap.weight(self.sample.symbol))
        gap = over(gap, self.target_axes, upward=True)
        drifts |= not self.paired and bool(gap.variables) and not always(gap)  # the samples' counter was lost
        gap = bound(gap, upward=True)
        answer = reaches_target(gap.const) if not gap.terms else sometimes(gap)
        far = drifts or gap.is_large or gap.const > SHORTEST_TABLE + moved
        return None if answer and far and not far_is_sure else answer

    def _nominal(self, read: Read, row: Affine) -> bool | None:
        limits = [s.limit for s in read.spreads if s.step.kind not in DATA_SPREADS]
        moved = math.inf if read.steps_of("lead") else 0
        return _all([self.reaches(read.last, row, moved=moved), *(self.reaches(limit, row, True) for limit in limits)])

    def _reach(self, read: Read, row: Affine, route: str) -> tuple[bool | None, Step | None]:
        """Whether a read gets as far as `row` by one route, and the fill, filter or layer that first takes it there."""
        if route == "rows":
            return self._nominal(read, row), None
        ahead: Affine | None = ZERO
        verdict: bool | None = False
        clamps = [self.reaches(s.limit, row, True) for s in read.spreads if s.step.kind == "clamp" and route == "layer"]
        for spread in read.spreads:
            if _route(spread.step) == route:
                ahead = ahead and spread.ahead and ahead + spread.ahead
                answer = _all(
                    [
                        ahead is None or self.reaches(read.last + ahead, row, moved=ahead.const),
                        self.reaches(spread.limit, row, True),
                        *clamps,
                    ]
                )
                if answer:
                    return True, spread.step
                verdict = verdict if answer is False else None
        return verdict, None

    def run(self) -> Comparison:
        final: dict[Table, Affine] = {}
        for label in self.labels:
            row = over(label.row, self.steps, upward=True)
            if label.table not in final or always(row - final[label.table]):
                final[label.table] = row
        for noise in [row for table, row in final.items() if table.kind == "random"]:  # drawn for the label's own row
            simulated = [t for t in final if t.kind in ("random", "generated") and (noise - final[t]).integer]
            final.update({table: noise for table in simulated if always(noise - final[table])})
        for _, group in groupby(self.labels, key=lambda label: label.column):
            # A label such as `close > open`, or a signal plus noise, is given away only by all that it reads.
            judged = [(label, *self._judge(label, final[label.table])) for label in group]
            if all(given or label.read.is_date or not label.read.sure for label, _, given in judged):
                stepwise = [each for each in judged if any(each[0].row.weight(axis.symbol) for axis in self.steps)]
                self.leaks += [leak for _, on_target, _ in stepwise or judged for leak in on_target]
        for read in self.reads:  # a fill or filter on another table reads ahead of whatever it is joined to
            if (
                (unbounded := read.smoothing)
                and self.sample
                and read.moves_with(self.sample.symbol)
                and read.table not in final
                and self.labels
                and read.sure
                and not read.is_date
            ):
                self.leaks.append(Leak(read, self.labels[0], unbounded))
        return self

    def _judge(self, label: Label, final: Affine) -> tuple[list[Leak], bool]:
        """The reads of the label's own row and column, and whether they cover all of its columns."""
        reads = [read for read in self.reads if read.table is label.table]
        self.related |= bool(reads)
        on_target: list[Leak] = []
        for read in reads:
            if read.is_date:
                continue
            found: list[str] = []
            spread = {_route(spread.step) for spread in read.spreads}
            for route in (*DATA_SPREADS, "rows", "layer"):
                # A filter explains its own row too, and a layer adds nothing to a window that holds the target.
                explained = "rows" in found or (route == "rows" and "filter" in found)
                if (
                    (route == "rows" or route in spread)
                    and not explained
                    and self._follow(read, label, final, route, on_target)
                ):
                    found.append(route)
        leaks = [*on_target, *(leak for leak in self.leaks if leak.label is label)]
        return on_target, all(any(leak.read.pick.shares(pick) for leak in leaks) for pick in label.picks)

    def _enters_period(self, read: Read, label: Label) -> bool:
        """A column that was pulled forward gives away part of a label such as the return of the next five days."""
        leads = label.read.steps_of("lead")
        pulled = any(not step.is_among(leads) for step in read.steps_of("lead")) and not read.steps_of("lag", "slice")
        return bool(pulled and leads and label.start and self.reaches(read.last, label.start + 1))

    def _follow(self, read: Read, label: Label, final: Affine, route: str, on_target: list[Leak]) -> bool:
        """Any column leaks from beyond the last target row, and the label's own from its first."""
        smoothed = route == "rows" and any(not step.is_among(read.steps) for step in label.read.steps_of("filter"))
        reached, via = self._reach(read, label.row + smoothed, route)
        if (
            reached is False
            and label.earliest != label.row
            and self._reach(read, label.earliest, route)[0] is not False
        ):
            reached = None
        if route == "rows" and self._enters_period(read, label):
            reached = True
        rebarred = route == "fill" and any(step.is_among(label.read.steps) for step in read.steps_of("join"))
        if reached is False or rebarred:  # a label made of the same bars shows that they are no coarser than its rows
            return False
        shares = _any([read.pick.shares(pick) for pick in label.picks])
        beyond, carrier = self._reach(read, final + 1, route)
        if (
            route == "rows"
            and any(step not in label.read.steps for step in read.steps_of("lead"))
            and read.steps_of("derived")
        ):
            beyond = beyond or reached  # a column that was pulled forward by hand is not known at the origin
        if (
            shares is False
            and route not in DATA_SPREADS
            and not read.steps_of("lead")
            and not label.read.steps_of("lead", "feature")
        ):
            beyond = beyond and None  # the label may be that of the middle of a finished sequence
        sure = read.sure and not (read.run and read.run.role == "forecast")
        if beyond and sure and reached:
            self.leaks.append(Leak(read, label, via if shares else carrier, self.per_step))
        elif reached and shares and sure and label.read.sure and not _may_be_gone(read, label, self.steps):
            on_target.append(Leak(read, label, via, self.per_step))
        else:
            self.doubts += [read] if shares is not False or beyond is not False else []
            return False
        return True


def _may_be_gone(read: Read, label: Label, steps: list[Axis]) -> bool:
    """A column that the code never names among the inputs may have been dropped where the trace was lost."""
    unnamed = read.pick.name is None and read.first == read.last and not steps
    return label.read.is_date or (unnamed and (read.table.kind == "lost" or bool(read.steps_of("untraced"))))


def _route(step: Step) -> str:
    return step.kind if step.kind in (*DATA_SPREADS, "clamp") else "layer"


def _is_short(*axes: Axis) -> bool:
    return not any(map(holds_samples, axes))


def _lies_deep(axis: Axis, data: Data) -> bool:
    """Whether a short axis holds steps: it follows the samples, or it is all that one pass of a loop sees."""
    return axis is not data.row_axes[0] or any(len(read.last.variables) > 1 for read in data.reads)


def _over_all(read: Read, axes: list[Axis]) -> Read:
    for axis in axes:
        read = read.over(axis.symbol, ZERO, axis.length - 1)
    return read


def _all(answers: list[bool | None]) -> bool | None:
    return False if False in answers else None if None in answers else True


def _any(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers else False


class Geometry(NamedTuple):
    """One sample's rows, counted from its first target row, where they are constants."""

    first_input: int | None
    last_input: int | None
    last_target: int | None
    lookback: int | None

    @property
    def timeline(self) -> Timeline | None:
        if self.first_input is None or self.last_input is None or self.last_target is None:
            return None
        start = min(self.first_input, 0)
        return Timeline(Span(self.first_input - start, self.last_input - start), Span(-start, self.last_target - start))


def geometry(inputs: list[Data], target: Data) -> Geometry:
    firsts, lasts, ends, steps = [], [], [], []
    for data in inputs:
        pair = Comparison(data, target, by_sample_only=True)
        lengths = [axis.length.integer for axis in moving_axes(data)[1:]]
        steps += [math.prod(length or 0 for length in lengths) or None] if lengths else []
        for table in dict.fromkeys(label.table for label in pair.labels):
            rows = [label.row for label in pair.labels if label.table is table]
            start = over(min(rows, key=lambda row: row.const), pair.steps, upward=False)
            ends += [constant(row - start, pair.steps, True) for row in rows] + [
                None for c in target.columns if c.pick is UNTOLD
            ]
            reads = [
                read for read in pair.reads if read.table is table and not read.is_date and (read.sure or read.absent)
            ]
            shared = {symbol for read in reads for symbol in read.last.variables}
            ends += [None] * bool(reads and not shared.issuperset(start.variables))  # its columns were named in a loop
            firsts += [constant(read.first - start, [], False) for read in reads]
            lasts += [constant(read.last - start, [], True) for read in reads]
    first, last, end = (
        pick(v for v in values if v is not None) if values and None not in values else None
        for pick, values in ((min, firsts), (max, lasts), (max, ends))
    )
    if (
        steps
        and steps[0]
        and last is not None
        and len(inputs) == 1
        and (first is None or last - first >= steps[0])
        and _has_features(inputs[0])
    ):
        first = last - steps[0] + 1  # features that look further back are not part of the window
    lookback = steps[0] if steps else None if first is None or last is None else min(last, -1) - first + 1 or None
    return Geometry(first, last, end, lookback)


def _has_features(data: Data) -> bool:
    return any(read.steps_of("feature", "lag") for read in data.reads)


def _identities(reads: list[Read]) -> set[object]:
    return {(read.sure, read.pick, read.first, read.last, *read.steps_of("feature", "derived")) for read in reads}


def _spans_alike(inputs: Data, target: Data) -> bool:
    mine, theirs = ([axis.length for axis in (axes[1:] or axes)] for axes in map(moving_axes, (inputs, target)))
    return mine == theirs


def is_identity(inputs: Data, target: Data) -> bool:
    """Whether each sample is one row, and is its own target."""
    tables = {label.table for label in labels_of(target)}
    reads = [read for read in Comparison(inputs, target, by_sample_only=True).reads if read.table in tables]
    return len(moving_axes(inputs)) <= 1 and _identities(reads) == _identities(own_reads(target)) != set()


def _is_one_value(data: Data) -> bool:
    """One number has nothing to be compressed into."""
    return len(data.columns) == 1 and not data.columns[0].wide and all(r.first == r.last for r in own_reads(data))


def reconstructs(inputs: list[Data], target: Data) -> bool:
    """An autoencoder's target is its input window itself."""
    labels, matched = labels_of(target), False
    if not any(label.read.sure for label in labels):
        return False
    for data in inputs:
        pair = Comparison(data, target, by_sample_only=True)
        reads = [read for read in pair.reads if any(read.table is label.table for label in labels)]
        if not pair.steps:
            matched |= is_identity(data, target) and not _is_one_value(data)
            continue
        for read in reads:
            label = next(label for label in labels if label.table is read.table)
            first = over(label.row, pair.steps, upward=False)
            if first == label.row == read.first == read.last:  # the same for all of a sample's steps
                continue
            if (
                read.last == over(label.row, pair.steps, upward=True)
                and always(first - read.first)
                and _spans_alike(data, target)
            ):
                matched |= any(read.pick.shares(other.read.pick) is not False for other in labels)
            elif not read.steps_of("feature", "lag") and always(read.first - first + 1) is not True:
                return False
    return matched
