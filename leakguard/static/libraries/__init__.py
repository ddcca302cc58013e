"""What libraries do to reach: one module each, loaded when the audited code first uses that library."""

from __future__ import annotations

import re
from importlib import import_module
from sys import stdlib_module_names
from typing import Any

from leakguard.static.arrays.convert import known_data
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Score
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import Call, Items, Lookup, Native, Site, Unknown, Value
from leakguard.static.interpreter.objects import Imported
from leakguard.static.libraries import containers, dispatch, estimators, python, scoring, standard
from leakguard.static.libraries.registry import Names
from leakguard.static.libraries.symbolic import deferred, is_symbolic

# The module that models each top-level package.
MODELS = {
    **dict.fromkeys(("numpy", "cupy", "jax", "einops", "skimage"), "numpy"),
    **dict.fromkeys(("pandas", "modin", "yfinance", "fix_yahoo_finance", "pandas_datareader"), "pandas"),
    **dict.fromkeys(("keras", "tf_keras", "tensorflow", "tcn", "scikeras", "tensorflow_datasets"), "keras"),
    **dict.fromkeys(("optuna", "hyperopt", "keras_tuner", "kerastuner"), "tuning"),
    **dict.fromkeys(("torch", "lightning", "pytorch_lightning"), "torch"),
    **dict.fromkeys(("sklearn", "imblearn"), "sklearn"),
    **dict.fromkeys(("xgboost", "lightgbm", "catboost"), "boosting"),
    **dict.fromkeys(("statsmodels", "pmdarima", "prophet", "fbprophet", "neuralprophet", "arch"), "forecasters"),
    **dict.fromkeys(("scipy", "pywt", "PyEMD", "emd", "vmdpy", "pykalman", "talib", "ta", "pandas_ta"), "signal"),
    "leakguard": "windows",
}
# What these names mean where a star import, a `%run` or a cell that was deleted defined them.
ALIASES = {
    "np": "numpy",
    "pd": "pandas",
    "tf": "tensorflow",
    "keras": "keras",
    "torch": "torch",
    "nn": "torch.nn",
    **{name: f"sklearn.{name}" for name in ("MinMaxScaler", "StandardScaler", "RobustScaler", "train_test_split")},
    **{name: f"sklearn.{name}" for name in ("mean_squared_error", "mean_absolute_error", "r2_score")},
    **{name: f"keras.{name}" for name in "Sequential Dense Dropout LSTM GRU Bidirectional EarlyStopping".split()},
}
INERT = frozenset(
    "matplotlib seaborn plotly pylab IPython rich altair bokeh missingno mplfinance wandb mlflow shap".split()
)
SHOWS = re.compile(
    r"plot|show|print|draw|display|vis|chart|log|write|save|dump|report|summar|describe|test|check|eval|table|frame"
)


def _may_change_frames(call: Call, name: Any) -> None:
    """A function whose result is not used, and that does not just show its argument, may add columns to it."""
    if isinstance(name, str) and not SHOWS.search(name.lower()):
        for frame in (value for value in call.values if isinstance(value, Data) and value.is_frame):
            frame.become(frame.after(Step("untraced", call.at)))


class Library:
    """The interpreter's one door to library knowledge."""

    arrays = dispatch
    container_attribute = staticmethod(containers.attribute)
    unknown_attribute = staticmethod(estimators.method_of_unknown)

    @staticmethod
    def is_foreign(root: str) -> bool:
        return root in MODELS or root in INERT or root in stdlib_module_names or root in standard.COMPANIONS

    @staticmethod
    def names(qualified: str) -> Names | None:
        root = qualified.partition(".")[0]
        if root in MODELS:
            found: Names = import_module(f"{__name__}.{MODELS[root]}").names
            return found
        return standard.modules if root in stdlib_module_names or root in standard.COMPANIONS else None

    def resolve(self, qualified: str) -> Any:
        names = self.names(qualified)
        name = qualified.rpartition(".")[2]
        return names.constants[name] if names and name in names.constants else Imported(qualified)

    def exports(self, module: str, name: str) -> bool:
        """Whether `from module import *` provides a name."""
        names = self.names(module)
        if names is None or name in python.builtins.functions:
            return False
        submodule = name in ("model_selection", "preprocessing", "metrics", "linear_model", "ensemble", "layers")
        return submodule or name in names.functions or (name[:1].isupper() and not name.isupper() and "keras" in module)

    def base_for(self, qualified: str, instance: Any, at: Site) -> Value | None:
        names = self.names(qualified)
        make = names.bases.get(qualified.rpartition(".")[2]) if names else None
        return make(instance, at) if make else None

    @staticmethod
    def builtin(name: str) -> Any:
        handler = python.builtins.functions.get(name)
        return Native(handler, name) if handler else Imported(ALIASES[name]) if name in ALIASES else None

    @staticmethod
    def number_attribute(value: Any, name: str, at: Site) -> Any:
        """Row numbers stand for dates too, and converting one changes nothing."""
        same = name in ("item", "astype", "date", "strftime", "normalize", "to_pydatetime", "tz_localize", "numpy")
        return Native(lambda call: value) if same else Unknown(at)

    def call(self, qualified: str, call: Call) -> Any:
        names = self.names(qualified)
        if names is None and qualified.partition(".")[0] in INERT:
            return Unknown(call.at)
        handler = names.handler(qualified) if names else None
        call.name, call.package = qualified.rpartition(".")[2], qualified.partition(".")[0]
        if call.name not in ("Model", "Sequential") and is_symbolic(call.values):
            return deferred(call, lambda resolved: self.call(qualified, resolved))
        if (score := scoring.computed_from_score(call)) is not None:
            return score
        if names and (".datasets." in qualified or qualified == "tensorflow_datasets.load"):
            example = Unknown(call.at)
            example.role = "example"
            return example
        if handler is None and call.at.vm.in_model and (tensor := dispatch.first_array(call)):
            return dispatch.opaque(tensor, call.at)
        return scoring.unknown_function(call) if handler is None else handler(call)

    def call_unknown(self, callee: Unknown, call: Call) -> Any:
        if is_symbolic(call.values):
            return deferred(call, lambda resolved: self.call_unknown(callee, resolved))
        if callee.model is not None and callee.model.is_network:
            return callee.model.call(call)
        if call.at.vm.in_model and (tensor := dispatch.first_array(call)):
            return dispatch.opaque(tensor, call.at)
        if isinstance(loss := call.arg(0), Score):
            return loss.train(call.at) if callee.owner and callee.owner[1] == "backward" else loss
        if callee.owner and callee.owner[0].role == "module" and call.at.node is call.at.vm.discarded:
            _may_change_frames(call, callee.owner[1])
        result = scoring.unknown_function(call)
        if callee.owner and callee.owner[1] in ("keys", "items") and isinstance(result, Unknown):
            result.length = callee.owner[0].size()
        if isinstance(result, Unknown) and not any(known_data(v) or isinstance(v, Items | Lookup) for v in call.values):
            result.inputs.append(callee)
        return result
