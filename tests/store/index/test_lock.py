from contextlib import closing

import pytest

from cdp_index.errors import BusyError
from cdp_index.store.index.lock import FileLock, file_lock


@pytest.fixture
def path(tmp_path):
    return tmp_path / "turn.lock"


@pytest.fixture
def used(path):
    with closing(FileLock()) as lock:
        for _ in range(2):
            with lock.held(path, 0):
                pass
        yield lock


def test_a_lock_that_stays_open_is_free_between_turns(used, path):
    with file_lock(path, 0), pytest.raises(BusyError), used.held(path, 0):
        pass
    with used.held(path, 0), pytest.raises(BusyError), used.held(path, 0):
        pass
    with pytest.raises(KeyError), used.held(path, 0):
        raise KeyError
    with file_lock(path, 0):
        assert [(each, each.stat().st_size) for each in path.parent.glob("turn*")] == [(path, 0)]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_lock_follows_its_file_when_that_is_deleted(used, path, is_replaced):
    path.unlink()
    if is_replaced:
        path.touch()
    with used.held(path, 0), pytest.raises(BusyError), file_lock(path, 0):
        pass
