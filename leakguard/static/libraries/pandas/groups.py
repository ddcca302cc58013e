"""Rolling windows, groups and resampling."""

from __future__ import annotations

from copy import copy
from typing import Any

from leakguard.static.arrays import columns, rows, timing
from leakguard.static.arrays.column_names import listed
from leakguard.static.arrays.combine import as_table, elementwise
from leakguard.static.arrays.convert import known_data, sources_of, to_data
from leakguard.static.domain.affine import ONE, SIZE, fresh
from leakguard.static.domain.data import Column, Data, Mask
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.reach import Part, Step
from leakguard.static.domain.values import (
    Call,
    Items,
    Lookup,
    Native,
    Record,
    Site,
    Stream,
    Unknown,
    Value,
    key_of,
    number_of,
    pack,
)
from leakguard.static.libraries.pandas.access import Indexer, joined_back, tells_time

REDUCTIONS = frozenset("mean std var min max median sum prod quantile sem skew first last ohlc agg aggregate".split())
NEVER_RECUR = ("the index", "the date", "the year", "the days")  # unlike an hour or a month
COUNTS = frozenset({"count", "size", "nunique", "cumcount", "ngroup"})


def first_axis(data: Data) -> Any:
    return next(iter(data.row_axes), None)


class Rolling(Value):
    """`rolling`, `ewm` or `expanding`. Every method of it reads the same rows."""

    def __init__(self, call: Call) -> None:
        self.data, self.options = call.args[0], call

    def item(self, key: Any, at: Site) -> Any:
        return Rolling(
            Call(
                [at.vm.item(self.data, key, at), *self.options.args[1:]],
                self.options.kwargs,
                self.options.at,
                self.options.name,
            )
        )

    def attribute(self, name: str, at: Site) -> Any:
        return (
            Native(self._result, name)
            if name in REDUCTIONS | COUNTS or name in ("apply", "corr", "cov", "kurt", "rank")
            else self.item(name, at)
        )

    def parts(self) -> list[Any]:
        return [self.data]

    def entries_for(self, at: Site) -> list[Any] | None:
        """The short windows at the start are taken to be filtered out."""
        size = number_of(self.options.arg(1, "window"))
        if size is None or not self.data.row_axes or self.options.kwargs.keys() - {"window"}:
            return None
        return [
            Stream(
                self.data.axes[0].length - size + 1,
                lambda t: at.vm.item(Indexer(self.data, False), slice(t, t + size), at),
            )
        ]

    def _result(self, call: Call) -> Any:
        options, data, at = self.options, self.data, self.options.at
        window = options.arg(1, "window") if options.name == "rolling" else None
        forward = isinstance(window, Record)  # FixedForwardWindowIndexer
        size = None if window is None else number_of(window.fields["size"] if forward else window) or fresh(SIZE)
        axis = first_axis(data)
        least = (
            number_of(options.arg(1 if options.name == "expanding" else 2, "min_periods"))
            if isinstance(window, int) or options.name != "rolling"
            else None
        )
        least = ONE if least is None and isinstance(window, str) else least
        data = elementwise([data, *sources_of(Items(call.args))]) if call.name in ("corr", "cov") else data
        result = timing.trailing(data, axis, size and size - 1, at, least and least - 1)
        if forward and size:
            return timing.shifted(result, axis, ONE - size, at)
        if options.arg(3, "center") is True and size:
            ahead = size if isinstance(window, str) else timing.half(size)
            behind = timing.trailing(data, axis, size - 1 - timing.half(size), at, least and least - 1)
            result = timing.spread(behind, axis, ahead, Step("filter", at, "a centred window reads later rows"))
        return timing.shifted(result, axis, ONE, at) if options.option("closed") in ("left", "neither") else result


class Groups(Value):
    """`groupby`. Each group keeps its order, so a shift or a window within it acts as on the whole frame."""

    def __init__(self, data: Data, keys: Any, at: Site, by_date: bool | None = None) -> None:
        self.data, self.keys, self.at = data, keys, at
        self.key_columns: list[Column] = []  # kept in the result of `as_index=False`
        self.by_date = any(map(self._is_date, listed(keys))) if by_date is None else by_date

    @property
    def each(self) -> Data:
        return self.data.after(Step("within groups", self.at))

    def _is_date(self, key: Any) -> bool:
        if isinstance(key, Record):  # pd.Grouper
            return True
        reads = (
            list(key.reads)
            if isinstance(key, Data)
            else [r for c in columns.named(self.data, key) for r in c.reads if r.sure]
        )
        return any(tells_time(read) and (not read.calendar or read.pick.name in NEVER_RECUR) for read in reads)

    def item(self, key: Any, at: Site) -> Any:
        narrowed = copy(self)
        narrowed.data = at.vm.item(self.data, key, at)
        return narrowed

    def entries_for(self, at: Site) -> list[Any]:
        return [pack(Unknown(at), self.do_get_group(Call([Unknown(at)], {}, at)))]

    def do_get_group(self, call: Call) -> Data:
        return rows.masked(
            self.data, 0, Mask(parts=frozenset({Part(("equal", key_of(self.keys), key_of(call.arg(0))), False)}))
        )

    def do_apply(self, call: Call) -> Any:
        result = call.at.vm.call(call.arg(0, "func"), Call([self.each, *call.args[1:]], call.kwargs, call.at))
        is_summary = isinstance(result, Unknown) and not any(data.row_axes for data in sources_of(result))
        return self.aggregate(call) if (isinstance(result, Data) and not result.row_axes) or is_summary else result

    def do_transform(self, call: Call) -> Any:
        function = call.arg(0, "func")
        method = function if isinstance(function, str) else getattr(function, "name", "").rpartition(".")[2]
        if method in REDUCTIONS:
            return joined_back(self.data, self.aggregate(call), call.at)
        result = (
            call.at.vm.call(self.attribute(method, call.at), Call(call.args[1:], call.kwargs, call.at))
            if isinstance(function, str)
            else self.do_apply(call)
        )
        return joined_back(self.data, result, call.at) if isinstance(result, Data) else result

    def attribute(self, name: str, at: Site) -> Any:
        if name in REDUCTIONS:
            return Native(self.aggregate, name)
        if name in COUNTS:
            return Native(self.counted, name)
        if hasattr(self, "do_" + name):
            return super().attribute(name, at)
        found = at.vm.attribute(self.each if name in ("ffill", "pad", "fillna") else self.data, name, at)
        return self.item(name, at) if isinstance(found, Data) else found

    def counted(self, call: Call) -> Data:
        """A count reads no column's values."""
        reads = [
            read._replace(pick=Pick(name=f"field {call.name} {id(call.at.node)} {read.pick}"))
            for read in self.data.reads
        ]
        return self.data.shaped(self.data.axes[:1]).having([Column(tuple(reads[:1]))])

    def step(self, data: Data, at: Site) -> Step:
        if self.by_date and any(isinstance(key, Record | Data) for key in listed(self.keys)):  # a coarser period
            return Step("bar", at, "period", "unfinished")
        learned = (
            () if self.by_date else timing.statistic(data, at, "takes a statistic of each group, over all its rows")
        )
        return Step("group", at, repr(sorted(map(repr, listed(self.keys)))), learned)

    def aggregate(self, call: Call) -> Any:
        """One row a group. They stand in for the rows they came from until they are joined back."""
        data, wanted = self.data, call.arg(0)
        if all(isinstance(name, str) and name in COUNTS for name in listed(wanted)):
            return self.counted(Call([], {}, call.at, "count"))
        if call.name in ("agg", "aggregate") and data.is_frame:
            pairs = {
                name: listed(spec)[0] for name, spec in call.kwargs.items() if isinstance(spec, Items) and spec.entries
            }
            pairs = {name: name for name in wanted.entries} if isinstance(wanted, Lookup) else pairs
            if pairs:
                made = [
                    columns.as_one(columns.named(data, source))._replace(name=name, floating=False)
                    for name, source in pairs.items()
                ]
                data = columns.with_columns(data, made)
        elif call.name == "ohlc" or isinstance(wanted, Items) or call.kwargs.keys() - {"numeric_only", "skipna", "q"}:
            names = (
                ["open", "high", "low", "close"]
                if call.name == "ohlc"
                else listed(wanted)
                if wanted
                else list(call.kwargs)
            )
            if not data.is_frame and call.name in ("ohlc", "agg", "aggregate"):
                data = columns.with_columns(as_table(data), [data.columns[0]._replace(name=name) for name in names])
        data = data.after(self.step(data, call.at))
        keys = [key for key in self.key_columns if all(column.name != key.name for column in data.columns)]
        if self.by_date:
            data.mark_temporal()
            data = data if keys or call.name == "transform" else data.after(Step("index", call.at))
        return (
            columns.with_columns(as_table(data), [*keys, *data.columns]) if keys and call.name != "transform" else data
        )


class Bars(Groups):
    """`resample`. `keys` holds the rule, and what a bar holds at the time that it is stamped with."""

    def step(self, data: Data, at: Site) -> Step:
        rule, state = self.keys.entries
        return Step("bar", self.at, str(rule), state)

    def attribute(self, name: str, at: Site) -> Any:
        if name in ("bfill", "backfill", "interpolate", "nearest", "fillna"):  # new rows are new gaps
            return at.vm.attribute(timing.unfilled(self.data), name, at, True)
        return Native(self.aggregate, name) if name == "apply" or name in COUNTS else super().attribute(name, at)

    def aggregate(self, call: Call) -> Any:
        return self.data.copy() if call.name == "first" else super().aggregate(call)


def resample(call: Call) -> Bars:
    data, rule = to_data(call.args[0], call.at), call.arg(1, "rule")
    data.mark_temporal()
    ends = isinstance(rule, str) and rule.lstrip("0123456789").split("-")[0] in (
        "M",
        "ME",
        "W",
        "Q",
        "QE",
        "A",
        "Y",
        "YE",
        "BM",
    )
    label, closed = (call.option(name, default="right" if ends else "left") for name in ("label", "closed"))
    state = "unfinished" if label != "right" else "holds its stamp" if closed == "right" else "earlier rows"
    return Bars(rows.by_label(data), pack(rule, state), call.at, True)


def groupby(call: Call) -> Groups:
    keys = call.arg(1, "by", "level")
    groups = Groups(call.args[0], known_data(keys) or keys, call.at)
    if call.option("as_index") is False:
        groups.key_columns = [
            columns.as_one(columns.named(groups.data, key)) for key in listed(keys) if isinstance(key, str)
        ]
    return groups
