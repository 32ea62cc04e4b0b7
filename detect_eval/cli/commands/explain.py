from dataclasses import asdict, replace
from typing import Annotated

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Truth
from detect_eval.cli.signatures import Option
from detect_eval.cli.terminal import print_json
from detect_eval.output import printable


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    to_protocol: Annotated[str, Option("--to", metavar="PROTOCOL", help="The protocol to end on.")],
    from_protocol: Annotated[
        str | None, Option("--from", metavar="PROTOCOL", help="The one to start from, as --protocol.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show why two protocols give different APs, one rule at a time."""
    from detect_eval.explanation import explain, shared_task

    from_protocol = from_protocol or inputs.protocol
    inputs = replace(
        inputs, protocol=from_protocol, task=inputs.task or shared_task(from_protocol, to_protocol)
    )
    options = {name: value for name, value in inputs.rules.items() if name != "protocol"}
    objects = inputs.read_truth(truth)
    sides = objects, inputs.read_predictions(predictions, objects)
    explanation = explain(*sides, from_protocol=from_protocol, to_protocol=to_protocol, **options)
    if as_json:
        print_json(asdict(explanation))
        return
    for notice in explanation.notices:
        print(f"Notice: {printable(notice)}\n")
    print(explanation)
