"""The rules about held-out rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from leakguard.findings import Finding
from leakguard.static.checks.holdout import Evaluation, Holdout, Rows, span_of, target_rows
from leakguard.static.checks.labels import moving_axes, own_reads, pooled_reads
from leakguard.static.checks.wording import Place, finding
from leakguard.static.domain.affine import always
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Fact, Ranking, Run, Scoring, Selection, SetAside, Training
from leakguard.static.domain.reach import Part, Step
from leakguard.static.domain.values import reachable

FEW_ROWS = 50
MOST_RIVALS = 60  # later evaluations that are asked whether they are the real test


class Splits:
    def __init__(self, facts: list[Fact]) -> None:
        self.holdout = Holdout(facts)
        self.all = [evaluation for found in self.holdout.evaluations.values() for evaluation in found]
        self.held = {id(evaluation): self.holdout.held_out(evaluation) for evaluation in self.all}
        self.steering: dict[int, Selection] = {}
        for fact in facts:
            if isinstance(fact, Selection):
                for scoring in fact.scorings:
                    if _chooses(fact, scoring):
                        self.steering.setdefault(id(scoring), fact)
        self.submissions = [fact for fact in facts if isinstance(fact, Run) and any(map(_is_file, fact.inputs))]
        self.kept_from_test = {fact.statistic for fact in facts if isinstance(fact, SetAside)}
        self.trained_tables = {rows.table for found in self.holdout.trained.values() for rows in found}
        self._starts: dict[Training, int] = {}
        for index, evaluation in enumerate(self.all):
            self._starts.setdefault(evaluation.training, index)

    def _later(self, training: Training) -> list[Evaluation]:
        start = self._starts.get(training, len(self.all))
        return [*self.all[start : start + MOST_RIVALS], *self.all[start + MOST_RIVALS :][-10:]]

    def is_final(self, evaluation: Evaluation, rivals_are_scored: bool = False) -> bool:
        """Validation rows count only when nothing else is held out."""
        mine, trained = self.held[id(evaluation)], self.holdout.trained[evaluation.training]
        if not mine:
            return False
        # A score that takes in the training rows reports no more than validation does.
        steers = evaluation.is_interim or id(evaluation.scoring) in self.steering or mine != evaluation.rows
        start, tables = self._starts[evaluation.training], {rows.table for rows in trained}
        earlier = self.all[max(start - MOST_RIVALS, 0) : start]
        earlier = [
            rival for rival in earlier if evaluation.is_interim or (steers and rival.run.order > evaluation.run.order)
        ]
        for rival in (*self._later(evaluation.training), *earlier):
            theirs = self.held[id(rival)] or (rival.rows if rival.scoring and self.holdout.retrained(rival) else [])
            if (
                rival is evaluation
                or not theirs
                or rival.is_one_forecast
                or (rivals_are_scored and rival.scoring is None)
            ):
                continue
            if tables.isdisjoint(rows.table for rows in self.holdout.trained[rival.training]):
                continue  # an experiment on other data
            if rival.is_interim and (not evaluation.is_interim or rival.training is not evaluation.training):
                continue
            alone = theirs == rival.rows and rival.scoring and rival.training is evaluation.training
            if alone and mine != evaluation.rows and not rival.is_interim and theirs[0].last == mine[0].last:
                return False  # the test rows are also scored without the training rows
            if any(a.overlaps(b) for a in theirs for b in (*mine, *trained)) and not _extends(theirs, mine, trained):
                continue
            follows = any(a.table is b.table and always(a.last - b.last - 1) for a in theirs for b in mine)
            precedes = any(a.table is b.table and always(b.first - a.last - 1) for a in theirs for b in mine)
            if follows or (steers and not precedes and not rival.is_interim and id(rival.scoring) not in self.steering):
                return False
        return True

    def findings(self, training: Training, ordered: bool, reads_ahead: bool) -> Iterator[Finding]:
        """`ordered` says that the samples are surely in time order.

        Inputs that read ahead take a few held-out rows into any statistic of them, and that is no second cause.
        """
        for evaluation in self.holdout.evaluations[training]:
            yield from self._statistics(evaluation, FEW_ROWS if reads_ahead else 2)
            yield from self._steered(evaluation)
            yield from self._overlap(evaluation)
            if ordered:
                yield from self._shuffled(evaluation)

    def _places(self, evaluation: Evaluation, rows: Rows | None) -> list[Place]:
        split = [(rows.split.at, "held out here")] if rows and rows.split else []
        return [*split, (evaluation.training.at, "trained here"), (evaluation.fact.at, "evaluated here")]

    def _statistics(self, evaluation: Evaluation, at_least: int) -> Iterator[Finding]:
        training = evaluation.training
        arrays = [*training.outputs, *training.inputs, *training.targets, *evaluation.run.inputs]
        seen: dict[Step, Rows] = {}
        pooled, held = dict.fromkeys(r for data in arrays for r in pooled_reads(data)), self.held[id(evaluation)]
        held = [*held, *self.holdout.held_inputs(evaluation)] if held and pooled else held
        for read in pooled:
            span = span_of(read)
            for rows in held:
                if (
                    read.statistic
                    and read.statistic.at != training.at  # its own predictions, fed back
                    and not (evaluation.is_interim and read.statistic in self.kept_from_test)
                    and not read.is_date
                    and not read.run
                    and span.may_hold(rows)
                    and span.meets(rows, at_least)
                ):
                    seen.setdefault(read.statistic, rows)
        if seen and self.is_final(evaluation):
            steps = sorted(seen, key=lambda step: getattr(step.at.node, "lineno", 0))
            yield finding(
                "fit-before-split",
                "a statistic of the held-out rows feeds the model",
                "split first, fit on the training rows only, and apply the same values to the held-out rows",
                [
                    *((step.at, step.label + ", held-out ones too") for step in steps[:4]),
                    *self._places(evaluation, seen[steps[0]]),
                ],
            )

    def _shuffled(self, evaluation: Evaluation) -> Iterator[Finding]:
        keys = {part.key for rows in self.holdout.trained[evaluation.training] for part in rows.within if part.random}
        steps = [
            p.random
            for rows in self.held[id(evaluation)]
            for p in rows.within
            if p.random and p.key in keys and self._divides(p, evaluation)
        ]
        if steps and self.is_final(evaluation, rivals_are_scored=True):
            step = min(steps, key=lambda step: getattr(step.at.node, "lineno", 0))
            yield finding(
                "shuffled-split",
                "time-ordered samples are split at random, so the model trains on rows after those it is tested on",
                "split by time: shuffle=False, a slice, or TimeSeriesSplit; shuffle only the training part",
                [(step.at, step.label), *self._places(evaluation, None)],
            )

    def _divides(self, part: Part, evaluation: Evaluation) -> bool:
        """A random subset that training and test share divides nothing."""
        return part.side is None or all(part not in rows.within for rows in self.holdout.trained[evaluation.training])

    def _overlap(self, evaluation: Evaluation) -> Iterator[Finding]:
        drawn = evaluation.run.role == "fold" and any(part.random for rows in evaluation.rows for part in rows.within)
        if evaluation.scoring is None or drawn:  # a library's own folds are apart
            return
        if evaluation.scoring.truth and any(read.run for read in evaluation.scoring.truth.reads):
            return  # two forecasts are compared
        fix = "end the training rows before the first held-out row"
        if pair := self.holdout.retrained(evaluation):
            places = [(pair[0].split.at, "training rows")] if pair[0].split else []
            yield finding(
                "train-test-overlap",
                "held-out targets were also training targets",
                fix,
                [*places, *self._places(evaluation, pair[1])],
            )
            return
        for own in self.holdout.trained[evaluation.training]:
            for rows in evaluation.rows:
                shared = (own.end - rows.first + 1).integer
                if (
                    own.may_hold(rows)
                    and own.end != own.last
                    and not own.meets(rows)
                    and shared
                    and shared > 0
                    and not rows.within
                ):
                    message = f"the last training targets run {shared} rows into the held-out ones"
                    note = finding(
                        "train-test-overlap",
                        message,
                        f"leave {shared} samples out at the cut",
                        self._places(evaluation, rows),
                    )
                    yield replace(note, severity="note")

    def _has_validation(self, evaluation: Evaluation) -> bool:
        """Other rows choose the epoch, so these were set apart as the test."""
        watched = self.held[id(evaluation)]
        others = [
            self.held[id(e)] for e in self.holdout.evaluations[evaluation.training] if id(e.scoring) in self.steering
        ]
        return any(held and not any(a.overlaps(b) for a in held for b in watched) for held in others)

    def _steered(self, evaluation: Evaluation) -> Iterator[Finding]:
        selection, watched = self.steering.get(id(evaluation.scoring)), self.held[id(evaluation)]
        if (
            selection is None
            or not watched
            or (evaluation.run.role == "fold" and selection.by_hand)
            or not self.is_final(evaluation)
        ):
            return
        tables = {rows.table for rows in watched} | self.trained_tables
        if any(
            run.order > selection.order and not any(r.table in tables for d in run.inputs for r in own_reads(d))
            for run in self.submissions[-8:]
        ):
            return
        loop = selection.passes[-1][0] if selection.by_hand and selection.passes else None
        reports = [
            later for later in self._later(evaluation.training)
            if later.run.order > selection.order and not later.is_interim and not later.is_one_forecast
            and all(loop != running for running, _ in later.run.passes)
            and any(a.overlaps(b) for a in self.held[id(later)] for b in watched)
            and self.holdout.drawn_by(later) == self.holdout.drawn_by(evaluation)
        ]  # fmt: skip
        training = evaluation.training
        tunes = selection.by_hand and not evaluation.is_interim and bool(training.passes)
        tunes = tunes and not any(map(_leaves_rows_after, watched))
        if training.by_gradient:
            tunes = tunes and any(loop == at for at, _ in training.passes) and self._has_validation(evaluation)
        if reports or tunes:
            report = reports[0] if reports else evaluation
            yield finding(
                "test-in-training",
                "the test rows steer training, and are then reported as the result",
                "hold out a separate validation part before the test rows, and steer by that",
                [
                    (selection.at, selection.label),
                    (evaluation.fact.at, "the test rows are scored here"),
                    (report.fact.at, "and reported here"),
                ],
            )


def _chooses(selection: Selection, scoring: Scoring) -> bool:
    """A score that was taken once may be compared in a loop too, as when a confusion matrix is drawn."""
    if isinstance(selection, Ranking):
        return _is_a_trial(scoring, selection.with_models)
    return not (selection.by_hand and selection.passes) or bool(scoring.passes)


def _is_a_trial(scoring: Scoring, with_models: bool) -> bool:
    """A loop scores the same rows on each pass: not one series, fold or day after another, nor a list of models."""
    truth = target_rows(scoring.truth) if scoring.truth else []
    keys = [part.key for rows in truth for part in rows.subsets]
    if any(isinstance(key, tuple) and key[0] == "equal" and not isinstance(key[2], str | int) for key in keys):
        return False
    listed = [part for _, each in scoring.passes for part in reachable(each.entry, 20)]
    same_rows = all(isinstance(key, tuple) for key in keys) and not any(rows.last.variables for rows in truth)
    made_anew = not any(run.model is part for run in scoring.runs for part in listed)
    return with_models or (bool(truth and scoring.passes) and same_rows and made_anew)


def _leaves_rows_after(rows: Rows) -> bool:
    """As many rows again were kept back, so there is a test, even if its use could not be followed."""
    return (
        not rows.end.variables
        and bool(always(rows.table.length - rows.end * 2 + rows.first - 2))
        and rows.first != rows.last
    )


def _extends(theirs: list[Rows], mine: list[Rows], trained: list[Rows]) -> bool:
    """A test whose first lookback reaches into the validation rows still lies after them."""
    return all(always(a.first - b.last + 1) for a in theirs for b in (*mine, *trained) if a.table is b.table) and any(
        a.table is b.table and always(a.last - b.last - 2) for a in theirs for b in mine
    )


def _is_file(data: Data) -> bool:
    reads = own_reads(data)
    return bool(reads) and bool(moving_axes(data)) and all(read.table.kind == "file" for read in reads)
