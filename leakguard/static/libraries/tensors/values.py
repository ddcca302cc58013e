"""Array operations that make, convert, combine or reduce values."""

from __future__ import annotations

import math
from typing import Any

from leakguard.static.arrays import attention, layers, rows, shapes
from leakguard.static.arrays.column_names import OtherNames
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import elements, known_data, sources_of, to_data
from leakguard.static.domain.affine import ONE, SIZE, ZERO, Affine, fresh
from leakguard.static.domain.data import COLUMNS, Data, Triangle, blank, new_axis, positions
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import (
    Call,
    Items,
    Lookup,
    Native,
    Unknown,
    Value,
    members,
    number_of,
    pack,
    size_of,
)
from leakguard.static.libraries import scoring
from leakguard.static.libraries.tensors.table import FIRST, axis_option, names, one_axis, subject

ERROR_SUMMARIES = ("mean", "sum", "median", "norm", "average", "nanmean", "reduce_mean", "reduce_sum")


@names.define(
    "array asarray asanyarray ascontiguousarray tensor as_tensor from_numpy convert_to_tensor constant Variable "
    "copy astype cast to cpu cuda detach numpy clone contiguous float double long int half bool type type_as "
    "identity item FloatTensor LongTensor DoubleTensor Tensor float32 float64 int32 int64 requires_grad_ "
    "stop_gradient ensure_shape pin_memory "
    "atleast_1d atleast_2d atleast_3d toarray todense matrix real convert_to_numpy nonzero flatnonzero "
    "compute tocsr tocsc csr_matrix float16 int8 int16 uint8 asscalar asfarray to_records as_matrix"
)
def convert(call: Call) -> Any:
    value = call.arg(0, *FIRST)
    if not isinstance(value, Value) or (
        isinstance(value, Items) and any(isinstance(e, str | OtherNames) for e in value.entries)
    ):
        return value if value is not None else Unknown(call.at)
    data = to_data(value, call.at).copy()
    data.pandas &= call.name in ("astype", "copy", "compute")
    return pack(data) if call.name == "nonzero" else data


@names.define(
    "abs absolute fabs log log1p log2 log10 exp expm1 sqrt square power pow sin cos tan tanh arctan arctan2 sign "
    "clip clamp clip_by_value where maximum minimum round around rint floor ceil nan_to_num relu gelu elu "
    "leaky_relu silu selu sigmoid softplus softmax log_softmax dropout add subtract multiply divide sub mul div "
    "true_divide negative mod radians deg2rad digitize select isnan isinf isfinite layer_norm masked_fill "
    "cbrt arcsinh logical_not logical_or logical_and hypot less greater less_equal "
    "greater_equal equal not_equal arccos arcsin sinh cosh imag angle exp2 expit logit trunc fmax fmin reciprocal "
    "floordiv floor_divide rsqrt erf swish hardtanh glu mish"
)
def combine(call: Call) -> Any:
    values = [entry for value in call.values for entry in (members(value) if call.name == "select" else [value])]
    arrays = [
        to_data(v, call.at)
        for v in values
        if isinstance(v, Data) or sources_of(v) or (v is values[0] and isinstance(v, Unknown) and not v.number)
    ]
    if not arrays:
        value = call.arg(0)
        rounding: Any = {"ceil": math.ceil, "floor": math.floor, "round": round}.get(call.name)
        if rounding and isinstance(value, int | float) and abs(value) < 1e18:
            return rounding(value)
        return value if rounding else Unknown(call.at)
    if call.name == "where" and len(values) == 1:
        return pack(arrays[0].copy())
    result = derived(elementwise(arrays), arrays)
    if call.name.endswith("softmax"):
        result = layers.normalised(result, [one_axis(call, 1, -1)], call.at)
    return attention.after_call(result, call.name, values, call.at)


def derived(result: Data, operands: list[Data]) -> Data:
    """A function of `arange` is a new column of a generated series."""
    if all(data.counter is not None or not any(data.reads) for data in operands):
        pick = Pick(name=f"generated {id(result)}")
        return result.each_read(lambda read: read._replace(pick=pick) if read.table.kind == "generated" else read)
    return result


@names.define(
    "mean std var min max median sum prod amin amax ptp average quantile percentile norm mode sem skew kurt mad "
    "argmax argmin nanmean nanstd nanmin nanmax nanmedian nansum nanpercentile nanquantile reduce_mean reduce_max "
    "reduce_min reduce_sum reduce_std any all kurtosis nanvar product count_nonzero trim_mean autocorr"
)
def reduce(call: Call) -> Any:
    value = call.arg(0, *FIRST)
    if not isinstance(value, Value) or (isinstance(value, Items) and not sources_of(value)):
        return Unknown(call.at)
    data = to_data(value, call.at)
    if call.name in ERROR_SUMMARIES and (score := scoring.scores_in(data)):
        return score
    if not any(not read.steps_of("code") for read in data.reads):  # category codes, or no data at all
        return Unknown(call.at)
    chosen = axis_option(call, 2 if call.name.endswith(("ile", "norm")) else 1, 0 if data.pandas else None)
    if isinstance(chosen, Data):  # torch.max(a, b)
        return combine(call)
    indices = sorted({shapes.axis_index(data, entry) for entry in members(chosen) if isinstance(entry, int)})
    axes = [data.axes[i] for i in indices if i < len(data.axes)] if indices else list(data.axes)
    result = rows.squash(
        data, axes, Step("statistic", call.at, f"takes the {call.name.removeprefix('reduce_')} of these rows")
    )
    if (
        call.name in ("argmin", "argmax")
        and not result.axes
        and not any(r.run or r.last.variables for r in result.reads)
    ):
        return Unknown(call.at)  # a position, such as the best lag
    if call.name in ("min", "max") and not result.axes and (data.counter or all(read.is_date for read in data.reads)):
        ends = [data.counter or read.last for read in data.reads]
        result.counter = (
            ends[0].where({axis.symbol: axis.length - 1 if call.name == "max" else ZERO for axis in axes})
            if ends
            else None
        )
    for position in indices if call.option("keepdims", "keepdim") is True else ():
        result = result.shaped([*result.axes[:position], new_axis(ONE), *result.axes[position:]])
    gives_positions = (
        call.package in ("torch", "")
        and (call.package or "dim" in call.kwargs)
        and call.name in ("max", "min", "median", "mode")
        and len(indices) == 1
    )
    if not gives_positions or "axis" in call.kwargs or data.pandas:
        return result
    pair = pack(result, result.copy())
    pair.fields = {"values": result, "indices": result}
    return pair


@names.define(
    "zeros ones empty full zeros_like ones_like empty_like full_like rand_like randn_like eye new_zeros Parameter"
)
def _blank(call: Call) -> Any:
    if call.name.endswith("like"):
        return Data(subject(call).axes, ())
    many = len(call.args) > 1 and call.name != "full" and all(isinstance(v, int | Affine | Unknown) for v in call.args)
    sizes = call.args if many else members(call.arg(1 if call.name == "new_zeros" else 0, "shape", "size"))
    return blank(size_of(size) for size in sizes)


@names.define("arange range linspace")
def _arange(call: Call) -> Any:
    if call.name == "linspace":
        return _generated(call)
    ends = [
        number_of(value) or fresh(SIZE)
        for value in (call.arg(0, "start"), call.arg(1, "stop", "end", "limit"))
        if isinstance(value, int | float | Affine | Unknown | Data)
    ]
    start, stop = ends if len(ends) == 2 else (ZERO, ends[0] if ends else fresh(SIZE))
    step = call.arg(2, "step", default=1)
    step = step if isinstance(step, int | float) and step and math.isfinite(step) else 1
    size = (stop - start) * (1 / step)
    return positions(size if size.terms else Affine(math.ceil(size.const)), call.at, start, step)


def _generated(call: Call) -> Data:
    data = positions(size_of(call.arg(2, "num", "steps", default=50)), call.at)
    data.counter = fresh(SIZE) + data.axes[0].symbol.form
    return data


@names.define("matmul dot bmm mm einsum tensordot batch_dot")
def _matmul(call: Call) -> Any:
    arrays = [to_data(value, call.at) for value in call.args if not isinstance(value, str | int)][:2]
    if len(arrays) < 2 or call.name in ("einsum", "tensordot", "batch_dot"):
        return layers.opaque(elementwise(arrays), call.at) if arrays else call.unknown()
    left, right = (
        shapes.swap(data, -1, -2) if call.option(f"transpose_{side}") is True else data
        for data, side in zip(arrays, "ab", strict=True)
    )
    return attention.contraction(left, right, call.at)


@names.define("triu tril tri band_part generate_square_subsequent_mask")
def _triangle(call: Call) -> Any:
    result = blank([fresh(SIZE), fresh(SIZE)])
    offset = call.arg(2, "num_upper") if call.name == "band_part" else call.arg(1, "diagonal", "k", default=0)
    if call.name == "generate_square_subsequent_mask":
        result.triangular = Triangle(True, 1)
    elif call.name == "band_part" and (call.arg(1, "num_lower"), offset) == (0, -1):
        result.triangular = Triangle(True, 0)
    elif isinstance(offset, int) and (offset >= 0 or call.name != "band_part"):
        result.triangular = Triangle(True, offset) if call.name == "triu" else Triangle(False, offset + 1)
    return result


@names.define("one_hot to_categorical")
def _one_hot(call: Call) -> Any:
    data = shapes.squeeze(subject(call), -1)
    return Data([*data.axes, new_axis(kind=COLUMNS)], data.mixed().columns)


@names.define("tolist to_list")
def _tolist(call: Call) -> Any:
    data = subject(call).copy()
    data.pandas = False
    return Items(elements(data), "list", call.at.vm.loops) if data.axes and data.column_axis != 0 else data


@names.define("apply_along_axis")
def _along(call: Call) -> Any:
    data, at = to_data(call.arg(2, "arr"), call.at), call.at
    place = shapes.axis_index(data, one_axis(call, 1, 0))
    others = [axis for position, axis in enumerate(data.axes) if position != place]
    line = data.shaped(data.axes[place : place + 1])  # the other axes' positions stay free
    result = to_data(at.vm.apply(call.arg(0, "func1d"), [line, *call.args[3:]], at), at)
    return result.shaped([*others[:place], *result.axes, *others[place:]])


@names.define("std_mean var_mean aminmax moments")
def _two_statistics(call: Call) -> Any:
    return pack(reduce(call), reduce(call))


@names.define("vectorize")
def _vectorize(call: Call) -> Any:
    return Native(combine)


@names.define("sort unique sorted")
def _ordered(call: Call) -> Any:
    data = subject(call)
    if call.name == "unique" or any(read.steps_of("unique") for read in data.reads):
        return data.after(Step("unique", call.at))
    return data.copy() if data.counter is not None else call.unknown()


def first_array(call: Call) -> Data | None:
    values = [
        part for value in call.values for part in (value.parts() if isinstance(value, Items | Lookup) else [value])
    ]
    arrays = [data for data in map(known_data, values) if data and any(data.reads)]
    return elementwise(arrays) if arrays else None
