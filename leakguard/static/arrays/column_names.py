"""The names of a frame's columns, as values that code lists, tests and formats."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from leakguard.static.domain.data import Column, Data
from leakguard.static.domain.picks import Pick
from leakguard.static.domain.values import HOLE, Items, Native, Site, Stream, Unknown, Value, is_known_text, key_of

_QUICK_PATTERN = re.compile(
    r"(?:(?:[\w^$|.: -]|\\[dw. -])*+(?<=[\w.])[*+?]){0,2}(?:[\w^$|.: -]|\\[dw. -])*+"
)  # no hang
UNTOLD = Pick(name=HOLE)  # on a wide column whose members read different rows, so that a part of it is a guess


class OtherNames(Value):
    """In a list of a frame's column names, all those that the code has not mentioned."""

    def __init__(self, column: Column) -> None:
        self.column = column.holding(())
        self.tables = {read.table for read in column.reads}
        self.sure = True
        self.found: list[str] = []  # names that a comparison has just split off

    def exclude(self, names: list[Any]) -> None:
        pick = self.column.pick
        if pick is not None and pick is not UNTOLD:
            self.found += [name for name in names if isinstance(name, str) and name not in pick.dropped]
            self.column = self.column._replace(pick=pick.without(names))

    def twin(self) -> OtherNames:
        other = OtherNames(self.column)
        other.sure, other.tables = self.sure, self.tables
        return other

    def attribute(self, name: str, at: Site) -> Any:
        if name in ("startswith", "endswith"):
            return Native(lambda call: self.passing(name, key_of(call.arg(0))) or Unknown(at))
        return self if name in ("lower", "upper", "strip", "replace", "title") else Unknown(at)

    def passing(self, method: str, argument: Any) -> NameCondition | None:
        known = all(map(is_known_text, argument if isinstance(argument, tuple) else [argument]))
        return NameCondition(self, lambda name: getattr(name, method)(argument)) if known else None

    def call(self, call: Any) -> Any:
        return self

    def operate(self, operator: str, operands: list[Any], at: Site) -> Any:
        return (
            "".join(part if isinstance(part, str) else HOLE for part in operands) if operator == "add" else Unknown(at)
        )


class NameCondition(Value):
    """A test such as `name.startswith("lag")`, of names that are not known."""

    def __init__(self, names: OtherNames, test: Callable[[str], bool]) -> None:
        self.names, self.test = names, test

    def negated(self) -> NameCondition:
        return NameCondition(self.names, lambda name: not self.test(name))

    def assume(self) -> None:
        self.names.exclude([self.negated().test])


def failing(names: list[Any], test: Callable[[str], bool]) -> list[Any]:
    """The names that fail a test, and a test for those that are not known."""
    return [*(name for name in names if isinstance(name, str) and not test(name)), lambda name: not test(name)]


def name_pattern(pattern: Any) -> Callable[[str], bool] | None:
    known = isinstance(pattern, str) and _QUICK_PATTERN.fullmatch(pattern)
    return (lambda name: re.search(pattern, name) is not None) if known else None


class NameTest(Value):
    """`frame.columns.isin(names)` or a `test` of each name, or the inverse."""

    def __init__(self, names: list[Any], keeps: bool, test: Callable[[str], bool] | None = None) -> None:
        self.names, self.keeps, self.test = names, keeps, test


def names_of(data: Data) -> Items:
    names = Items([OtherNames(column) if column.name is None else column.name for column in data.columns], "names")
    names.sure = not any(read.absent for read in data.reads)
    return names


def listed(key: Any) -> list[Any]:
    """The names in a column key."""
    if not isinstance(key, Items):
        return [key]
    return [entry.sample()[1] if isinstance(entry, Stream) else entry for entry in key.entries]


def same_name(one: Any, other: Any) -> bool:
    if not (isinstance(one, str) and isinstance(other, str)):
        return one is not None and bool(one == other)
    return one == other or any(
        HOLE in a and re.fullmatch(".+".join(map(re.escape, a.split(HOLE))), b) for a, b in ((one, other), (other, one))
    )
