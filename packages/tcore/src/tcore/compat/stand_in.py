"""Installs a distribution named ``torch`` that holds nothing but the way into tcore.compat."""

from __future__ import annotations

import shutil
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from tcore.compat import SHIM
from tcore.compat.release import VERSION

MODULE = SHIM / "torch.py"
# It starts the stand-in of every release, and tells that from any other module named torch.
SIGNATURE = b'"""Stands in for PyTorch'
INSTALLER = b"tcore.compat\n"


def other_torch(site: Path) -> Path | None:
    """Find a module or a distribution named ``torch`` that is not a stand-in."""
    for record in site.glob("torch-*.dist-info"):
        if [path.read_bytes() for path in record.glob("INSTALLER")] != [INSTALLER]:
            return record
    for folder in sys.path[0 if sys.flags.safe_path else 1 :]:
        spec = PathFinder.find_spec("torch", [folder])
        if spec and spec.origin and not Path(spec.origin).read_bytes().startswith(SIGNATURE):
            return Path(spec.origin)
    return None


def install_stand_in() -> Path:
    """Write the distribution into this environment, and return the folder that holds it."""
    site = Path(sysconfig.get_path("purelib"))
    if (other := other_torch(site)) is not None:
        raise FileExistsError(
            f"PyTorch is installed here ({other}); run `pip uninstall torch` first, or leave it"
            " and start programs with `python -m tcore.compat`"
        )
    for older in site.glob("torch-*.dist-info"):
        shutil.rmtree(older)
    record = site / f"torch-{VERSION}.dist-info"
    files = {
        site / MODULE.name: MODULE.read_bytes(),
        record / "METADATA": (SHIM / f"torch-{VERSION}.egg-info/PKG-INFO").read_bytes(),
        record / "WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        record / "INSTALLER": INSTALLER,
        record / "top_level.txt": b"torch\n",
    }
    listed = [path.relative_to(site).as_posix() for path in (*files, record / "RECORD")]
    files[record / "RECORD"] = "".join(f"{path},,\n" for path in listed).encode()
    record.mkdir()
    for path, content in files.items():
        path.write_bytes(content)
    return site
