"""Each command, as a whole process."""

from cases import OURS, Case

FILES, HOTCOCO_EVAL = "gt.json dt.json", "coco eval --gt gt.json --dt dt.json"
DRAW = f"draw {FILES} --images images --out {{out}}"


def command(name, arguments, workload="validation", **peers):
    return Case(f"cli-{name}", workload, {OURS: f"detect-eval {arguments}"} | peers)


CASES = [
    command("help", "--help", "small", hotcoco="coco --help", globox="globox --help")._replace(
        sizes=("usual",)
    ),
    command("command-help", "evaluate --help", "small", hotcoco="coco eval --help")._replace(
        sizes=("usual",)
    ),
    command("evaluate", f"evaluate {FILES}", "coco", hotcoco=HOTCOCO_EVAL),
    command("evaluate-json", f"evaluate {FILES} --json", hotcoco=f"{HOTCOCO_EVAL} --json"),
    command("evaluate-yolo", "evaluate labels yolo-results --images images", "label-files"),
    command("errors", f"errors {FILES}", hotcoco=f"{HOTCOCO_EVAL} --tide"),
    command("calibration", f"calibration {FILES}", hotcoco=f"{HOTCOCO_EVAL} --calibration"),
    *(command(name, f"{name} {FILES}") for name in ("counts", "confusion", "threshold", "regression")),
    command("curve", f"curve pr {FILES}"),
    command("slices", f"slices {FILES} --by license"),
    command("export", f"export {FILES} --out {{out}}"),
    command("explain", f"explain {FILES} --from coco --to voc12"),
    command(
        "compare",
        f"compare {FILES} rival.json --resamples 100",
        hotcoco="coco compare --gt gt.json --dt-a dt.json --dt-b rival.json --bootstrap 100",
    ),
    command("gap", f"gap {FILES} gt.json rival.json --resamples 100"),
    command(
        "convert",
        "convert voc --out {out}/coco.json",
        "label-files",
        hotcoco="coco convert --from voc --to coco --input voc --output {out}/coco.json",
        globox="globox -q convert voc {out}/coco.json --format pascalvoc --save_fmt coco --coco_auto_ids",
    ),
    command("draw", DRAW, "photos"),
    command("draw-worst", f"{DRAW} --worst 20"),
    command("draw-sheets", f"{DRAW} --sheets"),
    command("draw-two-models", f"draw {FILES} rival.json --images images --out {{out}} --worst 20"),
    command("plot", f"plot {FILES} --file-type pdf --out {{out}}"),
    command("report", f"report {FILES} rival.json --images images --out {{out}}/report.html"),
]
