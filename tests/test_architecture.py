import ast
from configparser import ConfigParser
from pathlib import Path

import sf_cvkernel

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "sf_cvkernel"
LAYERS = [
    *(
        "lazy",
        "errors",
        "machine",
        "limits",
        "checks",
        "units",
        "parallel",
        "compiling",
        "strawberry",
    ),
    *("files", "circuit", "states", "backends", "readouts", "engine", "kernels", "features"),
    *("lab", "learn", "torch"),
    *("analysis", "papers", "plots", "cli", "__main__"),
]


def imports(path):
    """The full dotted name of everything that a module imports from the package."""
    folder = path.relative_to(ROOT).parent.parts
    tree = ast.parse(path.read_text(encoding="utf-8"))
    if path.name == "__init__.py":  # Its lazy names are imported only for type checkers.
        tree.body = [node for node in tree.body if not isinstance(node, ast.If)]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = folder[: len(folder) - node.level + 1] if node.level else ()
            module = (*base, *(node.module.split(".") if node.module else ()))
            yield from ((*module, name.name) for name in node.names if module[0] == PACKAGE.name)


def test_each_layer_imports_only_from_those_before_it():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = LAYERS.index(path.relative_to(PACKAGE).with_suffix("").parts[0])
        for name in imports(path):
            assert name[1] in [*LAYERS[: own + 1], "__version__"], f"{path} imports {name}"


def test_every_folder_is_shipped():
    config = ConfigParser()
    config.read(ROOT / "setup.cfg")
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("*.py")}
    assert folders | {"sf_cvkernel.circuits"} == set(config["options"]["packages"].split())


def test_every_public_name_loads():
    assert all(getattr(sf_cvkernel, name) for name in sf_cvkernel.__all__)
