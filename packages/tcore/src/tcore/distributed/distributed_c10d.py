"""The same names at the longer path that some programs import them from."""

from tcore.distributed import *  # noqa: F403
from tcore.distributed._groups import _get_default_group as _get_default_group
