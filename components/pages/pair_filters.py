"""The Compare page's dropdowns for the order, the source and the system."""

from dataclasses import astuple

import gradio as gr

from ...backend.comparison.pair_view import list_pair_orders, resolve_pair_filter
from ...backend.library.pair_order import PairFilter, list_tag_choices
from ...backend.workspace.roles import Role
from ...backend.workspace.workspace import Workspace
from ..server.middleware import get_role
from .widgets import COPY_EVENT_OPTIONS, Updates, create_value_mirror, show_errors_as_toast

NO_FILTER = ""


class PairFilterControls:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.applied_filter = gr.State(PairFilter())
        choices_by_label = _build_choices(Role.VISITOR, {"source": [], "system": []})
        # With custom values, Gradio passes on a tag that no longer exists, and the backend resets that filter.
        self.dropdowns = [
            gr.Dropdown(
                choices, value=choices[0][1], label=label, container=False, allow_custom_value=True, min_width=90
            )
            for label, choices in choices_by_label.items()
        ]
        self.inputs = list(map(create_value_mirror, self.dropdowns))
        self.outputs = [self.applied_filter, *self.dropdowns]
        triggers = [dropdown.input for dropdown in self.dropdowns]
        # Follows a user's input, when `inputs` have the new values.
        self.on_input = gr.on(triggers, None, self.dropdowns, self.inputs, **COPY_EVENT_OPTIONS).then

    def render_dropdowns(self, requested_filter: PairFilter, request: gr.Request) -> Updates:
        """Update the choices, and reset any value of `requested_filter` that is no longer among them."""
        role = get_role(request)
        with show_errors_as_toast():
            all_choices = _build_choices(role, list_tag_choices(self._workspace, role)).values()
            pair_filter = resolve_pair_filter(self._workspace, role, requested_filter)
        return {self.applied_filter: pair_filter} | {
            dropdown: gr.update(choices=choices, value=value or NO_FILTER)
            for dropdown, choices, value in zip(self.dropdowns, all_choices, astuple(pair_filter), strict=True)
        }


def _build_choices(role: Role, values_by_tag: dict[str, list[str]]) -> dict[str, list[tuple[str, str]]]:
    return {"Order": [(title, order) for order, title in list_pair_orders(role).items()]} | {
        tag.title(): [(f"All {tag}s", NO_FILTER), *zip(values, values, strict=True)]
        for tag, values in values_by_tag.items()
    }
