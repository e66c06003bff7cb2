import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tests.support.clients import PACK
from tests.support.mailbox import Mailbox, free_port
from tests.support.new_shop import (
    NO_ACCOUNTS,
    OWNER,
    SEND,
    accounts_of,
    connect_mail,
    connect_stripe,
)
from tests.support.world import PASSWORD

USER, SECRET = "me@shop.example", "p@ss:w/rd %20#?"


def checks_passwords(_server, _session, _envelope, _mechanism, login):
    is_right = (login.login.decode(), login.password.decode()) == (USER, SECRET)
    return AuthResult(success=is_right, handled=False)


def test_a_server_is_saved_once_it_has_taken_a_test_message(world, owner):
    page = connect_mail(owner, world.mail, sender="hello@shop.example", sender_name='Ton, "Töne"')
    [message] = world.mail.messages
    assert (message["To"], message["From"].addresses[0].display_name) == (OWNER, 'Ton, "Töne"')
    assert f"A test message was sent to {OWNER}" in page.text
    assert accounts_of(world.app).smtp_url == world.mail.url


def test_mail_that_waited_goes_out_under_the_senders_name(world):
    owner = world.staff()
    world.configure(**NO_ACCOUNTS)
    connect_stripe(owner)
    world.buy(PACK)
    connect_mail(owner, world.mail, sender="hello@shop.example", sender_name="Töne, GmbH")
    world.work()
    [confirmation] = [each for each in world.mail.messages if each["To"] == "buyer@example.com"]
    [sender] = confirmation["From"].addresses
    assert (sender.display_name, sender.addr_spec) == ("Töne, GmbH", "hello@shop.example")


def test_a_password_of_any_signs_reaches_the_server_and_no_page(world, owner):
    with Mailbox(authenticator=checks_passwords, auth_require_tls=False) as server:
        refused = connect_mail(owner, server, user=USER, password="wrong")
        assert "does not accept the user name and password" in refused.text
        assert accounts_of(world.app).smtp_url is None
        owner.press(refused, SEND, password=SECRET, proof=PASSWORD)
        page = owner.act("/staff/setup/mail", "/test")
        assert len(server.messages) == 2
    assert [each for each in (USER, "w/rd", "w%2Frd") if each in page.response.text] == []


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"port": str(free_port())}, "Nothing listens on that port."),
        ({"host": "smtps://mail.example"}, "Give only the server's name"),
        ({"user": "me"}, "Give both the user name and its password"),
        ({"user": "me", "password": "pässword"}, "only plain letters"),
        ({"proof": "guess"}, "That password does not match."),
    ],
)
def test_a_refused_server_leaves_the_old_one(world, seller, typed, said):
    assert said in connect_mail(seller, world.mail, **typed).text
    assert (accounts_of(world.app).smtp_url, world.mail.messages) == (world.mail.url, [])


def test_another_machines_server_must_encrypt_and_prove_its_name(world, owner, monkeypatch):
    monkeypatch.setattr("blueprints.staff.set_up_forms.THIS_MACHINE", ())
    assert "It offers no encryption" in connect_mail(owner, world.mail).text
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Mailbox(tls_context=context) as server:
        assert "Its certificate is not valid" in connect_mail(owner, server).text
    assert accounts_of(world.app).smtp_url is None


def test_the_environments_server_can_be_tested_and_not_changed(world):
    owner = world.staff()
    world.configure(smtp_url=None, mail_from=None)
    left_open = owner.get("/staff/setup/mail")
    world.configure()
    owner.press(left_open, SEND, host="localhost", proof=PASSWORD)
    assert world.sql("SELECT sealed_accounts FROM shop") == [(None,)]
    page = owner.act("/staff/setup/mail", "/test")
    assert ("HOLDFIRST_SMTP_URL" in page.text, page.all(SEND)) == (True, [])
    assert world.mail.subjects == ["A test message from your shop"]


def test_mail_keeps_its_sender_when_the_server_stops_setting_one(world, owner):
    world.configure(**NO_ACCOUNTS | {"mail_from": "desk@shop.example"})
    connect_mail(owner, world.mail)
    world.configure(**NO_ACCOUNTS)
    assert accounts_of(world.app).mail_from == "desk@shop.example"
