"""Runs one job in this process: contender.py GROUP CASE CONTENDER [again]. Its figures go to a file."""

import gc
import json
import sys
import time
from importlib import import_module

import numpy  # noqa: F401  # every caller has it loaded, so it counts as import time for all
from cases import out

group, name, contender, *again = sys.argv[1:]
(case,) = (case for case in import_module(f"cases.{group}").CASES if case.name == name)
if again:
    case.contenders[contender]()()
job = case.contenders[contender]()
gc.collect()  # or a collection of what the set-up left falls into some jobs by chance
start, cpu = time.perf_counter(), time.process_time()
answer = job()
figures = {"job": time.perf_counter() - start, "cpu": time.process_time() - cpu}
figures["answer"] = None if answer is None else float(answer)
out("figures.json").write_text(json.dumps(figures))
