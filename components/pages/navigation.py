"""Keeps the selected tab in the URL, so that a reload returns to it."""

import json
from collections.abc import Mapping

import gradio as gr

from .widgets import Trigger, format_module_import


def store_tab_in_url(tabs: Mapping[str, gr.Tab], load: Trigger) -> None:
    """The first of `tabs` is the default. The browser restores a tab, since only it knows when the tab is rendered."""
    default_name, module = next(iter(tabs)), format_module_import("url_query")
    for name, tab in tabs.items():
        query = json.dumps({"tab": None if name == default_name else name})
        tab.select(None, js=f"() => {module}.then((module) => module.updateQuery({query}))", api_visibility="private")
    load(None, js=f"() => {module}.then((module) => module.restoreTab())", api_visibility="private")
