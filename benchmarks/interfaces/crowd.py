"""Fifty concurrent raters, each making the requests that the rating page would."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import httpx

RATER_COUNT, ANSWERS_PER_RATER = 50, 10
WATCH_SECONDS_RANGE = (3.0, 5.0)  # The server refuses an answer that comes before the 3 s clip can have played.
# The server closes a connection that is idle for 5 s. A browser retries a request that meets that, and httpx does not.
LIMITS = httpx.Limits(keepalive_expiry=4)


def _simulate_rater(link: str, rater_index: int) -> list[float]:
    """Return the latency of each answer, in seconds. An HTTP error ends the benchmark."""
    generator, latencies, fetched_urls = random.Random(rater_index), [], set[str]()
    time.sleep(generator.uniform(0, WATCH_SECONDS_RANGE[1]))
    headers = {"X-Forwarded-For": f"192.0.2.{rater_index}"}
    with httpx.Client(base_url=f"{link}/", timeout=60, verify=False, headers=headers, limits=LIMITS) as client:
        session = client.post("join", json={"name": f"rater {rater_index}"}).raise_for_status().json()
        for _ in range(ANSWERS_PER_RATER):
            for url in {clip["url"] for trial in session["screens"][:2] for clip in trial["clips"]} - fetched_urls:
                fetched_urls.add(url)
                for suffix in ("", "/frames"):
                    client.get(urljoin(link, f"../{url}{suffix}")).raise_for_status()
            time.sleep(generator.uniform(*WATCH_SECONDS_RANGE))
            payload = {"rater": session["key"], "trial": session["screens"][0]["key"], "values": [0.75]}
            start_time = time.perf_counter()
            session = client.post("answer", json=payload).raise_for_status().json()
            latencies.append(time.perf_counter() - start_time)
    return latencies


def measure_answer_latencies(link: str) -> list[float]:
    with ThreadPoolExecutor(RATER_COUNT) as executor:
        latencies_by_rater = executor.map(_simulate_rater, [link] * RATER_COUNT, range(RATER_COUNT))
        return [latency for latencies in latencies_by_rater for latency in latencies]
