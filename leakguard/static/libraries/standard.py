"""Python's standard library, tqdm and joblib."""

from __future__ import annotations

from functools import reduce
from typing import Any

from leakguard.static.arrays import rows
from leakguard.static.arrays.column_names import listed
from leakguard.static.arrays.convert import each_array, elements, mapped, to_data, typical
from leakguard.static.domain.affine import SIZE, VARIABLE, ZERO, Affine, Symbol, fresh
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Score
from leakguard.static.domain.reach import Part, Step
from leakguard.static.domain.values import Call, Items, Native, Record, Site, Unknown, Value, members, number_of, pack
from leakguard.static.interpreter import access
from leakguard.static.interpreter.objects import Class
from leakguard.static.interpreter.operators import binary, is_literal, text_of
from leakguard.static.libraries import tensors
from leakguard.static.libraries.python import builtins, reduced, zipped
from leakguard.static.libraries.python import modules as modules

COMPANIONS = ("tqdm", "joblib")


@modules.define("tqdm tqdm_notebook cycle Path delayed")
def _first(call: Call) -> Any:
    return call.arg(0, "iterable", default=Unknown(call.at))


@modules.define("Parallel")
def _parallel(call: Call) -> Any:
    return Native(builtins.functions["list"])


@modules.define("Pool ThreadPoolExecutor ProcessPoolExecutor")
def _pool(call: Call) -> Any:
    return Record(map=Native(builtins.functions["map"]), imap=Native(builtins.functions["map"]))


@modules.define("copy deepcopy")
def _copy(call: Call) -> Any:
    value = call.arg(0)
    return (
        value.copy()
        if isinstance(value, Data)
        else value.like(list(value.entries))
        if isinstance(value, Items)
        else value
    )


@modules.define("path.join")
def _path(call: Call) -> str:
    return "/".join(map(text_of, call.args))


@modules.define("sqrt log exp fabs log1p pow sin cos")
def _math(call: Call) -> Any:
    return call.arg(0) if isinstance(call.arg(0), Data | Score) else Unknown(call.at)


@modules.define("statistics.mean statistics.stdev statistics.median")
def _statistic(call: Call) -> Any:
    return reduced(call)


@modules.define("chain from_iterable")
def _chain(call: Call) -> Any:
    return (
        call.arg(0)
        if call.name != "chain"
        else Items([e for value in call.args for e in access.entries(value, call.at)])
    )


@modules.define("product")
def _product(call: Call) -> Items:
    sides = [listed(Items(access.entries(value, call.at))) or [None] for value in call.args]
    return Items([pack(*(side[end] for side in sides)) for end in (0, -1)])


@modules.define("reduce accumulate")
def _fold(call: Call) -> Any:
    if call.name == "accumulate":
        return tensors.names.functions["cumsum"](Call(call.args[:1], {}, call.at))
    entries = [*call.args[2:], *listed(Items(access.entries(call.arg(1), call.at)))]
    return reduce(lambda done, entry: call.at.vm.apply(call.arg(0), [done, entry], call.at), entries[:64] or [None])


@modules.define("islice")
def _islice(call: Call) -> Any:
    return access.item(Items(access.entries(call.arg(0), call.at)), slice(*call.args[1:4] or [None]), call.at)


@modules.define("pairwise")
def _pairwise(call: Call) -> Any:
    whole = Items(access.entries(call.arg(0), call.at))
    return zipped(Call([whole, access.item(whole, slice(1, None), call.at)], {}, call.at))


@modules.define("tee")
def _tee(call: Call) -> Any:
    count = call.arg(1, default=2)
    return pack(*[call.arg(0)] * count) if isinstance(count, int) and count < 9 else call.unknown()


@modules.define("starmap")
def _starmap(call: Call) -> Any:
    at = call.at
    return Items(mapped(access.entries(call.arg(1), at), lambda args: at.vm.apply(call.arg(0), members(args), at)))


@modules.define("itemgetter")
def _itemgetter(call: Call) -> Any:
    def get(use: Call) -> Any:
        found = [access.item(use.arg(0), key, use.at) for key in call.args]
        return found[0] if len(found) == 1 else pack(*found)

    return Native(get)


@modules.define("partial")
def _partial(call: Call) -> Native:
    return Native(
        lambda rest: rest.at.vm.call(call.arg(0), Call(call.args[1:] + rest.args, call.kwargs | rest.kwargs, rest.at))
    )


@modules.define("field")
def _field(call: Call) -> Any:
    factory = call.option("default_factory")
    return call.option("default") if factory is None else call.at.vm.apply(factory, [], call.at)


@modules.define("namedtuple")
def _namedtuple(call: Call) -> Class:
    fields = call.arg(1)
    return Class(
        [], {}, fields.replace(",", " ").split() if isinstance(fields, str) else [text_of(f) for f in members(fields)]
    )


@modules.define("SimpleNamespace Namespace")
def _namespace(call: Call) -> Record:
    return Record(**call.kwargs)


@modules.define("ArgumentParser")
class Parser(Value):
    """Options take their defaults. A switch may be either way."""

    def __init__(self, call: Call) -> None:
        self.options = Record()

    def do_add_argument(self, call: Call) -> None:
        flags = sorted(
            (flag for flag in call.args if isinstance(flag, str)), key=lambda flag: not flag.startswith("--")
        )
        name = call.option("dest") or next(iter(flags), "").lstrip("-").replace("-", "_")
        switch = {"store_true": False, "store_false": True}.get(call.option("action"))
        default = call.option("default", default=switch)
        if is_literal(name):
            self.options.fields[name] = Unknown(call.at) if default is None else default

    def do_add_argument_group(self, call: Call) -> Any:
        return self

    def do_parse_args(self, call: Call) -> Any:
        return self.options

    def do_parse_known_args(self, call: Call) -> Any:
        return pack(self.options, Unknown(call.at))

    do_add_mutually_exclusive_group = do_add_argument_group


@modules.define("random.randint random.randrange")
def random_integer(call: Call) -> Any:
    ends = [number_of(value) or fresh(SIZE) for value in call.args[:2]] or [fresh(SIZE)]
    low, high = ends if len(ends) == 2 else (ZERO, ends[0])
    return binary("add", low, Symbol(VARIABLE, high - low).form, call.at)


@modules.define("random.shuffle")
def shuffle_in_place(call: Call) -> None:
    value = call.arg(0)
    if isinstance(value, Items):
        value.entries = shuffled_entries(value.entries, call.at)
    elif isinstance(value, Data | Unknown):
        data = to_data(value, call.at)
        data.become(rows.shuffled(data, call.at))


@modules.define("random.sample")
def _sample(call: Call) -> Any:
    drawn = Items(shuffled_entries(access.entries(call.arg(0), call.at), call.at))
    return access.item(drawn, slice(None, call.arg(1, "k")), call.at)


def shuffled_entries(entries: list[Any], at: Site, label: str = "shuffles the samples") -> list[Any]:
    if isinstance(typical(entries), int | Affine):
        return elements(rows.shuffled(to_data(Items(entries), at), at, label))
    part = frozenset({Part(object(), None, Step("shuffle", at, label))})

    def mark(data: Data) -> Data:
        return data.each_read(
            lambda read: (
                read if read.statistic and not read.last.variables else read._replace(within=read.within | part)
            )
        )

    return mapped(entries, lambda entry: each_array(entry, mark))
