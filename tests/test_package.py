"""What holds for every module: its examples run, and what it imports is declared."""

import ast
import doctest
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SOURCES = {
    ".".join((package, *path.relative_to(ROOT / folder).with_suffix("").parts)): path.read_text()
    for package, folder in PROJECT["tool"]["setuptools"]["package-dir"].items()
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("name", [name for name, source in SOURCES.items() if ">>> " in source])
def test_the_examples_run(name):
    results = doctest.testmod(import_module(name.removesuffix(".__init__")))
    assert results.attempted
    assert not results.failed


def test_every_imported_library_is_declared():
    extras = PROJECT["project"]["optional-dependencies"]
    lines = [line for extra in extras.keys() - {"dev"} for line in extras[extra]]
    declared = {
        canonicalize_name(Requirement(line).name)
        for line in (*PROJECT["project"]["dependencies"], *lines)
    }
    tops = {name.partition(".")[0] for source in SOURCES.values() for name in imports(source)}
    providers = packages_distributions()
    assert not [
        top
        for top in tops - sys.stdlib_module_names - {"eigenflow"}
        if declared.isdisjoint(map(canonicalize_name, providers.get(top, [])))
    ]


def test_nothing_private_is_imported_from_prefect_or_mlflow():
    names = [name for source in SOURCES.values() for name in imports(source)]
    assert not [name for name in names if name.startswith(("prefect", "mlflow")) and "._" in name]
