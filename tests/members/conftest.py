import pytest

from tests.support.members import load_memberships


@pytest.fixture(autouse=True)
def with_memberships(world):
    load_memberships(world)
