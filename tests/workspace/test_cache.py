import threading
from concurrent.futures import ThreadPoolExecutor

from clipjury.backend.workspace.cache import MAX_ENTRIES, WorkspaceCache


def test_a_value_is_reloaded_only_when_its_revision_changes():
    cache = WorkspaceCache()
    values = [cache.get("key", revision, object) for revision in (1, 1, 2)]
    assert values[0] is values[1] is not values[2]


def test_the_least_recently_used_value_is_evicted_and_singletons_are_not():
    cache = WorkspaceCache()
    lock = cache.get_singleton("lock", threading.Lock)
    used, unused = cache.get("used", 0, object), cache.get("unused", 0, object)
    for index in range(MAX_ENTRIES):
        cache.get(index, 0, object)
        assert cache.get("used", 0, object) is used
    assert cache.get("unused", 0, object) is not unused
    assert cache.get_singleton("lock", threading.Lock) is lock


def test_concurrent_threads_share_one_singleton():
    cache = WorkspaceCache()
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: cache.get_singleton("key", object), range(100)))) == 1
