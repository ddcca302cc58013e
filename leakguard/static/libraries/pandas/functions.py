"""pandas's readers, constructors and joins."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import columns, rows, shapes, timing
from leakguard.static.arrays.column_names import UNTOLD, listed
from leakguard.static.arrays.combine import align, as_table, shares_table, side_by_side
from leakguard.static.arrays.convert import (
    along_its_row,
    component,
    join_pieces,
    known_data,
    lost,
    relaid,
    sources_of,
    to_data,
    typical,
)
from leakguard.static.domain.affine import ZERO, Affine, plain
from leakguard.static.domain.data import COLUMNS, Column, Data, from_table, new_axis
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Step, Table
from leakguard.static.domain.values import Call, Items, Lookup, Record, Site, Stream, Unknown, Value, members, size_of
from leakguard.static.libraries import dates, scoring, tensors
from leakguard.static.libraries.dispatch import opened, saved
from leakguard.static.libraries.pandas import access
from leakguard.static.libraries.pandas.groups import Rolling
from leakguard.static.libraries.registry import Names

names = Names()
names.functions.update(
    dict.fromkeys(("Timedelta", "DateOffset", "to_timedelta", "Day", "Hour", "BDay"), dates.duration)
)
names.functions.update(
    dict.fromkeys(("to_numeric", "isna", "isnull", "notna", "notnull", "Categorical"), tensors.combine)
)
names.functions["Timestamp"] = dates.moment


@names.define(
    "read_csv read_excel read_parquet read_table read_json read_pickle read_feather read_hdf read_sql "
    "read_sql_query read_sql_table read_fwf read_stata read_sas read_orc read_xml json_normalize"
)
def _read(call: Call) -> Any:
    table, parsed, index = opened(call), call.option("parse_dates"), call.option("index_col")
    table.dates.update(
        parsed.entries if isinstance(parsed, Lookup) else (name for name in members(parsed) if isinstance(name, str))
    )
    table.temporal |= index is not None and index is not False and bool(parsed)
    data = from_table(table, COLUMNS, pandas=True)
    data = data if index is None or index is False else data.after(Step("index", call.at))
    if written := saved(call.arg(0), call.at):
        data = as_table(written[-1]).copy()
        if table.temporal:
            data.mark_temporal()
    wanted = call.option("usecols", "columns")
    if isinstance(wanted, Items) and wanted.entries and all(isinstance(name, str) for name in wanted.entries):
        data = columns.select(data, wanted)
    elif isinstance(call.option("names"), Items):
        data = columns.renamed(data, call.option("names").entries)
    data = columns.drop(data, index) if isinstance(index, str) and len(data.columns) > 1 else data
    return data if call.option("chunksize") is None else _chunks(data, call.option("chunksize"), call.at)


def _chunks(data: Data, size: Any, at: Site) -> Items:
    if not isinstance(size, int | float) or not 1 <= size < 1e12:
        return Items([data])  # one chunk stands for all

    def chunk(position: Affine) -> Data:
        return rows.cut(data, 0, position * int(size), (position + 1) * int(size)).after(Step("slice", at))

    return Items([Stream(data.axes[0].length * (1 / int(size)), chunk)])


@names.define("download DataReader get_data_yahoo")
def _download(call: Call) -> Any:
    table = opened(call)
    table.temporal = True
    return from_table(table, COLUMNS, pandas=True).after(Step("index", call.at))


@names.define("Ticker")
class Ticker(Value):
    def __init__(self, call: Call) -> None:
        self.symbol = call.arg(0)

    def do_history(self, call: Call) -> Any:
        return _download(Call([self.symbol], call.kwargs, call.at))


@names.define("DataFrame from_dict from_records")
def _frame(call: Call) -> Any:
    source, at = call.arg(0, "data"), call.at
    if scores := scoring.table_of_scores(source):
        return scores
    if isinstance(source, Items) and isinstance(record := typical(source.entries), Lookup):
        source = Lookup(
            {
                key: Items([]) if not sources_of(value) else Items(component(source.entries, key, at))
                for key, value in record.entries.items()
            }
        )
    if source is None or isinstance(source, Lookup):
        result = Data([new_axis(origin=ZERO), new_axis(kind=COLUMNS)], (), True)
        for name, value in source.entries.items() if source else ():
            access.assign_item(result, name, along_its_row(value.copy(), at) if isinstance(value, Data) else value, at)
    else:
        data = to_data(source, at)
        if data.axes and data.axes[0].is_columns and any(data.reads) and not data.row_axes:
            data = relaid(data, at)
        result = _labelled(as_table(data, -1), data.pandas)
        result.axes = tuple(axis._replace(kind=COLUMNS) if axis.is_columns else axis for axis in result.axes)
        if isinstance(wanted := call.arg(2, "columns"), Items) and wanted.is_concrete:
            result = columns.select(result, wanted) if data.is_frame else columns.renamed(result, wanted.entries)
    return _indexed(result, call)


def _labelled(data: Data, keeps_index: bool) -> Data:
    axes = (
        data.axes
        if keeps_index or not data.axes
        else (data.axes[0]._replace(stride=1, origin=ZERO, kind="rows"), *data.axes[1:])
    )
    return Data(axes, data.columns if keeps_index else [column._replace(name=None) for column in data.columns], True)


def _indexed(data: Data, call: Call) -> Data:
    labels = known_data(call.arg(1, "index"))
    if labels is not None and not any(data.reads) and labels.axes:
        return Data([labels.axes[0], *data.axes[1:]], data.columns, True)
    return data if labels is None else access.set_index(data, labels, call.at)


@names.define("Series")
def _series(call: Call) -> Any:
    data = to_data(call.arg(0, "data"), call.at)
    result = _labelled(
        columns.with_columns(data, list(data.columns), keep_axis=False) if data.row_axes else data, data.pandas
    )
    return _indexed(
        result.having([result.columns[0]._replace(name=call.option("name", default=result.columns[0].name))]), call
    )


@names.define("to_datetime DatetimeIndex PeriodIndex")
def _to_datetime(call: Call) -> Any:
    value = call.arg(0, "arg", "data")
    if not isinstance(value, Data) and not sources_of(value):
        return dates.moment(call) if not isinstance(value, Unknown | Items) else value
    data = to_data(value, call.at)
    access.mark_dates(data)
    for read in data.reads:
        read.table.temporal |= read.pick == access.INDEX
    result = data.each_read(
        lambda read: read._replace(calendar=True, pick=read.pick if read.pick.name else Pick(name="the date"))
    )
    result = columns.with_columns(result, list(result.columns), keep_axis=False) if result.is_frame else result
    result.pandas = True
    return result


@names.define("date_range period_range bdate_range")
def _date_range(call: Call) -> Any:
    periods = call.arg(2, "periods")
    table = Table(call.at, "generated", None if periods is None else size_of(periods))
    table.temporal = True
    data = from_table(table, None, pandas=True).each_read(
        lambda read: read._replace(calendar=True, pick=Pick(name="the date"))
    )
    data.counter = data.axes[0].symbol.form
    return data


@names.define("from_product")
def _grid(call: Call) -> Any:
    """Every series at every date is a generated panel."""
    dated = any(data.axes and all(read.is_date for read in data.reads) for data in sources_of(call.arg(0, "iterables")))
    if not dated:
        return call.unknown()
    grid = _date_range(Call([], {}, call.at))
    return as_table(grid.having([grid.columns[0]._replace(wide=True)]))


@names.define("get_dummies")
def _dummies(call: Call) -> Any:
    data = as_table(to_data(call.arg(0, "data"), call.at))
    return (
        data
        if len(data.columns) > 1 or data.columns[0].wide
        else data.having([data.columns[0]._replace(name=None, wide=True)])
    )


@names.define("cut qcut")
def _bins(call: Call) -> Any:
    data = to_data(call.arg(0, "x"), call.at)
    if call.name == "cut" and not isinstance(call.arg(1, "bins"), int):
        return data.after(Step("computed", call.at, "computed here"))
    return data.also(timing.statistic(data, call.at, "takes the edges of its bins from these rows"))


@names.define("rolling_mean rolling_std rolling_var rolling_sum rolling_min rolling_max rolling_median ewma ewmstd")
def _rolled(call: Call) -> Any:
    """Functions that pandas once had."""
    at, kind = call.at, "rolling" if call.name.startswith("rolling") else "ewm"
    window = Rolling(Call([to_data(call.arg(0), at), *call.args[1:]], call.kwargs, at, kind))
    return at.vm.apply(window.attribute("mean", at), [], at)


@names.define("Grouper FixedForwardWindowIndexer")
def _settings(call: Call) -> Any:
    return Record(size=call.option("window_size", default=plain(size_of(call.arg(1)))))


def beside(pieces: list[Data], at: Site) -> Data:
    return side_by_side([pieces[0], *(access.joined_back(pieces[0], piece, at) for piece in pieces[1:])])


@names.define("concat")
def _concat(call: Call) -> Any:
    pieces, at = call.arg(0, "objs"), call.at
    if scores := scoring.table_of_scores(pieces):
        return scores
    keys = pieces.entries_for(at) if isinstance(pieces, Lookup) else members(call.option("keys"))
    pieces = Items(pieces.parts()) if isinstance(pieces, Lookup) else pieces
    if tensors.axis_option(call, 1) != 1:
        result = join_pieces(pieces, 0, at).copy()
        if call.option("ignore_index") is True and result.axes:
            result.axes = (result.axes[0]._replace(stride=1, origin=ZERO), *result.axes[1:])
    elif isinstance(pieces, Items) and pieces.entries:
        result = _lag_table(pieces, at) or beside(
            [to_data(p, at) if isinstance(p, Value) else _collected(p, at) for p in pieces.entries_for(at)], at
        )
        if call.option("join") == "inner":
            result = _common_rows(result, sources_of(pieces))
        if len(keys) == len(result.columns) and keys != [None]:
            result = columns.renamed(result, keys)
    else:
        return call.unknown()
    result.pandas = True
    return result


def _lag_table(pieces: Items, at: Site) -> Data | None:
    """Shifts of one series by a loop's counter are the steps of a window."""
    series = [to_data(piece, at) for piece in listed(pieces)]
    if (
        pieces.is_concrete
        or any(len(data.axes) != 1 for data in series)
        or len({(r.table, r.pick) for d in series for r in d.reads if not r.statistic}) != 1
    ):
        return None
    result = shapes.swap(to_data(pieces, at), 0, 1)
    if any(part.side == "pieces" for read in result.reads for part in read.within):  # the two runs of shifts overlap
        return None
    return result.shaped(
        [series[0].axes[0]._replace(symbol=result.axes[0].symbol), result.axes[1]._replace(kind="rows")]
    )


def _common_rows(result: Data, pieces: list[Data]) -> Data:
    """An inner join starts at the latest first label."""
    origin = result.axes[0].origin
    starts = [
        (piece.axes[0].origin - origin).integer or 0
        for piece in pieces
        if origin and piece.axes and piece.axes[0].origin and shares_table(result, piece)
    ]
    return rows.cut(result, 0, Affine(max([0, *starts])), None)


def _collected(stream: Any, at: Site) -> Data:
    """Columns that a loop made, one or more on each pass."""
    if not isinstance(stream, Stream):
        return Data((), ())
    symbol, piece = stream.sample()
    table = as_table(to_data(piece, at))
    reads = tuple(read.over(symbol, ZERO, stream.count - 1) for read in table.reads)
    width = None if any(column.wide for column in table.columns) else stream.count * len(table.columns)
    return table.having([Column(reads, wide=True, pick=UNTOLD, width=width)])


@names.define("merge merge_asof merge_ordered")
def merge(call: Call) -> Any:
    """Rows are matched by key, so the result follows the left frame."""
    at, given = call.at, call.arg(1, "right", "other")
    left = as_table(to_data(call.arg(0, "left"), at))
    result = left
    for other in members(given):
        right = as_table(to_data(other, at))
        keys = [key for key in listed(call.option("on", "right_on")) if key is not None]
        right = _by_moved_key(left, right, keys, at)
        if call.option("direction") in ("forward", "nearest"):
            right = timing.spread(
                timing.unfilled(right), right.axes[0], None, Step("fill", at, "matches each row with a later one")
            )
        right = access.joined_back(left, align(left, columns.drop(right, Items(keys))), at).shaped(left.axes)
        right = right.having(c for c in right.columns if c.name is not None or c not in result.columns)
        result = columns.with_columns(result, _suffixed(list(result.columns), right, call))
    if call.option("how", default="inner" if call.name == "merge" else "left") == "inner" and not call.option(
        "on", "left_on"
    ):
        result = _common_rows(result, sources_of(given))
    result.pandas = True
    return result


def _by_moved_key(left: Data, right: Data, keys: list[Any], at: Site) -> Data:
    """A copy whose key was raised by `n` supplies each row with the values from `n` rows before."""
    own = [step for read in left.reads for step in read.steps_of("offset", "derived")]
    key_reads = [read for column in right.columns if column.name in keys for read in column.reads]
    steps = {
        step.at: step for read in key_reads for step in read.steps_of("offset", "derived") if not step.is_among(own)
    }
    if offsets := [step.detail for step in steps.values() if step.kind == "offset"]:
        return timing.shifted(right, next(iter(right.row_axes), None), sum(offsets, ZERO), at)
    regrouped = any(read.steps_of("group") for read in right.reads) or all(read.is_date for read in key_reads)
    return lost(at, [right]) if steps and shares_table(left, right) and not regrouped else right


def _suffixed(left: list[Column], right: Data, call: Call) -> list[Column]:
    suffixes = members(
        call.option(
            "suffixes", default=Items([call.option("lsuffix", default="_x"), call.option("rsuffix", default="_y")])
        )
    )
    both = {c.name for c in left if isinstance(c.name, str)} & {c.name for c in right.columns}
    hidden = [
        c.name
        for c in right.columns
        if isinstance(c.name, str) and c.pick and c.pick.name == c.name and c.name not in both
    ]
    if call.option("on", "left_on", "left_index") is not None and any(
        c.wide and c.pick and shares_table(right, right.having([c])) for c in left
    ):
        both |= {
            name for name in hidden if not any(c.pick and c.pick.lacks(name) for c in left)
        }  # the left frame has it too
    if call.option("on", "left_on", "left_index") is None and call.name == "merge":
        return left + [column for column in right.columns if column.name not in both]
    return [
        column._replace(name=column.name + suffix) if column.name in both and isinstance(suffix, str) else column
        for side, suffix in zip((left, right.columns), [*suffixes, "", ""], strict=False)
        for column in side
    ]
