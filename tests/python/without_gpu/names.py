"""The names that a generated module defines and uses."""

import ast
from pathlib import Path
from types import ModuleType


def public(module: ModuleType) -> set[str]:
    return {name for name in vars(module) if not name.startswith("_")}


def globals_used(source: Path) -> set[str]:
    """Those that a kernel of the same name would hide."""
    found = set()
    for statement in ast.parse(source.read_text()).body:
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        local |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler)}
        # The statement that makes a kernel's entry names that kernel's function.
        local |= {name.removeprefix("_ENTRY_") for name in local if name}
        found |= {name.id for name in names if not name.id.startswith("_")} - local
    return found
