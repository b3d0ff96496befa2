"""The roles that authorize backend operations."""

from enum import IntEnum

from ..errors import PermissionDeniedError


class Role(IntEnum):
    """A rater is a visitor who has a study's link; see `studies.session`."""

    VISITOR = 0  # may read the demo and published results, and compare their own uploads
    OWNER = 1  # may perform every operation

    def require(self, minimum_role: "Role", action: str) -> None:
        """Raise `PermissionDeniedError` if this role is below `minimum_role`. `action` completes "You can't …"."""
        if self < minimum_role:
            raise PermissionDeniedError(f"You can't {action} without signing in as the owner.")
