"""A client for one Space and its storage bucket, over huggingface-hub."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import httpx2
from huggingface_hub import HfApi, SpaceHardware, Volume, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError

from ..errors import UserError, get_first_line
from ..hub.environment import BUCKET_MOUNT_PATH
from .bundle import BUNDLED_PATHS, SPACE_TAG

type Visibility = Literal["public", "protected", "private"]  # protected: the code is private and the app is open

HARDWARE_ALIASES = {"cpu": "cpu-basic", "zerogpu": "zero-a10g"}
PASSWORD_VARIABLE = "CLIPJURY_OWNER_PASSWORD"
POLL_SECONDS = 3
MAX_BUILD_POLLS = 1200
MAX_STOPPED_POLLS = 20  # polls at which the Space is neither building, starting nor running
LOG_TAIL_LINE_COUNT = 40
HTTP_ERROR_MESSAGES = {
    401: "The hub doesn't accept your token. Run `hf auth login` with one that has write access.",
    402: "Your plan doesn't allow this. {plan_advice}",
    403: "Your token or your plan doesn't allow this. The token needs write access to {owner}. {plan_advice}",
    409: "The name {space_id} is in use. Choose another.",
}
PERSONAL_PLAN_ADVICE = "A free personal account may have two Spaces with --hardware zerogpu; others need PRO."
ORGANIZATION_PLAN_ADVICE = (
    "An organisation needs a Team or Enterprise plan, for ZeroGPU too. "
    "To deploy for free, use your personal account: {user_name}/{space_name}."
)


class BuildFailedError(UserError):
    def __init__(self, message: str, log_lines: list[str]) -> None:
        super().__init__(message)
        self.log_lines = log_lines


def parse_hardware(name: str) -> SpaceHardware:
    try:
        return SpaceHardware(HARDWARE_ALIASES.get(name, name))
    except ValueError:
        other_names = [hardware.value for hardware in SpaceHardware if hardware.value not in HARDWARE_ALIASES.values()]
        choices = ", ".join([*HARDWARE_ALIASES, *other_names])
        raise UserError(f"There is no hardware {name}. Choose one of: {choices}.") from None


class SpaceClient:
    """Use it inside `connect`, which also translates the hub's errors."""

    def __init__(self, space_id: str) -> None:
        self.space_id, self.bucket_id = space_id, f"{space_id}-data"
        self.visibility: Visibility = "private"
        self._api = HfApi()
        self._user_name = ""
        self._already_exists = False

    @contextmanager
    def connect(self) -> Iterator[None]:
        if not get_token():
            raise UserError("There is no Hugging Face token here. Run `hf auth login`, or set HF_TOKEN.")
        try:
            self._user_name = self._api.whoami()["name"]
            self._load_space_info()
            yield
        except HfHubHTTPError as error:
            raise UserError(self._describe_http_error(error)) from error
        except HFValidationError as error:
            raise UserError(f"{self.space_id} is not a valid Space name. {get_first_line(error)}") from error
        except RuntimeError as error:  # Xet raises this for an interrupted upload
            raise UserError(f"The upload failed ({get_first_line(error)}). Deploy again.") from error
        except httpx2.TransportError as error:
            raise UserError(
                f"The hub can't be reached ({get_first_line(error)}). Check your connection, and deploy again."
            ) from error

    def _describe_http_error(self, error: HfHubHTTPError) -> str:
        owner, _, space_name = self.space_id.partition("/")
        plan_advice = PERSONAL_PLAN_ADVICE
        if self._user_name and owner.lower() != self._user_name.lower():
            plan_advice = ORGANIZATION_PLAN_ADVICE.format(user_name=self._user_name, space_name=space_name)
        template = HTTP_ERROR_MESSAGES.get(error.response.status_code, "")
        explanation = template.format(space_id=self.space_id, owner=owner, plan_advice=plan_advice)
        return f"{explanation} The hub said: {error.server_message or get_first_line(error)}".strip()

    def _load_space_info(self) -> None:
        try:
            info = self._api.space_info(self.space_id)
        except RepositoryNotFoundError:
            return
        self._already_exists = True
        self.visibility = info.visibility or ("private" if info.private else "public")
        # A Space without an app is unused, or was created by an interrupted deploy.
        has_app = any(not file.rfilename.startswith((".", "README")) for file in info.siblings or ())
        if has_app and SPACE_TAG not in (info.tags or ()):
            raise UserError(f"The name {self.space_id} is in use by a Space that isn't ClipJury. Choose another.")

    def configure_space(self, visibility: Visibility | None, hardware: SpaceHardware | None) -> None:
        """Create or update the Space. None keeps a setting; a new Space defaults to private and ZeroGPU."""
        self.visibility = visibility or self.visibility
        if not self._already_exists:
            self._api.create_repo(
                self.space_id,
                repo_type="space",
                space_sdk="gradio",
                visibility=self.visibility,
                space_hardware=hardware or parse_hardware("zerogpu"),
            )
            return
        if hardware:
            self._api.request_space_hardware(self.space_id, hardware)
        if visibility:
            self._api.update_repo_settings(self.space_id, repo_type="space", visibility=visibility)

    def mount_bucket(self) -> None:
        volumes = self._api.get_space_runtime(self.space_id).volumes or []
        if mounted_volume := next((volume for volume in volumes if volume.mount_path == BUCKET_MOUNT_PATH), None):
            if mounted_volume.type != "bucket" or mounted_volume.read_only or mounted_volume.path:
                raise UserError(
                    f"{mounted_volume.source} is mounted at {BUCKET_MOUNT_PATH}, "
                    "where ClipJury needs a whole, writable bucket. Unmount it."
                )
            self.bucket_id = mounted_volume.source
        else:
            self._api.create_bucket(self.bucket_id, private=True, exist_ok=True)
        if not self._api.bucket_info(self.bucket_id).private:
            raise UserError(
                f"The bucket {self.bucket_id} is public, and would expose every label and upload. Make it private."
            )
        if not mounted_volume:  # set_space_volumes replaces the whole list
            bucket_volume = Volume(type="bucket", source=self.bucket_id, mount_path=BUCKET_MOUNT_PATH)
            self._api.set_space_volumes(self.space_id, [*volumes, bucket_volume])

    def has_password(self) -> bool:
        return PASSWORD_VARIABLE in self._api.get_space_secrets(self.space_id)

    def set_password(self, password: str) -> None:
        self._api.add_space_secret(self.space_id, PASSWORD_VARIABLE, password)

    def list_bucket_directory(self, directory: str) -> set[str]:
        """Return the names of the direct children of a top-level `directory`, which may be absent."""
        if directory not in {entry.path for entry in self._api.list_bucket_tree(self.bucket_id, recursive=False)}:
            return set()
        entries = self._api.list_bucket_tree(self.bucket_id, f"{directory}/", recursive=False)
        return {entry.path.rpartition("/")[2] for entry in entries}

    def upload_bucket_files(self, files: Sequence[tuple[Path, str]]) -> None:
        """Upload each (local path, path in the bucket) pair."""
        self._api.batch_bucket_files(self.bucket_id, add=list(files))

    @contextmanager
    def pause_space(self) -> Iterator[None]:
        """Stop the old app for the block, so that it accepts no writes after the new app has read the bucket."""
        if self._already_exists:
            self._api.pause_space(self.space_id)
        try:
            yield
        finally:
            if self._already_exists:
                self._api.restart_space(self.space_id)

    def upload_bundle(self, bundle_directory: Path) -> None:
        self._api.upload_folder(
            repo_id=self.space_id,
            repo_type="space",
            folder_path=bundle_directory,
            delete_patterns=[f"{name}/*" for name in BUNDLED_PATHS],
            commit_message="Deploy ClipJury",
        )

    def wait_for_build(self, on_poll: Callable[[], None]) -> str:
        """Return the app's URL once it is running."""
        stopped_poll_count = 0
        for _ in range(MAX_BUILD_POLLS):
            time.sleep(POLL_SECONDS)  # before the first poll too: the hub briefly reports the previous build
            on_poll()
            try:
                runtime = self._api.wait_for_space(self.space_id, timeout=0)
            except TimeoutError:
                continue
            if runtime.stage == "RUNNING":
                return self._get_app_url()
            stopped_poll_count += 1
            if runtime.stage.endswith("ERROR") or stopped_poll_count > MAX_STOPPED_POLLS:
                cause = runtime.raw.get("errorMessage") or runtime.stage.lower().replace("_", " ")
                raise BuildFailedError(f"{self.space_id} didn't start: {cause}", self._fetch_log(runtime.stage))
        raise UserError(f"{self.space_id} hasn't started in an hour. See its page on the hub.")

    def _get_app_url(self) -> str:
        hub_page_url = f"{self._api.endpoint}/spaces/{self.space_id}"
        if self.visibility == "private":  # only the hub's page can authenticate a visitor to a private Space
            return hub_page_url
        return self._api.space_info(self.space_id).host or hub_page_url

    def _fetch_log(self, stage: str) -> list[str]:
        with suppress(httpx2.HTTPError):
            chunks = self._api.fetch_space_logs(self.space_id, build=stage == "BUILD_ERROR")
            return "\n".join(map(str.rstrip, chunks)).splitlines()[-LOG_TAIL_LINE_COUNT:]
        return []
