"""The order of the Prolog folders, and what `make lint` does not check of the Python ones."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

PROLOG = Path(__file__).parent.parent.resolve() / "prolog" / "pyneuro"
# From the top. A file that is not named here, such as errors.pl, is below them all.
LAYERS = [
    {"repl"},
    {"databases", "discovery", "display", "explain"},
    {"driver"},
    {"grounding", "path_rules"},
    {"language"},
]


def imports():
    """Each Prolog file, with those of ours that it imports."""
    found = {}
    for file in PROLOG.rglob("*.pl"):
        pattern = r"^:- (?:use_module|reexport)\((\[.*?\]|[^,\n]*?(?=\)\.|,))"
        named = ", ".join(re.findall(pattern, file.read_text("utf-8"), re.M))
        specs = re.findall(r"[\w./]+", re.sub(r"library\(.*?\)", "", named))
        found[file] = {(file.parent / f"{spec}.pl").resolve() for spec in specs} - {PROLOG.with_suffix(".pl")}
    return found


def part(file):
    return file.relative_to(PROLOG).parts[0].removesuffix(".pl")


def depth(file):
    return next((k for k, layer in enumerate(LAYERS) if part(file) in layer), len(LAYERS))


def test_prolog_imports_go_downward():
    crossing = [(file, used) for file, own in imports().items() for used in own if part(file) != part(used)]
    assert any(depth(file) < depth(used) for file, used in crossing)
    placed = [(file, used) for file, used in crossing if depth(used) < len(LAYERS)]
    assert [(file, used) for file, used in placed if depth(file) >= depth(used)] == []


def test_prolog_imports_have_no_cycle():
    TopologicalSorter(imports()).prepare()  # raises CycleError


def test_only_one_file_calls_private_predicates():
    private = (
        r"'\$(add_findall|destroy_module|load_context|c_current|get_predicate|set_source|toplevel|term_size)"
    )
    users = {file.name for file in PROLOG.rglob("*.pl") if re.search(private, file.read_text("utf-8"))}
    assert users == {"internals.pl"}


def test_no_python_module_has_a_cycle_with_its_package():
    """import-linter looks for cycles among siblings, and so misses one through an __init__.py."""
    graph = grimp.build_graph("pyneuro", cache_dir=None)
    pairs = [
        (module, used) for module in graph.modules for used in graph.find_modules_directly_imported_by(module)
    ]
    upward = [(module, used) for module, used in pairs if module.startswith(f"{used}.")]
    assert [(module, used) for module, used in upward if graph.chain_exists(used, module)] == []
