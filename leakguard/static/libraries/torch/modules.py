"""`torch.nn`: layers, losses and the user's own modules."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from leakguard.static.arrays import attention, layers, shapes, timing
from leakguard.static.arrays.combine import elementwise, padded
from leakguard.static.arrays.convert import sources_of, to_data
from leakguard.static.domain.affine import ONE, ZERO
from leakguard.static.domain.data import Data, new_axis, texts
from leakguard.static.domain.facts import Network, Selection
from leakguard.static.domain.reach import Step
from leakguard.static.domain.values import (
    Call,
    Handler,
    Items,
    Lookup,
    Native,
    Record,
    Site,
    Unknown,
    Value,
    members,
    pack,
    size_of,
)
from leakguard.static.interpreter.objects import MISSING, Instance
from leakguard.static.interpreter.operators import truth
from leakguard.static.libraries import scoring
from leakguard.static.libraries.estimators import PLATEAU_LABEL
from leakguard.static.libraries.torch.table import names

Effect = Callable[["Module", Data, Call], Any]
EFFECTS: dict[str, Effect] = {}
RETURN_SELF = ("to", "cuda", "cpu", "float", "double", "train", "eval", "apply", "half", "requires_grad_")


class Module(Value):
    """`options` is the call that made it."""

    def __init__(self, options: Call) -> None:
        self.options, self.at = options, options.at
        self.public: Any = self

    def compute(self, call: Call) -> Any:
        return EFFECTS.get(self.options.name, _unknown)(
            self, to_data(call.arg(0, "input", "src", "tgt", "query"), call.at), call
        )

    def call(self, call: Call) -> Any:
        return scoring.forward(self.public, call, lambda: self.compute(call))

    def attribute(self, name: str, at: Site) -> Any:
        if name in RETURN_SELF:
            return Native(lambda call: self.public)
        if name == "generate_square_subsequent_mask":
            return Native(names.functions[name])
        return super().attribute(name, at) if hasattr(self, "do_" + name) else Unknown(at)

    do_forward = call


class Subclassed(Module):
    called_as = "forward"  # `model.forward(x)` is `model(x)`

    def __init__(self, instance: Instance, at: Site) -> None:
        super().__init__(Call([], {}, at))
        self.public = instance
        if not at.vm.stack:
            Network(at, [])

    def compute(self, call: Call) -> Any:
        result = self.public.send("forward", call)
        return call.unknown() if result is MISSING else result

    def call(self, call: Call) -> Any:
        given = [value for value in call.args if sources_of(value)]
        is_loss = (
            len(given) > 1
            and bool(scoring.runs_of(given[0])) != bool(scoring.runs_of(given[1]))
            and not self._has_layers()
        )
        return self.compute(call) if is_loss else super().call(call)

    def _has_layers(self) -> bool:
        return any(isinstance(value, Module | Instance | Items) for value in self.public.names.values())

    def do_register_buffer(self, call: Call) -> None:
        self.public.names[call.arg(0)] = call.arg(1)

    do_add_module = do_register_buffer


names.bases["Module"] = Subclassed


class Extended(Subclassed):
    """The inherited part of a subclass of one of the library's layers."""

    def __init__(self, layer_name: str, instance: Instance, at: Site) -> None:
        super().__init__(instance, at)
        self.options.name = layer_name

    def do___init__(self, call: Call) -> None:
        self.options = Call(call.args, call.kwargs, call.at, self.options.name)
        self.at = call.at

    def do_forward(self, call: Call) -> Any:
        return Module.compute(self, call)

    def compute(self, call: Call) -> Any:
        return super().compute(call) if self.public.defines("forward") else self.do_forward(call)


def effect(layer_names: str) -> Callable[[Effect], Effect]:
    def register(function: Effect) -> Effect:
        EFFECTS.update(dict.fromkeys(layer_names.split(), function))
        names.define(layer_names)(Module)
        names.bases.update({name: partial(Extended, name) for name in layer_names.split()})
        return function

    return register


def _by_package(qualified: str) -> Handler | None:
    *packages, name = qualified.split(".")
    if name.endswith("Loss"):
        return lambda call: Criterion()
    if name.endswith("_loss") or "cross_entropy" in name:
        return scoring.metric
    return Module if packages[-1:] == ["nn"] and name not in names.functions and name[:1].isupper() else None


names.fallback = _by_package


class Criterion(Value):
    def attribute(self, name: str, at: Site) -> Any:
        return Native(lambda call: self)

    def call(self, call: Call) -> Any:
        return scoring.metric(call)


def _unknown(module: Module, data: Data, call: Call) -> Any:
    return layers.opaque(data, module.at)


@effect(
    "ReLU GELU ELU SELU SiLU LeakyReLU PReLU Tanh Sigmoid Softplus Mish Dropout Dropout1d Dropout2d Identity "
    "BatchNorm1d"
)
def _pointwise(module: Module, data: Data, call: Call) -> Any:
    return data.copy()


@effect("LayerNorm Softmax LogSoftmax")
def _normalised(module: Module, data: Data, call: Call) -> Any:
    given = members(module.options.arg(0, "normalized_shape", "dim"))
    return layers.normalised(
        data, list(range(-len(given), 0)) if module.options.name == "LayerNorm" else given, module.at
    )


@effect("GroupNorm InstanceNorm1d")
def _grouped(module: Module, data: Data, call: Call) -> Any:
    return layers.normalised(data, [2], module.at)


@effect("Linear LazyLinear")
def _linear(module: Module, data: Data, call: Call) -> Any:
    return layers.linear(data, module.at)


@effect("Embedding")
def _embedding(module: Module, data: Data, call: Call) -> Any:
    return layers.embedding(data, Step("embedding", module.at))


@names.define("Embedding.from_pretrained")
def _pretrained(call: Call) -> Any:
    return Module(Call([], {}, call.at, "Embedding"))


@effect("Flatten")
def _flatten(module: Module, data: Data, call: Call) -> Any:
    start = module.options.arg(0, "start_dim", default=1)
    if start != 1:
        return names.functions["flatten"](Call([data, start], {}, call.at))
    return layers.pooled(data, Step("noncausal", module.at, "mixes all the steps"))


@effect("AdaptiveAvgPool1d AdaptiveMaxPool1d")
def _adaptive(module: Module, data: Data, call: Call) -> Any:
    result = layers.summary(data, len(data.axes) - 1)
    return result.shaped([*result.axes, new_axis(size_of(module.options.arg(0)))])


def _step_index(module: Module, data: Data) -> int:
    return 1 if module.options.option("batch_first") is True and len(data.axes) > 2 else 0


@effect("LSTM GRU RNN")
def _recurrent(module: Module, data: Data, call: Call) -> Any:
    options = module.options
    if len(data.axes) == 2 and len(data.row_axes) == 2:
        data = data.shaped([*data.axes, new_axis(ONE)])
    index = (
        1
        if options.arg(4 + (options.name == "RNN"), "batch_first") is True
        and (len(data.axes) > 2 or data.column_axis == 1)
        else 0
    )
    both = truth(options.arg(6 + (options.name == "RNN"), "bidirectional"))
    step = Step(
        "bidirectional" if both else "recurrent", module.at, "reads the whole window, both ways" if both else ""
    )
    sequence = layers.with_state(layers.with_features(data), sources_of(call.arg(1, "hx")), index)
    sequence = layers.recurrent(sequence if both is not None else layers.opaque(sequence, module.at), index, step)
    last = layers.summary(sequence, index)
    state = last.shaped(
        [new_axis(), *(axis for axis in last.axes if axis is not sequence.axes[index] or axis.kind == "samples")]
    )
    return pack(sequence, pack(state, state.copy()) if options.name == "LSTM" else state)


@effect("LSTMCell GRUCell RNNCell")
def _cell(module: Module, data: Data, call: Call) -> Any:
    state = layers.dense(elementwise([data, *sources_of(call.arg(1, "hx"))]))
    return pack(state, state.copy()) if module.options.name == "LSTMCell" else state


@effect("Conv1d MaxPool1d AvgPool1d")
def _convolution(module: Module, data: Data, call: Call) -> Any:
    options = module.options
    first = 2 if options.name == "Conv1d" else 0
    width = size_of(options.arg(first, "kernel_size"))
    stride = size_of(options.arg(first + 1, "stride"), ONE if first else width)
    padding, rate = (
        options.arg(first + 2, "padding", default=0),
        size_of(None if "Avg" in options.name else options.arg(first + 3, "dilation")),
    )
    if options.option("padding_mode") in ("circular", "reflect") and padding:  # the padding is copied from later steps
        data = timing.spread(
            data, layers.step_axis(data, 2), None, Step("noncausal", module.at, "it pads with later steps")
        )
    if not stride.integer or len(data.axes) < 3 or (rate.terms and width.terms):
        return layers.opaque(data, module.at)
    reach = rate * (width.const - 1) if not width.terms else (width - 1) * rate.const
    before = timing.half(reach + 1) if padding == "same" else ZERO if padding == "valid" else size_of(padding)
    after = reach - before if padding == "same" else before
    step = Step("noncausal", module.at, "its padding lets it read later steps")
    return layers.convolution(layers.dense(data, 1), 2, reach + 1, before, after, step, stride.integer)


@effect("ConstantPad1d ZeroPad1d ReplicationPad1d")
def _pad(module: Module, data: Data, call: Call) -> Any:
    sizes = [size_of(size) for size in members(module.options.arg(0, "padding"))]
    return padded(data, len(data.axes) - 1, sizes[0], sizes[-1], module.at) if sizes and data.axes else data.copy()


def _sight(call: Call, position: int | None, *keywords: str, blocks: bool | None = True) -> float | None:
    if call.option("is_causal", "tgt_is_causal") is True:
        return 0
    return attention.sight(call.arg(position, *keywords), blocks)


def _attend(module: Module, query: Data, memory: Data, ahead: float | None, at: Site) -> Data:
    inner = module.options.arg(0, "encoder_layer", "decoder_layer")
    index = _step_index(inner if isinstance(inner, Module) else module, query)
    return attention.attend(query, memory, index, ahead, at)


@effect("MultiheadAttention")
def _attention(module: Module, data: Data, call: Call) -> Any:
    memory = to_data(call.arg(2, "value", default=data), call.at)
    return pack(_attend(module, data, memory, _sight(call, 5, "attn_mask"), call.at), Unknown(call.at))


@effect("TransformerEncoder TransformerEncoderLayer")
def _encoder(module: Module, data: Data, call: Call) -> Any:
    return _attend(module, data, data, _sight(call, 1, "mask", "src_mask"), call.at)


@effect("TransformerDecoder TransformerDecoderLayer Transformer")
def _decoder(module: Module, data: Data, call: Call) -> Any:
    whole = module.options.name == "Transformer"
    other = to_data(call.arg(1, "tgt" if whole else "memory"), call.at)
    target, memory = (other, data) if whole else (data, other)
    attended = _attend(module, target, target, _sight(call, 3 if whole else 2, "tgt_mask"), call.at)
    return _attend(module, attended, memory, attention.sight(call.option("memory_mask"), True), call.at)


@names.define("scaled_dot_product_attention")
def _scaled_attention(call: Call) -> Any:
    query, memory = (to_data(call.arg(i, name), call.at) for i, name in ((0, "query"), (2, "value")))
    return attention.attend(
        query, memory, -2, 0 if call.arg(5) is True else _sight(call, 3, "attn_mask", blocks=None), call.at
    )


@names.define("Sequential")
class Sequential(Module):
    def __init__(self, options: Call) -> None:
        super().__init__(options)
        self.layers = [
            part for value in options.args for part in (value.parts() if isinstance(value, Items | Lookup) else [value])
        ]

    def compute(self, call: Call) -> Any:
        value = call.arg(0)
        for layer in self.layers:
            value = call.at.vm.apply(layer, [value], call.at)
        return value

    def do_add_module(self, call: Call) -> None:
        self.layers.append(call.args[-1])

    do_append = do_add_module


@names.define("avg_pool1d max_pool1d")
def _pooling(call: Call) -> Any:
    options = Call(call.args[1:], call.kwargs, call.at, "AvgPool1d" if call.name == "avg_pool1d" else "MaxPool1d")
    return Module(options).compute(call)


@names.define("ReduceLROnPlateau")
def _plateau(call: Call) -> Any:
    def step(use: Call) -> None:
        if score := scoring.scores_in(use.arg(0, "metrics")):
            Selection(use.at, score.scorings, PLATEAU_LABEL)

    return Record(step=Native(step))


@names.define("ModuleList ModuleDict")
def _collection(call: Call) -> Any:
    return call.arg(0) or Items([], "list", call.at.vm.loops)


@names.define("weight_norm DataParallel compile pack_padded_sequence")
def _wrapped(call: Call) -> Any:
    return call.arg(0)


@names.define("pad_sequence")
def _pad_sequence(call: Call) -> Any:
    given = call.arg(0, "sequences")
    batch = texts(None, call.at) if isinstance(given, Items) and given.is_concrete else to_data(given, call.at)
    return batch if call.arg(1, "batch_first") is True else shapes.swap(batch, 0, 1)


@names.define("pad_packed_sequence")
def _unpacked(call: Call) -> Any:
    return pack(call.arg(0), Unknown(call.at))
