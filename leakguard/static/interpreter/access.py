"""Attributes, items and iteration, for every kind of value."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import rows
from leakguard.static.arrays.column_names import NameTest, OtherNames, failing, listed, names_of, same_name
from leakguard.static.arrays.columns import slice_names
from leakguard.static.arrays.convert import elements, is_literal_series, is_raw, known_data, sources_of, to_data
from leakguard.static.arrays.indexing import bounds
from leakguard.static.domain.affine import ZERO, Affine, always, plain
from leakguard.static.domain.data import Data
from leakguard.static.domain.facts import Score
from leakguard.static.domain.reach import Part
from leakguard.static.domain.values import (
    HOLE,
    Call,
    Items,
    Lookup,
    Position,
    Site,
    Stream,
    Unknown,
    Value,
    count_of,
    key_of,
    number_of,
)
from leakguard.static.interpreter.branches import join
from leakguard.static.interpreter.operators import is_constant, is_literal, without


def attribute(value: Any, name: str, at: Site, calling: bool = False) -> Any:
    library = at.vm.library
    if isinstance(value, Unknown):
        if name in value.members or value.role == "module":
            return value.member(name, at)
        if method := library.unknown_attribute(value, name, at):
            return method
        if value.data is None and not library.arrays.claims(name):
            return value.member(name, at)
        value = library.arrays.adopt(value, name, at)
    if isinstance(value, Data):
        return library.arrays.attribute(value, name, at, calling)
    if isinstance(value, Items | Lookup | str):
        return library.container_attribute(value, name, at)
    if isinstance(value, Value):
        return value.attribute(name, at)
    return library.number_attribute(value, name, at)


def assign_attribute(target: Any, name: str, value: Any, at: Site) -> None:
    if isinstance(target, Unknown) and target.data is None and name not in ("columns", "index"):
        target.members[name] = value
    elif isinstance(target, Unknown | Data):
        at.vm.library.arrays.assign_attribute(to_data(target, at), name, value, at)
    elif isinstance(target, Value):
        target.assign_attribute(name, value, at)


def item(value: Any, key: Any, at: Site) -> Any:
    if isinstance(value, Unknown):
        is_member = isinstance(key, str | int) or (isinstance(key, Unknown) and key.loop is None and key.number is None)
        if is_member and (value.data is None or key in value.members):
            return value.member(key, at)
        if value.data is None and _is_element(key):
            return key
        value = to_data(value, at)
    if isinstance(value, Data):
        return at.vm.library.arrays.item(value, key, at)
    if isinstance(value, Items):
        return _from_items(value, key, at)
    if isinstance(value, Lookup):
        return from_lookup(value, key, at)
    if isinstance(value, str):
        return _from_text(value, key, at)
    return value.item(key, at) if isinstance(value, Value) else Unknown(at)


def _is_element(key: Any) -> bool:
    """A key that is one value of the data, so that the look-up maps values one to one."""
    data = known_data(key)
    return data is not None and data.counter is None and data.mask is None and not data.row_axes


def _from_text(text: str, key: Any, at: Site) -> Any:
    ends = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
    if all(end is None or isinstance(end, int) for end in ends) and HOLE not in text and len(text) < 80:
        return text[key] if isinstance(key, slice) and key.step != 0 else Unknown(at)
    return item(at.vm.remember(("text", text), lambda: Unknown(at)), key, at)


def _from_items(items: Items, key: Any, at: Site) -> Any:
    if isinstance(key, NameTest) and (test := key.test):
        return without(items, failing(items.entries, lambda name: test(name) == key.keeps))
    if isinstance(key, NameTest):
        return items.like(key.names) if key.keeps else without(items, key.names)
    is_position = isinstance(key, slice) or all(isinstance(entry, int | Affine) for entry in listed(key))
    if items.kind == "names" and not is_position and not (isinstance(key, Unknown) and (key.loop or key.number)):
        some = items.like(list(items.entries))
        some.sure = False
        return some
    if any(isinstance(entry, OtherNames) for entry in items.entries):
        return slice_names(items, key)
    if _cuts_raw_values(items, key):
        return item(to_data(items, at), key, at)
    if isinstance(key, Items) and key.kind != "tuple" and all(isinstance(entry, int) for entry in key.entries):
        return items.like([_from_items(items, entry, at) for entry in key.entries])
    entries = items.entries_for(at)
    if isinstance(key, slice):
        return _slice(items, entries, key, at)
    position = number_of(key)
    if position is None or not entries:
        return Unknown(at, [items]) if not entries else item(to_data(items, at), key, at)
    if position.integer is not None:
        index = position.integer
        ordered = entries[: index + 1] if index >= 0 else entries[index:]
        if len(ordered) == (index + 1 if index >= 0 else -index) and not any(isinstance(e, Stream) for e in ordered):
            return entries[index]
    if len(entries) == 1 and isinstance(entries[0], Stream):
        return entries[0].element(rows.from_start(position, entries[0].count))
    if not items.is_concrete or _is_series(entries):
        return _element(entries, position, items, at)
    result = entries[0]
    for entry in entries[1:8]:
        result = join(result, entry, at)
    return result


def _cuts_raw_values(items: Items, key: Any) -> bool:
    """A list of values typed in or read from outside is a series once a loop counter indexes it."""
    ends = (key.start, key.stop) if isinstance(key, slice) else (key,)
    if not any(isinstance(end, Affine) and end.variables for end in ends):
        return False
    return is_literal_series(items) or (any(map(is_raw, items.parts()[:1])) and not items.is_concrete)


def _is_series(entries: list[Any]) -> bool:
    return len(entries) > 8 and all(isinstance(entry, int | float | Data) for entry in entries)


def _element(entries: list[Any], position: Affine, items: Items, at: Site) -> Any:
    stream = next((entry for entry in entries if isinstance(entry, Stream)), None)
    if stream is not None and not isinstance(stream.sample()[1], Data):
        return stream.element(rows.from_start(position, stream.count))
    return item(to_data(items, at), position, at)


def _slice(items: Items, entries: list[Any], key: slice, at: Site) -> Any:
    if (
        items.is_concrete
        and key.step != 0
        and all(end is None or isinstance(end, int) for end in (key.start, key.stop, key.step))
    ):
        return items.like(entries[key])
    if len(entries) != 1 or not isinstance(entries[0], Stream):
        return item(to_data(items, at), key, at) if entries else items.like([])
    start, stop, step = bounds(key)
    if step < 0:
        return items.like([entries[0].cut(entries[0].count - 1, entries[0].count, -1)])
    first, size = rows.window(start, stop, entries[0].count)
    return items.like([entries[0].cut(first, rows.strided(size, step), step)])


def from_lookup(lookup: Lookup, key: Any, at: Site) -> Any:
    name = key_of(key)
    if name in lookup.entries:
        return lookup.entries[name]
    if _is_element(key) or (isinstance(key, Unknown) and key.loop and not sources_of(lookup)):
        return key
    similar = [
        value
        for other, value in lookup.entries.items()
        if same_name(other, name) or not (is_constant(other) and is_constant(name))
    ]
    by_column = isinstance(name, str) and any(isinstance(other, OtherNames) for other in lookup.entries)
    if by_column and all(isinstance(value, int | Affine) for value in similar):
        return Position(at, name)
    if similar:
        result = similar[0]
        for value in similar[1:4]:
            result = join(result, value, at)
        if isinstance(result, Data) and result.is_frame and is_literal(name):  # one of many frames, such as a year's
            return rows.tagged(result, 0, frozenset({Part(("equal", lookup, name), False)}))
        return result
    made = Unknown(at) if lookup.default is None else at.vm.call(lookup.default, Call([], {}, at))
    lookup.entries[name] = made
    return made


def assign_item(target: Any, key: Any, value: Any, at: Site) -> None:
    if isinstance(target, Lookup):
        at.vm.store(target.entries, key_of(key), value)
    elif isinstance(target, Items):
        if isinstance(key, int) and target.is_concrete and -len(target.entries) <= key < len(target.entries):
            target.entries[key] = value
        elif not sources_of(target) and sources_of(value) and isinstance(key, Affine):
            target.entries = []  # a preallocated list
            at.vm.append(target, value, at)
    elif isinstance(target, Unknown) and target.data is None and is_constant(key) and not sources_of(value):
        target.members[key] = value
    elif isinstance(target, Unknown | Data):
        at.vm.library.arrays.assign_item(to_data(target, at), key, value, at)
    elif isinstance(target, Value):
        target.assign_item(key, value, at)


def entries(value: Any, at: Site) -> list[Any]:
    """What iterating over a value yields: elements and Streams."""
    if isinstance(value, Unknown) and sources_of(value):
        value = to_data(value, at)
    if isinstance(value, Data):
        return names_of(value).entries if value.is_frame and value.axes[1].kind == "columns" else elements(value)
    found = value.entries_for(at) if isinstance(value, Value) else None
    if found is not None:
        return found
    source = value if isinstance(value, Unknown) else Unknown(at, [value])

    def element(position: Affine) -> Unknown:
        made = Unknown(at, [source])
        made.loop, made.role = next(iter(position.variables), None), source.role
        return made

    return [Stream(source.size(), element)]


def unpack(value: Any, count: int, star: int | None, at: Site) -> list[Any]:
    """The values for `count` targets, of which the one at `star` takes the rest."""
    if isinstance(value, Score):
        return [value] * count
    found = value.entries_for(at) if isinstance(value, Value) else None
    if found is not None and not any(isinstance(entry, Stream | OtherNames) for entry in found):
        after = 0 if star is None else count - star - 1
        if star is not None and len(found) >= count - 1:
            rest = len(found) - after
            return [*found[:star], Items(found[star:rest]), *found[rest:]]
        return (found + [Unknown(at, [value]) for _ in range(count)])[:count]
    return [
        Unknown(at, [value])
        if index == star
        else item(value, index if star is None or index < star else index - count, at)
        for index in range(count)
    ]


def length(value: Any, at: Site) -> Any:
    if data := known_data(value):
        return plain(data.length(0)) if data.axes else Unknown(at)
    if isinstance(value, Unknown):
        return value.size()
    if isinstance(value, str):
        return length(at.vm.remember(("text", value), lambda: Unknown(at)), at)
    found = value.entries_for(at) if isinstance(value, Value) else None
    vague = isinstance(value, Lookup) and (value.open or not all(map(is_constant, value.entries)))
    if found is None or vague or any(isinstance(entry, OtherNames) for entry in found):
        return Unknown(at)
    size = count_of(found)
    return plain(size if always(size) is not False else ZERO)
