"""Pretrained models in one line: from Hugging Face, from GitHub, or from a folder."""

from thub import models
from thub._api import download_file, help, list, load
from thub._cache import get_dir, set_dir
from thub._checkpoints import load_state_dict_from_url
from thub._download import DownloadError, download_url_to_file
from thub._pretrained import save_pretrained
from thub._trust import UntrustedRepoError
from thub._zoo import KnownModel, search

__all__ = [
    "DownloadError",
    "KnownModel",
    "UntrustedRepoError",
    "download_file",
    "download_url_to_file",
    "get_dir",
    "help",
    "list",
    "load",
    "load_state_dict_from_url",
    "models",
    "save_pretrained",
    "search",
    "set_dir",
]
__version__ = "1!0.1.0"
