"""The package keeps its shape: few rooms, small circles of imports, and one meaning for each class name."""

import ast
from collections import defaultdict
from pathlib import Path

import grimp

import perfmodel

PACKAGE = Path(perfmodel.__file__).parent


def test_the_package_has_at_most_twelve_rooms():
    assert len([entry for entry in PACKAGE.iterdir() if not entry.name.startswith(("__", "py.typed"))]) <= 12


def test_no_circle_of_imports_has_more_than_three_files():
    graph = grimp.build_graph("perfmodel", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    def reached_from(module):
        found, edge = set(), {module}
        while edge:
            edge = set().union(*(imports[each] for each in edge)) - found
            found |= edge
        return found

    reach = {module: reached_from(module) for module in imports}
    circles = {frozenset(other for other in reach[module] if module in reach[other]) for module in reach}
    assert [sorted(circle) for circle in circles if len(circle) > 3] == []


def test_each_public_class_name_is_defined_once():
    files = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                files[node.name].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
