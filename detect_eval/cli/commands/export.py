from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.overwriting import refuse_overwriting
from detect_eval.cli.questions import (
    Beta,
    Part,
    Thresholds,
    class_table,
    print_answer,
    print_heading,
    print_rows,
)
from detect_eval.cli.signatures import Option


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the three files.")],
    score: Score = None,
    beta: Beta = 1,
    as_json: AsJson = False,
) -> None:
    """Write the per-class, per-image and match tables as CSV."""
    import numpy as np

    from detect_eval.csv_files import write_csv_files

    paths = [out / f"{name}.csv" for name in ("per_class", "per_image", "matches")]
    for path in paths:
        refuse_overwriting(path, inputs, [truth, predictions])
    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds.choose(result, inputs.first_iou, score)
    tables = [
        class_table(result, at, beta),
        result.per_image(at.iou, at.score, beta=beta),
        result.matches(at.iou, score),
    ]
    labelled = {}
    for table, path, threshold in zip(tables, paths, [at.score, at.score, score], strict=True):
        settings = {
            "task": result.task,
            "protocol": result.protocol.name,
            "iou_threshold": at.iou,
            "score_threshold": threshold,
        }
        columns = {
            name: np.broadcast_to(np.array(value, object), len(table)) for name, value in settings.items()
        }
        labelled[path] = table.columns | columns
    write_csv_files(labelled)
    files = [{"file": str(path), "rows": len(table)} for table, path in zip(tables, paths, strict=True)]
    if as_json:
        print_answer(result, {"thresholds": asdict(at) | {"beta": beta}, "files": files})
        return
    kept = "every prediction" if score is None else "the predictions at that score or more"
    print_heading(result, f"Counts are at {at.text(result)}. The match table has {kept}.")
    print_rows({"file": "file", "rows": "rows"}, files)
