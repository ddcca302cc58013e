"""What only NumPy has: its readers, random numbers and filters."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import rows, shapes, timing
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import each_array, sources_of, to_data
from leakguard.static.domain.affine import ONE, SIZE, VARIABLE, ZERO, Affine, Symbol, fresh
from leakguard.static.domain.data import COLUMNS, Column, Data, from_table, new_axis, positions, sequences
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Step, Table
from leakguard.static.domain.values import Call, Items, Lookup, Unknown, members, number_of, size_of
from leakguard.static.interpreter.objects import Imported
from leakguard.static.interpreter.operators import binary, is_literal
from leakguard.static.libraries import dates, standard, tensors
from leakguard.static.libraries.dispatch import opened, saved
from leakguard.static.libraries.registry import Names

names = Names(tensors.names)
names.constants.update(c_=tensors.Joiner(True), r_=tensors.Joiner(False))
names.functions.update(
    {"datetime64": dates.moment, "timedelta64": dates.duration, "random.shuffle": standard.shuffle_in_place}
)


@names.define("loadtxt genfromtxt")
def _read(call: Call) -> Any:
    return from_table(opened(call))


@names.define("load")
def _load(call: Call) -> Any:
    path = call.arg(0)
    if written := saved(path, call.at):
        return each_array(written[-1], Data.copy)
    loaded = call.at.vm.remember(("array", path), lambda: Unknown(call.at)) if is_literal(path) else Unknown(call.at)
    loaded.role = "archive"
    return loaded


@names.define("save")
def _save(call: Call) -> None:
    if isinstance(path := call.arg(0), str):
        saved(path.removesuffix(".npy") + ".npy", call.at).append(to_data(call.arg(1, "arr"), call.at).copy())


@names.define("savez savez_compressed")
def _save_several(call: Call) -> None:
    if isinstance(path := call.arg(0), str):
        arrays = {name: to_data(value, call.at).copy() for name, value in call.kwargs.items()}
        saved(path.removesuffix(".npz") + ".npz", call.at).append(Lookup(arrays))


@names.define("default_rng RandomState")
def _generator(call: Call) -> Any:
    return Imported("numpy.random")


@names.define(
    "rand randn random random_sample normal uniform standard_normal poisson gamma exponential lognormal binomial"
)
def noise(call: Call) -> Any:
    positional = {"normal": 2, "uniform": 2, "gamma": 2, "lognormal": 2, "binomial": 2, "poisson": 1, "exponential": 1}
    size = call.arg(positional.get(call.name, 0), "size", "shape")
    sizes = (
        call.args if call.name in ("rand", "randn") and len(call.args) > 1 else [] if size is None else members(size)
    )
    if not sizes:
        given = [value for value in call.args if isinstance(value, Data)]
        if not given or not given[0].row_axes:
            return given[0].copy() if given else Unknown(call.at)
        return elementwise([given[0], from_table(Table(call.at, "random", given[0].row_axes[0].length), None)])
    table = Table(call.at, "random", size_of(sizes[0]))
    table.width = size_of(sizes[-1])
    data = from_table(table, COLUMNS if len(sizes) > 1 and sizes[-1] != 1 else None)
    if len(sizes) == 3 and sizes[1] != 1 and not (isinstance(sizes[0], int) and sizes[0] < 8):
        data = sequences(table, size_of(sizes[1]))
        return Data([*data.axes, new_axis(kind=COLUMNS)], [data.columns[0]._replace(wide=True, pick=Pick())])
    middle = [new_axis(size_of(size)) for size in (sizes[1:-1] if len(data.axes) > 1 else sizes[1:])]
    return data.shaped([data.axes[0], *middle, *data.axes[1:]])


@names.define("randint integers")
def _integers(call: Call) -> Any:
    size = call.arg(2, "size")
    if size is None:
        return standard.random_integer(call)
    low, high = (call.arg(0), call.arg(1, "high")) if call.arg(1, "high") is not None else (0, call.arg(0))
    start, stop = size_of(low), size_of(high)
    drawn: Data = noise(Call([], {"size": size}, call.at))
    if isinstance(drawn, Data) and len(drawn.axes) == 1:  # as positions, a run that starts anywhere stands for them
        drawn.counter = (
            start + Symbol(VARIABLE, stop - start - drawn.axes[0].length + 1).form + drawn.axes[0].symbol.form
        )
    return drawn


@names.define("permutation randperm choice")
def permutation(call: Call) -> Any:
    value = call.arg(0, "x", "a", "n")
    if (
        call.name == "choice"
        and isinstance(value, Items)
        and call.arg(1, "size")
        and not sources_of(value)
        and value.kind != "range"
    ):
        return noise(Call([], {"size": call.arg(1, "size")}, call.at))
    size = number_of(value) if not isinstance(value, Data) else None
    data = rows.shuffled(to_data(value, call.at) if size is None else positions(size, call.at), call.at)
    if call.name != "choice":
        return data
    count = call.arg(1, "size")
    return Unknown(call.at) if count is None or not data.axes else rows.cut(data, 0, None, size_of(count))


@names.define("maximum.reduce minimum.reduce add.reduce")
def _across(call: Call) -> Any:
    return tensors.reduce(Call(call.args[:1], {"axis": call.arg(1, "axis", default=0)}, call.at, "extreme"))


@names.define("add.outer")
def _outer(call: Call) -> Any:
    left, right = (to_data(value, call.at) for value in (call.arg(0), call.arg(1)))
    return binary("add", shapes.expand(left, len(left.axes)), right, call.at)


@names.define("setdiff1d")
def _complement(call: Call) -> Any:
    whole, part = (to_data(value, call.at) for value in (call.arg(0), call.arg(1)))
    return rows.remainder(whole, part)


@names.define("convolve correlate")
def convolve(call: Call) -> Any:
    data, kernel = tensors.subject(call), to_data(call.arg(1, "v", "in2"), call.at)
    data, kernel = (data, kernel) if any(data.reads) else (kernel, data)
    axis, mode = (
        timing.time_axis(data),
        call.arg(2, "mode", default="valid" if (call.package, call.name) == ("numpy", "correlate") else "full"),
    )
    width = kernel.axes[0].length if kernel.axes and not any(kernel.reads) else fresh(SIZE)
    if axis is None or axis not in data.axes:
        return call.unknown()
    result = timing.trailing(data, axis, width - 1, call.at)
    if mode == "same":
        return timing.spread(
            result, axis, timing.half(width), Step("filter", call.at, "a centred average reads later rows")
        )
    return rows.cut(result, data.axes.index(axis), width - 1 if mode == "valid" else ZERO, None)


@names.define("gradient fft rfft")
def _two_sided(call: Call) -> Any:
    data = tensors.subject(call)
    ahead: Affine | None = ONE if call.name == "gradient" else None
    return timing.spread(data, timing.time_axis(data), ahead, Step("filter", call.at, f"{call.name} reads later rows"))


@names.define("ifft irfft")
def _inverse(call: Call) -> Any:
    return tensors.subject(call).copy()


@names.define("interp")
def interpolate(call: Call) -> Any:
    data = rows.unmasked(to_data(call.arg(2, "fp"), call.at))
    return timing.spread(data, timing.time_axis(data), None, Step("fill", call.at, "interpolates towards later rows"))


@names.define("polyfit")
def _polyfit(call: Call) -> Any:
    return Data(
        [new_axis()],
        [Column(timing.statistic(to_data(call.arg(1, "y"), call.at), call.at, "fits a trend to these rows"))],
    )


@names.define("polyval")
def _polyval(call: Call) -> Any:
    return to_data(call.arg(1), call.at).also(read for data in sources_of(Items(call.args[:1])) for read in data.reads)
