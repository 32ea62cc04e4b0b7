import pytest

import detect_eval as de


@pytest.mark.parametrize("task", ["bbox", "segm", "obb"])
def test_an_infinite_corner_is_an_error_without_a_warning(tmp_path, task):
    (tmp_path / "a.txt").write_text("0 0.1 0.1 0.5 0.1 1e999 0.6 0.1 0.6\n")
    with pytest.raises(de.InputError, match=r"a\.txt: line 1"):
        de.read(tmp_path, format="yolo", task=task, image_sizes={"a": (100, 100)})
