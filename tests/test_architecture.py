import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mdpplan

PACKAGE = Path(mdpplan.__file__).parent
LAYERS = [
    ["__main__", "__init__"],
    ["cli"],
    ["course", "grading"],
    ["api"],
    ["output"],
    ["learning"],
    ["solvers"],
    ["formats"],
    ["worlds"],
    ["model", "arrays", "outcomes", "results", "rounding", "names"],
    ["storage"],
    ["limits", "files"],
    ["errors"],
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_point_one_way_and_only_the_command_uses_click():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for top, *rest in imports(path):
            if (top == "mdpplan" and DEPTH[rest[0]] < DEPTH[own]) or (top == "click" and own != "cli"):
                wrong.append((path.name, top, *rest))
    assert wrong == []


@pytest.mark.parametrize("command", ["finite -H 3", "vi", "pi", "mpi", "solve"])
def test_a_small_file_loads_numpy_and_click_only(folder, command):
    code = f"""
import sys
before = set(sys.modules)
from mdpplan.cli import run
run("{command} three-states.txt -o result".split())
print(*sorted({{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["click", "mdpplan", "numpy"]


def test_everything_exported_exists():
    assert all(getattr(mdpplan, name) for name in mdpplan.__all__)
