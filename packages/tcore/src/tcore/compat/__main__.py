"""The command line: start a program as ``python`` would, with ``torch`` aliased."""

import runpy
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

from tcore.compat import install

USAGE = """\
usage: python -m tcore.compat (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]
       python -m tcore.compat --install
       python -m tcore.compat --check PATH [PATH ...]

Runs a Python program in which `import torch` gives tcore and its sibling packages.
The Python processes that it starts get the same.

--install  makes that so for the whole environment, until `pip uninstall torch`
--check    lists the PyTorch names that files or folders use and that are missing here"""


def run_script(script: str, arguments: list[str]) -> None:
    sys.argv = [script, *arguments]
    _set_first_path(str(Path(script).resolve().parent))
    runpy.run_path(script, run_name="__main__")


def run_module(module: str, arguments: list[str]) -> None:
    sys.argv = ["-m", *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def run_code(code: str, arguments: list[str]) -> None:
    sys.argv = ["-c", *arguments]
    _set_first_path("")
    program = sys.modules["__main__"] = ModuleType("__main__")
    exec(compile(code, "<string>", "exec"), vars(program))


def _set_first_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _refuse(reason: str) -> int:
    print(f"{USAGE}\n\ntcore.compat: {reason}", file=sys.stderr)
    return 2


def install_in_environment() -> int:
    from tcore.compat.stand_in import install_stand_in

    try:
        folder = install_stand_in()
    except OSError as error:
        print(f"tcore.compat: cannot install: {error}", file=sys.stderr)
        return 1
    print(f"`import torch` now gives tcore in {folder}. `pip uninstall torch` undoes that.")
    return 0


def check_paths(paths: list[Path]) -> int:
    from tcore.compat.check import check

    for path in paths:
        if not path.exists():
            return _refuse(f"cannot open {str(path)!r}: there is no such file or folder")
    return check(paths) if paths else _refuse("--check expects a file or a folder")


def main(arguments: list[str]) -> int:
    # Not argparse: all that follows the program's name belongs to the program.
    match arguments:
        case ["-h" | "--help", *_]:
            print(USAGE)
            return 0
        case ["--install", *rest]:
            return _refuse("--install takes no arguments") if rest else install_in_environment()
        case ["--check", *paths]:
            return check_paths([*map(Path, paths)])
        case [] | ["-m" | "-c"]:
            return _refuse("expected a script, a module or code to run")
        case ["-m", target, *rest]:
            run = partial(run_module, target, rest)
        case ["-c", target, *rest]:
            run = partial(run_code, target, rest)
        case _:
            target, *rest = arguments
            run = partial(run_script, target, rest)
            if target.startswith("-"):
                return _refuse(f"unknown option {target}; Python's own go before -m tcore.compat")
            if not Path(target).exists():
                return _refuse(f"cannot open {target!r}: there is no such file")
    install()
    run()
    return 0


if __name__ == "__main__" and (status := main(sys.argv[1:])):
    sys.exit(status)  # only on failure, so that `python -i` reaches its prompt quietly
