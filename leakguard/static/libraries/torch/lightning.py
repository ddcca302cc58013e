"""Lightning's trainer, modules and callbacks."""

from __future__ import annotations

import ast
from typing import Any

from leakguard.static.domain.facts import Run, Score, Scoring, Training
from leakguard.static.domain.values import Call, Lookup, Record, Site, Unknown, Value
from leakguard.static.interpreter.objects import Function, Instance
from leakguard.static.libraries import scoring
from leakguard.static.libraries.estimators import CHECKPOINT_LABEL, STOPPING_LABEL, Stopper, watch
from leakguard.static.libraries.torch.loaders import Loader
from leakguard.static.libraries.torch.modules import Subclassed
from leakguard.static.libraries.torch.table import names

STEPS = {"train": "training_step", "val": "validation_step", "test": "test_step"}


class LightningModule(Subclassed):
    def do_save_hyperparameters(self, call: Call) -> None:
        given = call.at.vm.scope.frame.names
        self.public.names["hparams"] = Record(**{name: value for name, value in given.items() if name != "self"})


names.bases["LightningModule"] = LightningModule


@names.define("EarlyStopping ModelCheckpoint")
def _callback(call: Call) -> Any:
    stops = call.name == "EarlyStopping"
    monitor = call.arg(0 if stops else 2, "monitor")
    if isinstance(monitor, str) and "val" in monitor:
        return Stopper(call.at, STOPPING_LABEL if stops else CHECKPOINT_LABEL)
    return Unknown(call.at)


@names.define("Trainer")
class Trainer(Value):
    def __init__(self, call: Call) -> None:
        self.options = call.kwargs
        self.model: Any = None
        self.data: Any = None

    def _step(self, call: Call, stage: str, position: int) -> Any:
        """A model that was loaded from a checkpoint is the one that was trained."""
        given, source = call.arg(0, "model"), call.arg(1, "datamodule", "train_dataloaders", "dataloaders")
        self.model = given if isinstance(given, Instance) else self.model
        self.data = source if isinstance(source, Instance) else self.data
        holder, loader = self.data or self.model, call.arg(position, f"{stage}_dataloaders", "dataloaders")
        if self.model is None:
            return None
        if not isinstance(loader, Loader) and holder.defines(f"{stage}_dataloader"):
            _set_up(holder, "test" if stage == "test" else "fit", call.at)
            loader = holder.send(f"{stage}_dataloader", Call([], {}, call.at))
        if not isinstance(loader, Loader):
            return None
        return self.model.send(STEPS[stage], Call([loader.entries_for(call.at)[0], 0], {}, call.at))

    def do_fit(self, call: Call) -> None:
        loss, facts = self._step(call, "train", 1), call.at.vm.facts
        loss = loss.entries.get("loss") if isinstance(loss, Lookup) else loss
        if found := scoring.scores_in(loss):
            found.train(call.at)
        else:
            Training(call.at, call.arg(0, "model"), [], [], [])
        start = len(facts)
        self._step(call, "val", 2)
        for fact in facts[start:]:
            if isinstance(fact, Run):
                fact.role = "validation"
        watch(Score([fact for fact in facts[start:] if isinstance(fact, Scoring)]), self.options, call.at)

    def do_test(self, call: Call) -> None:
        self._step(call, "test", 1)


def _set_up(holder: Instance, stage: str, at: Site) -> None:
    """A `setup` that ignores its stage runs once, so that every stage sees the same split."""
    setup = holder.cls.find("setup")
    named = setup.parameters[1:2] if isinstance(setup, Function) else []
    by_stage = named and any(isinstance(part, ast.Name) and part.id in named for part in ast.walk(setup.node))
    at.vm.remember(("prepared", holder), lambda: holder.send("prepare_data", Call([], {}, at)))
    at.vm.remember(("set up", holder, stage if by_stage else ""), lambda: holder.send("setup", Call([stage], {}, at)))
