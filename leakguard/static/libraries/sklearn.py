"""scikit-learn: transformers, estimators, splitters and searches."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import columns, indexing, rows
from leakguard.static.arrays.column_names import OtherNames
from leakguard.static.arrays.convert import to_data, typical
from leakguard.static.domain.affine import CUT, Affine, fresh
from leakguard.static.domain.data import Data, Mask, positions
from leakguard.static.domain.facts import Selection
from leakguard.static.domain.reach import Part, Read, Step
from leakguard.static.domain.values import Call, Handler, Items, Site, Value, members, number_of, pack
from leakguard.static.interpreter.objects import Instance
from leakguard.static.libraries import scoring
from leakguard.static.libraries.estimators import SEARCH_LABEL, Estimator, Transformer
from leakguard.static.libraries.registry import Names
from leakguard.static.libraries.standard import shuffled_entries

names = Names()
MODEL_PACKAGES = frozenset(
    "linear_model ensemble tree svm neighbors neural_network naive_bayes gaussian_process multioutput "
    "kernel_ridge dummy discriminant_analysis cross_decomposition multiclass calibration".split()
)


def _by_package(qualified: str) -> Handler | None:
    *packages, name = qualified.split(".")
    if "metrics" in packages and "pairwise" not in packages and name != "make_scorer":
        return scoring.metric
    if name in names.functions or not name[:1].isupper():
        return None
    if "feature_selection" in packages:
        return lambda call: Transformer("chooses features by these rows", selects=True)
    if {"decomposition", "cluster", "manifold", "mixture"} & set(packages):
        return lambda call: Transformer(f"{name} is fitted on these rows", mixes=True)
    return (lambda call: Estimator(call.kwargs)) if MODEL_PACKAGES & set(packages) else None


names.fallback = _by_package


@names.define(
    "MinMaxScaler StandardScaler RobustScaler MaxAbsScaler QuantileTransformer PowerTransformer KBinsDiscretizer "
    "TargetEncoder"
)
def _scaler(call: Call) -> Any:
    idle = call.option("with_mean") is False and call.option("with_std") is False
    return Transformer("" if idle or call.option("axis") == 1 else "the scaler is fitted on these rows")


@names.define("SimpleImputer Imputer KNNImputer IterativeImputer")
def _imputer(call: Call) -> Any:
    return Transformer(
        "" if call.option("strategy") == "constant" else "the imputer is fitted on these rows", fills=True
    )


@names.define("LabelEncoder OneHotEncoder OrdinalEncoder LabelBinarizer Binarizer FunctionTransformer")
def _encoder(call: Call) -> Any:
    return Transformer()


@names.define("PolynomialFeatures Normalizer CountVectorizer TfidfVectorizer IsolationForest")
def _mixer(call: Call) -> Any:
    return Transformer(mixes=True)


@names.define("scale minmax_scale robust_scale maxabs_scale")
def _scale(call: Call) -> Any:
    return _scaler(call).do_fit_transform(call)


@names.define("normalize")
def _normalize(call: Call) -> Any:
    return _scale(call) if call.option("axis") == 0 else Transformer().do_transform(call)


def _steps(call: Call) -> list[list[Any]]:
    """Each step's parts, less its name."""
    listed = call.args if call.name.startswith("make") else members(call.arg(0, "steps", "transformers"))
    return [members(step)[not call.name.startswith("make") :] for step in listed if members(step)]


@names.define("ColumnTransformer make_column_transformer")
class ByColumn(Transformer):
    def __init__(self, call: Call) -> None:
        steps = [step for step in _steps(call) if len(step) == 2]
        super().__init__(next((step[0].learns for step in steps if getattr(step[0], "learns", "")), ""))
        self.chosen = [name for step in steps if step[0] != "drop" for name in members(step[1])]
        self.dropped = [name for step in steps if step[0] == "drop" for name in members(step[1])]
        self.keeps_rest = call.option("remainder", default="drop") != "drop"
        self.keeps_all = self.keeps_rest and not self.dropped

    def kept(self, data: Data) -> Data:
        if self.keeps_all:
            return data
        if not data.is_frame or not all(isinstance(name, str | OtherNames) for name in self.chosen + self.dropped):
            return data.each_read(Read.doubted)
        return columns.drop(data, Items(self.dropped)) if self.keeps_rest else columns.select(data, Items(self.chosen))


class Piped(Estimator):
    """Its transformers are fitted with its model, on the same rows, so only their choice of columns matters."""

    def __init__(self, transformers: list[Any], model: Any) -> None:
        super().__init__(getattr(model, "options", None), getattr(model, "known", True))
        self.transformers = transformers

    def do_fit(self, call: Call) -> Any:
        data = to_data(call.arg(0, "X"), call.at)
        for step in self.transformers:
            if isinstance(step, Transformer):
                data = step.kept(data)
            elif isinstance(step, Instance):
                data = to_data(FitThenTransform(step).do_fit_transform(Call([data], {}, call.at)), call.at)
        return super().do_fit(Call([data, call.arg(1, "y")], call.kwargs, call.at))


@names.define("Pipeline make_pipeline")
def _pipeline(call: Call) -> Any:
    steps = [step[0] for step in _steps(call) if step]
    if steps and all(isinstance(step, Transformer) for step in steps):
        return Transformer(
            next((step.learns for step in steps if step.learns), ""),
            selects=any(step.selects or (isinstance(step, ByColumn) and not step.keeps_all) for step in steps),
        )
    return Piped(steps[:-1], steps[-1] if steps else None)


@names.define("clone")
def _clone(call: Call) -> Any:
    return call.arg(0)


def _samples(value: Any, at: Site) -> Any:
    """An array, or a list whose samples are tuples."""
    is_pairs = isinstance(value, Items) and isinstance(first := typical(value.entries), Items) and first.kind == "tuple"
    return value if is_pairs else to_data(value, at)


def shuffled_together(values: list[Any], at: Site, label: str) -> list[Any]:
    part = frozenset({Part(object(), None, Step("shuffle", at, label))})
    return [
        v.like(shuffled_entries(v.entries, at, label)) if isinstance(v, Items) else rows.reordered(v, part)
        for v in values
    ]


@names.define("shuffle resample")
def _shuffle(call: Call) -> Any:
    results = shuffled_together([_samples(value, call.at) for value in call.args], call.at, "shuffles the samples")
    return results[0] if len(results) == 1 else Items(results)


@names.define("train_test_split")
def _train_test_split(call: Call) -> Any:
    at, values = call.at, [_samples(value, call.at) for value in call.args]
    shuffle = call.option("shuffle", default=True)
    if shuffle is True or (isinstance(shuffle, int) and shuffle):
        values = shuffled_together(values, at, "splits at random: shuffle is on by default")
    length = number_of(at.vm.library.builtin("len").call(Call(values[:1], {}, at))) or fresh(CUT)
    train, test = call.option("train_size"), call.option("test_size")
    edge: Affine = (
        rows.share(train, length, at)
        if train is not None
        else length - rows.share(0.25 if test is None else test, length, at)
    )
    cuts = [(value, part) for value in values for part in (slice(None, edge), slice(edge, None))]
    return Items([(indexing.index if isinstance(v, Data) else at.vm.item)(v, part, at) for v, part in cuts])


@names.define("SMOTE RandomOverSampler RandomUnderSampler ADASYN")
class Resampler(Value):
    def __init__(self, call: Call) -> None:
        """Its settings do not matter."""

    def do_fit_resample(self, call: Call) -> Any:
        return pack(*call.args)

    do_fit_sample = do_fit_resample


@names.define(
    "KFold StratifiedKFold RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedShuffleSplit LeaveOneOut "
    "GroupKFold LeaveOneGroupOut GroupShuffleSplit StratifiedGroupKFold PredefinedSplit TimeSeriesSplit"
)
class Splitter(Value):
    """One fold stands for all."""

    def __init__(self, call: Call) -> None:
        self.name, self.at = call.name, call.at

    def fold(self, data: Data, at: Site) -> list[Data]:
        order = positions(data.axes[0].length if data.axes else fresh(CUT), at)
        if self.name == "TimeSeriesSplit":
            data.mark_temporal()
            edge = order.axes[0].length * 0.75
            return [rows.cut(order, 0, None, edge), rows.cut(order, 0, edge, None)]
        mixes_time = "Group" not in self.name and self.name != "PredefinedSplit"
        step, key = Step("shuffle", self.at, "each fold trains on rows after those it is tested on"), object()
        return [
            rows.masked(order, 0, Mask(parts=frozenset({Part(key, side, step if mixes_time else None)})))
            for side in (False, True)
        ]

    def do_split(self, call: Call) -> Any:
        return Items([pack(*self.fold(to_data(call.arg(0, "X"), call.at), call.at))])


def cross_validate(model: Any, x: Any, y: Any, folds: Any, at: Site) -> Any:
    inputs, targets = to_data(x, at), to_data(y, at)
    listed = members(typical(folds.entries)) if isinstance(folds, Items) else []
    if not isinstance(folds, Splitter):
        folds = Splitter(Call([], {}, at, "KFold" if folds is None or isinstance(folds, int) else "PredefinedSplit"))
    model = model if isinstance(model, Estimator) and not isinstance(model, Search) else Estimator()
    parts = listed if len(listed) == 2 and all(isinstance(part, Data) for part in listed) else folds.fold(inputs, at)
    train, test = ([rows.take(data, 0, part) if data.axes else data for data in (inputs, targets)] for part in parts)
    model.do_fit(Call(list(train), {}, at))
    return scoring.evaluate(model, test[:1], test[1:], at, "fold")


@names.define("cross_val_score cross_validate cross_val_predict learning_curve validation_curve")
def _cross_validate(call: Call) -> Any:
    return cross_validate(call.arg(0, "estimator"), call.arg(1, "X"), call.arg(2, "y"), call.option("cv"), call.at)


@names.define("GridSearchCV RandomizedSearchCV HalvingGridSearchCV")
class Search(Piped):
    def __init__(self, call: Call) -> None:
        super().__init__(getattr(call.arg(0, "estimator"), "transformers", []), None)
        self.folds, self.model = call.option("cv"), call.arg(0, "estimator")

    def do_fit(self, call: Call) -> Any:
        score = cross_validate(self.model, call.arg(0, "X"), call.arg(1, "y"), self.folds, call.at)
        Selection(call.at, score.scorings, SEARCH_LABEL, by_hand=False)
        return super().do_fit(call)


names.bases["TransformerMixin"] = lambda instance, at: FitThenTransform(instance)


class FitThenTransform(Value):
    def __init__(self, instance: Instance) -> None:
        self.instance = instance

    def do_fit_transform(self, call: Call) -> Any:
        self.instance.send("fit", call)
        return self.instance.send("transform", Call(call.args[:1], {}, call.at))
