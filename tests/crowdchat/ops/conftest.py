import pytest

from crowdchat.ops import restoring
from tests.support import world


@pytest.fixture
def restore_here(home, monkeypatch):
    monkeypatch.setattr(restoring, "lock_holders", lambda lock: [])  # the fixture that passes for a server

    def restore(path):
        world.empty_the_database()
        return restoring.restore_backup(home, path, lambda done, total: None)

    return restore
