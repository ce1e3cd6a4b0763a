import inspect
import re

import psybandit as pb
from psybandit.running import paths

MODULES = ["behaviour", "hmm", "manifold", "plots", "questionnaires", "stats", "tasks"]
FIXED_SIZE = {"confusion", "correlation_maps", "network_diagram", "path_diagram", "palette", "stamp", "use_theme"}
HELPERS = {"reward_rates", "subject_names"}


def functions(module):
    found = inspect.getmembers(module, inspect.isfunction)
    return {name for name, function in found if name[0] != "_" and function.__module__.startswith(module.__name__)}


def test_the_benchmark_calls_every_public_function():
    timed = set(re.findall(r'(?m)^ +"(?:\w+\.)?(\w+)[",]', (paths.ROOT / "benchmarks" / "calls.py").read_text()))
    public = functions(pb).union(*(functions(getattr(pb, name)) for name in MODULES))
    assert public - timed == FIXED_SIZE | HELPERS
