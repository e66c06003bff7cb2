import pytest

from tests.support.live import LiveShop


@pytest.fixture
def shop(tmp_path, new_database, sandbox, mailbox):
    with LiveShop(tmp_path, new_database(), sandbox, mailbox) as live:
        yield live


@pytest.fixture
def sqlite_shop(tmp_path, sandbox, mailbox):
    with LiveShop(tmp_path, None, sandbox, mailbox) as live:
        yield live
