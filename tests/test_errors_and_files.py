import pickle

import pytest

from clipjury.backend.errors import Hint, OverwriteError, UnreadableVideoError, UserError
from clipjury.backend.files import require_writable


def test_a_hint_is_specific_to_the_interface_and_survives_a_prefix_and_pickling():
    original = UnreadableVideoError("has no frame rate.", hint=Hint(cli="Pass --fps.", python="Pass fps."))
    error = pickle.loads(pickle.dumps(original.with_prefix("a.yuv")))
    assert isinstance(error, UnreadableVideoError)
    assert error.format_message("cli") == "a.yuv has no frame rate. Pass --fps."
    assert error.format_message("web") == "a.yuv has no frame rate."
    assert str(error) == "a.yuv has no frame rate. Pass fps."


def test_only_a_missing_empty_or_replaceable_file_is_writable_without_force(tmp_path):
    path = tmp_path / "output.csv"
    require_writable(path, force=False)
    path.touch()
    require_writable(path, force=False)
    path.write_text("data")
    with pytest.raises(OverwriteError):
        require_writable(path, force=False, is_replaceable=lambda _: False)
    require_writable(path, force=False, is_replaceable=lambda _: True)
    require_writable(path, force=True)
    with pytest.raises(UserError, match="not a regular file"):
        require_writable(tmp_path, force=True)
