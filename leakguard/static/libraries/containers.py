"""Methods of lists, dicts and strings."""

from __future__ import annotations

import re
from typing import Any

from leakguard.static.arrays.column_names import NameTest, OtherNames, listed, name_pattern, same_name
from leakguard.static.arrays.convert import sources_of, to_data
from leakguard.static.domain.values import (
    HOLE,
    Call,
    Items,
    Lookup,
    Native,
    Position,
    Site,
    Stream,
    Unknown,
    is_known_text,
    key_of,
    pack,
)
from leakguard.static.interpreter.access import from_lookup
from leakguard.static.interpreter.operators import is_constant, is_literal, text_of, without
from leakguard.static.libraries import scoring
from leakguard.static.libraries.registry import Names

lists, dicts = Names(), Names()
PURE_TEXT = (
    "lower",
    "upper",
    "strip",
    "lstrip",
    "rstrip",
    "replace",
    "title",
    "startswith",
    "endswith",
    "split",
    "zfill",
)


def attribute(value: Items | Lookup | str, name: str, at: Site) -> Any:
    if isinstance(value, str):
        return Native(_text_method, name, value)
    handler = (lists if isinstance(value, Items) else dicts).functions.get(name)
    if handler is not None:
        return Native(handler, name, value)
    if isinstance(value, Lookup):
        return value.entries.get(name) or Unknown(at)
    if name in value.fields:
        return value.fields[name]
    if value.kind == "names":
        return value if name in ("values", "str") else Native(lambda call: _other_names(value, call), name)
    return at.vm.attribute(to_data(value, at), name, at) if sources_of(value) else Unknown(at, [value])


def _other_names(names: Items, call: Call) -> Any:
    if call.name in PURE_TEXT[:7]:
        return names.like(
            [
                _text_method(Call([e, *call.args], {}, call.at, call.name)) if isinstance(e, str) else e
                for e in names.entries
            ]
        )
    form = {"contains": "{}", "match": "^{}", "startswith": "^{}", "endswith": "{}$"}.get(call.name)
    text = call.arg(0, "pat") if form and call.option("case") is not False else None
    if form and is_known_text(text):
        test = name_pattern(form.format(re.escape(text) if call.name.endswith("with") else text))
        return NameTest([], True, test) if test else Unknown(call.at, [names])
    doubted = names.like(list(names.entries))
    doubted.sure = False
    return Unknown(call.at) if call.name == "item" else doubted


def _text_method(call: Call) -> Any:
    text, args = call.args[0], call.args[1:]
    if call.name == "format":
        try:
            return text.format(*map(text_of, args), **{name: text_of(value) for name, value in call.kwargs.items()})[
                :10_000
            ]
        except (LookupError, ValueError, AttributeError, TypeError):
            return HOLE
    if call.name == "join":
        return text.join(map(text_of, listed(call.arg(1))))[:10_000]
    plain = [key_of(value) for value in args]
    if call.name in PURE_TEXT and len(text) < 200 and all(is_literal(p) or isinstance(p, tuple) for p in plain):
        try:
            result = getattr(text, call.name)(*plain)
        except (TypeError, ValueError, OverflowError, MemoryError):
            return Unknown(call.at)
        if text == HOLE:
            return Unknown(call.at)
        return Items(result) if isinstance(result, list) else result
    return Unknown(call.at)


@lists.define("append add")
def _append(call: Call) -> None:
    call.at.vm.append(call.args[0], call.arg(1), call.at)


@lists.define("extend")
def _extend(call: Call) -> None:
    items = call.args[0]
    items.sure &= getattr(call.arg(1), "sure", True)
    for entry in list(call.at.vm.entries(call.arg(1), call.at)):
        newer = call.at.vm.loops[len(items.loops) :]
        if not isinstance(entry, Stream):
            call.at.vm.append(items, entry, call.at)
        elif not any(isinstance(old, Stream) and newer and old.count == entry.count for old in items.entries):
            items.entries.append(entry)


@lists.define("insert")
def _insert(call: Call) -> None:
    position = call.arg(1)
    call.args[0].entries.insert(position if isinstance(position, int) else 0, call.arg(2))


@lists.define("remove discard")
def _remove(call: Call) -> None:
    items, name = call.args[0], call.arg(1)
    kept = [entry for entry in items.entries if not same_name(entry, name)]
    items.sure &= is_literal(name) or len(kept) < len(items.entries) or any(isinstance(e, OtherNames) for e in kept)
    items.entries = without(items, [name]).entries if len(kept) == len(items.entries) else kept


@lists.define("pop popleft")
def _pop(call: Call) -> Any:
    items, position = call.args[0], call.arg(1, default=-1 if call.name == "pop" else 0)
    value = call.at.vm.item(items, position, call.at)
    if any(isinstance(entry, OtherNames) for entry in items.entries) and position in (0, -1):
        items.entries = call.at.vm.item(items, slice(1, None) if position == 0 else slice(None, -1), call.at).entries
    elif items.is_concrete and isinstance(position, int) and -len(items.entries) <= position < len(items.entries):
        items.entries.pop(position)
    else:
        items.sure = False
    return value


@lists.define("isin")
def _isin(call: Call) -> Any:
    return NameTest(listed(call.arg(1)), True)


@lists.define("drop difference")
def _difference(call: Call) -> Any:
    return without(call.args[0], listed(call.arg(1, "labels")))


@lists.define("copy tolist to_list unique to_numpy")
def _copy(call: Call) -> Any:
    return call.args[0].like(list(call.args[0].entries))


@lists.define("index get_loc")
def _index(call: Call) -> Any:
    items, value = call.args[0], call.arg(1)
    if items.sure and is_literal(value) and value in items.entries:
        position = items.entries.index(value)
        if all(map(is_constant, items.entries[:position])):
            return position
    scoring.computed_from_score(call)
    return Position(call.at, value) if is_known_text(value) else Unknown(call.at)


@lists.define("reverse")
def _reverse(call: Call) -> None:
    call.args[0].entries = (
        call.at.vm.item(call.args[0], slice(None, None, -1), call.at).entries
        if len(call.args[0].entries) == 1
        else call.args[0].entries[::-1]
    )


@lists.define("sort")
def _sort(call: Call) -> None:
    scoring.note_ranking(call.args[0], call.at)


@lists.define("count set_description set_postfix close update")
def _nothing(call: Call) -> Any:
    return Unknown(call.at)


@lists.define("clear")
@dicts.define("clear")
def _clear(call: Call) -> None:
    call.args[0].entries.clear()


@dicts.define("get pop setdefault")
def _get(call: Call) -> Any:
    lookup, key = call.args[0], call.arg(1)
    if is_literal(key) and key not in lookup.entries and not lookup.open and all(map(is_literal, lookup.entries)):
        return lookup.entries.setdefault(key, call.arg(2)) if call.name == "setdefault" else call.arg(2)
    value = from_lookup(lookup, key, call.at)
    if call.name == "pop":
        lookup.entries.pop(key_of(key), None)
    return value


@dicts.define("keys values items")
def _view(call: Call) -> Any:
    keys, values = call.args[0].entries_for(call.at), list(call.args[0].entries.values())
    return Items(
        {"keys": keys, "values": values}.get(call.name, [pack(*pair) for pair in zip(keys, values, strict=True)])
    )


@dicts.define("update")
def _update(call: Call) -> None:
    lookup, other = call.args[0], call.arg(1)
    lookup.entries.update(other.entries if isinstance(other, Lookup) else {}, **call.kwargs)
    lookup.open |= other is not None and not isinstance(other, Lookup)


@dicts.define("copy")
def _copy_lookup(call: Call) -> Any:
    return Lookup(dict(call.args[0].entries))
