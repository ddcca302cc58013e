"""Methods that choose, name or compute a frame's columns."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

from leakguard.static.arrays import columns, rows, timing
from leakguard.static.arrays.column_names import OtherNames, failing, listed, name_pattern, names_of
from leakguard.static.arrays.combine import align, as_table, shares_table
from leakguard.static.arrays.convert import known_data, relaid, sources_of, to_data
from leakguard.static.domain.affine import ZERO
from leakguard.static.domain.data import Data
from leakguard.static.domain.values import HOLE, Call, Items, Lookup, Native, Site, Unknown, Value, pack, size_of
from leakguard.static.interpreter.operators import binary, compare
from leakguard.static.libraries import tensors
from leakguard.static.libraries.dispatch import saved
from leakguard.static.libraries.pandas import access, functions
from leakguard.static.libraries.pandas.attributes import methods
from leakguard.static.libraries.pandas.groups import first_axis
from leakguard.static.libraries.python import builtins

STATISTICS = ("mean", "std", "min", "max", "median", "25%", "50%", "75%")


@methods.define(
    "drop_duplicates intersection tz_localize tz_convert to_period to_timestamp rename_axis infer_objects "
    "convert_dtypes normalize isocalendar strftime droplevel to_series to_dict lower strip get_level_values "
    "to_pydatetime item squeeze swaplevel reorder_levels explode convert_objects as_ordered as_unit"
)
def _same(call: Call) -> Any:
    data = call.args[0]
    return tensors.names.functions["squeeze"](call) if call.name == "squeeze" else data.copy()


@methods.define("to_numpy as_matrix")
def _to_numpy(call: Call) -> Any:
    return tensors.convert(call)


@methods.define("to_frame")
def _to_frame(call: Call) -> Any:
    table = as_table(call.args[0])
    return table.copy() if not isinstance(call.arg(1, "name"), str) else columns.renamed(table, [call.arg(1, "name")])


@methods.define("to_csv to_pickle to_parquet to_feather to_excel")
def _save(call: Call) -> None:
    if call.option("mode", default="w") == "w" and any(call.args[0].reads) and call.args[0].row_axes:
        saved(call.arg(1), call.at).append(call.args[0].copy())


@methods.define("keys")
def _keys(call: Call) -> Any:
    return names_of(call.args[0])


@methods.define("drop")
def _drop(call: Call) -> Any:
    data, labels = call.args[0], call.arg(1, "labels", "index")
    if (
        call.option("columns") is not None
        or tensors.axis_option(call, 2) == 1
        or (data.axes and data.axes[0].is_columns)
    ):
        names = call.option("columns", default=labels)
        only_some = isinstance(names, OtherNames) and call.at.vm.guards  # a test of each column decides
        return columns.drop(data, (lambda name: False) if only_some else names)
    dropped = known_data(labels)
    leading = listed(labels)
    if data.row_axes and data.axes[0].origin == ZERO and leading == list(range(len(leading))):
        return rows.cut(data, 0, size_of(len(leading)), None)
    return rows.remainder(data, dropped) if dropped else data.copy()


@methods.define("pop")
def _pop(call: Call) -> Any:
    data = call.args[0]
    column = columns.select(data, call.arg(1))
    data.become(columns.drop(data, call.arg(1)))
    return column


@methods.define("get")
def _get(call: Call) -> Any:
    return access.item(call.args[0], call.arg(1), call.at)


@methods.define("insert")
def _insert(call: Call) -> None:
    data, name = call.args[0], call.arg(2, "column")
    access.assign_item(data, name, call.arg(3, "value"), call.at)
    if call.arg(1, "loc") == 0:
        data.columns = tuple(sorted(data.columns, key=lambda column: column.name != name))


@methods.define("assign")
def _assign(call: Call) -> Any:
    result = call.args[0].copy()
    for name, value in call.kwargs.items():
        computed = call.at.vm.apply(value, [result], call.at) if hasattr(value, "bind") else value
        access.assign_item(result, name, computed, call.at)
    return result


@methods.define("rename add_prefix add_suffix")
def _rename(call: Call) -> Any:
    data, given = call.args[0], call.option("columns", default=call.arg(1))
    if not data.is_frame:
        return (
            data.having(column._replace(name=given) for column in data.columns)
            if isinstance(given, str)
            else data.copy()
        )
    if isinstance(given, Lookup):
        for old, new in given.entries.items():
            column = columns.as_one(columns.named(data, old))
            data = (
                data.having(c._replace(name=new) if c.name == old else c for c in data.columns)
                if column in data.columns
                else columns.with_columns(data, [*columns.drop(data, old).columns, column._replace(name=new)])
            )
        return data.copy()

    def new_name(name: Any) -> Any:
        if call.name == "rename":
            return call.at.vm.apply(given, [name], call.at) if given is not None else name
        return binary("add", *((given, name) if call.name == "add_prefix" else (name, given)), call.at)

    affixed = call.name != "rename"
    return data.having(
        c._replace(name=new_name(c.name or HOLE) if c.name or (affixed and c.wide) else None) for c in data.columns
    )


@methods.define("select_dtypes filter")
def _some_columns(call: Call) -> Any:
    data, names = call.args[0], call.arg(1, "items")
    if call.name == "filter" and isinstance(names, Items):
        return columns.select(data, names)
    pattern = re.escape(like) if isinstance(like := call.option("like"), str) else call.option("regex")
    if test := name_pattern(pattern):
        return columns.drop(data, Items(failing(names_of(data).entries, test)))
    kinds = [getattr(kind, "name", kind) for kind in listed(call.arg(1, "include", "exclude"))]
    numeric = any(isinstance(kind, str) and re.search("number|float|int", kind) for kind in kinds)
    keeps_numbers = call.name == "select_dtypes" and numeric != ("exclude" in call.kwargs)
    return data.copy() if keeps_numbers else data.having(column.perhaps() for column in data.columns)


@methods.define("lt le gt ge eq ne")
def _compare(call: Call) -> Any:
    return compare(call.name, call.args[0], call.arg(1), call.at)


@methods.define("mask combine_first combine radd rsub rmul rdiv truediv rtruediv")
def _combine(call: Call) -> Any:
    return tensors.combine(call)


@methods.define("update")
def _update(call: Call) -> None:
    call.args[0].become(tensors.combine(call))


@methods.define("rank")
def _rank(call: Call) -> Any:
    return call.args[0].also(timing.statistic(call.args[0], call.at, "ranks each row among all rows"))


@methods.define("apply progress_apply parallel_apply map progress_map applymap transform agg aggregate")
def _apply(call: Call) -> Any:
    data, function, at = call.args[0], call.arg(1, "func", "arg"), call.at
    if call.name.startswith("agg"):
        return Summary(call)
    if isinstance(function, Data):
        return _looked_up(data, function, at)
    if isinstance(function, Lookup | str):
        return data.having(data.columns)
    by_row = tensors.axis_option(call, 2) == 1
    if not by_row and (call.name == "transform" or (data.is_frame and call.name.endswith("apply"))):
        result = at.vm.apply(function, [data.copy()], at)
        if not sources_of(result):
            return data.having(data.columns)
        result = to_data(result, at).copy()
        result.pandas = True
        return result
    element = Data(data.axes[1:], data.columns, by_row)  # still in terms of the row's position
    result = at.vm.apply(function, [element], at)
    if not isinstance(result, Data) or result.row_axes or not any(result.reads):
        result = columns.with_columns(element, [c.doubted() for c in element.columns], False) if by_row else element
    return Data([*data.axes[:1], *result.axes], result.columns, True)


def _looked_up(keys: Data, table: Data, at: Site) -> Data:
    """`keys.map(table)` is a join on the table's index."""
    if keys.counter is not None and table.row_axes and table.axes[0].origin and shares_table(keys, table):
        found = access.by_label(table, keys, at)
        return keys.having(access.joined_back(keys, align(keys, Data(found.axes, found.columns)), at).columns)
    if not all(read.is_date for read in keys.reads) and not any(read.steps_of("group") for read in table.reads):
        return keys.having(keys.columns)  # a code for each value
    found = access.joined_back(keys, align(keys, table), at)
    offsets = [step.detail for read in islice(keys.reads, 1) for step in read.steps_of("offset")]
    return keys.also(timing.shifted(found.shaped(keys.axes), first_axis(keys), -sum(offsets, ZERO), at).reads)


@methods.define("describe")
class Summary(Value):
    """A table of statistics. Whichever is chosen from it, it was taken of all the rows."""

    def __init__(self, call: Call) -> None:
        self.statistics = tensors.reduce(Call(call.args[:1], {}, call.at, "statistics"))

    def attribute(self, name: str, at: Site) -> Any:
        return (
            Native(lambda call: self)
            if name in ("transpose", "pop", "drop")
            else self
            if name in ("T", "loc", "iloc")
            else Unknown(at)
        )

    def item(self, key: Any, at: Site) -> Any:
        if isinstance(key, str):
            return self.statistics if key in STATISTICS else self
        return self.statistics if isinstance(key, Items | int) else Unknown(at)


@methods.define("factorize")
@functions.names.define("factorize")
def _factorize(call: Call) -> Any:
    return pack(tensors.convert(call), Unknown(call.at))


@methods.define("set_axis")
def _set_axis(call: Call) -> Any:
    result = call.args[0].copy()
    access.assign_attribute(result, "columns" if tensors.axis_option(call, 2) == 1 else "index", call.arg(1), call.at)
    return result


@methods.define("items iteritems")
def _items(call: Call) -> Any:
    data = call.args[0]
    if not data.is_frame:
        return call.at.vm.apply(Native(builtins.functions["zip"]), [access.index_of(data), data], call.at)
    return Items([pack(name, access.item(data, name, call.at)) for name in names_of(data).entries])


@methods.define("eval")
def _eval(call: Call) -> Any:
    data, text = call.args[0], call.arg(1, "expr")
    if (
        not isinstance(text, str)
        or not (parts := re.fullmatch(r"(?:\s*(\w+)\s*=(?!=))?([^\n`\0]*)", text))
        or re.search(r"\.\w+\(", text)
    ):
        return call.unknown()
    value = columns.with_columns(data, list(columns.mentioned(data, parts[2]).columns), keep_axis=False)
    return _assign(Call([data], {parts[1]: value}, call.at)) if parts[1] else value


@methods.define("pipe")
def _pipe(call: Call) -> Any:
    return call.at.vm.call(call.arg(1), Call([call.args[0], *call.args[2:]], call.kwargs, call.at))


@methods.define("pivot pivot_table unstack stack melt")
@functions.names.define("pivot pivot_table melt wide_to_long crosstab")
def _relay(call: Call) -> Any:
    result = relaid(to_data(call.arg(0, "data", "frame"), call.at), call.at)
    result.pandas = True
    return result
