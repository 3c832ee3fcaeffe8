"""Where the C interface is installed."""

from pathlib import Path

from tcore import _C


def get_include() -> str:
    """The folder to add to the include path of an extension that uses the C table.

    >>> import os
    >>> "abi.h" in os.listdir(os.path.join(tcore.get_include(), "tcore"))
    True
    """
    return str(Path(_C.__file__).with_name("include"))
