import pytest

from tests.support.price_list import price_list
from tests.support.studio import studio


@pytest.fixture
def world(world):
    world.load(studio())
    world.load(price_list())
    yield world
    if world.audited:
        world.finish()
        assert world.audit(stripe=True) == []


@pytest.fixture
def staff(world):
    return world.staff()
