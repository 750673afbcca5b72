"""Sphinx settings. `make docs` builds the manual into build/docs."""

import cyops

project = "cyops"
release = cyops.__version__
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = f"cyops {release}"
html_show_copyright = False
