"""Expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from leakguard.static.arrays.column_names import NameCondition, NameTest
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import known_data
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Score
from leakguard.static.domain.values import HOLE, Call, Items, Lookup, Stream, Unknown, key_of
from leakguard.static.interpreter import access, loops
from leakguard.static.interpreter.branches import both_ways, join
from leakguard.static.interpreter.objects import Function, Scope
from leakguard.static.interpreter.operators import Condition, binary, compare, is_literal, text_of, truth

if TYPE_CHECKING:
    from leakguard.static.interpreter.machine import Machine

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Is: "is", ast.IsNot: "is_not", ast.In: "in", ast.NotIn: "not_in",
}  # fmt: skip


def _constant(vm: Machine, node: ast.Constant) -> Any:
    return Unknown(vm.site(node)) if isinstance(node.value, bytes | complex) else node.value


def _binary(vm: Machine, node: ast.BinOp) -> Any:
    return binary(OPERATORS[type(node.op)], vm.evaluate(node.left), vm.evaluate(node.right), vm.site(node))


def _unary(vm: Machine, node: ast.UnaryOp) -> Any:
    value, at = vm.evaluate(node.operand), vm.site(node)
    if isinstance(node.op, ast.USub):
        return binary("mul", value, -1, at)
    if isinstance(node.op, ast.UAdd):
        return value
    if data := known_data(value):
        return vm.library.arrays.invert(data)
    if isinstance(value, NameTest):
        return NameTest(value.names, not value.keeps, value.test)
    if isinstance(value, Condition | NameCondition):
        return value.negated()
    answer = truth(value) if isinstance(node.op, ast.Not) else None
    return (value if isinstance(value, Score) else Unknown(at, [value])) if answer is None else not answer


def _all_of(values: list[Any], conjunction: bool, node: ast.expr, vm: Machine) -> Any:
    """Undecided operands of `and` or `or`, taken together."""
    if len(values) == 1:
        return values[0]
    if score := next((value for value in values if isinstance(value, Score)), None):
        return score
    if arrays := [value for value in values if isinstance(value, Data)]:
        return elementwise(arrays)
    tests = [value for value in values if isinstance(value, NameCondition)]
    if len(tests) == len(values):
        return NameCondition(tests[0].names, lambda name: (all if conjunction else any)(t.test(name) for t in tests))
    conditions = [value for value in values if isinstance(value, Condition)]
    if conditions:
        return Condition([form for condition in conditions for form in condition.forms] if conjunction else [])
    return Unknown(vm.site(node), values)


def _boolean(vm: Machine, node: ast.BoolOp) -> Any:
    conjunction, undecided, value = isinstance(node.op, ast.And), [], None
    for operand in node.values:
        value = vm.evaluate(operand)
        answer = truth(value)
        if answer is None:
            undecided.append(value)
        elif answer != conjunction:
            return undecided[0] if undecided and not isinstance(value, bool) else value
    return _all_of(undecided, conjunction, node, vm) if undecided else value


def _compare(vm: Machine, node: ast.Compare) -> Any:
    left, undecided = vm.evaluate(node.left), []
    for operator, operand in zip(node.ops, node.comparators, strict=True):
        right = vm.evaluate(operand)
        result = compare(OPERATORS[type(operator)], left, right, vm.site(node))
        if result is False:
            return False
        undecided += [] if result is True else [result]
        left = right
    return _all_of(undecided, True, node, vm) if undecided else True


def _conditional(vm: Machine, node: ast.IfExp) -> Any:
    test, at = vm.evaluate(node.test), vm.site(node)
    answer = truth(test)
    if answer is not None:
        return vm.evaluate(node.body if answer else node.orelse)
    outcomes, lead = both_ways(test, at, lambda side: Items([vm.evaluate(node.body if side else node.orelse)]))
    taken, other = (outcome.entries[0] for outcome in (outcomes if lead else outcomes[::-1]))
    if isinstance(test, Data) and not test.axes:
        return elementwise([value for value in (taken, other, test) if isinstance(value, Data)])
    return taken if isinstance(test, Condition) and test.rare is not None else join(taken, other, at)


def _spread(vm: Machine, nodes: list[ast.expr]) -> list[Any]:
    values: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += access.entries(vm.evaluate(node.value), vm.site(node))
        else:
            values.append(vm.evaluate(node))
    return values


def _sequence(vm: Machine, node: ast.List | ast.Tuple | ast.Set) -> Items:
    return Items(_spread(vm, node.elts), "tuple" if isinstance(node, ast.Tuple) else "list", vm.loops)


def _dict(vm: Machine, node: ast.Dict) -> Lookup:
    result = Lookup({})
    for key, value in zip(node.keys, node.values, strict=True):
        if key is not None:
            result.entries[key_of(vm.evaluate(key))] = vm.evaluate(value)
        elif isinstance(other := vm.evaluate(value), Lookup):
            result.entries.update(other.entries)
        else:
            result.open = True
    return result


def _call(vm: Machine, node: ast.Call) -> Any:
    at = vm.site(node)
    if isinstance(node.func, ast.Attribute):
        callee = access.attribute(vm.evaluate(node.func.value), node.func.attr, at, calling=True)
    else:
        callee = vm.evaluate(node.func)
    args = [Items([value], "starred") if isinstance(value, Stream) else value for value in _spread(vm, node.args)]
    kwargs: dict[str, Any] = {}
    for keyword in node.keywords:
        value = vm.evaluate(keyword.value)
        if keyword.arg is not None:
            kwargs[keyword.arg] = value
        elif isinstance(value, Lookup):
            kwargs.update((name, entry) for name, entry in value.entries.items() if isinstance(name, str))
        else:
            kwargs["**"] = value
    vm.reached.add(node)
    return vm.call(callee, Call(args, kwargs, at))


def _formatted(vm: Machine, node: ast.JoinedStr) -> str:
    pieces = []
    for part in node.values:
        value = vm.evaluate(part.value if isinstance(part, ast.FormattedValue) else part)
        spec = vm.evaluate(part.format_spec) if isinstance(part, ast.FormattedValue) and part.format_spec else ""
        try:
            pieces.append(format(value, spec) if spec and len(spec) < 5 and is_literal(value) else text_of(value))
        except (TypeError, ValueError):
            pieces.append(HOLE)
    return "".join(pieces)[:10_000]


def function(
    vm: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope | None = None
) -> Function:
    made, spec = Function(node, scope or vm.scope, {}), node.args
    pairs = [
        *zip(made.parameters[::-1], spec.defaults[::-1], strict=False),
        *zip((p.arg for p in spec.kwonlyargs), spec.kw_defaults, strict=True),
    ]
    made.defaults = {name: vm.evaluate(default) for name, default in pairs if default is not None}
    return made


def _comprehension(vm: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Any:
    items, lookup, at = Items([], "list", vm.loops), Lookup({}), vm.site(node)

    def emit() -> None:
        if isinstance(node, ast.DictComp):
            lookup.entries[key_of(vm.evaluate(node.key))] = vm.evaluate(node.value)
        else:
            loops.append(items, vm.evaluate(node.elt), at)

    def filtered(tests: list[ast.expr], then: Callable[[], None]) -> None:
        if not tests:
            return then()
        test = vm.evaluate(tests[0])
        if isinstance(test, NameCondition):
            test.assume()
            test = True
        if (answer := truth(test)) is None:
            known = len(items.entries)
            both_ways(test, vm.site(tests[0]), lambda side: filtered(tests[1:], then) if side else None)
            items.sure &= not any(isinstance(entry, str) for entry in items.entries[known:])
        return filtered(tests[1:], then) if answer else None

    def generate(clauses: list[ast.comprehension]) -> None:
        if not clauses:
            return emit()

        def body(element: Any, _: Any) -> None:
            vm.assign(clauses[0].target, element)
            filtered(clauses[0].ifs, lambda: generate(clauses[1:]))

        source = vm.evaluate(clauses[0].iter)
        items.sure &= getattr(source, "sure", True)
        loops.repeat(access.entries(source, at), body, at)
        return None

    outer, floor = vm.scope, vm.guard_floor
    vm.scope, vm.guard_floor = Scope(outer.file, outer, vm.journal), len(vm.guards)
    try:
        generate(node.generators)
    finally:
        vm.scope, vm.guard_floor = outer, floor
    return lookup if isinstance(node, ast.DictComp) else items


def _yield(vm: Machine, node: ast.Yield | ast.YieldFrom) -> None:
    frame, at = vm.scope.frame, vm.site(node)
    value = vm.evaluate(node.value) if node.value else None
    if frame.yields is not None and isinstance(node, ast.Yield):
        loops.append(frame.yields, value, at)
    elif frame.yields is not None:
        frame.yields.entries += access.entries(value, at)


def _named(vm: Machine, node: ast.NamedExpr) -> Any:
    value = vm.evaluate(node.value)
    vm.assign(node.target, value)
    return value


def _slice(vm: Machine, node: ast.Slice) -> slice:
    return slice(*(part and vm.evaluate(part) for part in (node.lower, node.upper, node.step)))


EXPRESSIONS: dict[type, Callable[[Machine, Any], Any]] = {
    ast.Constant: _constant,
    ast.Name: lambda vm, node: vm.look_up(node),
    ast.Attribute: lambda vm, node: access.attribute(vm.evaluate(node.value), node.attr, vm.site(node)),
    ast.Subscript: lambda vm, node: access.item(vm.evaluate(node.value), vm.evaluate(node.slice), vm.site(node)),
    ast.Await: lambda vm, node: vm.evaluate(node.value),
    ast.Slice: _slice,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.Dict: _dict,
    ast.Call: _call,
    ast.JoinedStr: _formatted,
    ast.Lambda: function,
    ast.NamedExpr: _named,
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
