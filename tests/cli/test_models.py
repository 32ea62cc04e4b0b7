import pytest

from detect_eval import InputError
from detect_eval.cli.models import named_models, named_runs


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["runs/ours.json", "runs/yolo.v8.json.gz"], ["ours", "yolo.v8"]),
        (["new=a.json", "old model=b.json"], ["new", "old model"]),
        (["val/out.json", "val2/out.json", "other.json"], ["val", "val2", "other"]),
        (["a/val/out.json", "b/val/out.json"], ["a", "b"]),
        (["a/val/out.json", "b/val/out.json", "a/test/out.json"], ["a/val", "b/val", "a/test"]),
        (["out=a.json", "runs/out.json"], ["out", "runs"]),
        (["a.json", "a.json"], ["a", "a (2)"]),
        (["ours=a.json", "ours=b.json", "c.json"], ["ours (run 1)", "ours (run 2)", "c"]),
    ],
)
def test_names(arguments, names):
    assert list(named_models(arguments)) == names


def test_one_name_gathers_training_runs():
    assert named_runs(["ours=a", "b", "ours=c"]) == {"ours": ["a", "c"], "b": ["b"]}


def test_equals_sign_in_a_name_or_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lr=0.1").mkdir()
    assert named_models(["lr=0.1"]) == {"lr=0.1": "lr=0.1"}
    assert named_models(["k=3=lr=0.1"]) == {"k=3": "lr=0.1"}


@pytest.mark.parametrize("argument", ["=a.json", "ours="])
def test_half_a_pair_is_refused(argument):
    with pytest.raises(InputError, match="NAME=PATH"):
        named_models([argument])
