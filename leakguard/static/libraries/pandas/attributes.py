"""Attributes of frames and series, and the table of their methods."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays.column_names import names_of
from leakguard.static.arrays.convert import along_its_row
from leakguard.static.domain.data import Data
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import Call, Handler, Native, Site, Unknown, Value
from leakguard.static.libraries import tensors
from leakguard.static.libraries.pandas import access, functions, groups
from leakguard.static.libraries.registry import Names

methods = Names()
methods.functions.update(
    dict.fromkeys(("rolling", "ewm", "expanding"), groups.Rolling),
    groupby=groups.groupby,
    resample=groups.resample,
    merge=functions.merge,
    join=functions.merge,
)
CALENDAR = frozenset(
    "year month day hour minute second seconds quarter week weekofyear dayofweek day_of_week weekday dayofyear "
    "day_of_year date time days is_month_start is_month_end is_quarter_end is_quarter_start days_in_month "
    "day_name month_name total_seconds".split()
)


class Text(Value):
    """`.str`. Each method works on one value at a time."""

    def __init__(self, data: Data) -> None:
        self.data = data

    def attribute(self, name: str, at: Site) -> Any:
        tests = name in ("contains", "startswith", "endswith", "match")
        return Native(methods.functions["contains" if tests else "lower"], name, self.data)

    def item(self, key: Any, at: Site) -> Any:
        return self.data.copy()


def attribute(data: Data, name: str, at: Site, calling: bool) -> Any:
    if name in ("loc", "iloc", "at", "iat", "ix"):
        return access.Indexer(data, labels=name not in ("iloc", "iat"))
    if not calling and data.column_axis is not None and any(column.name == name for column in data.columns):
        return access.item(data, name, at)
    if name in ("columns", "index") and data.axes:
        return names_of(data) if name == "columns" or data.axes[0].is_columns else access.index_of(data)
    if name in ("values", "array"):
        return Native(lambda call: data) if calling else tensors.convert(Call([data], {}, at))
    if name == "str":
        return Text(data)
    if name in ("dt", "swifter", "cat", "codes", "start_time", "end_time"):
        return data.after(Step("code", at)) if name == "codes" else data
    if name in ("days", "seconds") and not data.row_axes:
        return Unknown(at)
    if name in CALENDAR and (data.column_axis is None or data.axes[data.column_axis].kind != "columns"):
        made = access.calendar(data, name)
        return Native(lambda call: made) if calling else made
    if name in (
        "empty",
        "dtypes",
        "name",
        "plot",
        "hist",
        "info",
        "corr",
        "value_counts",
        "nunique",
        "freq",
        "count",
    ):
        return Unknown(at)
    is_column = not calling and data.column_axis is not None and name not in ("shape", "T", "size", "ndim")
    if is_column and name not in methods.functions:
        return access.item(data, name, at)
    if name in ("rolling", "ewm", "shift", "diff", "pct_change"):
        along_its_row(data, at)
    handler = methods.functions.get(name)
    return handler and Native(_in_place_too(handler), name, data)


def _in_place_too(handler: Handler) -> Handler:
    def run(call: Call) -> Any:
        result = handler(call)
        if call.option("inplace") is True and isinstance(result, Data):
            call.args[0].become(result)
            call.at.vm.changed_in_place = call.at.node, call.args[0]
        return result

    return run
