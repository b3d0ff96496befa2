"""Deploying ClipJury to a Hugging Face Space."""

import os
import re
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import Hint, UserError
from ..perception.profile import COMPACT
from ..workspace.jobs import Progress, Status
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .bundle import write_bundle
from .space_client import PASSWORD_VARIABLE, SpaceClient, Visibility, parse_hardware
from .workspace_upload import has_user_data, upload_workspace

OPEN_APP_NOTE = "anyone can open the link and see the demo. A study needs its own link, and the rest a sign-in."
VISIBILITY_DESCRIPTIONS: dict[Visibility, str] = {
    "private": (
        "The Space is private: only hub accounts with access to it can open the link, raters too. "
        "For other raters deploy with --public; your library and labels stay behind the sign-in."
    ),
    "protected": f"The Space is protected: its files are private, but {OPEN_APP_NOTE}",
    "public": f"The Space is public: {OPEN_APP_NOTE}",
}


@dataclass(frozen=True)
class DeploymentConfig:
    """A setting that is None keeps the existing Space's value."""

    space_id: str  # OWNER/NAME
    visibility: Visibility | None = None
    hardware: str | None = None
    with_workspace: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", self.space_id, re.ASCII):
            raise UserError(f"A Space is named OWNER/NAME, in letters, digits, dots and dashes; not {self.space_id}.")
        if self.hardware:
            parse_hardware(self.hardware)


@dataclass
class DeploymentResult:
    url: str = ""
    bucket_id: str = ""
    visibility: Visibility = "private"
    generated_password: str | None = None
    notes: list[str] = field(default_factory=list)

    def describe_visibility(self) -> str:
        return VISIBILITY_DESCRIPTIONS[self.visibility]

    def to_dict(self) -> dict[str, Any]:
        return {
            "url": self.url,
            "bucket": self.bucket_id,
            "private": self.visibility == "private",
            "visibility": self.visibility,
            "password": self.generated_password,
            "notes": self.notes,
        }


def deploy_space(
    workspace: Workspace, role: Role, config: DeploymentConfig, result: DeploymentResult, progress: Progress
) -> None:
    """Create or update the Space. `result` is filled in step by step, so a later failure can't lose the password."""
    role.require(Role.OWNER, "deploy")
    if workspace.profile != COMPACT:
        raise UserError("A Space runs the compact profile.", hint=Hint(cli="Deploy without --profile and --prior."))
    client = SpaceClient(config.space_id)
    progress.report(Status("Setting up the Space and its bucket"))
    with client.connect():
        client.configure_space(config.visibility, parse_hardware(config.hardware) if config.hardware else None)
        with client.pause_space():
            client.mount_bucket()
            result.bucket_id, result.visibility = client.bucket_id, client.visibility
            result.generated_password = _configure_password(client)
            if config.with_workspace:
                progress.report(Status("Copying the workspace to the bucket"))
                result.notes += _copy_workspace(workspace, client)
            progress.report(Status("Uploading the app"))
            with tempfile.TemporaryDirectory() as bundle_directory:
                write_bundle(Path(bundle_directory))
                client.upload_bundle(Path(bundle_directory))
        result.url = client.wait_for_build(lambda: progress.report(Status("Waiting for the Space to build and start")))


def _configure_password(client: SpaceClient) -> str | None:
    """Set the password from the environment, or generate one if the Space has none. Return only a generated one."""
    if configured_password := os.environ.get(PASSWORD_VARIABLE):
        client.set_password(configured_password)
    elif not client.has_password():
        client.set_password(generated_password := secrets.token_urlsafe(15))
        return generated_password
    return None


def _copy_workspace(workspace: Workspace, client: SpaceClient) -> list[str]:
    """Upload the workspace unless that would replace the Space's own data. Return notes for the user."""
    if has_user_data(client):
        return ["The Space has labels or videos already, so it was left as it is. Import an export of yours there."]
    if missing_count := upload_workspace(workspace, client):
        return [
            f"Only the labels and scores of {missing_count} videos were copied: they are missing, or frame directories."
        ]
    return []
