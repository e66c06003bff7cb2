import pyotp
import pytest

from gateways import clock
from tests.support.clients import address_for
from tests.support.mailbox import link_in
from tests.support.mischief import before_step, meanwhile
from tests.support.staff import is_signed_in, sign_in
from tests.support.world import DAY, HOUR, MINUTE, PASSWORD

OPEN_TO_ALL = ("/staff/login", "/staff/password", "/api/v1/openapi.json", "/api/v1/licences/")
FOR_THE_DOOR = ("/door", "/staff/profile", "/staff/logout")
FOR_OWNERS = (
    "/staff/books",
    "/staff/brand",
    "/staff/catalogue",
    "/staff/languages",
    "/staff/pages",
    "/staff/team",
    "/staff/setup",
    "/staff/doctor",
    "/staff/keys",
    "/staff/nurture",
    "/staff/privacy",
    "/staff/members/prices",
)


def routes(world, *prefixes):
    found = [
        (method, address_for(rule))
        for rule in world.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith(prefixes) and not rule.rule.startswith(OPEN_TO_ALL)
    ]
    assert len(found) > 5
    return found


def call(browser, method, path):
    token = browser.get("/staff/login").value("csrf_token")
    return browser.request(method, path, headers={"X-CSRFToken": token}, follow=False)


def test_every_staff_route_sends_a_stranger_to_sign_in(world):
    stranger = world.visitor()
    for method, path in routes(world, "/staff", "/door"):
        assert (call(stranger, method, path).location or "").startswith("/staff/login"), path


def test_every_api_route_needs_a_key_even_from_an_owner(world):
    owner = world.staff()
    for method, path in routes(world, "/api/"):
        assert call(owner, method, path).status == 401, path


@pytest.mark.parametrize("role", ["door", "staff"])
def test_a_role_opens_only_its_own_routes(world, role):
    browser = world.staff(role)
    for method, path in routes(world, "/staff", "/door"):
        if path != "/staff/logout":
            barred = (
                not path.startswith(FOR_THE_DOOR) if role == "door" else path.startswith(FOR_OWNERS)
            )
            assert (call(browser, method, path).status == 403) == barred, path


def test_an_expired_login_during_an_htmx_request_leads_to_the_sign_in_page(world):
    headers = {"HX-Request": "true", "Referer": "http://localhost/staff/holds?q=a"}
    page = world.visitor().get("/staff/holds", headers=headers)
    assert (page.status, page.response.text) == (401, "")
    assert page.headers["HX-Redirect"] == "/staff/login?next=/staff/holds?q%3Da"


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/staff/holds", "/staff/holds"), ("//evil.example", "/staff")]
)
def test_signing_in_goes_on_only_to_a_page_of_ours(world, wanted, reached):
    world.staff()
    assert (
        sign_in(world.visitor(), " Owner@Shop.example ", url=f"/staff/login?next={wanted}").url
        == reached
    )


def test_a_wrong_password_and_a_strangers_address_read_alike(world):
    world.staff()
    wrong, unknown = (
        sign_in(world.visitor(), password="x"),
        sign_in(world.visitor(), "who@shop.example"),
    )
    assert (wrong.status, wrong.text) == (422, unknown.text)
    assert wrong.value("email") == "owner@shop.example"


def test_guessing_is_throttled_without_locking_the_owner_out_elsewhere(world):
    world.staff()
    guesser = world.visitor(address="192.0.2.1")
    assert [sign_in(guesser, password="guess").status for _ in range(6)] == [422] * 5 + [429]
    assert sign_in(guesser).status == 429
    assert sign_in(world.visitor()).url == "/staff"
    world.skip(15 * MINUTE)
    assert sign_in(guesser).url == "/staff"


def test_an_invitation_survives_a_mail_scanner_and_works_once(world):
    world.staff().fill_in("/staff/team", email="New@shop.example", role="staff")
    world.work()
    link, invited = link_in(world.mail.messages[0]), world.visitor()
    assert world.visitor().get(link).status == 200
    assert "8" in invited.fill_in(link, password="short").text_of("#password-problem")
    invited.fill_in(link, password="long enough")
    assert sign_in(invited, "new@shop.example", "long enough").url == "/staff"
    assert world.visitor().get(link).status == 404


def test_a_reset_link_signs_everyone_out_and_reveals_nobody(world):
    owner, visitor = world.staff(), world.visitor()
    answers = [
        visitor.fill_in("/staff/password", email=f"{name}@shop.example").text
        for name in ("owner", "who")
    ]
    world.work()
    [message] = world.mail.messages
    assert (answers[0] == answers[1], is_signed_in(owner)) == (True, True)
    visitor.fill_in(link_in(message), password="a new password")
    assert not is_signed_in(owner)


def test_a_reset_link_lasts_an_hour(world):
    world.staff().fill_in("/staff/password", email="owner@shop.example")
    world.work()
    world.skip(HOUR)
    assert world.visitor().get(link_in(world.mail.messages[0])).status == 404


def test_changing_a_password_signs_out_every_other_browser(world):
    here, there = world.staff(), world.visitor()
    sign_in(there)
    assert here.fill_in("/staff/profile", current="wrong", password="a new password").status == 422
    here.fill_in("/staff/profile", current=PASSWORD, password="a new password")
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)


def test_signing_out_ends_a_copied_cookie_but_not_another_phone_on_the_same_login(world):
    here, there = world.staff(), world.visitor()
    sign_in(there)
    thief = world.thief(here)
    assert is_signed_in(thief)
    here.act("/staff", "/logout")
    assert [is_signed_in(each) for each in (here, thief, there)] == [False, False, True]


def test_a_sign_in_lasts_thirty_days(world):
    owner = world.staff()
    world.wait(30 * DAY - 1)
    assert is_signed_in(owner)
    world.skip(1)
    assert not is_signed_in(owner)
    world.wait(MINUTE)
    assert world.sql("SELECT * FROM sign_ins") == []


def test_an_old_password_lets_nobody_in_while_it_is_being_changed(world):
    owner, thief = world.staff(), world.visitor()
    change = meanwhile(
        lambda: owner.fill_in("/staff/profile", current=PASSWORD, password="a new password")
    )
    with before_step(world.app, 1, change) as overtaken:
        sign_in(thief)
    assert (bool(overtaken), is_signed_in(owner), is_signed_in(thief)) == (True, True, False)


def test_removing_someone_signs_them_out_but_the_last_owner_stays(world):
    owner, leaver = world.staff(), world.staff("staff")
    owner.act("/staff/team", "/remove")
    assert not is_signed_in(leaver)
    assert "needs an owner" in owner.act("/staff/team", "/role", role="door").text
    assert "Removed staff@shop.example" in owner.get("/staff/activity").text


def test_two_step_sign_in_takes_each_code_once(world):
    owner, last_button = world.staff(), "main form:last-of-type .primary"
    totp = pyotp.TOTP(
        owner.fill_in("/staff/profile", last_button, proof=PASSWORD).text_of("#totp-key")
    )
    assert (
        "It is on" in owner.fill_in("/staff/profile", last_button, code=totp.at(clock.now())).text
    )
    assert owner.get("/staff/profile/authenticator.png").status == 404

    phone = world.visitor()
    asked = sign_in(phone)
    assert not is_signed_in(phone)
    assert phone.press(asked, "form .primary", code=totp.at(clock.now())).status == 422
    world.skip(30)
    code = totp.at(clock.now())
    phone.press(asked, "form .primary", code=f"{code[:3]} {code[3:]}")
    assert is_signed_in(phone)

    guesser = world.visitor()
    world.skip(DAY)
    asked = sign_in(guesser)
    assert [guesser.press(asked, "form .primary", code="é").status for _ in range(6)][-2:] == [
        422,
        429,
    ]


def test_an_api_key_is_shown_once_and_can_be_revoked(world):
    owner = world.staff()
    key = owner.fill_in("/staff/keys", name="My app").text_of("#new-key")
    world.api.headers = {"Authorization": f"Bearer {key}"}
    assert (world.api.get("/prices").status_code, key in owner.get("/staff/keys").text) == (
        200,
        False,
    )
    owner.fill_in("/staff/keys", "tr:last-child form button")
    assert world.api.get("/prices").status_code == 401


def test_an_owners_open_browser_cannot_make_another_owner_without_their_password(world):
    owner, _ = world.staff(), world.staff("staff")

    def owners():
        return len(world.sql("SELECT id FROM staff WHERE role = 'owner'"))

    for proof in ("", "a guess"):
        owner.fill_in("/staff/team", email="thief@example.com", role="owner", proof=proof)
        asked = owner.fill_in(
            "/staff/team", "tr:last-child form[action$=role] button", role="owner"
        )
        assert owner.press(asked, "main .primary", proof=proof).status == 422
    assert owners() == 1
    owner.press(asked, "main .primary", proof=PASSWORD)
    owner.fill_in("/staff/team", email="partner@shop.example", role="owner", proof=PASSWORD)
    assert owners() == 3
