"""python -m codegen TARGET FOLDER: write what a package, or the docs, takes from the schema."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from codegen import (
    autocast,
    bindings,
    composites,
    cuda,
    derivatives,
    pointwise,
    reductions,
    reference,
    runners,
    stubs,
    tables,
    transform_rules,
)
from codegen.schema import SCHEMA_FOLDER, Schema, load_schema
from codegen.signature import SchemaError

Renderer = Callable[[Schema], dict[str, str]]  # relative path -> text

TARGETS: dict[str, list[Renderer]] = {
    "tcore": [
        tables.render,
        autocast.render,
        runners.render,
        pointwise.render,
        reductions.render,
        bindings.render,
        composites.render,
        stubs.render,
    ],
    "tautograd": [derivatives.render, transform_rules.render],
    "tcuda": [cuda.render],
    "stubs": [partial(stubs.render, folder="tcore")],  # laid out for mypy, with no build
    "reference": [reference.render],
}
# Lists what the last run wrote, so that only the generator's own files are ever removed.
MANIFEST = ".generated"


def generate(target: str, schema: Schema) -> dict[str, str]:
    return {path: text for render in TARGETS[target] for path, text in render(schema).items()}


def write(folder: Path, files: dict[str, str]) -> None:
    """Leave unchanged files untouched, so that a build recompiles only what differs."""
    manifest = folder / MANIFEST
    earlier = manifest.read_text("utf-8").splitlines() if manifest.exists() else []
    for stale in set(earlier) - set(files):
        (folder / stale).unlink(missing_ok=True)
    for name, text in (files | {MANIFEST: "\n".join(files)}).items():
        path = folder / name
        if not path.exists() or path.read_text("utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m codegen", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--schema", type=Path, default=SCHEMA_FOLDER)
    options = parser.parse_args()
    try:
        write(options.folder, generate(options.target, load_schema(options.schema)))
    except SchemaError as error:
        sys.exit(f"schema error: {error}")


if __name__ == "__main__":
    main()
