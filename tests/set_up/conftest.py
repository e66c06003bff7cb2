import pytest

from tests.support.new_shop import NO_ACCOUNTS, claimed, connect_mail, connect_stripe


@pytest.fixture
def owner(world):
    """Of a shop that has only its name."""
    return claimed(world)


@pytest.fixture
def seller(world):
    """The owner of the sample shop, who has given its accounts in the browser."""
    browser = world.staff()
    world.configure(**NO_ACCOUNTS)
    world.stripe.switches.takes_live_keys = True
    connect_stripe(browser)
    connect_mail(browser, world.mail)
    world.mail.reset()
    return browser
