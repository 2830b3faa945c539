"""Sphinx builds the manual: `sphinx-build --fail-on-warning docs build/manual`. It needs no network."""

import fastlm

project = "fastlm"
release = fastlm.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx_click"]

html_theme = "furo"
html_title = f"fastlm {release}"
html_show_copyright = False
html_copy_source = False
html_show_search_summary = False  # a page that is opened from disk may not fetch the others
highlight_language = "text"
smartquotes = False  # it would turn an option's two hyphens into a dash

myst_heading_anchors = 3  # so that links to headings work here as they do on a Git host
suppress_warnings = ["toc.empty_glob"]  # index.md's patterns only catch the pages that it does not name

default_role = "literal"  # docstrings write code between single backticks
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "description"  # with the next, signatures stay short and only what is returned is spelt out
autodoc_typehints_description_target = "documented_params"
autodoc_preserve_defaults = True
python_maximum_signature_line_length = 88
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
