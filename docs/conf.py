"""Sphinx's settings for `make docs`."""

from importlib import metadata

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = "fastntk"
release = metadata.version(project)
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.viewcode",
    "sphinx_gallery.gen_gallery",
]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

# The reference follows each module's __all__.
templates_path = ["templates"]
exclude_patterns = ["templates"]
autosummary_ignore_module_all = False
autodoc_typehints = "none"
default_role = "literal"
suppress_warnings = ["ref.ref"]  # the inherited `score` cites scikit-learn's own guide
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "ignore_pattern": r"/go/",
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "write_computation_times": False,
    "show_signature": False,
}

# Browsers draw MathML themselves, so the site needs no script and no network.
html_math_renderer = "mathml"


def _formula(writer: HTML5Translator, node: nodes.math | nodes.math_block) -> None:
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    markup = convert(node.astext(), display=display)
    writer.body.append(f"<p>{markup}</p>" if display == "block" else markup)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_formula, None), (_formula, None))
