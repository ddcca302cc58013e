"""One training call's findings and verdict."""

from __future__ import annotations

import re

from leakguard.findings import Finding, Fit, Verdict
from leakguard.static.arrays.layers import as_steps
from leakguard.static.checks.holdout import Rows, span_of
from leakguard.static.checks.labels import Label, holds_samples, labels_of, moving_axes, over, own_reads
from leakguard.static.checks.lookahead import Comparison, Geometry, Leak, geometry, is_identity, reconstructs
from leakguard.static.checks.splits import Splits
from leakguard.static.checks.wording import Place, cause_of, describe
from leakguard.static.domain.affine import ZERO, Affine, always
from leakguard.static.domain.data import LONGEST_SEQUENCE, Axis, Data
from leakguard.static.domain.facts import Pair, Training
from leakguard.static.domain.reach import DATA_SPREADS, Read
from leakguard.static.domain.values import Site

MOST_TESTS = 6  # evaluations of one model whose own samples are judged
CLOCK_NAME = re.compile(r"date|(date[_ -]?)?time(stamp)?", re.IGNORECASE)
SEQUENCE_LAYERS = ("recurrent", "bidirectional", "attention")


class Judgement:
    def __init__(self, training: Training, splits: Splits) -> None:
        self.training = training
        outputs = training.outputs
        read_as_steps = {read.table for data in outputs for read in data.reads}
        self.inputs, self.targets = (
            [
                as_steps(data, True) if any(read.table.twin in read_as_steps for read in data.reads) else data
                for data in arrays
            ]
            for arrays in (training.inputs, training.targets)
        )
        self.reads = [read for data in outputs for read in own_reads(data)]
        self.labels = [read for data in self.targets for read in own_reads(data)]
        self.shape = geometry(self.inputs, self.targets[0]) if self.targets else Geometry(None, None, None, None)
        by_sample = [
            read for data in self.inputs for target in self.targets[:1] for read in Comparison(data, target, True).reads
        ]
        self.windowed = any(
            read.first != read.last and read.last.variables and _was_cut(read, self.inputs) for read in by_sample
        )
        self.is_text = any(read.table.text for read in self.reads) or (
            bool(self.reads) and all(r.steps_of("embedding") for r in self.reads)
        )
        self.sequential = any(read.steps_of(*SEQUENCE_LAYERS) for read in self.reads)
        self.temporal = any(read.table.temporal for read in (*by_sample, *self.labels) if read.last.variables) or any(
            _reads_neighbours(data, target) for data in self.inputs for target in self.targets[:1]
        )
        self.temporal |= bool(by_sample) and all(read.is_date for read in by_sample)
        self.reconstructs = bool(self.targets) and reconstructs(self.inputs, self.targets[0])
        paired = len(outputs) == len(self.targets) > 1
        pairs = zip(outputs, self.targets, strict=True) if paired else ((o, t) for o in outputs for t in self.targets)
        self.comparisons = [] if self.reconstructs else [Comparison(*pair).run() for pair in pairs]
        once_a_sample = self.comparisons and not any(each.per_step for each in self.comparisons)
        if once_a_sample and any(read.steps_of("strided") for read in self.reads):
            # Pooling may drop the last steps, but a window that holds its target is not honest by that accident.
            self.comparisons += [Comparison(data, self.targets[0], True).run() for data in self.inputs]
        held = [rows for each in splits.holdout.evaluations[training] for rows in splits.held[id(each)]]
        self.is_drawn = not self.is_text and any(part.random for rows in held for part in rows.within)
        self.findings: list[Finding] = []
        if self.temporal or any(read.table.dates for read in self.reads):
            self.findings += self._lookahead(held) or self._lookahead_in_tests(splits)
        if not self.is_text and (self.temporal or self.sequential):
            ordered = self.temporal and not any(map(_is_own_sequence, self.labels))
            ordered = ordered and not any(map(_is_made_anew, self.inputs))
            self.findings += splits.findings(training, ordered, reads_ahead=bool(self.findings))

    def _lookahead(self, held: list[Rows]) -> list[Finding]:
        leaks = [leak for comparison in self.comparisons for leak in comparison.leaks]
        if self.training.forecaster:  # smoothing its own history is honest, unless held-out rows took part
            leaks = [
                leak
                for leak in leaks
                if (
                    len(self.inputs) > 1
                    if leak.via is None
                    else leak.via.kind == "fill" or any(_smooths(leak, rows) for rows in held)
                )
            ]
        elif leaks and ((self.is_text and all(map(_surrounds, leaks))) or self._is_misread()):
            self.comparisons[0].doubts += [leak.read for leak in leaks]
            leaks = []
        if leaks and all(len(data.axes) > 2 for data in self.training.outputs) and len(self.inputs) == 1:
            stepwise = Comparison(self.inputs[0], self.targets[0]).run()
            if stepwise.per_step and not stepwise.leaks:  # a causal model would be honest on these windows
                leaks = [leak._replace(per_step=True) for leak in leaks]
        one_step = bool(leaks) and self.sequential and any(is_identity(data, self.targets[0]) for data in self.inputs)
        return findings_for(
            leaks, self.windowed or one_step, self.reads, self.shape, (self.training.at, "trained here")
        )

    def _lookahead_in_tests(self, splits: Splits) -> list[Finding]:
        """The held-out samples may be prepared by other code than the training samples."""
        if self.reconstructs or self.is_text or self.training.forecaster:
            return []
        tests = [
            (each.scoring, each.run.inputs[0], each.scoring.truth)
            for each in splits.holdout.evaluations[self.training][:MOST_TESTS]
            if each.scoring and each.scoring.truth and each.run.inputs and splits.held[id(each)]
        ]
        if not tests or any(map(self._may_hold_target, self.inputs)):
            return []
        for scoring, given, truth in tests:
            pair = Comparison(given, truth, by_sample_only=True).run()
            shape = geometry([given], truth) if pair.leaks else self.shape
            # A prediction may be compared with any row, and a pipeline may drop columns of the target's.
            paired = scoring.predicted is None and self.windowed and shape.last_input is not None
            leaks = [leak for leak in pair.leaks if leak.via or paired]
            if leaks and pair.sample and _lines_up(given, scoring.predicted, truth):
                return findings_for(leaks, self.windowed, pair.reads, shape, (scoring.at, "scored here"))
        return []

    def _is_misread(self) -> bool:
        """A model reads no more than it is given; and steps that were traced as columns cannot be paired."""
        if not (self.sequential or self.training.by_gradient):
            return False
        target = self.targets[0]
        in_columns = [holds_samples(axis) for axis in moving_axes(target)] == [True] and len(
            {label.row for label in labels_of(target)}
        ) > 1
        per_step = all(not read.steps_of("summary", "pooled") for read in self.reads) and self.sequential
        return (in_columns and per_step) or (bool(self.inputs) and not any(map(self._may_hold_target, self.inputs)))

    def _may_hold_target(self, inputs: Data) -> bool:
        comparisons = [Comparison(inputs, target, by_sample_only=True).run() for target in self.targets]
        return any(comparison.leaks or comparison.doubts or not comparison.related for comparison in comparisons)

    def fit(self, trouble: Site | None) -> Fit:
        verdict, reason, lost = self._verdict()
        if trouble is not None and verdict in ("clean", "not-temporal"):
            verdict, reason, lost = "unknown", "an earlier statement could not be followed", trouble
        horizon = (
            None
            if self.shape.last_target is None or not self.temporal or self.training.forecaster
            else self.shape.last_target + 1
        )
        lookback = None if self.training.forecaster or not self.temporal else self.shape.lookback
        if verdict == "clean" and not reason:
            sizes = [f"{name} {size}" for name, size in (("lookback", lookback), ("horizon", horizon)) if size]
            per_step = any(comparison.per_step for comparison in self.comparisons) and (self.shape.last_input or 0) > 0
            reason = ", ".join([*sizes, "each step reads only earlier ones" if per_step else "no overlap"])
        place = self.training.at.locate()
        return Fit(
            place.path,
            place.line,
            verdict,
            place.cell,
            lookback,
            horizon,
            reason,
            lost.locate("the trace ends here") if lost else None,
        )

    def _verdict(self) -> tuple[Verdict, str, Site | None]:
        if rules := list(dict.fromkeys(found.rule for found in self.findings if found.severity != "note")):
            return "leak", ", ".join(rules), None
        tables = list(dict.fromkeys(read.table for read in (*self.reads, *self.labels)))
        related = any(comparison.related for comparison in self.comparisons)
        if (
            self.is_text
            and not related
            and all(table.kind in ("file", "random", "generated") for table in tables if self.labels)
        ):
            return "not-temporal", "finished sequences, with labels from elsewhere", None
        untraced = [step.at for read in (*self.reads, *self.labels) for step in read.steps_of("untraced")]
        if lost := [table.at for table in tables if table.kind == "lost"] + untraced:
            return "unknown", "the data passes through a call that could not be followed", lost[0]
        if self.reconstructs:
            return "not-temporal", "it reconstructs its own input", None
        if all(read.is_date and read.table.kind != "generated" for read in self.labels):
            return "unknown", "its targets could not be traced to any data", self.training.at
        if not any(read for data in self.training.outputs for read in data.reads):
            return "unknown", "its inputs could not be traced to any data", self.training.at
        if any(data.is_empty for data in self.targets):
            return "unknown", "the number of its samples could not be worked out", self.training.at
        doubt = next((read for comparison in self.comparisons for read in comparison.doubts), None)
        origin = next((table for table in tables if table.kind in ("array", "parameter")), None)
        if doubt is not None and (self.temporal or (self.windowed and doubt.sure)):
            where = next(
                reversed(doubt.steps_of("opaque") or doubt.steps_of("slice", "lead", "feature", *DATA_SPREADS)), None
            )
            return "unknown", "an input may or may not reach the target's row", where.at if where else self.training.at
        if self.temporal and (related or all(read.is_date or read.table.kind == "generated" for read in self.reads)):
            return "clean", "it is given only the history of the series" if self.training.forecaster else "", None
        if origin is not None and not (
            self.is_text and origin.kind == "array" and not any(r.steps_of("slice") for r in self.labels)
        ):
            made = (
                "are arguments of a function that nothing here calls"
                if origin.kind == "parameter"
                else "were prepared elsewhere"
            )
            return "unknown", f"its inputs and targets {made}", origin.at
        if self.temporal and not self.is_text and any(table.kind == "file" for table in tables):
            return "unknown", "its inputs and targets come from different tables", self.labels[0].table.at
        if self.sequential and not self.is_text and any(table.kind == "file" for table in tables):
            return "unknown", "its sequences were cut before they were loaded", tables[0].at
        if self.is_drawn and (clock := _clock_column([*self.reads, *self.labels])):
            doubted = f"its rows have a `{clock}` and are split at random, which leaks if they are a series"
            return "unknown", doubted, tables[0].at
        return "not-temporal", "nothing orders its rows in time", None


def _clock_column(reads: list[Read]) -> str | None:
    """A name proves nothing, but a table with this one may not be called timeless."""
    names = (name for read in reads for name in (*read.table.named, *read.pick.dropped) if isinstance(name, str))
    return min(filter(CLOCK_NAME.fullmatch, names), default=None)


def _lines_up(inputs: Data, predicted: Data | None, truth: Data) -> bool:
    """Each sample is scored against the truth at its own position: nothing was cut off or added on the way."""
    if len({axis.length for data in (inputs, truth) for axis in moving_axes(data)[:1]}) != 1:
        return False
    if predicted is None:
        return True
    ends = [geometry([data], truth).last_input for data in (inputs, predicted)]
    return ends[0] == ends[1] and all(read.run for read in own_reads(predicted))


def _reads_neighbours(inputs: Data, target: Data) -> bool:
    """Whether a sample reads rows near its label's, as a window or a lag does. A mini-batch reads the same ones."""
    pair, sliding = Comparison(inputs, target, by_sample_only=True), len(moving_axes(inputs)) > 1
    for read in pair.reads:
        window = read.first != read.last and bool(read.steps_of("slice"))
        if not read.last.variables and not (window and pair.steps):  # every sample may be cut from one clock
            continue
        labels = [label for label in pair.labels if label.table is read.table]
        if window and sliding and _keeps_step(read, labels, pair.sample):
            return True
        for label in labels:
            gaps = read.first - over(label.row, pair.steps, False), read.last - over(label.row, pair.steps, True)
            near = not (gaps[1].is_large or _loses_step(gaps[1], pair.sample))
            if near and gaps != (ZERO, ZERO) and (read.sure or window):
                return True
    return False


def _loses_step(gap: Affine, sample: Axis | None) -> bool:
    return bool(gap.weight(sample.symbol) if sample else gap.variables)


def _keeps_step(read: Read, labels: list[Label], sample: Axis | None) -> bool:
    """A row of pixels that is reshaped into an image looks like a block of rows, but its label does not keep up."""
    if sample is None:
        return True
    strides = {label.row.weight(sample.symbol) for label in labels}
    stride = read.last.weight(sample.symbol)
    return bool(stride) and not (stride > 1 and strides == {1})


def _was_cut(read: Read, inputs: list[Data]) -> bool:
    return bool(read.steps_of("slice")) or any(len(moving_axes(data)) > 1 for data in inputs)


def _surrounds(leak: Leak) -> bool:
    """The words on both sides of one word are its context, and no forecast."""
    return leak.via is None and not leak.per_step and bool(always(leak.read.last - leak.label.row - 1))


def _is_own_sequence(read: Read) -> bool:
    """Samples that are whole sequences have no order among themselves."""
    return any(abs(read.last.weight(symbol)) >= LONGEST_SEQUENCE for symbol in read.last.variables)


def _is_made_anew(inputs: Data) -> bool:
    """Each sample is a simulation of its own."""
    simulated = any(inputs.reads) and all(read.table.kind in ("random", "generated") for read in inputs.reads)
    return simulated and len(inputs.axes) > 2 and not any(inputs.mentions(a.symbol) for a in inputs.axes[0].leaves)


def _smooths(leak: Leak, rows: Rows) -> bool:
    limits = [spread.limit for spread in leak.read.spreads if spread.step is leak.via]
    span = span_of(leak.read)._replace(first=ZERO, last=limits[0]) if limits else None
    return span is not None and span.may_hold(rows) and span.meets(rows)


def findings_for(
    leaks: list[Leak], windowed: bool, inputs: list[Read], shape: Geometry, at: Place | None
) -> list[Finding]:
    """One finding a cause. A window that holds its target explains every feature in it."""
    causes: dict[tuple[str, Site | None], Finding] = {}
    named = [(leak, *cause_of(leak, windowed, inputs)) for leak in leaks]
    by_slice = any(rule == "window-overlap" for _, rule, _ in named)
    for leak, rule, cause in sorted(named, key=lambda entry: not entry[0].read.steps_of("bidirectional")):
        key = (rule, cause and cause.at)
        if key not in causes and not (
            by_slice and rule in ("target-feature", "bidirectional-horizon", "noncausal-layer")
        ):
            causes[key] = describe(leak, rule, cause, shape.timeline, at)
    return list(causes.values())


def helper_findings(pair: Pair) -> list[Finding]:
    """With no model in sight, a window is flagged only if it holds all of its targets."""
    inputs: Data = pair.inputs
    if len(moving_axes(inputs)) < 2 or reconstructs([inputs], pair.targets):
        return []
    comparison = Comparison(inputs, pair.targets, by_sample_only=True).run()

    def is_inside(leak: Leak) -> bool:
        ends = (
            comparison.reaches(leak.label.row, leak.read.last + 1),
            comparison.reaches(leak.read.first, leak.label.row),
        )
        return (
            leak.via is None
            and ends == (False, False)
            and any(leak.read.pick.shares(pick) for pick in leak.label.picks)
        )

    return findings_for(
        list(filter(is_inside, comparison.leaks)), True, comparison.reads, geometry([inputs], pair.targets), None
    )
