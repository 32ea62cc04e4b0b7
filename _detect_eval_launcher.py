"""Starts detect-eval without `import detect_eval`, which loads numpy. Help and Ctrl-C do not wait for it."""

import sys
from importlib.util import find_spec, module_from_spec
from typing import Any


def main() -> None:
    _register_unexecuted("detect_eval")
    from detect_eval.cli import main as run_command

    run_command()


def _register_unexecuted(name: str) -> None:
    """The package's modules can then be imported. Its `__init__` runs when one of its own names is used."""
    spec: Any = find_spec(name)
    package = sys.modules[name] = module_from_spec(spec)

    def execute_for(attribute: str) -> Any:
        if find_spec(f"{name}.{attribute}"):
            raise AttributeError(attribute)  # upon which `from package import module` imports it
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = execute_for
