"""Methods that move, fill, order or choose a frame's rows."""

from __future__ import annotations

import re
from typing import Any

from leakguard.static.arrays import columns, rows, timing
from leakguard.static.arrays.column_names import listed
from leakguard.static.arrays.combine import as_table, concatenate, elementwise
from leakguard.static.arrays.convert import elements, known_data, mapped, sources_of, to_data
from leakguard.static.arrays.indexing import index
from leakguard.static.domain.affine import ONE, ZERO, Affine, always
from leakguard.static.domain.data import Column, Data, Mask
from leakguard.static.domain.reach import Part, Step
from leakguard.static.domain.values import Call, Items, Site, Unknown, key_of, number_of, pack, size_of
from leakguard.static.interpreter.objects import MISSING
from leakguard.static.interpreter.operators import binary, compare
from leakguard.static.libraries import dates, scoring, tensors
from leakguard.static.libraries.pandas import access, functions
from leakguard.static.libraries.pandas.attributes import methods
from leakguard.static.libraries.pandas.groups import first_axis

_QUERY = re.compile(r"\s*\(?(\w+)\s*(<=|>=|<|>)\s*(?:@(\w+)|['\"]([^'\"]*)['\"]|(\d{1,9}))\)?\s*")


@methods.define("head tail")
def _end(call: Call) -> Any:
    size = size_of(call.arg(1, "n", default=5))
    return index(call.args[0], slice(None, size) if call.name == "head" else slice(-size, None), call.at)


@methods.define("shift")
def _shift(call: Call) -> Any:
    data, periods = call.args[0], call.arg(1, "periods", default=1)
    if isinstance(periods, Items):
        return functions.beside(
            [timing.shifted(data, first_axis(data), size_of(lag), call.at) for lag in listed(periods)], call.at
        )
    count = number_of(periods)
    unit = call.arg(2, "freq")
    if count is None or tensors.axis_option(call, 3) == 1:
        return call.unknown()
    if unit is None or not data.axes or data.axes[0].origin is None:
        return timing.shifted(data, first_axis(data), count, call.at, call.option("fill_value") is None)
    amount = (
        re.match(r"-?\d+", unit) if isinstance(unit, str) else None
    )  # the labels move; one unit is taken for one row
    count *= int(amount[0]) if amount else 1
    moved = timing.shifted(data, first_axis(data), count, call.at)
    return rows.replace_axis(
        moved, 0, [data.axes[0]._replace(origin=data.axes[0].origin + count)], data.axes[0].symbol.form + count
    )


@methods.define("diff pct_change")
def _diff(call: Call) -> Any:
    data, periods = call.args[0], size_of(call.arg(1, "periods"))
    if tensors.axis_option(call, None) == 1:
        return data.mixed()
    if always(periods) is False:
        return elementwise([data, timing.shifted(data, first_axis(data), periods, call.at)])
    return timing.trailing(data, first_axis(data), periods, call.at)


@methods.define("dropna")
def _dropna(call: Call) -> Any:
    data, subset = call.args[0], call.option("subset")
    if tensors.axis_option(call, None) == 1 or call.option("how") == "all" or not data.row_axes:
        return data.copy()
    if subset is None or data.column_axis is None:
        return timing.complete_rows(data)
    kept = timing.complete_rows(columns.select(data, subset)).axes[0]
    start = kept.origin - data.axes[0].origin if kept.origin and data.axes[0].origin else ZERO
    return rows.cut(data, 0, start, start + kept.length)


@methods.define("fillna ffill pad bfill backfill interpolate asfreq reindex replace nearest")
def _fill(call: Call) -> Any:
    data, at = call.args[0], call.at
    method = (
        call.option("method", default="linear")
        if call.name == "interpolate"
        else call.arg(2 if call.name in ("asfreq", "fillna") else None, "method", default=call.name)
    )
    if call.name == "asfreq":
        data.mark_temporal()
    if call.name in ("asfreq", "reindex"):  # new rows are new gaps
        data = timing.unfilled(rows.by_label(data))
    if call.name == "reindex" and call.option("columns") is not None:
        return columns.select(data, call.option("columns"))
    labels = known_data(call.arg(1, "index", "labels")) if call.name == "reindex" else None
    if labels is not None and any(read.pick == access.INDEX for read in labels.reads):
        data = access.joined_back(labels, access.by_label(data, labels, at), at)
    if tensors.axis_option(call, None) == 1:
        return data.copy()
    if method in ("ffill", "pad"):
        return timing.filled(data, edges_too=False) if call.option("limit") is None else data.copy()
    if method in ("bfill", "backfill", "nearest") or call.name == "interpolate":
        label = "interpolates towards later rows" if call.name == "interpolate" else "fills gaps from later rows"
        return timing.filled(
            timing.spread(
                data,
                first_axis(data),
                number_of(call.option("limit")) if call.name != "interpolate" else None,
                Step("fill", at, label),
            )
        )
    given = [access.joined_back(data, source, at) for value in call.values[1:] for source in sources_of(value)]
    result = elementwise([data, *given]) if given and call.name in ("fillna", "replace") else data.copy()
    return timing.filled(result) if call.name == "fillna" else timing.unfilled(result)


@methods.define("set_index")
def _set_index(call: Call) -> Any:
    data, key = call.args[0], call.arg(1, "keys")
    if isinstance(key, Data) or data.column_axis is None:
        return access.set_index(data, to_data(key, call.at), call.at)
    labels = columns.select(data, next(iter(listed(key)), None))
    return access.set_index(data if call.option("drop") is False else columns.drop(data, key), labels, call.at)


@methods.define("reset_index")
def _reset_index(call: Call) -> Any:
    data = call.args[0]
    if not data.row_axes:
        return data.copy()
    if call.option("drop") is not True:
        table = as_table(data)
        if not any(column.name is None and column.wide for column in table.columns):
            labels = Column(access.index_of(data).columns[0].reads)
            table = columns.with_columns(table, [labels, *table.columns])
        data = (
            table
            if call.option("name") is None
            else table.having([*table.columns[:-1], table.columns[-1]._replace(name=call.option("name"))])
        )
    within_groups = call.arg(1, "level") is not None
    data = data.each_read(lambda read: read._replace(steps=tuple(s for s in read.steps if s.kind != "index")))
    return data.copy() if within_groups else data.shaped([data.axes[0]._replace(origin=ZERO, stride=1), *data.axes[1:]])


@methods.define("sort_values sort_index")
def _sort(call: Call) -> Any:
    data, keys = call.args[0], call.arg(1, "by")
    by_date = data.is_frame and keys is not None and any(map(access.tells_time, columns.select(data, keys).reads))
    if by_date:
        data.mark_temporal()
    descending = call.option("ascending") is False and (by_date or call.name == "sort_index")
    was_descending = bool(data.row_axes) and any(
        r.steps_of("descending") and r.last.weight(data.axes[0].symbol) < 0 for r in data.reads
    )
    if data.row_axes and (by_date or call.name == "sort_index") and descending != was_descending:
        axis, turned = data.axes[0], rows.cut(data, 0, None, None, -1).after(Step("descending", call.at))
        origin = axis.origin and axis.origin + (axis.length - 1) * axis.stride
        return turned.shaped([turned.axes[0]._replace(origin=origin, stride=-axis.stride), *turned.axes[1:]])
    return data.copy()


@methods.define("sample")
def _sample(call: Call) -> Any:
    data = call.args[0]
    if not data.row_axes:
        return data.copy()
    size = rows.share(call.option("frac", default=call.arg(1, "n", default=1)), data.axes[0].length, call.at)
    return rows.cut(rows.shuffled(data, call.at), 0, None, None if size == ONE else size)


@methods.define("query")
def _query(call: Call) -> Any:
    data, text, at = call.args[0], call.arg(1, "expr"), call.at
    for clause in re.split(r"\band\b|&", text) if isinstance(text, str) else [text]:
        mask = None
        if isinstance(clause, str) and (match := _QUERY.fullmatch(clause)) and data.is_frame:
            limit = at.vm.find(match[3], at.vm.scope, at) if match[3] else match[4] or int(match[5] or 0)
            column = access.index_of(data) if match[1] == "index" else columns.select(data, match[1])
            operator = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}[match[2]]
            mask = None if limit is MISSING else dates.threshold(operator, column, limit, False, at)
        data = rows.masked(data, 0, mask or Mask(parts=frozenset({Part(("equal", "query", key_of(clause)), False)})))
    return data.after(Step("split", at))


@methods.define("between_time at_time xs")
def _subset(call: Call) -> Any:
    key = ("equal", call.name, key_of(Items(call.values[1:])))
    return rows.masked(call.args[0], 0, Mask(parts=frozenset({Part(key, False)})))


@methods.define("truncate")
def _truncate(call: Call) -> Any:
    return access.by_label(call.args[0], slice(call.arg(1, "before"), call.arg(2, "after")), call.at)


@methods.define("align")
def _align(call: Call) -> Any:
    return pack(call.args[0].copy(), to_data(call.arg(1, "other"), call.at).copy())


@methods.define("between")
def _between(call: Call) -> Any:
    data, at = call.args[0], call.at
    ends = call.arg(3, "inclusive", default="both")
    above = compare("ge" if ends in ("both", "left", True) else "gt", data, call.arg(1, "left"), at)
    below = compare("le" if ends in ("both", "right", True) else "lt", data, call.arg(2, "right"), at)
    return binary("and", above, below, at)


@methods.define("isna isnull notna notnull isin duplicated contains")
def _test(call: Call) -> Any:
    data, labels = call.args[0], known_data(call.arg(1))
    result = data.having(data.columns)
    key = ("among" if call.name == "isin" else "equal", data.columns[0].name, _values(call.arg(1)))
    result.mask = Mask(parts=frozenset({Part(key, call.name.startswith("not"))}))
    if (
        call.name.startswith("not")
        and data.row_axes
        and (kept := timing.complete_rows(data).axes[0]).length != data.axes[0].length
    ):
        result.mask = Mask(kept.origin - data.axes[0].origin if kept.origin and data.axes[0].origin else None)
    if labels is not None and data.counter is not None:
        result.mask = Mask(parts=next((read.within for read in labels.reads), frozenset()) or result.mask.parts)
        if labels.counter is not None and labels.row_axes and data.row_axes and not any(r.within for r in labels.reads):
            start, origin = (each.where(dict.fromkeys(each.variables, ZERO)) for each in (labels.counter, data.counter))
            if labels.counter.weight(labels.axes[0].symbol) == 1 and not labels.counter.variables[1:]:
                result.mask = dates.between(
                    data.axes[0], origin, None if start == origin else start, start + labels.axes[0].length
                )
    return result


def _values(given: Any) -> Any:
    stream = given.entries[0] if isinstance(given, Items) and given.kind == "range" and given.entries else None
    size = stream and stream.count.integer
    return (
        tuple(stream.element(Affine(step)) for step in range(size)) if stream and size and size < 100 else key_of(given)
    )


@methods.define("append _append")
def _append(call: Call) -> Any:
    return scoring.table_of_scores(Items(call.args)) or concatenate(
        [call.args[0], to_data(call.arg(1), call.at)], 0, call.at
    )


@methods.define("iterrows itertuples")
def _rows(call: Call) -> Any:
    data = call.args[0]
    return (
        Items(elements(data))
        if call.name == "itertuples"
        else Items(mapped(elements(data), lambda row: pack(_label(row, call.at), row)))
    )


def _label(row: Data, at: Site) -> Any:
    read = next((read for read in row.reads if not read.steps_of("lag", "lead") and not read.statistic), None)
    return Unknown(at) if read is None else read.last
