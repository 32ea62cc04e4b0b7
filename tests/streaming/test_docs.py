import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import FIXTURES

ROOT = FIXTURES.parent
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "training.md").read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("needs_dask", [False, True])
def test_the_examples_run(needs_dask, tmp_path):
    if needs_dask and not find_spec("distributed"):
        pytest.skip("dask[distributed] is optional and not installed")
    chosen = [example for example in EXAMPLES if ("LocalCluster" in example) == needs_dask]
    assert chosen
    (tmp_path / "example.py").write_text("\n".join(chosen), "utf-8")
    subprocess.run([sys.executable, tmp_path / "example.py"], cwd=ROOT, check=True, timeout=180)
