"""Fifty raters answer while the app scores and retrains, and its process is killed twenty times."""

import multiprocessing
import random
import shutil
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx

from clipjury.backend.errors import UserError
from clipjury.backend.library import videos
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.workspace.jobs import Job, Progress
from clipjury.backend.workspace.workspace import Workspace
from tests.support.servers import find_free_port
from tests.support.video_files import make_indexed_frames, write_clip
from tests.support.workspaces import OWNER, create_demo_workspace, create_study, export_records

RATER_COUNT, KILL_COUNT, PAIR_COUNT = 50, 20, 24
QUESTIONS = ["still quality", "motion"]


def run_app_under_load(local_directory, bucket, port, clips_directory, retrain_count):
    from clipjury.components import application

    def retrain_forever(_):
        while True:
            with suppress(UserError):  # raised until the first label exists
                calibrate_scorer(workspace, OWNER, Progress(), QUESTIONS[0])
                retrain_count.value += 1
            time.sleep(0.2)

    workspace = Workspace(local_directory, bucket=bucket)
    blocks, _ = application.launch_app(workspace, "127.0.0.1", port)
    Job(lambda progress: videos.add_videos(workspace, OWNER, [clips_directory], progress))
    Job(retrain_forever)
    blocks.block_thread()


class RaterThread(threading.Thread):
    """Retries each request until it is acknowledged, as the page does."""

    def __init__(self, client, name, acknowledged_answers, killed_processes):
        super().__init__(name=name, daemon=True)
        self.client, self.acknowledged_answers, self.killed_processes = client, acknowledged_answers, killed_processes

    def post_action(self, action, **body):
        while True:
            with suppress(httpx.TransportError):
                return self.client.post(action, json=body).raise_for_status().json()
            time.sleep(0.3)

    def run(self):
        session, rng, answer_count = self.post_action("join", name=self.name, nonce="1"), random.Random(self.name), 0
        while session["screens"]:
            while len(self.killed_processes) < min(answer_count, KILL_COUNT):  # leaves answers for every process
                time.sleep(0.1)
            trial, values = session["screens"][0], [rng.choice([0, 0.25, 0.5, 0.75, 1]) for _ in QUESTIONS]
            session = self.post_action("answer", rater=session["key"], trial=trial["key"], values=values)
            self.acknowledged_answers.append((self.name, trial["practice"], values))
            answer_count += 1


def test_no_acknowledged_answer_is_lost_or_duplicated(tmp_path):
    """Every second kill also deletes the local directory, as a restart of a Space does."""
    local_directory, bucket, clips_directory = tmp_path / "local", tmp_path / "bucket", tmp_path / "clips"
    study = create_study(create_demo_workspace(local_directory, bucket=bucket), QUESTIONS, protocol="pairs")
    clips_directory.mkdir()
    for index in range(40):
        write_clip(clips_directory / f"{index}.mp4", make_indexed_frames()[index : index + 8])
    context = multiprocessing.get_context("forkserver")  # with preloaded modules, a restart skips the imports
    context.set_forkserver_preload(["clipjury.components.application", "clipjury.backend.perception.extractor"])
    answers, killed_processes, retrain_count, port = [], [], context.Value("i", 0, lock=False), find_free_port()
    arguments = (local_directory, bucket, port, clips_directory, retrain_count)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/study/{study.link}/", timeout=60) as client:
        raters = [RaterThread(client, f"rater {index}", answers, killed_processes) for index in range(RATER_COUNT)]
        for rater in raters:
            rater.start()
        for run_index in range(KILL_COUNT + 1):
            is_last_run = run_index == KILL_COUNT
            (process := context.Process(target=run_app_under_load, args=arguments, daemon=True)).start()
            try:
                # The kill comes partway through a round of answers, while other answers are being written.
                while len(answers) < RATER_COUNT * (run_index + 0.6) or (
                    is_last_run and any(rater.is_alive() for rater in raters)
                ):
                    assert process.is_alive() and (is_last_run or all(rater.is_alive() for rater in raters))
                    time.sleep(0.01)
            finally:
                process.kill()
                process.join()
            killed_processes.append(process)
            if run_index % 2:
                shutil.rmtree(local_directory)
    expected = Counter(
        (name, question, value)
        for name, is_practice, values in answers
        if not is_practice
        for question, value in zip(QUESTIONS, values, strict=True)
    )
    rows = export_records(Workspace(local_directory, bucket=bucket))
    assert Counter((row["rater"], row["question"], row["score"]) for row in rows) == expected
    assert len(rows) == RATER_COUNT * PAIR_COUNT * len(QUESTIONS) and retrain_count.value > 0
