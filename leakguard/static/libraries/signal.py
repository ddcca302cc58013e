"""SciPy's filters and statistics, wavelets, mode decompositions and technical indicators."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import rows, timing
from leakguard.static.arrays.combine import elementwise, shares_table
from leakguard.static.arrays.convert import sources_of, to_data
from leakguard.static.domain.affine import SIZE, Affine, fresh
from leakguard.static.domain.data import COLUMNS, Column, Data, new_axis
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import (
    Call,
    Handler,
    Items,
    Native,
    Site,
    Stream,
    Unknown,
    Value,
    members,
    pack,
    size_of,
)
from leakguard.static.interpreter.access import length
from leakguard.static.interpreter.objects import Function
from leakguard.static.libraries import numpy, tensors
from leakguard.static.libraries.estimators import Transformer, minimise
from leakguard.static.libraries.registry import Names
from leakguard.static.relevance import spans, training_lines

names = Names()
names.functions.update({name: numpy.names.functions[name] for name in ("convolve", "fft", "rfft", "ifft", "irfft")})
names.functions.update(
    dict.fromkeys(("mode", "skew", "kurtosis", "iqr", "trim_mean"), tensors.reduce),
    inv_boxcox=tensors.combine,
    boxcox1p=tensors.combine,
)
names.functions.update({name: tensors.names.functions[name] for name in ("expit", "logit", "csr_matrix", "hstack")})
names.functions.update(dict.fromkeys(("fftconvolve", "oaconvolve", "correlate"), numpy.convolve))
SIGNAL_ARGUMENT = {"filtfilt": 2, "sosfiltfilt": 1, "lfilter": 2, "sosfilt": 1}
AXIS_ARGUMENT = {"filtfilt": 3, "sosfiltfilt": 2, "savgol_filter": 5, "gaussian_filter1d": 2, "uniform_filter1d": 2}


def _signal(call: Call) -> Data:
    position = SIGNAL_ARGUMENT.get(call.name, 0)
    position = next(
        (i for i, value in enumerate(call.args) if position and sources_of(value)), position
    )  # after `*butter(...)`
    return to_data(call.arg(position, "x", "data", "input", "S", "signal", "volume", "f"), call.at)


def _smoothed(call: Call, ahead: Affine | None = None) -> Data:
    data = _signal(call)
    axis = timing.time_axis(data, tensors.one_axis(call, AXIS_ARGUMENT.get(call.name), -1))
    return timing.spread(
        data, axis, ahead, Step("filter", call.at, f"{call.name or 'the decomposition'} reads later rows")
    )


@names.define("filtfilt sosfiltfilt gaussian_filter1d gaussian_filter hilbert wiener decimate resample")
def _two_sided(call: Call) -> Any:
    sigma, truncate = call.arg(1, "sigma"), call.option("truncate", default=4)
    bounded = call.name.startswith("gaussian") and all(
        isinstance(v, int | float) and v < 1e6 for v in (sigma, truncate)
    )
    return _smoothed(call, Affine(int(sigma * truncate + 0.5)) if bounded else None)


@names.define(
    "savgol_filter medfilt uniform_filter1d median_filter uniform_filter maximum_filter1d "
    "minimum_filter1d convolve1d correlate1d"
)
def _centred(call: Call) -> Any:
    origin = call.option("origin", default=0)
    if not isinstance(origin, int):
        return call.unknown()
    given = call.arg(1, "window_length", "kernel_size", "size", "weights", default=3)
    width = size_of(length(given, call.at) if isinstance(given, Data | Items) else given)
    origin = -origin if call.name == "convolve1d" else origin
    return _smoothed(call, None if width.terms else timing.half(width) - origin)


@names.define("lfilter sosfilt")
def _causal(call: Call) -> Any:
    data = _signal(call)
    result = timing.trailing(data, timing.time_axis(data), None, call.at)
    return result if call.option("zi") is None else pack(result, Unknown(call.at))


@names.define("zscore detrend boxcox yeojohnson winsorize")
def _standardised(call: Call) -> Any:
    has_power = call.name in ("boxcox", "yeojohnson")
    if has_power and call.arg(1, "lmbda") is not None:
        return tensors.combine(call)
    fitted = Transformer(f"{call.name} is fitted on these rows")
    result = fitted.do_fit_transform(call)
    return pack(result, Data([], [Column(fitted.learned)])) if has_power else result


@names.define("interp1d CubicSpline PchipInterpolator Akima1DInterpolator make_interp_spline UnivariateSpline")
def _interpolator(call: Call) -> Any:
    known = Call([None, None, call.arg(1, "y")], {}, call.at)
    if call.arg(2, "kind") in ("previous", "zero"):
        return Native(lambda use: rows.unmasked(to_data(known.args[2], call.at)))
    return Native(lambda use: numpy.interpolate(known))


@names.define("hankel")
def _hankel(call: Call) -> Any:
    """The last row is taken to continue the first column."""
    column, last = (to_data(value, call.at) for value in (call.arg(0, "c"), call.arg(1, "r")))
    if not (column.row_axes and last.row_axes and shares_table(column, last)):
        return call.unknown()
    width = last.axes[0].length
    return rows.sliding(
        column.shaped([column.axes[0]._replace(length=column.axes[0].length + width - 1)]), 0, width, call.at
    )


@names.define("minimize minimize_scalar differential_evolution dual_annealing basinhopping brute")
def _optimise(call: Call) -> Any:
    objective = call.arg(0, "fun", "func")
    if isinstance(objective, Function) and spans(training_lines(objective.scope.file), objective.node, objective.node):
        minimise(objective, call.at, members(call.option("args", default=pack())))
    return Unknown(call.at)


class Bands(Value):
    """A list of wavelet coefficients. Every band reads the same rows."""

    def __init__(self, data: Data) -> None:
        self.data = data

    def item(self, key: Any, at: Site) -> Any:
        return self if isinstance(key, slice) else self.data.copy()

    def entries_for(self, at: Site) -> list[Any]:
        return [self.data.copy() for _ in range(6)]

    def parts(self) -> list[Any]:
        return [self.data]


@names.define("wavedec dwt swt cwt mra")
def _wavelets(call: Call) -> Any:
    return Bands(_smoothed(call))


@names.define("waverec idwt iswt upcoef threshold")
def _rebuilt(call: Call) -> Any:
    arrays = sources_of(Items(call.values))
    return next((data for data in arrays if data.row_axes), arrays[0]).copy() if arrays else call.unknown()


def _modes(call: Call) -> Data:
    data = _smoothed(call)
    return Data([new_axis(kind=COLUMNS), *data.row_axes], [Column(tuple(data.reads), wide=True)])


@names.define("VMD")
def _vmd(call: Call) -> Any:
    return pack(_modes(call), Unknown(call.at), Unknown(call.at))


@names.define("sift ensemble_sift mask_sift")
def _sift(call: Call) -> Any:
    return _modes(call).shaped(_modes(call).axes[::-1])


@names.define("EMD EEMD CEEMDAN KalmanFilter")
class Decomposer(Value):
    def __init__(self, call: Call) -> None:
        self.modes: Any = Unknown(call.at)

    def call(self, call: Call) -> Any:
        self.modes = _modes(call)
        return self.modes

    def do_get_imfs_and_residue(self, call: Call) -> Any:
        return pack(self.modes, call.at.vm.item(self.modes, 0, call.at))

    def do_smooth(self, call: Call) -> Any:
        return pack(_smoothed(call), Unknown(call.at))

    def do_filter(self, call: Call) -> Any:
        return pack(_causal(call), Unknown(call.at))

    def do_em(self, call: Call) -> Any:
        return self

    do_emd = do_eemd = do_ceemdan = call


class Indicator(Value):
    """An object of the `ta` package: each method returns a trailing function of its inputs."""

    def __init__(self, data: Data) -> None:
        self.data = data

    def attribute(self, name: str, at: Site) -> Any:
        return Native(lambda call: self.data.copy())


def _indicator(call: Call) -> Any:
    arrays = [to_data(value, call.at) for value in call.values if sources_of(value)]
    if not arrays or call.name.lower().startswith(("add_", "dpo", "ichimoku")):
        return call.unknown()
    data = elementwise(arrays)
    result = timing.trailing(data, next(iter(data.row_axes), None), None, call.at)
    if (
        call.name.upper() in ("MACD", "BBANDS", "STOCH", "STOCHF", "AROON")
        and call.name.isupper()
        and not call.kwargs.get("close")
    ):
        return Bands(result)
    return Indicator(result) if call.name[:1].isupper() and (not call.name.isupper() or call.name == "MACD") else result


def _fit_distribution(call: Call) -> Any:
    learned = timing.statistic(to_data(call.arg(0, "data"), call.at), call.at, "fits a distribution to these rows")
    parameter = Data([], [Column(learned)])
    return Items([Stream(fresh(SIZE) + 1, lambda position: parameter)], "tuple")


DISTRIBUTION_METHODS = {"fit": _fit_distribution, **dict.fromkeys(("cdf", "pdf", "ppf", "sf"), tensors.combine)}


def _by_package(qualified: str) -> Handler | None:
    if qualified.startswith("scipy.stats.") and qualified.count(".") == 3:  # a method of a distribution
        return DISTRIBUTION_METHODS.get(qualified.rpartition(".")[2])
    if qualified.startswith("ta.") and qualified.endswith(".MACD"):
        return lambda call: _indicator(Call(call.args, call.kwargs, call.at, "Macd"))
    return _indicator if qualified.partition(".")[0] in ("talib", "ta", "pandas_ta") else None


names.fallback = _by_package
