"""Loops. One over rows runs once, with a symbol for its counter; what it appends becomes a Stream."""

from __future__ import annotations

import ast
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from leakguard.static.arrays.column_names import OtherNames
from leakguard.static.arrays.combine import elementwise
from leakguard.static.arrays.convert import known_data, sources_of, to_data
from leakguard.static.domain.affine import VARIABLE, ZERO, Affine, Symbol, always
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Pass, Scoring, Training
from leakguard.static.domain.reach import Part
from leakguard.static.domain.values import Items, Site, Stream, Unknown, mentions, substitute
from leakguard.static.interpreter.objects import Function, Instance
from leakguard.static.interpreter.operators import Condition, is_constant
from leakguard.static.relevance import training_lines

MOST_UNROLLED = 64  # passes of one loop over constants
MOST_NESTED_PASSES = 400
STEPS_PER_LOOP = 6000  # a loop over listed values stops early once it has cost this much
LONGEST_LIST = 2000
LONGEST_UNROLLED_HELPER = 130  # nodes of syntax
MODEL_METHODS = ("fit", "backward", "predict", "forecast", "gradient")


class Loop(NamedTuple):
    """A running loop, whose counter takes `size` values from `first` on."""

    symbol: Symbol
    first: Affine
    size: Affine
    again: bool = False  # the second run of its body, which sees what earlier passes left

    def narrowed(self, forms: list[Affine]) -> Loop:
        """The passes on which every form is at least 0."""
        first, last = self.first, self.first + self.size - 1
        for form in forms:
            if weight := form.weight(self.symbol):
                edge = (self.symbol.form * weight - form) * (1 / weight)
                if weight > 0 and not always(first - edge):
                    first = edge
                elif weight < 0 and not always(edge - last):
                    last = edge
        return Loop(self.symbol, first, last - first + 1, self.again)

    def end_here(self) -> None:
        self.symbol.high = self.first + self.size - 1


Body = Callable[[Any, Loop | None], str | None]


def _is_heavy(at: Site) -> bool:
    """Whether a loop trains, predicts or runs the user's own code, so that unrolling it would cost too much."""
    vm, node = at.vm, at.node
    calls, fills_cells, slices = vm.remember(("loop", node), lambda: _survey(node))
    if any(getattr(callee, "id", "") == "len" for callee in calls) and slices:
        return True  # windows of a series that is typed in
    if (vm.loops and fills_cells) or any(getattr(callee, "attr", "") in MODEL_METHODS for callee in calls):
        return True
    called = (vm.find(callee.id, vm.scope, at) for callee in calls if isinstance(callee, ast.Name))
    return any(
        isinstance(value, Instance) or (isinstance(value, Function) and _is_long(value.node)) for value in called
    )


def _survey(node: ast.AST) -> tuple[list[ast.expr], bool, bool]:
    """What a loop calls, whether it assigns to items, and whether it takes slices."""
    parts = list(ast.walk(node))
    stores = (part for part in parts if isinstance(part, ast.Subscript) and isinstance(part.ctx, ast.Store))
    slices = any(isinstance(part, ast.Slice) and part.lower and part.upper for part in parts)
    calls = [part.func for part in parts if isinstance(part, ast.Call)]
    return calls, any(not isinstance(part.slice, ast.JoinedStr) for part in stores), slices


def _is_long(node: ast.AST) -> bool:
    return any(islice(ast.walk(node), LONGEST_UNROLLED_HELPER, None))


def repeat(entries: list[Any], body: Body, at: Site) -> str | None:
    """Run `body` for each entry. Returns how it left the enclosing function, if it surely did."""
    vm = at.vm
    queue: list[Any] = []
    alike = {entry.column: entry for entry in entries if isinstance(entry, OtherNames)}  # one pass serves for them all
    for entry in (e for e in entries if not isinstance(e, OtherNames) or alike[e.column] is e):
        queue += _unrolled(entry, at) if isinstance(entry, Stream) else [entry]
    outer = vm.loops, vm.passes, vm.unrolled
    started, facts = vm.steps, len(vm.facts)
    try:
        for number, entry in enumerate(queue):
            vm.loops, vm.passes, vm.unrolled = outer[0], (*outer[1], (at, Pass(entry))), outer[2] * len(queue)
            if isinstance(entry, Stream):
                outcome = _symbolic(entry, body, at)
            else:
                entry = entry.twin() if isinstance(entry, OtherNames) else entry
                outcome = body(entry, None)
                queue += entry.found if isinstance(entry, OtherNames) else []
            if outcome in ("leave by return", "leave by raise"):
                return outcome
            spent = vm.steps - started
            costly = spent > STEPS_PER_LOOP and (
                spent > 4 * STEPS_PER_LOOP or len(vm.facts) > facts or (not vm.facts and not training_lines(vm.entry))
            )
            if outcome == "leave by break" or (costly and number):
                break
    finally:
        vm.loops, vm.passes, vm.unrolled = outer
    return None


def _unrolled(stream: Stream, at: Site) -> list[Any]:
    size = stream.count.integer
    if size is None or size > MOST_UNROLLED or size * at.vm.unrolled > MOST_NESTED_PASSES or _is_heavy(at):
        return [stream]
    first = stream.element(ZERO) if size > 0 else None
    if not all(map(is_constant, first.entries if isinstance(first, Items) else [first])):
        return [stream]
    return [stream.element(Affine(position)) for position in range(size)]


def _symbolic(stream: Stream, body: Body, at: Site) -> str | None:
    """A second pass sees what the first carried over: a history that grew, or a best score so far."""
    vm = at.vm
    loop, outer = Loop(Symbol(VARIABLE, stream.count), ZERO, stream.count), vm.loops
    grown, vm.grown, vm.found_none, start = vm.grown, False, False, len(vm.facts)
    try:
        vm.loops = (*outer, loop)
        outcome = body(stream.element(loop.symbol.form), loop)
        kinds = {type(fact) for fact in vm.facts[start:]}
        if Training in kinds and (vm.grown or (Scoring in kinds and vm.found_none)):
            loop = loop._replace(again=True)
            vm.loops, vm.passes = (*outer, loop), (*vm.passes[:-1], (at, Pass()))
            outcome = body(stream.element(loop.symbol.form), loop)
    finally:
        vm.grown, vm.found_none = grown, False
    return outcome


def append(items: Items, value: Any, at: Site) -> None:
    vm = at.vm
    known = {loop.symbol for loop in items.loops}
    newer = [loop for loop in vm.loops if loop.symbol not in known]
    if len(items.entries) > LONGEST_LIST:
        items.sure = False
        return
    if not newer or isinstance(value, str | OtherNames):
        if vm.guards and isinstance(value, OtherNames):
            value.sure &= not any(guard.depth >= len(vm.loops) for guard in vm.guards[vm.guard_floor :])
        items.entries.append(value)
        return
    value = _settled(value, at)
    for guard in vm.guards:
        if guard.depth > len(vm.loops) - len(newer):
            value = _guarded(value, guard, at)
    loop = next((loop for loop in reversed(newer) if mentions(value, loop.symbol)), newer[-1])
    earlier = next(
        (e for e in items.entries if isinstance(e, Stream) and e.loop and e.loop.symbol is loop.symbol), None
    )
    if earlier is not None and earlier.loop.again == loop.again:
        value = _united(earlier.template, value, at)
        loop = loop if loop == earlier.loop else loop._replace(first=ZERO, size=loop.symbol.high + 1)
    template = value.copy() if isinstance(value, Data) else value
    stream = Stream(loop.size, lambda position: substitute(template, {loop.symbol: loop.first + position}))
    stream.loop, stream.template = loop, template
    if earlier is None:
        items.entries.append(stream)
    else:
        items.entries[items.entries.index(earlier)] = stream
    vm.grown |= any(reader.symbol is loop.symbol for reader in items.read_in)


def _settled(value: Any, at: Site) -> Any:
    """What an unknown call made of this pass's rows must move with the loop's counter, so it becomes an array."""
    if isinstance(value, Items) and value.is_concrete:
        return value.like([_settled(entry, at) for entry in value.entries])
    return to_data(value, at) if isinstance(value, Unknown) and value.model is None and sources_of(value) else value


def _guarded(value: Any, guard: Any, at: Site) -> Any:
    """A constant chosen by a test of the data depends on that data; data chosen by a test is a subset."""
    decider = known_data(guard.test)
    if isinstance(value, Items):
        return value.like([_guarded(entry, guard, at) for entry in value.entries])
    if isinstance(value, int | float) and decider is not None:
        return decider.having(decider.columns)
    if isinstance(value, Data) and not (isinstance(guard.test, Condition) and guard.test.forms):
        random = next((part.random for part in decider.mask.parts), None) if decider and decider.mask else None
        part = frozenset(
            {
                Part(
                    guard.at,
                    guard.side,
                    random,
                )
            }
        )
        return value.each_read(lambda read: read if read.statistic else read._replace(within=read.within | part))
    return value


def _united(earlier: Any, value: Any, at: Site) -> Any:
    """Two appends in one pass, mostly from the two sides of a branch."""
    if isinstance(earlier, Items) and isinstance(value, Items) and len(earlier.entries) == len(value.entries):
        if earlier.is_concrete and value.is_concrete:
            return earlier.like([_united(a, b, at) for a, b in zip(earlier.entries, value.entries, strict=True)])
        return earlier
    if isinstance(earlier, Data) and isinstance(value, Data):
        return elementwise([to_data(earlier, at), value])
    return value if is_constant(earlier) else earlier
