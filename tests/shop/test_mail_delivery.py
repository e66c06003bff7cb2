"""Getting a message to the mail server, and in a form that every reader takes."""

import re
import smtplib
import ssl
import threading
from datetime import timedelta
from email import message_from_bytes
from email.header import decode_header, make_header

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from gateways import mail, pdf
from services import jobs, worker
from services.upkeep import doctor
from tests.support.clients import PACK, seats
from tests.support.mailbox import Mailbox, free_port
from tests.support.world import DAY, HOUR, MINUTE

BUYER, NO_SUCH_USER = "buyer@example.com", "550 5.1.1 <buyer@example.com>: no such user"


def test_mail_waits_until_a_server_is_set_up(world):
    world.configure(smtp_url=None)
    world.buy(PACK)
    assert world.mail.messages == []
    world.configure()
    world.work()
    assert len(world.mail.messages) == 1


def test_mail_that_is_refused_is_tried_again_and_sent_once(world):
    world.mail.refusing = True
    world.buy(PACK)
    assert world.sql("SELECT error FROM jobs") == [("The mail server answered 451.",)]
    world.mail.refusing = False
    world.wait(MINUTE)
    world.wait(MINUTE)
    assert len(world.mail.messages) == 1


@pytest.mark.parametrize(
    "answer",
    [
        NO_SUCH_USER,
        "553 Mailbox name not allowed",
        "550 5.7.1 Recipient address rejected: User unknown",
        "550 5.1.1 User unknown in relay recipient table",
        "550 <sender@relay.example> is disabled",
    ],
)
def test_a_recipient_refused_for_good_is_tried_once_and_staff_are_told_on_the_order(world, answer):
    world.mail.answers[BUYER] = answer
    order, staff = world.buy(PACK), world.staff()
    for _ in range(3):
        world.wait(DAY)
    assert (world.mail.asked_for, world.concerns()) == ([BUYER], ["mail"])
    page = f"/staff/orders/{order['id']}"
    assert f"An email was not sent. The mail server refuses the address ({answer[:3]})." in (
        staff.get(page).text
    )
    assert BUYER not in str(world.sql("SELECT error FROM jobs"))

    staff.fill_in(page, email="right@example.com")
    world.work()
    assert ([each["To"] for each in world.mail.messages], world.concerns()) == (
        ["right@example.com"],
        [],
    )


def test_a_corrected_address_gets_all_that_the_wrong_one_was_refused(world):
    world.mail.answers[BUYER] = NO_SUCH_USER
    order = world.buy(seats(2))
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    world.staff().fill_in(f"/staff/orders/{order['id']}", email="right@example.com")
    world.work()
    assert ([each.split()[1] for each in world.mail.subjects], world.concerns()) == (
        ["order", "refund"],
        [],
    )


def test_staff_can_give_up_on_an_address(world):
    world.mail.answers[BUYER] = NO_SUCH_USER
    order = world.buy(PACK)
    world.staff().act(f"/staff/orders/{order['id']}", "/unsent-mail")
    world.wait(HOUR)
    assert (world.mail.asked_for, world.concerns()) == ([BUYER], [])


def test_a_refused_address_that_a_stranger_typed_troubles_nobody(world):
    world.buy(PACK)
    world.mail.answers[BUYER] = NO_SUCH_USER
    world.visitor().fill_in("/account", email=BUYER)
    for _ in range(4):
        world.wait(MINUTE)
    assert (world.mail.asked_for, world.concerns()) == ([BUYER] * 2, [])


def test_no_email_is_given_up_because_the_server_is_down(world):
    world.configure(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    world.buy(PACK)
    world.sql("UPDATE jobs SET tries = 100")  # days pass
    world.wait(HOUR)
    world.configure()
    world.wait(HOUR)
    assert (len(world.mail.messages), world.concerns()) == (1, [])


def test_an_outage_uses_up_none_of_an_emails_tries(world):
    world.configure(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    world.buy(PACK)
    world.sql("UPDATE jobs SET tries = 100")
    world.wait(HOUR)
    world.configure()
    world.mail.answers[BUYER] = "450 4.2.0 Greylisted"
    world.wait(HOUR)
    world.mail.answers.clear()
    world.wait(HOUR)
    assert (world.mail.asked_for, len(world.mail.messages)) == ([BUYER] * 2, 1)


def test_a_stopping_worker_keeps_the_lease_of_an_email_that_it_is_sending(world, monkeypatch):
    sending, renewed, outcome = threading.Event(), threading.Event(), []

    def send_slowly():
        sending.set()
        worker._stopping.wait()
        for _ in range(2):  # the first renewal may have begun before the stop
            renewed.clear()
            outcome.append(renewed.wait(2))

    monkeypatch.setattr(jobs, "LEASE", timedelta(seconds=0.1))
    monkeypatch.setattr(worker, "_TICK_SECONDS", 0.01)
    monkeypatch.setattr(worker, "_stopping", threading.Event())
    monkeypatch.setattr(worker, "TASKS", [send_slowly])
    monkeypatch.setattr(worker, "renew_leases", renewed.set)
    ticker = worker.start(world.app)
    sending.wait()
    ticker.stop()
    assert outcome == [True, True]


def test_the_goodbye_is_not_waited_for_as_long_as_a_message(world, monkeypatch):
    monkeypatch.setattr(mail, "_TIMEOUT_TO_SIGN_IN", 0.5)
    waits, say_goodbye = [], smtplib.SMTP.quit
    monkeypatch.setattr(
        smtplib.SMTP, "quit", lambda it: (waits.append(it.sock.gettimeout()), say_goodbye(it))
    )
    world.buy(PACK)
    assert waits == [0.5]


def test_an_email_that_is_taken_without_an_answer_goes_twice_at_most(world):
    world.mail.hangs_up_at = "RCPT"  # an outage, whose tries do not count
    order, staff = world.buy(PACK), world.staff()
    for world.mail.hangs_up_at in ["RCPT"] * 2 + ["DATA"] * 4:
        world.wait(HOUR)
    assert [each["To"] for each in world.mail.messages].count(BUYER) == 2
    assert world.concerns() == ["mail"]
    for page in ("/staff", f"/staff/orders/{order['id']}"):
        assert "An email may not have arrived. The mail server" in staff.get(page).text


def test_an_email_with_no_order_that_is_given_up_leaves_the_overview(world):
    world.buy(PACK)
    world.mail.answers[BUYER] = "452 4.2.2 Mailbox full"
    world.visitor().fill_in("/account", email=BUYER)
    for _ in range(3):
        world.wait(MINUTE)
    assert world.concerns() == ["mail"]
    world.sql("UPDATE jobs SET tries = 100")
    world.wait(MINUTE)
    assert (world.mail.asked_for, world.concerns()) == ([BUYER] * 5, [])


def test_a_slow_answer_to_a_message_is_waited_for(world, monkeypatch):
    monkeypatch.setattr(mail, "_TIMEOUT_TO_SIGN_IN", 0.5)
    world.mail.seconds_each = 0.7
    world.buy(PACK)
    assert world.sql("SELECT state FROM jobs") == [("done",)]


def test_passes_do_not_wait_for_a_typesetter_that_cannot_run(world, monkeypatch, tmp_path):
    monkeypatch.setattr(pdf, "_typesetters", {})
    monkeypatch.setattr(pdf, "PROGRAM", tmp_path / "gone.py")
    order = world.buy(seats())
    for _ in range(2):
        assert world.mail.messages == []
        world.wait(10)
    [message] = world.mail.messages
    names = [each.get_filename() for each in message.iter_attachments()]
    assert f"pass-{order['passes'][0]}.png" in names
    assert not [name for name in names if name.endswith(".pdf")]
    with world.app.app_context():
        assert doctor.examine()["Receipts"].level == "fault"


@pytest.mark.parametrize(
    "answer",
    [
        "450 4.2.0 Greylisted",
        "554 5.7.1 Relay access denied",
        "530 Sign in first",
        "550 relay not permitted",
        "550 Sender verify failed",
        "550 5.1.0 Sender address rejected: User unknown",
    ],
)
def test_a_refusal_that_may_pass_or_is_about_our_own_account_is_tried_again(world, answer):
    world.mail.answers[BUYER] = answer
    world.buy(PACK)
    world.mail.answers.clear()
    world.wait(MINUTE)
    assert len(world.mail.messages) == 1


@pytest.mark.parametrize(
    "subject",
    [
        "Töpferkurs für Anfänger: bitte Schürze mitbringen, später gibt es Kaffee und Kuchen",
        "मिट्टी के बर्तन बनाने की कक्षा कल सुबह दस बजे शुरू होगी कृपया समय पर आएँ",
        "陶芸教室のお知らせ" * 10,
        "é " + "x" * 90,
        "=?utf-8?q?not_a_code?= stays as typed",
    ],
)
def test_a_header_is_folded_as_rfc_2047_asks_and_reads_as_it_was_typed(world, subject):
    name = "Atelier de céramique et de poterie près de l’église Saint-Éloi à Dunkerque"
    world.configure(mail_from=f"{name} <hello@shop.example>")
    world.buy(seats())
    world.staff().fill_in("/staff/dates/wheel-march/write", subject=subject, message="Hello")
    world.work()
    head = world.mail.sources[-1].partition(b"\r\n\r\n")[0].decode("ascii")
    assert max(map(len, re.findall(r"=\?\S+\?=", head))) <= 75
    assert max(len(line) for line in head.splitlines() if "=?" in line) <= 76
    raw = message_from_bytes(world.mail.sources[-1])
    assert [str(make_header(decode_header(raw[each]))) for each in ("Subject", "From")] == [
        subject,
        f"{name} <hello@shop.example>",
    ]
    assert world.mail.subjects[-1] == subject


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """One that this machine trusts."""
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return made


def buy_through(world, scheme, certificate):
    """Returns the logins and the subjects that a server with this certificate saw."""
    logins, context = [], ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)

    def sign_in(*details):
        logins.append(tuple(details[-1]))
        return AuthResult(success=True)

    tls = {}
    if certificate:
        certificate.configure_cert(context)
        tls = {"ssl_context" if scheme == "smtps" else "tls_context": context}
    with Mailbox(authenticator=sign_in, auth_require_tls=False, **tls) as server:
        world.configure(smtp_url=f"{scheme}://me%40shop:p%2Fw@127.0.0.1:{server.port}")
        world.buy(seats())
    return logins, server.subjects


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
def test_a_confirmation_goes_out_over_tls(world, authority, scheme):
    logins, [subject] = buy_through(world, scheme, authority.issue_cert("127.0.0.1"))
    assert (logins, "is confirmed" in subject) == ([(b"me@shop", b"p/w")], True)


@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
@pytest.mark.parametrize("fault", ["unknown authority", "another host", "no TLS"])
def test_neither_password_nor_mail_reaches_a_server_that_cannot_prove_itself(
    world, authority, scheme, fault
):
    certificates = {
        "unknown authority": trustme.CA().issue_cert("127.0.0.1"),
        "another host": authority.issue_cert("mail.example"),
        "no TLS": None,
    }
    assert buy_through(world, scheme, certificates[fault]) == ([], [])
    [(state, error)] = world.sql("SELECT state, error FROM jobs")
    assert (state, "certificate is not valid" in error) == ("waiting", fault != "no TLS")
