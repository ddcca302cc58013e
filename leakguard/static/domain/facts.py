"""What the interpreter saw happen. Checks read these."""

from __future__ import annotations

from typing import Any

from leakguard.static.domain.data import Data
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import Native, Site, Value


class Fact:
    def __init__(self, at: Site) -> None:
        self.at = at
        self.passes = at.vm.passes  # each enclosing loop, and which pass of it
        self.order = len(at.vm.facts)
        at.vm.facts.append(self)

    def arrays(self) -> list[Data]:
        values = (entry for value in vars(self).values() for entry in (value if isinstance(value, list) else [value]))
        return [value for value in values if isinstance(value, Data)]


class Training(Fact):
    """A model learns to make `outputs` from `inputs`, against `targets`. A forecaster has only `targets`."""

    def __init__(self, at: Site, model: Any, inputs: list[Data], outputs: list[Data], targets: list[Data]) -> None:
        super().__init__(at)
        self.model, self.inputs, self.outputs, self.targets = model, inputs, outputs, targets
        self.forecaster = False  # it continues the series that it is given
        self.by_gradient = False  # it is one step of a hand-written loop
        self.withdrawn = False  # it turned out to be a transformer


class Run(Fact):
    """A model predicts from `inputs`. `role` is predict, forecast, validation or fold."""

    def __init__(self, at: Site, model: Any, inputs: list[Data], role: str = "predict") -> None:
        super().__init__(at)
        self.model, self.inputs, self.role = model, inputs, role
        self.trained = False  # its loss was used for a gradient
        self.is_network = False
        self.stages: list[Run] = []  # other networks, whose outputs it was given
        self.repeats = at.vm.loops[-1].size if at.vm.loops else None


class Scoring(Fact):
    """The output of `runs` is compared with the truth."""

    def __init__(self, at: Site, runs: list[Run], predicted: Data | None, truth: Data | None) -> None:
        super().__init__(at)
        self.runs, self.predicted, self.truth = runs, predicted, truth


class Selection(Fact):
    """Scores decide when training stops, or which model is kept."""

    def __init__(self, at: Site, scorings: list[Scoring], label: str, by_hand: bool = True) -> None:
        super().__init__(at)
        self.scorings, self.label, self.by_hand = scorings, label, by_hand


class Ranking(Selection):
    """Scores are sorted. That chooses only if their models go with them, or if they try out one model's settings."""

    def __init__(self, at: Site, scorings: list[Scoring], with_models: bool = False) -> None:
        super().__init__(at, scorings, "the best score is chosen here")
        self.with_models = with_models


class SetAside(Fact):
    """A scaler that was fitted by `statistic` is applied to later rows than it saw, so those are the test."""

    def __init__(self, at: Site, statistic: Step | None) -> None:
        super().__init__(at)
        self.statistic = statistic


class Pass:
    """One pass of a loop."""

    def __init__(self, entry: Any = None) -> None:
        self.entry = entry


class Pair(Fact):
    """A function returned two arrays that may be windows and their targets."""

    def __init__(self, at: Site, inputs: Data, targets: Data) -> None:
        super().__init__(at)
        self.inputs, self.targets = inputs, targets


class Network(Fact):
    """A neural network was built; each of `paths` lists the layers on one way to its output."""

    def __init__(self, at: Site, paths: list[tuple[Step, ...]]) -> None:
        super().__init__(at)
        self.paths = paths


class MissingSteps(Fact):
    """A layer that needs a sequence was given only a recurrent layer's last output."""

    def __init__(self, at: Site, source: Step) -> None:
        super().__init__(at)
        self.source = source


class Score(Value):
    """A loss or a metric. Anything computed from it is one too."""

    def __init__(self, scorings: list[Scoring], compared: bool = False) -> None:
        self.scorings = scorings[-16:]
        self.compared = compared

    def attribute(self, name: str, at: Site) -> Any:
        if name in ("sort_values", "idxmin", "idxmax", "argmin", "argmax", "nsmallest", "nlargest"):
            Ranking(at, self.scorings)
        return Native(lambda call: self.train(call.at)) if name == "backward" else self

    def item(self, key: Any, at: Site) -> Any:
        return self

    def call(self, call: Any) -> Any:
        return self

    def entries_for(self, at: Site) -> list[Any]:
        return [self]

    def operate(self, operator: str, operands: list[Any], at: Site) -> Any:
        scores = [operand for operand in operands if isinstance(operand, Score)]
        scorings = list(dict.fromkeys(scoring for score in scores for scoring in score.scorings))
        return Score(scorings, operator in ("lt", "le", "gt", "ge") or any(score.compared for score in scores))

    def train(self, at: Site) -> None:
        """Take a gradient of this loss."""
        for scoring in self.scorings:
            stages = list(scoring.runs)
            for run in stages:
                stages += [] if run.trained else run.stages
                run.trained = True
            if scoring.predicted is not None and scoring.truth is not None and scoring.runs:
                inputs = [data for run in scoring.runs[:4] for data in run.inputs]
                Training(at, scoring.runs[-1].model, inputs, [scoring.predicted], [scoring.truth]).by_gradient = True
