"""What the probes that take tables share."""

from collections.abc import Hashable, Iterable

import pandas as pd

from leakguard.probes.repeatable import Array
from leakguard.windows.spacing import clock_of


def as_list(names: Hashable | Iterable[Hashable] | None) -> list[Hashable]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def instants(times: pd.Index) -> Array:
    """Times as plain numbers that compare across units and zones."""
    return clock_of(times.as_unit("us") if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex) else times)
