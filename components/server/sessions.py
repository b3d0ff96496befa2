"""The server-side state of the owner's sign-ins, which lets a sign-out revoke every copy of a cookie."""

import hashlib
import secrets
import time
from pathlib import Path

from itsdangerous import BadData, TimestampSigner

SESSION_LIFETIME_SECONDS = 14 * 24 * 3600


class SessionStore:
    """Keeps one empty file per session, named by a digest. Files work even when the database is being restored."""

    def __init__(self, directory: Path, password: str) -> None:
        self._directory = directory
        self._signer = TimestampSigner(password, salt="clipjury_owner")  # a new password invalidates every cookie

    def create_session(self) -> str:
        """Return the cookie value of a new session."""
        session_id = secrets.token_urlsafe(16).encode()
        self._create_marker(self._get_marker_path(session_id, "active"))
        return self._signer.sign(session_id).decode()

    def is_session_active(self, cookie: str) -> bool:
        return self._find_session_marker(cookie) is not None

    def revoke_session(self, cookie: str) -> None:
        if path := self._find_session_marker(cookie):
            path.unlink(missing_ok=True)

    def is_hub_token_revoked(self, access_token: str) -> bool:
        return self._get_marker_path(access_token.encode(), "revoked").exists()

    def revoke_hub_token(self, access_token: str) -> None:
        """Gradio issues the hub login's cookie, so that one is revoked by a deny list."""
        self._create_marker(self._get_marker_path(access_token.encode(), "revoked"))

    def _find_session_marker(self, cookie: str) -> Path | None:
        try:
            session_id = self._signer.unsign(cookie, max_age=SESSION_LIFETIME_SECONDS)
        except BadData:
            return None
        path = self._get_marker_path(session_id, "active")
        return path if path.exists() else None

    def _get_marker_path(self, secret: bytes, state: str) -> Path:
        return self._directory / f"{hashlib.sha256(secret).hexdigest()}.{state}"

    def _create_marker(self, path: Path) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        for marker_path in self._directory.glob("*.active"):
            if marker_path.stat().st_mtime < time.time() - SESSION_LIFETIME_SECONDS:
                marker_path.unlink(missing_ok=True)
        path.touch()
