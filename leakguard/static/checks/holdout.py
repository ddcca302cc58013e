"""Which rows each model is trained on, and which it is evaluated on."""

from __future__ import annotations

from typing import NamedTuple

from leakguard.static.arrays.rows import is_long
from leakguard.static.checks.labels import labels_of, latest_of, moving_axes, over, own_reads
from leakguard.static.checks.lookahead import geometry
from leakguard.static.domain.affine import ZERO, Affine, Symbol, always, bound, sometimes
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Fact, Run, Scoring, Selection, Training
from leakguard.static.domain.reach import Part, Read, Step, Table
from leakguard.static.domain.values import Site

WARM_UP = 200  # rows that a training score may skip at the start


class Rows(NamedTuple):
    """The samples' first target rows run from `first` to `last`; the final sample's targets end at `end`."""

    table: Table
    first: Affine
    last: Affine
    end: Affine
    within: frozenset[Part]
    split: Step | None = None

    @property
    def subsets(self) -> frozenset[Part]:
        return frozenset(part for part in self.within if part.side is not None)

    def over_counters(self, kept: set[Symbol]) -> Rows:
        return self._replace(
            first=bound(self.first, False, kept), last=bound(self.last, True, kept), end=bound(self.end, True, kept)
        )

    def may_hold(self, other: Rows) -> bool:
        """Whether these rows are drawn from at least as much of the table as the other's."""
        return self.table is other.table and self.subsets <= other.subsets

    def meets(self, other: Rows, at_least: int = 1) -> bool:
        """Whether the two ranges provably share rows."""
        return self._reaches(other, at_least) and other._reaches(self, at_least)

    def _reaches(self, other: Rows, at_least: int) -> bool:
        share = other.last.weight(*self.last.terms) if len(self.last.terms) == len(other.last.terms) == 1 else 0
        if self.last == self.table.length - 1 and 0 < share < 1:  # the other ends at a fraction of the table
            return True
        gap = bound(self.last - other.first, upward=True)
        if not gap.terms:
            return gap.const >= at_least - 1
        if sometimes(self.last - other.last + 1):
            return True
        # `x[:-24]` against `x[120:]` depends on the length of the file.
        comparable = self.last.is_large == other.first.is_large or always(-other.first + WARM_UP // 4) is True
        return comparable and sometimes(gap) is True

    def overlaps(self, other: Rows) -> bool:
        return (self.may_hold(other) or other.may_hold(self)) and self.meets(other)


def span_of(read: Read) -> Rows:
    return Rows(read.table, read.first, read.last, read.last, read.within)


def _are_no_rows(samples: Data) -> bool:
    """There are many, and none is a row of any table."""
    return any(is_long(axis) and not samples.mentions(axis.symbol) for axis in samples.row_axes[:1])


def target_rows(data: Data) -> list[Rows]:
    axes = moving_axes(data)
    found: dict[Table, Rows] = {}
    labels = labels_of(data)
    observed = [label for label in labels if label.table.kind != "generated"]  # not a trend that was added to them
    for label in observed or labels:
        start, end = over(label.row, axes[1:], upward=False), over(label.row, axes, upward=True)
        split = next(reversed(label.read.steps_of("split")), None)
        rows = Rows(
            label.table, over(start, axes[:1], False), over(start, axes[:1], True), end, label.read.within, split
        )
        other = found.setdefault(label.table, rows)
        early, late = (rows, other) if always(other.first - rows.first) else (other, rows)
        found[label.table] = early._replace(end=late.end)
    return list(found.values())


def predicted_rows(data: Data, lead: int) -> list[Rows]:
    """The rows that a model predicts from these inputs, when its targets lie `lead` rows after their last."""
    axes = moving_axes(data)
    by_table: dict[Table, list[Read]] = {}
    for read in own_reads(data):
        if (read.sure or read.absent) and not read.run:
            by_table.setdefault(read.table, []).append(read)
    found = []
    samples = axes[:1] if axes and data.axes and axes[0].symbol is data.leaves[0].symbol else []
    for table, reads in by_table.items():
        read = latest_of([read for read in reads if not read.is_date] or reads)
        row = over(read.last, axes[len(samples) :], upward=True) + (0 if read.is_date and len(axes) < 2 else lead)
        first, last = over(row, samples, False), over(row, samples, True)
        found.append(Rows(table, first, last, last, read.within, next(reversed(read.steps_of("split")), None)))
    return found


class Evaluation(NamedTuple):
    run: Run
    scoring: Scoring | None
    training: Training
    rows: list[Rows]

    @property
    def fact(self) -> Fact:
        return self.scoring or self.run

    @property
    def is_interim(self) -> bool:
        return self.run.role in ("validation", "fold")

    @property
    def is_one_forecast(self) -> bool:
        """Nothing scores it, and it is made at one origin: it may be fed back, to run on past the last row."""
        return self.scoring is None and all(
            not rows.first.variables
            and (rows.first == rows.last or (rows.first - rows.table.length).integer in (-1, 0))
            for rows in self.rows
        )


class Holdout:
    def __init__(self, facts: list[Fact]) -> None:
        self.trainings = [fact for fact in facts if isinstance(fact, Training) and not fact.withdrawn]
        self.trained = {training: _training_rows(training) for training in self.trainings}
        self.evaluations: dict[Training, list[Evaluation]] = {training: [] for training in self.trainings}
        self._leads: dict[Training, int] = {}
        scorings: dict[Run, list[Scoring]] = {}
        owners: dict[Run, Training] = {}
        by_model: dict[int, Training] = {}
        chosen_by = {scoring for fact in facts if isinstance(fact, Selection) for scoring in fact.scorings}
        latest, trained_here = None, {id(training.model) for training in self.trainings}
        self.before: dict[Training, Training | None] = {}  # the same model's previous training
        for fact in facts:
            if isinstance(fact, Training) and not fact.withdrawn:
                self.before[fact] = by_model.get(id(fact.model))
                by_model[id(fact.model)] = latest = fact
            elif isinstance(fact, Run) and not fact.trained and (owner := by_model.get(id(fact.model), latest)):
                owners[fact] = owner
            elif isinstance(fact, Run) and not fact.trained and self.trainings and id(fact.model) not in trained_here:
                owners[fact] = self.trainings[0]  # it was loaded from the file that this training saves
                fact.order += len(facts)
            elif isinstance(fact, Scoring):
                for run in fact.runs:
                    scorings.setdefault(run, []).append(fact)
        for run, training in owners.items():
            every = scorings.get(run, [])
            scored: list[Scoring | None] = [*every[:3], *every[3:][-2:]] or [None]
            for scoring in scored:
                one_model = scoring is not None and all(owners.get(other) is training for other in scoring.runs)
                rows = self._rows(run, scoring, training, one_model)
                repeated = any(rows == other.rows and other.run is run for other in self.evaluations[training])
                if rows and (not repeated or scoring in chosen_by):
                    self.evaluations[training].append(Evaluation(run, scoring, training, rows))

        for training, found in self.evaluations.items():  # a walk-forward counter is shared; one for batches is not
            shared = _counters(self.trained[training]) & _counters([rows for e in found for rows in e.rows])
            self.trained[training] = [rows.over_counters(shared) for rows in self.trained[training]]
            found[:] = [e._replace(rows=[rows.over_counters(shared) for rows in e.rows]) for e in found]

    def _rows(self, run: Run, scoring: Scoring | None, training: Training, one_model: bool) -> list[Rows]:
        trained = self.trained[training]
        if any(map(_are_no_rows, training.targets[:1])):
            return []
        if scoring is not None and scoring.truth is not None and not self._is_an_input(scoring, run, training):
            same_pass = scoring.passes[: len(training.passes)] == training.passes
            moves = any(rows.last.variables for rows in trained) and not training.by_gradient and bool(training.passes)
            truth, tables = target_rows(scoring.truth), {own.table for own in trained}
            truth = [rows for rows in truth if rows.table in tables or rows.table.kind not in ("lost", "parameter")]
            known = any(rows.table in tables for rows in truth)
            # The folds of out-of-fold predictions.
            folds = {part for part in _input_parts(run) if part.random and part.side is not None}
            truth = [rows._replace(within=rows.within | folds) for rows in truth]
            if truth and (same_pass or (one_model and not moves)) and (known or not self._predicted(run, training)):
                return truth
        found = self._predicted(run, training)
        if (
            run.role == "forecast"
            and scoring
            and scoring.predicted
            and scoring.truth
            and moving_axes(scoring.predicted)
        ):
            alone = all(read.run or read.statistic for read in scoring.predicted.reads)
            # The last row of the history, counted from the scored one.
            last = geometry([scoring.predicted], scoring.truth).last_input if alone else None
            found = (
                [r._replace(first=r.first - last - 1, last=r.last - last - 1) for r in found]
                if last is not None
                else found
            )
        return found or ([] if scoring is None or not run.inputs else predicted_rows(run.inputs[0], 0))

    def _is_an_input(self, scoring: Scoring, run: Run, training: Training) -> bool:
        """A forecast less the last known value is a predicted change, and no error."""
        if scoring.predicted is None or scoring.truth is None or training.forecaster or self._lead(training) < 1:
            return False
        return geometry(run.inputs[:1], scoring.truth).last_input == 0

    def _predicted(self, run: Run, training: Training) -> list[Rows]:
        trained = self.trained[training]
        if run.role == "forecast":
            found = [rows._replace(first=rows.last + 1, last=rows.last + 1, end=rows.last + 1) for rows in trained]
        else:
            found = predicted_rows(run.inputs[0], self._lead(training)) if run.inputs else []
            given = _input_parts(training)  # inputs and targets may have been chosen by two tests that agree
            for own in trained[:1] if given else ():
                found = [r._replace(within=r.within - given | own.within) if given <= r.within else r for r in found]
        if run.repeats and run.role == "predict":  # a forecast that is fed back moves on by a row each time
            found = [
                r._replace(last=r.last + run.repeats - 1) if r.first == r.last and not r.last.variables else r
                for r in found
            ]
        tables = {rows.table for rows in trained}
        seen = {read.table for data in training.inputs for read in data.reads}
        if any(rows.table.kind == "file" and rows.table not in seen for rows in found) and seen >= tables:
            # Windows of another file hold the values to compare with. Its other samples are for a submission.
            slides = (len(moving_axes(run.inputs[0])) > 1 or len(run.inputs[0].axes) > 2) and self._lead(training) > 0
            return [rows for rows in found if slides and rows.table not in seen]
        return [rows for rows in found if rows.table in tables and not always(rows.first - rows.table.length)]

    def _lead(self, training: Training) -> int:
        if training not in self._leads:
            last = geometry(training.inputs[:1], training.targets[0]).last_input if training.targets else None
            windowed = any(len(moving_axes(data)) > 1 for data in training.inputs[:1])
            self._leads[training] = int(windowed) if last is None else -last
        return self._leads[training]

    def held_out(self, evaluation: Evaluation) -> list[Rows]:
        """The evaluated rows, less those that the model was trained on."""
        result = []
        for rows in evaluation.rows:
            own = next((own for own in self.trained[evaluation.training] if own.table is rows.table), None)
            if own is None or not own.may_hold(rows) or not (own.meets(rows) or _is_a_later_step(own, rows)):
                result.append(rows)
            elif always(rows.last - own.end - 1) and not always(own.end - own.table.length + 1):
                result.append(rows._replace(first=own.last + 1))
        return result

    def held_inputs(self, evaluation: Evaluation) -> list[Rows]:
        """The held-out rows of the inputs' own table, where the labels come from another."""
        seen = [rows for data in evaluation.training.inputs[:1] for rows in predicted_rows(data, 0)]
        if len(seen) != 1 or seen[0].table.kind == "lost" or any(r.table is seen[0].table for r in evaluation.rows):
            return []
        tested = [rows for data in evaluation.run.inputs[:1] for rows in predicted_rows(data, 0)]
        return (
            tested if len(tested) == 1 and tested[0].table is seen[0].table and not tested[0].overlaps(seen[0]) else []
        )

    def drawn_by(self, evaluation: Evaluation) -> set[Site]:
        """The shuffles that divided the evaluated rows from the training rows."""
        shared = {part for rows in self.trained[evaluation.training] for part in rows.within if part.side is None}
        return {part.random.at for rows in evaluation.rows for part in rows.within & shared if part.random}

    def _is_only_test(self, evaluation: Evaluation) -> bool:
        tests = [each for each in self.evaluations[evaluation.training] if not each.is_interim]
        return tests == [evaluation] and evaluation.run.role == "predict"

    def _went_on_to_test(self, training: Training, own: Rows) -> bool:
        """A model is trained again, on only the rows that it had held out, and nothing else is left to test it."""
        earlier = self.before[training]
        if earlier is None or earlier.at == training.at or not own.last.is_large:
            return False
        first = [rows for rows in self.trained[earlier] if rows.table is own.table and rows.within == own.within]
        follows = any(always(own.first - rows.last - 1) for rows in first)
        return follows and not any(e.scoring and self.held_out(e) for e in self.evaluations[training])

    def retrained(self, evaluation: Evaluation) -> tuple[Rows, Rows] | None:
        """Training rows, and scored rows among them that were set apart as a test: not a training score."""
        for rows in evaluation.rows:
            for own in self.trained[evaluation.training]:
                if own.table is rows.table and (
                    _is_mirrored(own, rows) or (own.meets(rows) and _share_a_period(own, rows))
                ):
                    return own, rows
                if not (own.may_hold(rows) and own.meets(rows)):
                    continue
                if self._went_on_to_test(evaluation.training, own):
                    return own, rows
                divided = any(
                    part.side and (part.random or part.key[0] in ("from", "after"))
                    for part in rows.subsets - own.subsets
                    if part.random or isinstance(part.key, tuple)
                )
                shuffled = any(part.side is None for part in rows.within - own.within) and rows.first != own.first
                skipped = bound(rows.first - own.first, upward=False)
                late = always(skipped) and (skipped.is_large or skipped.const > WARM_UP)
                whole = always(own.end - own.table.length + WARM_UP) or evaluation.is_interim or own.last.variables
                never_cut = always(own.end - own.table.length + WARM_UP) and rows.first.is_large
                reaches_end = never_cut or sometimes(rows.last - own.last + (WARM_UP // 4 if whole else -1))
                cut_twice = rows.split and own.split and rows.split.at != own.split.at and rows[1:3] == own[1:3]
                if (
                    divided
                    or (cut_twice and evaluation.run.role == "validation")
                    or ((late or shuffled) and reaches_end)
                    or (late and skipped.is_large and self._is_only_test(evaluation))
                    or (
                        skipped != ZERO
                        and always(skipped - 1)
                        and rows.first.variables
                        and always(rows.last - own.last)
                    )
                ):
                    return own, rows
        return None


def _is_a_later_step(own: Rows, rows: Rows) -> bool:
    """The training samples themselves, scored on a later step of their horizon."""
    return rows.last - own.last == rows.first - own.first and bool(always(own.end - rows.last))


def _is_mirrored(own: Rows, rows: Rows) -> bool:
    """`x[:-n]` against `x[n:]`, where the second lost its sign."""
    skipped = (rows.first - own.first).integer
    shifted = skipped and skipped > WARM_UP // 4 and (rows.last - own.last).integer == skipped
    return bool(shifted) and rows.last.is_large and not own.first.terms and own.within == rows.within


def _share_a_period(one: Rows, other: Rows) -> bool:
    """Whether two different tests of one column both pass a number, as `year <= 2020` and `year >= 2020` do."""
    mine, theirs = one.subsets - other.subsets, other.subsets - one.subsets
    keys = [part.key for part in mine | theirs]
    if not (mine and theirs) or not all(isinstance(key, tuple) and len(key) == 3 for key in keys):
        return False
    limits = [limit for key in keys for limit in (key[2] if isinstance(key[2], tuple) else key[2:])]
    if len({key[1] for key in keys}) > 1 or not all(isinstance(limit, int) for limit in limits):
        return False
    return any(all(_passes(limit, part) for part in mine | theirs) for limit in limits)


def _passes(value: int, part: Part) -> bool:
    kind, _, limit = part.key
    if kind in ("among", "equal"):
        return (value not in (limit if isinstance(limit, tuple) else [limit])) == bool(part.side)
    return bool((value > limit if kind == "after" else value >= limit) == part.side)


def _counters(spans: list[Rows]) -> set[Symbol]:
    return {symbol for rows in spans for symbol in (*rows.first.variables, *rows.last.variables)}


def _input_parts(use: Training | Run) -> frozenset[Part]:
    return frozenset(part for data in use.inputs[:1] for read in own_reads(data)[:1] for part in read.within)


def _training_rows(training: Training) -> list[Rows]:
    if not training.targets:
        return []
    marks = frozenset(part for part in _input_parts(training) if part.side is None)
    return [rows._replace(within=rows.within | marks) for rows in target_rows(training.targets[0])]
