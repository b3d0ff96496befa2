"""Commands on a full disk, and without a connection to the hub."""

import pytest

from clipjury.backend.perception.profile import COMPACT
from tests.support.command_line import run_command
from tests.support.servers import find_free_port
from tests.support.video_files import make_indexed_frames, write_clip
from tests.support.workspaces import export_records, import_label_text


def test_a_full_disk_gives_one_line_and_loses_nothing(demo, tmp_path):
    resource = pytest.importorskip("resource")
    import_label_text(demo, tmp_path / "t" / "m.csv", "file,mos\ntoy_106p,2\ntoy_crf24,4\n")
    (tmp_path / "t" / "big.csv").write_text("file,rater,score\n" + "".join(f"toy_106p,r{n},3\n" for n in range(30_000)))
    before = export_records(demo)
    for arguments in (("labels", "import", tmp_path / "t" / "big.csv"), ("backup", tmp_path / "t" / "b.zip")):
        process = run_command(
            demo, *arguments, set_limits=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2)
        )
        assert (process.returncode, len(process.stderr.splitlines())) == (1, 1), process.stderr
    assert export_records(demo) == before and not (tmp_path / "t" / "b.zip").exists()


def test_without_the_hub_downloaded_models_work_and_missing_ones_say_so(workspace, tmp_path):
    clip, closed_endpoint = (
        write_clip(tmp_path / "new.mp4", make_indexed_frames()[:4]),
        f"http://127.0.0.1:{find_free_port()}",
    )
    failed = run_command(
        workspace, "score", clip, HF_ENDPOINT=closed_endpoint, HF_HUB_CACHE=str(tmp_path / "no models")
    )
    assert failed.returncode == 1 and "could not be downloaded" in failed.stderr.splitlines()[-1]
    for checkpoint in COMPACT.checkpoints:
        checkpoint.resolve_directory()
    assert run_command(workspace, "score", clip, HF_ENDPOINT=closed_endpoint).returncode == 0
