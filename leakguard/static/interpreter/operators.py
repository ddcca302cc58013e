"""Arithmetic, comparison and truth on constants, sizes and containers."""

from __future__ import annotations

import operator
import re
from typing import Any

from leakguard.static.arrays import rows
from leakguard.static.arrays.column_names import NameTest, OtherNames, listed
from leakguard.static.arrays.convert import elements, known_data, sources_of, to_data, typical
from leakguard.static.domain.affine import CUT, SIZE, VARIABLE, ZERO, Affine, Symbol, always, fresh, plain
from leakguard.static.domain.data import Data
from leakguard.static.domain.values import HOLE, Items, Lookup, Site, Stream, Unknown, Value, key_of, members, number_of

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
LONGEST_CONSTANT = 1000


class Condition(Value):
    """An undecided test that holds when all `forms` are at least 0. A `rare` one holds for one value of a counter."""

    def __init__(self, forms: list[Affine], rare: bool | None = None) -> None:
        self.forms, self.rare = forms, rare

    def negated(self) -> Condition:
        forms = [-form - 1 for form in self.forms] if len(self.forms) == 1 else []
        return Condition(forms, None if self.rare is None else not self.rare)


def is_constant(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str)


def is_literal(value: Any) -> bool:
    return is_constant(value) and not (isinstance(value, str) and HOLE in value)


def truth(value: Any) -> bool | None:
    if is_constant(value):
        return bool(value)
    if isinstance(value, Items):
        return bool(value.entries) if value.sure else None
    if isinstance(value, Lookup):
        return bool(value.entries) or (None if value.open else False)
    if isinstance(value, Affine):
        return always(value - 1) or None
    from_user = type(value).__name__ in ("Function", "Instance", "Class")
    return True if from_user else None


def binary(name: str, left: Any, right: Any, at: Site) -> Any:
    if is_constant(left) and is_constant(right):
        return _fold(name, left, right, at)
    for operand in (left, right):
        if isinstance(operand, Value) and (result := operand.operate(name, [left, right], at)) is not NotImplemented:
            return result
    if known_data(left) or known_data(right):
        return at.vm.library.arrays.operate(name, left, right, at)
    if isinstance(left, str) or isinstance(right, str):
        return _text(name, left, right, at)
    if isinstance(left, Items) or isinstance(right, Items | Lookup):
        return _containers(name, left, right, at)
    return _arithmetic(name, left, right, at)


def _fold(name: str, left: Any, right: Any, at: Site) -> Any:
    if isinstance(left, str) and name == "mod":
        return _text(name, left, right, at)
    numbers = [abs(value) for value in (left, right) if isinstance(value, int | float)]
    repeats = name == "mul" and len(numbers) == 1
    if (repeats and numbers[0] > LONGEST_CONSTANT) or (name in ("pow", "lshift") and numbers and numbers[-1] > 64):
        return Unknown(at)
    try:
        result = getattr(operator, f"__{name}__")(left, right)
    except (TypeError, ArithmeticError, ValueError):
        return Unknown(at)
    too_big = len(result) > 10 * LONGEST_CONSTANT if isinstance(result, str) else abs(result) > 1e30
    return result if is_constant(result) and not too_big else Unknown(at)


def text_of(value: Any) -> str:
    return str(value) if is_constant(value) else HOLE


def _text(name: str, left: Any, right: Any, at: Site) -> Any:
    if name == "mod" and isinstance(left, str):
        values = iter(members(right))
        return re.sub(r"%[-+ #0-9.]*[sdifr]", lambda _: text_of(next(values, HOLE)), left)
    if name in ("add", "truediv"):
        return ("/" if name == "truediv" else "").join(map(text_of, (left, right)))
    return Unknown(at, [left, right])


def _containers(name: str, left: Any, right: Any, at: Site) -> Any:
    if isinstance(left, Lookup) and isinstance(right, Lookup):
        return Lookup(left.entries | right.entries)
    if name == "mul":
        items, times = (left, right) if isinstance(left, Items) else (right, left)
        if isinstance(times, int) and isinstance(items, Items) and times * len(items.entries) <= 64:
            return items.like(items.entries * times)
        if isinstance(items, Items) and items.entries and (count := number_of(times)):
            return items.like([Stream(count, lambda _: listed(items)[0])])
    elif name in ("add", "or"):
        sides = [side.entries_for(at) if isinstance(side, Items) else at.vm.entries(side, at) for side in (left, right)]
        if len(sides[0]) + len(sides[1]) > 2 * LONGEST_CONSTANT:
            return Unknown(at, [left, right])
        joined = Items([*sides[0], *sides[1]], getattr(left, "kind", "list"), at.vm.loops)
        joined.sure = all(getattr(side, "sure", True) for side in (left, right))
        return joined
    elif name == "sub" and isinstance(left, Items) and isinstance(right, Items):
        if not left.is_concrete and isinstance(typical(left.entries), Affine | Data):  # row numbers
            return Items(elements(rows.remainder(to_data(left, at), to_data(right, at))))
        return without(left, listed(right))
    return Unknown(at, [left, right])


def without(items: Items, names: list[Any]) -> Items:
    kept = [entry.twin() if isinstance(entry, OtherNames) else entry for entry in items.entries if entry not in names]
    for entry in kept:
        if isinstance(entry, OtherNames):
            entry.exclude(names)
    return items.like(kept)


def _arithmetic(name: str, left: Any, right: Any, at: Site) -> Any:
    unknowns = [operand for operand in (left, right) if isinstance(operand, Unknown)]
    a, b = number_of(left), number_of(right)
    if a is None or b is None:
        return Unknown(at, [left, right])
    form = arithmetic(name, a, b, at)
    if not any(value.loop is None for value in unknowns) and not any(map(sources_of, unknowns)):
        return plain(form)
    result = Unknown(at, unknowns)  # it may yet turn out to be an array
    result.number = form
    return result


def arithmetic(name: str, a: Affine, b: Affine, at: Site) -> Affine:
    if name in ("add", "sub"):
        return a + b if name == "add" else a - b
    if name == "mul":
        return _product(a, b, at)
    if name in ("truediv", "floordiv") and not b.terms and b.const:
        return a * (1 / b.const)
    kind = CUT if a.is_large and name != "mod" else SIZE
    form: Affine = at.vm.remember((name, a, b), lambda: fresh(kind))
    return form


def _product(a: Affine, b: Affine, at: Site) -> Affine:
    """A counter times a size is that counter on another scale. Any other product of symbols is a new one."""
    if not a.terms or not b.terms:
        return b * a.const if not a.terms else a * b.const
    if b.variables:
        a, b = b, a
    counters = Affine(0, {symbol: weight for symbol, weight in a.terms.items() if symbol.kind == VARIABLE})
    rest = a - counters
    if not rest.terms:
        return counters + b * rest.const
    kind = CUT if rest.is_large or b.is_large else SIZE
    symbol: Symbol = at.vm.remember(frozenset({rest, b}), lambda: Symbol(kind))
    return counters + symbol.form


def compare(name: str, left: Any, right: Any, at: Site) -> Any:
    if name in ("is", "is_not", "in", "not_in"):
        if name.endswith("in") and isinstance(left, Data):
            return left.having(left.columns)
        if name.endswith("in") and isinstance(right, OtherNames) and (test := right.passing("__contains__", left)):
            return test if name == "in" else test.negated()
        answer = _contains(right, left) if name.endswith("in") else _identical(left, right)
        at.vm.found_none |= answer is True and right is None
        return Unknown(at) if answer is None else answer != ("not" in name)
    if is_literal(left) and is_literal(right):
        return _fold(name, left, right, at)
    for one, other in ((left, right), (right, left)):
        if isinstance(one, OtherNames) and name in ("eq", "ne") and not isinstance(other, OtherNames):
            one.exclude([other])
            return name == "ne"
        if isinstance(one, Items) and one.kind == "names" and name in ("eq", "ne") and not isinstance(other, Items):
            return NameTest([other], name == "eq")
        if isinstance(one, Value) and (result := one.operate(name, [left, right], at)) is not NotImplemented:
            return result
    if known_data(left) or known_data(right):
        return at.vm.library.arrays.operate(name, left, right, at)
    if name in ("eq", "ne") and any(isinstance(side, str) and HOLE in side for side in (left, right)):
        return (
            (name == "ne") if any(map(is_literal, (left, right))) and set(left) != {HOLE} != set(right) else Unknown(at)
        )
    a, b = (
        None if isinstance(v, Unknown) and v.number is None and v.loop is None else number_of(v) for v in (left, right)
    )
    return Unknown(at, [left, right]) if a is None or b is None else _compare_sizes(name, a - b)


def _compare_sizes(name: str, difference: Affine) -> Any:
    assumed = not difference.is_large and any(symbol.kind == SIZE for symbol in difference.terms)
    if name in ("eq", "ne"):
        if not assumed and (difference == ZERO or always(difference - 1) or always(-difference - 1)):
            return (difference == ZERO) == (name == "eq")
        return Condition([], (name == "eq") if difference.variables else None)
    form = {"ge": difference, "gt": difference - 1, "le": -difference, "lt": -difference - 1}[name]
    answer = None if assumed else always(form)
    return Condition([form]) if answer is None else answer


def _identical(left: Any, right: Any) -> bool | None:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return None if known_data(left) is None else False
    return left is right if is_constant(left) or is_constant(right) else None


def _contains(container: Any, value: Any) -> bool | None:
    if isinstance(container, str):
        return value in container or (None if HOLE in container + value else False) if isinstance(value, str) else None
    if not isinstance(container, Items | Lookup):
        return None
    entries = listed(container) if isinstance(container, Items) else list(container.entries)
    if isinstance(value, OtherNames):
        value.exclude([entry for entry in entries if not isinstance(entry, OtherNames)])
        return any(isinstance(entry, OtherNames) for entry in entries)
    complete = container.sure and container.is_concrete if isinstance(container, Items) else not container.open
    if key_of(value) in entries:
        return True if complete or isinstance(container, Lookup) else None
    comparable = is_literal(value) or (isinstance(value, str) and set(value) != {HOLE})
    return False if complete and comparable and all(map(is_literal, entries)) else None
