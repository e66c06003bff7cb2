import pytest

from tests.support.books import set_rate
from tests.support.price_list import price_list
from tests.support.studio import studio


@pytest.fixture
def world(world):
    """Prices include 20%."""
    world.load(studio())
    world.load(price_list())
    set_rate(world)
    return world


@pytest.fixture
def owner(world):
    return world.staff()
