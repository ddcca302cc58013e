"""Built-in functions."""

from __future__ import annotations

import math
from typing import Any

from leakguard.static.arrays import rows
from leakguard.static.arrays.column_names import OtherNames, listed
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import component, known_data, mapped, sources_of, to_data, typical
from leakguard.static.domain.affine import SIZE, ZERO, Affine, always, fresh, plain
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Selection
from leakguard.static.domain.values import (
    Call,
    Items,
    Lookup,
    Native,
    Stream,
    Unknown,
    count_of,
    key_of,
    members,
    number_of,
    pack,
)
from leakguard.static.interpreter import access
from leakguard.static.interpreter.objects import Class, Function, Imported, Instance, Super
from leakguard.static.interpreter.operators import is_constant, text_of
from leakguard.static.libraries import dates, scoring, tensors
from leakguard.static.libraries.registry import Names

builtins, modules = Names(), Names()
modules.constants.update(pi=math.pi, e=math.e, inf=math.inf)
modules.functions.update(timedelta=dates.duration, datetime=dates.moment, date=dates.moment, strptime=dates.moment)
ROUNDINGS: dict[str, Any] = {"int": int, "round": round, "abs": abs, "ceil": math.ceil, "floor": math.floor}
PLAIN_TYPES: dict[str, Any] = {
    "int": (int, Affine),
    "float": float,
    "str": str,
    "bool": bool,
    "dict": Lookup,
    "list": Items,
    "tuple": Items,
}


@builtins.define("print repr type open input id exit any all callable object Exception ValueError display")
def _opaque(call: Call) -> Any:
    return Unknown(call.at)


@builtins.define("len")
def _len(call: Call) -> Any:
    return access.length(call.arg(0), call.at)


@builtins.define("range xrange")
@modules.define("trange range")
def integers(call: Call) -> Items:
    ends = [number_of(value) or fresh(SIZE) for value in call.args[:2]] or [ZERO]
    start, stop = ends if len(ends) == 2 else (ZERO, ends[0])
    step = call.arg(2) if isinstance(call.arg(2), int) and call.arg(2) else 1
    size = rows.strided((stop - start) * (1 if step > 0 else -1), abs(step))
    return Items(
        [] if size.integer is not None and size.const <= 0 else [Stream(size, lambda k: plain(start + k * step))],
        "range",
    )


@builtins.define("int float round abs bool")
@modules.define("ceil floor")
def _number(call: Call) -> Any:
    value = call.arg(0, default=0)
    if isinstance(value, int | float) and abs(value) < 1e18 and len(call.args) == 1:
        return ROUNDINGS[call.name](value) if call.name in ROUNDINGS else value
    if isinstance(value, str):
        return int(value) if value.isascii() and value.isdigit() and len(value) < 18 else Unknown(call.at)
    if call.name == "abs" and (form := number_of(value)) is not None and always(form) is False:
        return plain(-form)
    return value


@builtins.define("str")
def _str(call: Call) -> Any:
    value = call.arg(0, default="")
    return value if isinstance(value, OtherNames | Affine) and not getattr(value, "variables", ()) else text_of(value)


@builtins.define("min max")
def _extreme(call: Call) -> Any:
    values = call.args if len(call.args) > 1 else members(call.arg(0))
    if (score := scoring.scores_in(Items(values))) and "key" in call.kwargs:
        Selection(call.at, score.scorings, "the best score is chosen here")
    if "key" in call.kwargs:
        return typical(access.entries(call.arg(0), call.at))
    if score or sources_of(Items(values)):
        return score or (reduced(call) if len(call.args) == 1 else elementwise([to_data(v, call.at) for v in values]))
    if len(values) == 1 and isinstance(values[0], Items | Unknown):
        return reduced(call) if isinstance(values[0], Unknown) else Unknown(call.at)
    forms = [number_of(value) for value in values]
    best = forms[0] if forms else None
    for form in forms[1:]:
        if best is None or form is None:
            return Unknown(call.at)
        if call.name == "min":
            rows.keep_within(*sorted((form, best), key=lambda each: not each.variables))
        gain = form - best if call.name == "max" else best - form
        verdict = None if form.variables or best.variables else always(gain)
        best = (
            form if verdict or (verdict is None and (form.variables or not best.terms) and not best.variables) else best
        )
    return Unknown(call.at) if best is None else plain(best)


def reduced(call: Call) -> Any:
    return tensors.reduce(Call([call.arg(0)], {"axis": 0}, call.at, call.name))


@builtins.define("sum")
def _sum(call: Call) -> Any:
    values = members(call.arg(0))
    if all(isinstance(value, int | float | Affine) for value in values):
        return plain(sum((number_of(value) or ZERO for value in values), ZERO))
    return scoring.scores_in(call.arg(0)) or (reduced(call) if sources_of(call.arg(0)) else call.unknown())


@builtins.define("list tuple set sorted iter frozenset")
@modules.define("deque")
def _list(call: Call) -> Any:
    source = call.arg(0)
    if call.name == "sorted":
        scoring.note_ranking(source, call.at)
    if isinstance(source, Unknown) and not sources_of(source) and call.name not in ("set", "sorted"):
        return source
    made = Items([] if source is None else list(access.entries(source, call.at)), "list", call.at.vm.loops)
    made.kind = "tuple" if call.name == "tuple" else made.kind
    made.sure = getattr(source, "sure", True)
    made.limit = number_of(call.arg(1, "maxlen")) if call.name == "deque" else None
    return made


@builtins.define("reversed")
def _reversed(call: Call) -> Any:
    return access.item(call.arg(0), slice(None, None, -1), call.at)


@builtins.define("next")
def _next(call: Call) -> Any:
    return typical(access.entries(call.arg(0), call.at))


@builtins.define("enumerate")
def _enumerate(call: Call) -> Items:
    position, made = number_of(call.arg(1, "start", default=0)) or ZERO, []
    for entry in access.entries(call.arg(0), call.at):
        made.append(_numbered(entry, position) if isinstance(entry, Stream) else pack(plain(position), entry))
        position += fresh(SIZE) if isinstance(entry, OtherNames) else count_of([entry])
    return Items(made)


def _numbered(stream: Stream, start: Affine) -> Stream:
    return Stream(stream.count, lambda k: pack(plain(start + k), stream.element(k)))


@builtins.define("zip")
def zipped(call: Call) -> Any:
    at = call.at
    if len(call.args) == 1 and isinstance(call.args[0], Items) and call.args[0].kind == "starred":
        pairs = call.args[0].entries
        width = len(members(typical(pairs)))
        return Items([Items(component(pairs, index, at)) for index in range(width)])
    sides = [Items(access.entries(value, at)) for value in call.args]
    listed_sides = [side for side in sides if side.is_concrete]
    if listed_sides or not sides:
        size = min((len(side.entries) for side in listed_sides), default=0)
        return Items(
            [pack(*(s.entries[i] if s.is_concrete else access.item(s, i, at) for s in sides)) for i in range(size)]
        )
    counts = [count_of(side.entries) for side in sides]
    count = next((c for c in counts if all(always(other - c) is not False for other in counts)), counts[0])
    return Items([Stream(count, lambda k: pack(*(access.item(side, k, at) for side in sides)))])


@builtins.define("map")
def _map(call: Call) -> Items:
    pairs = zipped(Call(call.args[1:], {}, call.at))
    return Items(mapped(pairs.entries, lambda pair: call.at.vm.apply(call.arg(0), members(pair), call.at)))


@builtins.define("dict")
@modules.define("OrderedDict defaultdict")
def _dict(call: Call) -> Any:
    source, made = call.arg(0), Lookup({})
    if call.name == "defaultdict":
        made.default = source
    elif isinstance(source, Lookup):
        made.entries.update(source.entries)
    elif source is not None:
        pairs = [members(pair) for pair in listed(source)]
        made.entries.update((key_of(pair[0]), pair[1]) for pair in pairs if len(pair) == 2)
        made.open = not made.entries
    made.entries.update(call.kwargs)
    return made


@builtins.define("slice")
def _slice(call: Call) -> slice:
    return slice(*call.args[:3]) if call.args else slice(None)


@builtins.define("isinstance")
def _isinstance(call: Call) -> Any:
    value, answers = known_data(call.arg(0)) or call.arg(0), [_is_a(call.arg(0), kind) for kind in members(call.arg(1))]
    return True if True in answers else Unknown(call.at) if None in answers or isinstance(value, Unknown) else False


def _is_a(value: Any, kind: Any) -> bool | None:
    if isinstance(kind, Class):
        return isinstance(value, Instance) and kind in value.cls.order
    if isinstance(kind, Native) and kind.name in PLAIN_TYPES:
        return isinstance(value, PLAIN_TYPES[kind.name])
    if isinstance(kind, Imported) and isinstance(value, Data) and kind.name.startswith("pandas"):
        return value.pandas and value.is_frame == kind.name.endswith("DataFrame")
    return False if is_constant(value) and isinstance(kind, Imported) and not kind.name.startswith("numbers") else None


@builtins.define("getattr hasattr setattr")
def _reflect(call: Call) -> Any:
    target, name = call.arg(0), call.arg(1)
    if not isinstance(name, str) or call.name == "hasattr":
        return Unknown(call.at)
    if call.name == "setattr":
        return access.assign_attribute(target, name, call.arg(2), call.at)
    if isinstance(target, Instance) and len(call.args) > 2 and name not in target.names and not target.defines(name):
        return call.args[2]
    return access.attribute(target, name, call.at)


@builtins.define("property")
def _property(call: Call) -> Any:
    if isinstance(getter := call.arg(0, "fget"), Function):
        getter.kind = "property"
    return getter


@builtins.define("vars")
def _vars(call: Call) -> Any:
    fields = getattr(call.arg(0), "fields", None) or getattr(call.arg(0), "names", None)
    return Lookup(fields) if isinstance(fields, dict) else call.unknown()


@builtins.define("super")
def _super(call: Call) -> Any:
    frame = call.at.vm.scope.frame
    function = frame.function
    instance = frame.names.get(function.parameters[0]) if function and function.parameters else None
    return Super(instance, function.owner) if function and isinstance(instance, Instance) else Unknown(call.at)
