"""Build an sdist and a wheel of every package into dist/. `nox -s wheels` installs the tools."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"


def run(module: str, *arguments: str | Path, **variables: str) -> None:
    command = [sys.executable, "-m", module, *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)


def build(package: Path, work: Path) -> None:
    """The wheel is built from the sdist, which shows that the sdist is complete."""
    run("build", "--no-isolation", "--sdist", "--outdir", work, package)
    (sdist,) = work.glob("*.tar.gz")
    shutil.unpack_archive(sdist, work / "source")
    (source,) = (work / "source").iterdir()
    # With paths relative to the source, ccache can supply the objects of other builds.
    run("build", "--no-isolation", "--wheel", "--outdir", work, source, CCACHE_BASEDIR=str(source))
    (wheel,) = work.glob("*.whl")
    shutil.copy(sdist, DIST)
    if wheel.name.endswith("-any.whl"):
        shutil.copy(wheel, DIST)
    else:
        run("auditwheel", "repair", "--wheel-dir", DIST, wheel)


def main() -> None:
    DIST.mkdir(exist_ok=True)
    for package in sorted((ROOT / "packages").iterdir()):
        for older in DIST.glob(f"{package.name}-*"):
            older.unlink()
        with tempfile.TemporaryDirectory() as work:
            build(package, Path(work))
    print(*sorted(DIST.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
