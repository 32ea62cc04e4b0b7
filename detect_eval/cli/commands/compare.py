import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.models import Models, named_runs
from detect_eval.cli.options import AsJson, Score, Truth
from detect_eval.cli.overwriting import refuse_overwriting
from detect_eval.cli.questions import Beta, Part, print_rows
from detect_eval.cli.resampling import Resampling, Tables
from detect_eval.cli.signatures import Option
from detect_eval.errors import InputError, choose, plural
from detect_eval.output import printable

if TYPE_CHECKING:
    from detect_eval.comparison import Comparison

OBJECTS_LISTED = 10
CURVES = ("pr", "roc", "froc")


def run(
    truth: Truth,
    predictions: Models,
    inputs: Inputs,
    part: Part,
    resampling: Resampling,
    tables: Tables,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="Test each model against this one, not all pairs.")
    ] = None,
    score: Score = None,
    beta: Beta = 1,
    disagreements: Annotated[
        bool,
        Option(help="List the objects that only one of a pair finds, and the decisive images."),
    ] = False,
    plots: Annotated[
        Path | None,
        Option(metavar="DIR", help="Draw curves with bands, and a forest plot, into this folder."),
    ] = None,
    file_type: Annotated[str, Option(help="Of the plots: png, pdf or svg.")] = "png",
    as_json: AsJson = False,
) -> None:
    """Compare models, with confidence intervals, p-values and tables for a paper."""
    from detect_eval.comparison import compare

    runs, options = named_runs(predictions), resampling.keywords()
    tables.check(inputs, [truth, *(path for paths in runs.values() for path in paths)])
    if baseline is not None:
        choose(runs, baseline, "--baseline")
    if disagreements and (len(runs) < 2 or (tables.table != "text" and not as_json)):
        raise InputError("--disagreements needs two models, and prints only as text or with --json.")
    if plots is not None:
        from detect_eval.visual.figures.saving import FILE_TYPES

        choose(FILE_TYPES, file_type, "--file-type")
        for stem in ("forest", *(f"{curve}-bands" for curve in CURVES)):
            refuse_overwriting(plots / f"{stem}.{file_type}", inputs, [])
    ground = inputs.read_truth(truth)
    results = {
        name: [part.of(inputs.evaluate(ground, path)) for path in paths] for name, paths in runs.items()
    }
    comparison = compare(
        None, results, baseline=baseline, score=score, beta=beta, at_iou=inputs.first_iou, **options
    )

    if plots is not None:  # before any printing, which a closed pipe may cut short
        _draw(comparison, comparison.chosen_metrics(tables.metrics)[0], plots, file_type)
    disputes = [_dispute(comparison, *pair) for pair in comparison.pairs if disagreements]
    tables.deliver(comparison, as_json, {"disagreements": disputes} if disagreements else None)
    for dispute in [] if as_json else disputes:
        _print_dispute(**dispute)


def _dispute(comparison: "Comparison", model: str, versus: str) -> dict[str, Any]:
    objects, images = comparison.disagreements(model, versus), comparison.influential_images(model, versus)
    return {"model": model, "versus": versus, "objects": objects, "images": images}


def _print_dispute(model: str, versus: str, objects: Any, images: Any) -> None:
    box = {side: side for side in ("x", "y", "width", "height")}
    for finder, other in [(model, versus), (versus, model)]:
        own = objects.where(found_by=finder)
        more = f" (the first {OBJECTS_LISTED}; --json gives all)" * (len(own) > OBJECTS_LISTED)
        print("\n" + printable(f"{finder} finds {plural(len(own), 'object')} that {other} misses{more}."))
        if len(own):
            rows = (row | {"image_id": str(row["image_id"])} for row in own[:OBJECTS_LISTED])
            print_rows({"image_id": "image", "label": "class"} | box, rows)
    print("\n" + printable(f"The images that most move the AP of {model} minus that of {versus}:"))
    rows = (
        {"image": str(row["file_name"] or row["image_id"])}
        | {key: f"{row[key]:+.5f}" for key in ("effect", "without")}
        for row in images
    )
    print_rows({"image": "image", "effect": "its effect", "without": "difference without it"}, rows)


def _draw(comparison: "Comparison", metric: str, folder: Path, file_type: str) -> None:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    from detect_eval.visual.figures.comparison import bands, forest
    from detect_eval.visual.figures.saving import save

    figures = {f"{curve}-bands": bands(comparison, curve) for curve in CURVES}
    if comparison.pairs:
        figures["forest"] = forest(comparison, metric)
    for stem, ax in figures.items():
        save(ax, path := folder / f"{stem}.{file_type}")
        pyplot.close(ax.figure)  # type: ignore[arg-type]
        print(f"Wrote {printable(path)}", file=sys.stderr)
