"""Python's values as the interpreter holds them. Constants stay plain Python objects."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from leakguard.findings import Location
from leakguard.static.domain.affine import LENGTH, ONE, SIZE, ZERO, Affine, Symbol, fresh, plain

if TYPE_CHECKING:
    from leakguard.static.interpreter.machine import Machine
    from leakguard.static.sources import Source

HOLE = "\0"  # in a string, stands for a formatted value that is not known


class Site:
    """A place in the user's code, and the machine that is running it."""

    __slots__ = ("file", "node", "vm")

    def __init__(self, vm: Machine, file: Source, node: ast.AST) -> None:
        self.vm, self.file, self.node = vm, file, node

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Site) and self.node is other.node

    def __hash__(self) -> int:
        return id(self.node)

    def locate(self, label: str = "") -> Location:
        """In a chain of calls over several lines, the place is the method's own name."""
        node, method = self.node, getattr(self.node, "func", None)
        if isinstance(node, ast.Call) and isinstance(method, ast.Attribute) and method.end_lineno != node.lineno:
            node = ast.copy_location(ast.Name(method.attr), node)
            node.lineno, node.col_offset = (
                method.end_lineno or 1,
                max((method.end_col_offset or 0) - len(method.attr), 0),
            )
        return self.file.locate(node, label)


class Call:
    """The arguments of one call. A method of an array gets its receiver as the first."""

    __slots__ = ("args", "at", "kwargs", "name", "package")

    def __init__(self, args: list[Any], kwargs: dict[str, Any], at: Site, name: str = "") -> None:
        self.args, self.kwargs, self.at, self.name = args, kwargs, at, name
        self.package = ""  # of a library's function

    def arg(self, position: int | None, *names: str, default: Any = None) -> Any:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)

    def option(self, *names: str, default: Any = None) -> Any:
        return self.arg(None, *names, default=default)

    @property
    def values(self) -> list[Any]:
        return [*self.args, *self.kwargs.values()]

    def unknown(self) -> Unknown:
        return Unknown(self.at, self.values)


Handler = Callable[[Call], Any]


class Value:
    """Anything but a constant. A library's object answers `x.fit(...)` by defining `do_fit`."""

    __slots__ = ()

    def attribute(self, name: str, at: Site) -> Any:
        method = getattr(self, "do_" + name, None)
        return Native(method, name) if method else Unknown(at, [self])

    def assign_attribute(self, name: str, value: Any, at: Site) -> None:
        """Most library objects have no attribute that matters."""

    def item(self, key: Any, at: Site) -> Any:
        return Unknown(at, [self])

    def assign_item(self, key: Any, value: Any, at: Site) -> None:
        """Most library objects have no item that matters."""

    def call(self, call: Call) -> Any:
        return call.unknown()

    def entries_for(self, at: Site) -> list[Any] | None:
        """What iteration yields: values and Streams, or None if that is not known."""
        return None

    def operate(self, operator: str, operands: list[Any], at: Site) -> Any:
        return NotImplemented

    def where(self, values: Mapping[Symbol, Affine]) -> Any:
        """This value with symbols substituted."""
        return self

    def mentions(self, symbol: Symbol) -> bool:
        return False

    def parts(self) -> list[Any]:
        """The values that this one holds."""
        return []


class Native(Value):
    """A function that a library model implements."""

    __slots__ = ("handler", "name", "receiver")

    def __init__(self, handler: Handler, name: str = "", receiver: Any = None) -> None:
        self.handler, self.name, self.receiver = handler, name, receiver

    def call(self, call: Call) -> Any:
        args = call.args if self.receiver is None else [self.receiver, *call.args]
        return self.handler(Call(args, call.kwargs, call.at, self.name))


class Unknown(Value):
    """A value that cannot be derived. Its uses decide whether it is a size, a table or a model."""

    __slots__ = ("at", "data", "inputs", "length", "loop", "members", "model", "number", "owner", "role")

    def __init__(self, at: Site, inputs: list[Any] | None = None) -> None:
        self.at = at
        self.inputs = inputs or []
        self.members: dict[Any, Any] = {}
        self.owner: tuple[Unknown, Any] | None = None  # it is this attribute or item of that value
        self.loop: Symbol | None = None  # it is the element of this loop
        # "parameter" of an uncalled function, "example" data of a library, "archive" of arrays, or a missing "module"
        self.role = ""
        self.number: Affine | None = None
        self.length: Affine | None = None
        self.data: Any = None
        self.model: Any = None

    def member(self, key: Any, at: Site) -> Any:
        if key not in self.members:
            child = self.members[key] = Unknown(at, [self])
            child.owner = (self, key)
        return self.members[key]

    def size(self) -> Affine:
        if self.length is None:
            self.length = fresh(LENGTH)
        return self.length

    def where(self, values: Mapping[Symbol, Affine]) -> Any:
        if self.data is not None:
            return self.data.where(values)
        if self.number is not None and any(self.mentions(symbol) for symbol in values):
            return plain(self.number.where(values))
        return self

    def mentions(self, symbol: Symbol) -> bool:
        if self.data is not None:
            return bool(self.data.mentions(symbol))
        return self.number is not None and symbol in self.number.terms

    def parts(self) -> list[Any]:
        return self.inputs if self.data is None else [self.data]


class Position(Unknown):
    """Where the column of this name stands in its frame."""

    __slots__ = ("name",)

    def __init__(self, at: Site, name: str) -> None:
        super().__init__(at)
        self.name = name


class Stream:
    """A run of `count` elements in a sequence, each a function of its position."""

    __slots__ = ("count", "element", "loop", "template")

    def __init__(self, count: Affine, element: Callable[[Affine], Any]) -> None:
        self.count, self.element = count, element
        self.loop: Any = None  # the loop that appends these elements
        self.template: Any = None  # what it appended

    def cut(self, start: Affine, count: Affine, step: int = 1) -> Stream:
        part = Stream(count, lambda position: self.element(start + position * step))
        part.template = self.template
        return part

    def sample(self) -> tuple[Symbol, Any]:
        """A typical element, and the symbol for its position."""
        symbol = Symbol(0, self.count)
        return symbol, self.element(symbol.form)


class Items(Value):
    """A list, tuple, set, range or generator."""

    __slots__ = ("entries", "fields", "kind", "limit", "loops", "read_in", "sure")

    def __init__(self, entries: list[Any], kind: str = "list", loops: tuple[Any, ...] = ()) -> None:
        self.entries, self.kind = entries, kind
        self.loops = loops  # the loops that were running when it was made
        self.fields: dict[str, Any] = {}  # as a named tuple has
        self.read_in: tuple[Any, ...] = ()
        self.limit: Affine | None = None  # a deque's maxlen
        self.sure = True  # False when some entries may be absent

    @property
    def is_concrete(self) -> bool:
        return not any(isinstance(entry, Stream) for entry in self.entries)

    def like(self, entries: list[Any]) -> Items:
        other = Items(entries, self.kind, self.loops)
        other.sure = self.sure
        return other

    def entries_for(self, at: Site) -> list[Any]:
        """The entries as of now: a loop that is still running has appended only some of its own."""
        running = self.read_in = at.vm.loops
        entries = list(self.entries)
        for index, entry in enumerate(entries):
            source = entry.loop if isinstance(entry, Stream) else None
            if now := source and next((loop for loop in running if loop.symbol is source.symbol), None):
                done = now.symbol.form - source.first + (now.again == source.again)
                keep = done if self.limit is None else self.limit
                entries[index] = entry.cut(done - keep, keep)
        return entries

    def where(self, values: Mapping[Symbol, Affine]) -> Items:
        return self.like([substitute(entry, values) for entry in self.entries])

    def mentions(self, symbol: Symbol) -> bool:
        return any(mentions(entry, symbol) for entry in self.entries)

    def parts(self) -> list[Any]:
        return [entry.template if isinstance(entry, Stream) else entry for entry in self.entries]


class Lookup(Value):
    """A dict."""

    __slots__ = ("default", "entries", "open")

    def __init__(self, entries: dict[Any, Any]) -> None:
        self.entries = entries
        self.open = False  # it may hold keys that are not listed
        self.default: Any = None  # a defaultdict's factory

    def entries_for(self, at: Site) -> list[Any]:
        return [pack(*key) if isinstance(key, tuple) else key for key in self.entries]

    def where(self, values: Mapping[Symbol, Affine]) -> Lookup:
        return Lookup({key: substitute(value, values) for key, value in self.entries.items()})

    def mentions(self, symbol: Symbol) -> bool:
        return any(mentions(value, symbol) for value in self.entries.values())

    def parts(self) -> list[Any]:
        return list(self.entries.values())


class Record(Value):
    """An object that is only its attributes."""

    __slots__ = ("fields",)

    def __init__(self, **fields: Any) -> None:
        self.fields = fields

    def attribute(self, name: str, at: Site) -> Any:
        if name not in self.fields:
            self.fields[name] = Unknown(at)
        return self.fields[name]

    def assign_attribute(self, name: str, value: Any, at: Site) -> None:
        self.fields[name] = value


def pack(*values: Any) -> Items:
    return Items(list(values), "tuple")


def members(value: Any) -> list[Any]:
    """The entries of a list or tuple, or else the value alone."""
    return value.entries if isinstance(value, Items) and value.is_concrete else [value]


def key_of(value: Any, depth: int = 3) -> Any:
    """Something hashable that is equal for equal values."""
    if isinstance(value, Items) and depth:
        return tuple(key_of(entry, depth - 1) for entry in value.entries)
    return ("slice", *map(key_of, (value.start, value.stop, value.step))) if isinstance(value, slice) else value


def substitute(value: Any, values: Mapping[Symbol, Affine]) -> Any:
    if isinstance(value, Affine):
        return plain(value.where(values))
    if isinstance(value, Stream):
        moved = Stream(value.count.where(values), lambda position: _element(value, position, values))
        moved.template = value.template
        return moved
    return value.where(values) if isinstance(value, Value) else value


def _element(stream: Stream, position: Affine, values: Mapping[Symbol, Affine]) -> Any:
    stand_in = Symbol(0, stream.count)  # `position` may itself mention the substituted symbols
    return substitute(stream.element(stand_in.form), {**values, stand_in: position})


def mentions(value: Any, symbol: Symbol) -> bool:
    if isinstance(value, Affine):
        return symbol in value.terms
    if isinstance(value, Stream):
        return symbol in value.count.terms or mentions(value.element(ZERO), symbol)
    return isinstance(value, Value) and value.mentions(symbol)


def reachable(value: Any, limit: int = 200) -> Iterator[Any]:
    """The value and, breadth first, what it holds or was made from."""
    queue, seen = [value], {id(value)}
    for current in queue:
        yield current
        if isinstance(current, Value) and len(queue) < limit:
            for part in current.parts():
                if isinstance(part, Value) and id(part) not in seen:
                    seen.add(id(part))
                    queue.append(part)


def is_known_text(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and HOLE not in value


def number_of(value: Any) -> Affine | None:
    """The value as an integer form. An unknown value is taken for a positive size."""
    if isinstance(value, Affine):
        return value
    if isinstance(value, int | float):
        return Affine(value + 0) if abs(value) < 1e18 else None
    if isinstance(value, Unknown) and value.data is None:
        if value.number is None:
            value.number = fresh(SIZE) if value.loop is None else value.loop.form
        return value.number
    counter: Affine | None = getattr(value, "counter", None)
    return counter if counter is not None and not value.axes else None


def size_of(value: Any, default: Affine = ONE) -> Affine:
    """A size argument, which may be left out or wrapped in a tuple."""
    if value is None:
        return default
    form = number_of(next(iter(members(value)), None))
    return fresh(SIZE) if form is None else form


def count_of(entries: list[Any]) -> Affine:
    return sum((entry.count if isinstance(entry, Stream) else ONE for entry in entries), ZERO)
