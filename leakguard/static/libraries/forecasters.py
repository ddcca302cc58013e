"""statsmodels, pmdarima and Prophet."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import columns, timing
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import sources_of, to_data
from leakguard.static.domain.affine import ONE, Affine
from leakguard.static.domain.data import COLUMNS, Column, Data, new_axis
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import (
    Call,
    Items,
    Native,
    Record,
    Site,
    Unknown,
    Value,
    is_known_text,
    pack,
    size_of,
)
from leakguard.static.libraries import scoring, sklearn, tensors
from leakguard.static.libraries.estimators import Estimator, continuation
from leakguard.static.libraries.registry import Names

names = Names()
IN_SAMPLE = ("smoothed_state", "filtered_state", "fittedvalues", "resid")
names.functions.update(dict.fromkeys(("rmse", "mse", "meanabs", "smape"), scoring.metric), add_constant=tensors.convert)


@names.define(
    "ARIMA ARMA AR SARIMAX AutoReg VAR VARMAX VECM ExponentialSmoothing SimpleExpSmoothing Holt ETSModel "
    "ThetaModel UnobservedComponents DynamicFactor arch_model Prophet NeuralProphet AutoARIMA"
)
class Forecaster(Estimator):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.series, self.exogenous = call.arg(0, "endog", "y"), call.option("exog", "X", "exogenous")
        self.is_prophet = "Prophet" in call.name
        self.regressors: list[Any] = []
        self.history = [self.series] if sources_of(self.series) else []

    def attribute(self, name: str, at: Site) -> Any:
        if name in ("smooth", "filter"):
            return Native(lambda call: self)
        series = to_data(self.history[0], at) if self.history else None
        if series is None or not series.row_axes or name not in IN_SAMPLE:
            return super().attribute(name, at)
        axis = series.row_axes[0]
        values = timing.trailing(series, axis, None, at)
        if name == "smoothed_state":
            values = timing.spread(values, axis, None, Step("filter", at, "the smoother reads later rows"))
        values = timing.shifted(values, axis, ONE, at, leaves_gaps=False) if name == "fittedvalues" else values
        return Data([new_axis(kind=COLUMNS), axis], values.mixed().columns) if name.endswith("state") else values

    def do_fit(self, call: Call) -> Any:
        given = self.series if isinstance(self.series, Value) and not _is_order(self.series) else call.arg(0, "df", "y")
        series = to_data(given, call.at)
        if self.is_prophet and series.is_frame:
            self.exogenous = columns.select(series, Items(self.regressors)) if self.regressors else None
            series = columns.select(series, "y")
        self.training = continuation(self, series, self.exogenous or call.option("X", "exogenous"), call.at)
        return self

    def do_append(self, call: Call) -> Any:
        return self

    def do_add_regressor(self, call: Call) -> Any:
        self.regressors.append(call.arg(0, "name"))
        return self

    do_get_forecast = do_get_prediction = Estimator.do_predict
    do_add_seasonality = do_extend = do_update = do_append


def _is_order(value: Any) -> bool:
    return getattr(value, "kind", "") == "tuple"


@names.define("train_test_split")
def _split_in_order(call: Call) -> Any:
    """pmdarima's own, which never shuffles."""
    return sklearn.names.functions[call.name](Call(call.args, call.kwargs | {"shuffle": False}, call.at))


@names.define("auto_arima")
def _auto_arima(call: Call) -> Any:
    return Forecaster(call).do_fit(call)


@names.define("OLS GLS WLS GLM Logit RLM QuantReg")
class Regression(Estimator):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.given = [call.arg(1, "exog"), call.arg(0, "endog")]

    def do_fit(self, call: Call) -> Any:
        return super().do_fit(Call(self.given, {}, call.at))


@names.define("ols wls gls glm logit probit rlm quantreg poisson from_formula")
class Formula(Estimator):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.formula, self.table = call.arg(0, "formula"), call.arg(1, "data")

    def do_fit(self, call: Call) -> Any:
        sides = self.formula.split("~") if is_known_text(self.formula) else []
        if len(sides) != 2:
            return super().do_fit(Call([Unknown(call.at, [self.table]) for _ in "xy"], {}, call.at))
        table = to_data(self.table, call.at)
        y, x = (columns.mentioned(table, side) for side in sides)
        return super().do_fit(Call([x, y], {}, call.at))


def _components(call: Call, ahead: Affine | None, label: str) -> Record:
    series = to_data(call.arg(0, "x", "endog"), call.at)
    axis = next(iter(series.row_axes), None)
    smooth = timing.trailing(series, axis, None, call.at)
    trend = (
        smooth
        if call.arg(4, "two_sided") is False
        else timing.spread(smooth, axis, ahead, Step("filter", call.at, label))
    )
    seasonal = (
        trend
        if ahead is None
        else series.having([Column(timing.statistic(series, call.at, "averages each season over these rows"))])
    )
    return Record(trend=trend, seasonal=seasonal, resid=elementwise([trend, seasonal]), observed=series)


@names.define("seasonal_decompose")
def _decompose(call: Call) -> Any:
    period = call.arg(3, "period", "freq")
    ahead = size_of(period) * 0.5 if isinstance(period, int) else size_of(call.unknown())
    return _components(call, Affine(int(ahead.const)) if not ahead.terms else ahead, "its trend is a centred average")


@names.define("STL MSTL")
class Loess(Value):
    def __init__(self, call: Call) -> None:
        self.components = _components(call, None, "each component is smoothed over later rows too")

    def do_fit(self, call: Call) -> Any:
        return self.components


@names.define("hpfilter cffilter bkfilter lowess")
def _filter(call: Call) -> Any:
    series = to_data(call.arg(0, "x", "endog"), call.at)
    smooth = timing.spread(
        series, next(iter(series.row_axes), None), None, Step("filter", call.at, f"{call.name} reads later rows")
    )
    return smooth if call.name in ("bkfilter", "lowess") else pack(smooth, smooth.copy())
