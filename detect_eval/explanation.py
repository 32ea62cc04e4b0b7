"""Why two protocols give different APs: one rule changes at a time, and each change's effect is measured."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from detect_eval.errors import InputError, choose
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source
from detect_eval.pipeline import evaluate, fitted_rules, rules_for
from detect_eval.protocols import PROTOCOLS, Integration, Protocol
from detect_eval.summary import thresholds_text


class Rule(NamedTuple):
    name: str
    fields: tuple[str, ...]
    describe: Callable[[Protocol], str]


_CROWDS = {
    "region": "predictions inside a crowd are ignored",
    "group": "a crowd counts as one object",
    "difficult": "a crowd is a difficult object",
    "ordinary": "a crowd is an ordinary object",
    "dropped": "crowds are dropped, so predictions on them are false",
}
_INTEGRATIONS = {
    Integration.SAMPLED: "mean of the envelope at {points} recalls",
    Integration.AREA: "exact area under the envelope",
    Integration.TRAPEZOID: "trapezoids over {points} recalls",
    Integration.TRAPEZOID_WITH_TAIL: "trapezoids over {points} recalls, with a line to recall 1",
}
_COMPARISONS = {"at least": "at least", "above": "above", "float32": "in single precision at least"}

RULES = (
    Rule(
        "crowds and difficult objects",
        ("crowds", "ignore_flags"),
        lambda rules: (
            f"{_CROWDS[rules.crowds]}; flagged objects {'are ignored' if rules.ignore_flags else 'count'}"
        ),
    ),
    Rule(
        "verified labels",
        ("verified_labels",),
        lambda rules: (
            "every class is scored in every image"
            if rules.verified_labels == "unused"
            else "a class is scored only in the images that were checked for it"
        ),
    ),
    Rule(
        "empty boxes",
        ("drop_empty", "drop_empty_objects"),
        lambda rules: (
            "left out"
            if rules.drop_empty_objects
            else "left out if predicted"
            if rules.drop_empty
            else "scored"
        ),
    ),
    Rule("the cap", ("max_dets", "cap_scope"), lambda rules: rules.cap_text),
    Rule(
        "the matching rule",
        ("next_best", "last_of_equals"),
        lambda rules: (
            ("the best free object" if rules.next_best else "the best object, or none if it is taken")
            + f"; of equals, the {'last' if rules.last_of_equals else 'first'}"
        ),
    ),
    Rule(
        "the pixel convention",
        ("inclusive_pixels",),
        lambda rules: "width is x2 - x1 + 1" if rules.inclusive_pixels else "width is x2 - x1",
    ),
    Rule(
        "the IoU thresholds",
        ("iou", "comparison"),
        lambda rules: f"{_COMPARISONS[rules.comparison]} {thresholds_text(rules.iou)}",
    ),
    Rule(
        "the interpolation",
        ("integration", "recall_points"),
        lambda rules: _INTEGRATIONS[rules.integration].format(points=len(rules.recall_points)),
    ),
    Rule(
        "the largest area",
        ("sizes",),
        lambda rules: f"areas up to {rules.sizes[0].high:g} square pixels count",
    ),
)


@dataclass(frozen=True)
class Step:
    rule: str
    before: str
    after: str
    change: float
    """What this step adds to AP, given the steps before it."""
    ap: float


@dataclass(frozen=True)
class Explanation:
    task: str
    from_protocol: str
    to_protocol: str
    from_ap: float
    to_ap: float
    steps: tuple[Step, ...]
    notices: tuple[str, ...]

    def __str__(self) -> str:
        lines = [
            f"{'AP':>8}{'change':>9}",
            f"{self.from_ap:8.4f}{'':9}  {self.from_protocol}, task {self.task}",
        ]
        for step in self.steps:
            lines.append(f"{step.ap:8.4f}{step.change:+9.4f}  {step.rule}")
            lines += [f"{'':21}from: {step.before}", f"{'':21}to:   {step.after}"]
        lines.append(f"{self.to_ap:8.4f}{self.to_ap - self.from_ap:+9.4f}  {self.to_protocol}, in all")
        return "\n".join(lines)


def shared_task(from_protocol: str, to_protocol: str) -> str:
    """The first task for which both protocols have a meaning."""
    first, second = (choose(PROTOCOLS, name, "protocol").tasks for name in (from_protocol, to_protocol))
    if shared := [task for task in first if task in second]:
        return shared[0]
    raise InputError(f"The protocols {from_protocol} and {to_protocol} have no task in common.")


def explain(
    truth: Source,
    predictions: Source,
    *,
    from_protocol: str = "coco",
    to_protocol: str,
    task: str | None = None,
    iou: float | Iterable[float] | None = None,
    max_dets: int | Iterable[int] | None = None,
    **options: Any,
) -> Explanation:
    """Walk from one protocol's AP to another's, one rule at a time.

    Rules interact, so a step's effect depends on the steps before it, which always come in the same order.
    `iou` and `max_dets` apply to both protocols. Other options are those of `evaluate`.
    """
    task = task or shared_task(from_protocol, to_protocol)
    goal = rules_for(task, to_protocol, iou, max_dets)[1]
    iou, max_dets = None if iou is None else goal.iou, None if max_dets is None else goal.max_dets
    start = evaluate(
        truth, predictions, task=task, protocol=from_protocol, iou=iou, max_dets=max_dets, **options
    )
    goal = fitted_rules(goal, start.truth)
    # Under the goal's name, so that a rule which the input cannot serve is blamed on the right protocol.
    rules, ap, steps = replace(start.protocol, name=goal.name), start.metrics["AP"], []
    last = start
    for rule in RULES:
        changed = replace(rules, **{field: getattr(goal, field) for field in rule.fields})
        if changed != rules:
            last = Evaluation(start.truth, start.predictions, task, changed)
            new_ap = last.metrics["AP"]
            if rule.describe(changed) != rule.describe(rules) and _is_worth_a_line(rule, task, new_ap - ap):
                steps.append(
                    Step(rule.name, rule.describe(rules), rule.describe(changed), new_ap - ap, new_ap)
                )
            rules, ap = changed, new_ap
    notices = tuple(dict.fromkeys(start.notices + last.notices))
    return Explanation(task, from_protocol, to_protocol, start.metrics["AP"], ap, tuple(steps), notices)


def _is_worth_a_line(rule: Rule, task: str, change: float) -> bool:
    if "sizes" in rule.fields:  # hardly any input has an area past COCO's bound
        return abs(change) > 0
    return task == "bbox" or "inclusive_pixels" not in rule.fields  # only boxes have a pixel convention
