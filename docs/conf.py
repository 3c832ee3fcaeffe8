"""Sphinx settings. `nox -s docs` builds the site and runs its examples."""

import doctest
import subprocess
import sys
from pathlib import Path

from docutils import nodes

DOCS = Path(__file__).resolve().parent

project = "tcore"
extensions = ["myst_parser", "sphinx.ext.doctest"]
myst_heading_anchors = 3
html_show_copyright = False
html_theme_options = {"page_width": "1000px", "sidebar_width": "220px"}

doctest_global_setup = "import tautograd, tcore, tcuda, tdata, thub, tnn"
doctest_default_flags = doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1


def write_reference(app):
    command = [sys.executable, "-m", "codegen", "reference", DOCS / "reference"]
    subprocess.run(command, cwd=DOCS.parent, check=True)


def mark_sessions_as_tests(app, tree):
    """Run every fenced block that starts with a prompt. Unlike directives, these read anywhere."""
    for block in tree.findall(nodes.literal_block):
        if block.astext().startswith(">>> ") and "testnodetype" not in block:
            block["testnodetype"], block["groups"] = "doctest", ["default"]


def setup(app):
    app.connect("builder-inited", write_reference)
    app.connect("doctree-read", mark_sessions_as_tests)
