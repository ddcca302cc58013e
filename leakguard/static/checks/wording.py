"""From a proven leak to a finding: its rule, its places and its fix."""

from __future__ import annotations

import ast

from leakguard import rules
from leakguard.findings import Finding
from leakguard.geometry import Timeline
from leakguard.static.checks.lookahead import Leak
from leakguard.static.domain.affine import always
from leakguard.static.domain.reach import Read, Step
from leakguard.static.domain.values import Site, is_known_text

Place = tuple[Site, str]
FIXES = {
    "backward-fill": "fill forward with ffill(), and join a bar or a reading only after it is complete",
    "two-sided-filter": "use a trailing filter, or filter each input window on its own",
    "future-feature": "build inputs from earlier rows only: shift by a positive number of rows",
    "target-feature": "shift the series by one row before computing the feature: series.shift(1)",
    "bidirectional-horizon": "use a forward-only layer here, or predict only rows that lie after the whole window",
    "noncausal-layer": 'make the layer causal (padding="causal", a causal mask), or predict only rows after the window',
}


def finding(rule: str, message: str, fix: str, places: list[Place], timeline: Timeline | None = None) -> Finding:
    unique: dict[Site, str] = {}
    for at, label in places:
        unique.setdefault(at, label)
    locations = tuple(at.locate(label) for at, label in unique.items())
    return Finding(rule, rules.get(rule).level, message, fix, ("static",), locations, timeline)


def cause_of(leak: Leak, windowed: bool, inputs: list[Read]) -> tuple[str, Step | None]:
    """The rule is named after what carried the input to the target's row, and not the other `inputs`."""
    read = leak.read
    if leak.via is not None:
        by_kind = {"fill": "backward-fill", "filter": "two-sided-filter", "bidirectional": "bidirectional-horizon"}
        return by_kind.get(leak.via.kind, "noncausal-layer"), leak.via
    own = [step for step in read.steps if not step.is_among(leak.label.read.steps)]
    leads = [step for step in own if step.kind in ("lead", "forward")]
    if windowed and not leads:  # a column that was shifted to make the label
        leads = [step for step in read.steps_of("lead") if not all(step.is_among(other.steps) for other in inputs)]
    if leads:
        return "future-feature", leads[-1]
    if (
        read.statistic
        and not read.steps_of("recurrent", "bidirectional", "pooled", "embedding")
        and not leak.per_step
        and read.statistic is not leak.label.read.statistic
    ):
        return "target-feature", read.statistic
    for kind in ("feature",) if windowed else ("feature", "derived", "computed"):
        if features := [step for step in own if step.kind == kind]:
            later = not windowed and always(read.last - leak.label.row - 1)
            return "future-feature" if later else "target-feature", features[-1]
    if not windowed:
        return "future-feature", None
    mixing = read.steps_of("noncausal", "pooled") or read.steps_of("convolution", "summary")
    return (
        ("noncausal-layer", mixing[0])
        if leak.per_step and mixing and not read.steps_of("bidirectional")
        else ("window-overlap", None)
    )


def column_name(read: Read) -> str:
    name = read.pick.name
    known = is_known_text(name) and not name.startswith(("generated ", "field "))
    return f"`{name}`" if known else "the series"


def _rows(first: int, last: int) -> str:
    def row(offset: int) -> str:
        return f"t+{offset}" if offset else "t"

    return f": row {row(first)}" if first == last else f": rows {row(first)} .. {row(last)}"


def describe(leak: Leak, rule: str, cause: Step | None, timeline: Timeline | None, use: Place | None) -> Finding:
    read, label = leak.read, leak.label.read
    spans = (_rows(*timeline.inputs), _rows(*timeline.targets)) if timeline else ("", "")
    input_slices = [step for step in read.steps_of("slice") if step not in label.steps] or read.steps_of("slice")
    input_slices = input_slices or [step for step in read.steps_of("split") if step not in label.steps]
    target_steps = [step for step in label.steps_of("slice", "lead", "feature") if step not in read.steps]
    target_steps = (
        target_steps or label.steps_of("lead", "feature") or [s for s in label.steps_of("split") if s not in read.steps]
    )
    window = [(step.at, "input" + spans[0]) for step in input_slices[:1]]
    target = [(step.at, "target" + spans[1]) for step in target_steps[:1]]
    ending = [] if use is None else [use]
    name = column_name(read)
    if cause is None and rule == "future-feature":
        message = (
            f"the label column ({name}) is left among the inputs"
            if name != "the series"
            else "the label column is left among the inputs"
        )
        places = [(step.at, "the label is made here") for step in target_steps[:1]]
        return finding(rule, message, "drop it from the inputs", [*places, *ending] or [(read.table.at, "")])
    if cause is None:
        layers = [(step.at, step.label) for step in read.steps_of("bidirectional")]
        rule = "bidirectional-horizon" if layers else rule
        places = [*window, *target, *layers[:2], *ending] or [(read.table.at, "")]
        return finding(
            rule, _overlap_message(timeline), _slice_fix(input_slices, target_steps, timeline), places, timeline
        )
    messages = {
        "backward-fill": f"{name} is filled from later rows before it becomes an input",
        "two-sided-filter": f"a two-sided filter carries later rows of {name} into the inputs",
        "future-feature": f"an input takes {name} from the target's row or a later one",
        "target-feature": f"an input is computed from {name} on the target's own row",
        "bidirectional-horizon": "each output step reads the next input step, which is its target",
        "noncausal-layer": "each output step reads later input steps, which hold its target",
    }
    in_model = rule in ("bidirectional-horizon", "noncausal-layer")
    others = [(s.at, s.label) for s in read.steps_of(cause.kind if in_model else "join") if s is not cause and s.label]
    places = [(cause.at, cause.label), *others[:2], *window, *target, *ending]
    return finding(rule, messages[rule], FIXES[rule], places, None if leak.via and not in_model else timeline)


def _overlap_message(timeline: Timeline | None) -> str:
    if timeline is None:
        return "the input window holds values that the model is asked to predict"
    shared, wanted = timeline.shared.size, timeline.targets.size
    if not shared:
        return "the input window lies after the values that the model is asked to predict"
    amount = (
        "the value"
        if wanted == 1
        else f"all {wanted} values"
        if shared == wanted
        else f"{shared} of the {wanted} values"
    )
    return f"the model reads {amount} it is asked to predict"


def _slice_fix(inputs: list[Step], targets: list[Step], timeline: Timeline | None) -> str:
    """Where both are slices of one array, the input should stop where the target starts."""
    if (
        timeline
        and timeline.targets.last > timeline.inputs.last
        and timeline.targets.first - timeline.inputs.first == 1
    ):
        return "predict only rows after the window, or emit one output a step from a causal model"
    if inputs and targets and (text := _ending_at(inputs[0].at, targets[0].at)):
        return f"end the input at the forecast origin: {text}"
    if timeline is None:
        return "end the input before the first target row"
    excess = timeline.inputs.last - timeline.targets.first + 1
    return f"end the input {excess} row{'s' * (excess != 1)} earlier, or take the target as many rows later"


def _ending_at(window: Site, target: Site) -> str | None:
    if (
        not (isinstance(window.node, ast.Subscript) and isinstance(target.node, ast.Subscript))
        or window.file is not target.file
    ):
        return None
    span, start = (
        node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice
        for node in (window.node, target.node)
    )
    first = start.lower if isinstance(start, ast.Slice) else start
    text = window.file.segment
    if (
        not isinstance(span, ast.Slice)
        or span.upper is None
        or first is None
        or text(window.node.value).endswith(".loc")
    ):
        return None
    same_rows = text(window.node.value) == text(target.node.value) or abs(window.node.lineno - target.node.lineno) <= 3
    if not same_rows or text(first) in (text(span.upper), text(span.lower) if span.lower else ""):
        return None
    head, found, tail = text(window.node).rpartition(text(span.upper))
    return head + text(first) + tail if found and "\n" not in head + tail else None
