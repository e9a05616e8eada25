"""package.xml and setup.py keep in step with the source."""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path
from xml.etree import ElementTree

import crowdnav_occ

ROOT = Path(__file__).parents[2]
MANIFEST = ElementTree.parse(ROOT / "package.xml")


def imported_by_the_source():
    for path in (ROOT / "crowdnav_occ").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                yield from (name.partition(".")[0] for name in names)


def test_the_versions_agree():
    assert MANIFEST.findtext("version") == crowdnav_occ.__version__


def test_every_import_is_a_declared_dependency():
    requirements = (ROOT / "setup.py").read_text().partition("install_requires=[")[2].partition('"test": [')[0]
    declared = set(re.findall(r'^\s*"([\w.-]+)', requirements, re.MULTILINE))
    declared |= {element.text for element in MANIFEST.iter("exec_depend")} | {"crowdnav_occ"}
    declared.add("gz")  # Gazebo's bindings come with Gazebo
    distributions = packages_distributions()
    missing = {
        module
        for module in set(imported_by_the_source()) - sys.stdlib_module_names
        if not declared & {module, *(name.lower().replace("_", "-") for name in distributions.get(module, ()))}
    }
    assert not missing
