import sys
from pathlib import Path
from typing import Annotated

from detect_eval import progress
from detect_eval.cli.inputs import Inputs
from detect_eval.cli.models import Models, named_models
from detect_eval.cli.options import Truth
from detect_eval.cli.overwriting import refuse_overwriting
from detect_eval.cli.signatures import Option
from detect_eval.errors import InputError, choose
from detect_eval.output import printable

FIGURES = (
    "pr, pr-image, pr-per-class, roc, roc-image, roc-area, froc, miss-rate, f-score, confusion, errors, "
    "reliability, ap-per-class"
)


def run(
    truth: Truth,
    predictions: Models,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures.")],
    figures: Annotated[str | None, Option(metavar="pr,roc", help=f"By default all of: {FIGURES}.")] = None,
    file_type: Annotated[str, Option(metavar="pdf,png", help="Any of png, pdf and svg.")] = "png",
    label: Annotated[
        str | None, Option(help="Draw the curves and error types of this class alone (name or id).")
    ] = None,
    score: Annotated[
        float | None,
        Option(
            help="The score threshold of the confusion matrix (by default the best-F1 one), "
            "and of error types and reliability (by default none)."
        ),
    ] = None,
    beta: Annotated[float, Option(help="How much more recall matters than precision in f-score.")] = 1,
) -> None:
    """Draw curves, the confusion matrix, error types and AP per class, for a paper."""
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    from detect_eval.visual.figures.catalog import KINDS
    from detect_eval.visual.figures.saving import FILE_TYPES, save

    kinds = KINDS if figures is None else {name: choose(KINDS, name, "--figures") for name in _words(figures)}
    for extension in (extensions := _words(file_type)):
        choose(FILE_TYPES, extension, "--file-type")
    ground = inputs.read_truth(truth)
    models = {name: inputs.evaluate(ground, path) for name, path in named_models(predictions).items()}
    for name, result in models.items():
        result.counts(inputs.first_iou, score, label).f_score(beta)  # a bad option fails before any figure
        for notice in result.notices:
            print(f"Notice on {printable(name)}: {printable(notice)}", file=sys.stderr)

    options = {"iou": inputs.first_iou, "label": label, "score": score, "beta": beta}
    jobs = [job for name, kind in kinds.items() for job in kind.jobs(name, models, options)]
    for stem, _ in jobs:
        for extension in extensions:
            refuse_overwriting(out / f"{stem}.{extension}", inputs, [])
    written, left_out = [], []
    with progress.track("Drawing", len(jobs)) as advance:
        for stem, draw in jobs:
            advance(1)
            try:
                ax = draw()
            except InputError as error:
                if figures is not None:
                    raise
                left_out.append(f"Left out {stem}: {error}")
                continue
            for extension in extensions:
                written.append(out / f"{stem}.{extension}")
                save(ax, written[-1])
            pyplot.close(ax.figure)  # type: ignore[arg-type]
    print(*map(printable, written), sep="\n")
    for line in left_out:
        print(printable(line), file=sys.stderr)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(text.lower().replace("_", "-").replace(",", " ").split())) or [""]
