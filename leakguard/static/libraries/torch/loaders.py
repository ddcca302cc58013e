"""`torch.utils.data`."""

from __future__ import annotations

from typing import Any

from leakguard.static.arrays import rows, shapes
from leakguard.static.arrays.convert import collate, each_array, mapped, to_data
from leakguard.static.domain.affine import ZERO
from leakguard.static.domain.data import Data, positions
from leakguard.static.domain.values import Call, Items, Record, Site, Unknown, Value, count_of, members
from leakguard.static.libraries import python, standard
from leakguard.static.libraries.torch.table import names


@names.define("TensorDataset")
def _tensors(call: Call) -> Any:
    return python.zipped(Call([to_data(value, call.at) for value in call.args], {}, call.at))


@names.define("ConcatDataset")
def _concatenated(call: Call) -> Any:
    return Items([entry for part in members(call.arg(0)) for entry in call.at.vm.entries(part, call.at)])


@names.define("Subset")
def _subset(call: Call) -> Any:
    at, samples = call.at, Items(call.at.vm.entries(call.arg(0, "dataset"), call.at))
    return Items(mapped(at.vm.entries(call.arg(1, "indices"), at), lambda position: _sample(samples, position, at)))


def _sample(samples: Items, position: Any, at: Site) -> Any:
    """A position from a shuffled list passes that mark on to its sample."""
    parts = (
        frozenset(part for read in position.reads for part in read.within)
        if isinstance(position, Data)
        else frozenset()
    )
    return each_array(
        at.vm.item(samples, position, at),
        lambda data: data.each_read(lambda r: r if r.statistic else r._replace(within=r.within | parts)),
    )


@names.define("random_split")
def _random_split(call: Call) -> Any:
    at = call.at
    samples = Items(standard.shuffled_entries(at.vm.entries(call.arg(0, "dataset"), at), at, "splits at random"))
    order = rows.shuffled(positions(count_of(samples.entries), at), at, "splits at random")
    start, parts = ZERO, []
    for size in members(call.arg(1, "lengths")):
        stop = start + rows.share(size, count_of(samples.entries), at)
        parts.append(at.vm.item(samples, slice(start, stop), at))
        if isinstance(parts[-1], Items):
            parts[-1].fields = {"indices": rows.cut(order, 0, start, stop), "dataset": call.arg(0, "dataset")}
        start = stop
    return Items(parts)


@names.define("SubsetRandomSampler")
def _sampler(call: Call) -> Any:
    return Record(indices=call.arg(0, "indices"))


@names.define("DataLoader")
class Loader(Value):
    """It yields one batch that holds every sample."""

    def __init__(self, call: Call) -> None:
        self.dataset, sampler = call.arg(0, "dataset"), call.option("sampler")
        if isinstance(sampler, Record):
            self.dataset = _subset(Call([self.dataset, sampler.fields["indices"]], {}, call.at))
        self.collate = call.option("collate_fn")
        self.whole: Any = None

    def attribute(self, name: str, at: Site) -> Any:
        return self.dataset if name == "dataset" else Unknown(at)

    def entries_for(self, at: Site) -> list[Any]:
        if self.whole is None:
            if isinstance(self.dataset, Unknown) and self.dataset.data is None:
                self.whole = Unknown(at, [self.dataset])
            else:
                samples = Items(at.vm.entries(self.dataset, at))
                self.whole = at.vm.apply(self.collate, [samples], at) if self.collate else collate(samples.entries, at)
        return [each_array(self.whole, shapes.as_samples)]
