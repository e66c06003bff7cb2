"""What others do must not keep out someone who proves who they are."""

import pyotp
import pytest

from gateways import clock
from rules.actors import COMMAND_LINE
from services.staff import team
from tests.support.clients import PACK
from tests.support.mailbox import link_in
from tests.support.staff import is_signed_in, sign_in
from tests.support.world import MINUTE, PASSWORD

OWNER, LAST_BUTTON = "owner@shop.example", "main form:last-of-type .primary"


def guess(world, networks, each=5):
    return [
        sign_in(world.visitor(address=f"192.0.2.{number}"), password="guess").status
        for number in networks
        for _ in range(each)
    ]


def besiege(world):
    """Every allowance that the owner might share is used up."""
    guess(world, [1], 1)
    world.sql("UPDATE counters SET count = 50")
    guess(world, [2], 1)
    sign_in(world.visitor(), password="guess")
    world.sql("UPDATE counters SET count = 1000")
    assert "Resetting yours by email" in sign_in(world.visitor()).text


def test_fifty_wrong_passwords_slow_the_guessers_and_let_the_owner_in(world):
    world.staff()
    assert guess(world, range(10)) == [422] * 50
    assert guess(world, [10, 11], 2) == [422, 429, 422, 429]
    for _ in range(2):
        assert sign_in(world.visitor()).url == "/staff"


def test_a_browser_that_has_signed_in_before_is_let_in_whatever_others_do(world):
    owner, door = world.staff(), world.staff("door")
    owner.act("/staff", "/logout")
    besiege(world)
    assert (sign_in(owner).url, sign_in(door).status) == ("/staff", 429)
    assert [sign_in(owner, password="guess").status for _ in range(6)][-2:] == [422, 429]


@pytest.mark.parametrize("by", ["email", "command"])
def test_a_reset_lets_the_owner_in_at_once(world, by):
    world.staff()
    besiege(world)
    browser = world.visitor()
    if by == "email":
        browser.fill_in("/staff/password", email=OWNER)
    else:
        with world.app.app_context():
            team.start_over(team.by_email(OWNER), COMMAND_LINE)
    world.work()
    browser.fill_in(link_in(world.mail.messages[-1]), password="a new password")
    assert sign_in(browser, password="a new password").url == "/staff"
    assert sign_in(world.visitor(address="192.0.2.99"), password="a new password").url == "/staff"


def test_a_strangers_requests_never_leave_a_buyer_without_a_link_that_works(world):
    world.buy(PACK)
    stranger, buyer = world.visitor(), world.visitor()
    for _ in range(10):
        stranger.fill_in("/account", email="buyer@example.com")
    assert buyer.fill_in("/account", email="buyer@example.com").status == 200
    for _ in range(10):
        world.visitor().fill_in("/account", email="buyer@example.com")
    world.work()
    world.skip(59 * MINUTE)
    assert "link in the latest" in buyer.fill_in("/account", email="buyer@example.com").text
    assert "Signed in as" in buyer.fill_in(link_in(world.mail.messages[-1])).text
    assert world.visitor().fill_in("/account", email="buyer@example.com").status == 200


@pytest.mark.parametrize(
    ("form", "email"), [("/account", "buyer@example.com"), ("/staff/password", OWNER)]
)
def test_made_up_addresses_from_the_same_network_block_nobodys_link(world, form, email):
    world.buy(PACK)
    world.staff()
    stranger = world.visitor()
    for number in range(40):
        stranger.fill_in(form, email=f"nobody{number}@example.com")
    assert world.visitor().fill_in(form, email=email).status == 200
    world.work()
    assert [message["To"] for message in world.mail.messages[1:]] == [email]
    assert len(world.sql("SELECT 1 FROM jobs")) < 35


def test_someone_who_uses_each_link_can_always_have_another(world):
    world.buy(PACK)
    browser = world.visitor()
    for _ in range(8):
        assert browser.fill_in("/account", email="buyer@example.com").status == 200
        world.work()
        assert "Signed in as" in world.visitor().fill_in(link_in(world.mail.messages[-1])).text


def with_two_steps(world):
    owner = world.staff()
    secret = owner.fill_in("/staff/profile", LAST_BUTTON, proof=PASSWORD).text_of("#totp-key")
    form, code = owner.get("/staff/profile"), pyotp.TOTP(secret).at(clock.now())
    codes = owner.press(form, LAST_BUTTON, code=code).all("#recovery-codes li")
    assert owner.press(form, LAST_BUTTON, code=code).status == 200  # a reload ends none of them
    return owner, codes


def recovers(world, code, password=PASSWORD):
    phone = world.visitor()
    phone.press(sign_in(phone, password=password), "details button", recovery=code)
    return is_signed_in(phone)


def test_a_recovery_code_works_once_even_while_someone_guesses_at_the_second_step(world):
    owner, codes = with_two_steps(world)
    thief = world.visitor()
    asked = sign_in(thief)
    assert [thief.press(asked, "form .primary", code="1").status for _ in range(6)][-1] == 429
    typed = codes[0].lower().replace("-", " ")
    assert [recovers(world, code) for code in ("AAAA-AAAA-AAAA", typed, codes[0])] == [
        False,
        True,
        False,
    ]
    assert (len(set(codes)), "9 recovery codes" in owner.get("/staff/profile").text) == (10, True)
    assert codes[1] not in world.dump() + owner.get("/staff/profile").text


def test_new_recovery_codes_need_the_password_and_end_the_old(world):
    owner, old = with_two_steps(world)
    button = "form:has([value=codes]) .primary"
    assert owner.fill_in("/staff/profile", button, again="wrong").status == 422
    form = owner.get("/staff/profile")
    new = owner.press(form, button, again=PASSWORD).all("#recovery-codes li")
    owner.press(form, button, again=PASSWORD)  # a reload
    assert (recovers(world, old[0]), recovers(world, new[0])) == (False, True)
    owner.fill_in("/staff/profile", LAST_BUTTON, proof=PASSWORD)
    assert world.sql("SELECT * FROM recovery_codes") == []
