"""Staff prove who they are: with a password, and if they choose, a code from an authenticator."""

import secrets
from functools import cache

import pyotp
import sqlalchemy as sa
from werkzeug.security import check_password_hash, generate_password_hash

from gateways import clock
from models import Member, SignIn
from models.database import db, rows_changed, transaction
from rules.errors import invalid
from services import limits, sign_ins, timeline
from services.staff import team


def with_password(email: str, password: str, address: str, *, field: str = "password") -> Member:
    email = email.strip().lower()
    tries = (
        limits.SIGN_IN_TO_ACCOUNT_FROM_ADDRESS.on(f"{email} {address}"),
        limits.SIGN_IN_FROM_ADDRESS.on(address),
        limits.SIGN_IN_TO_ACCOUNT.on(email),
    )
    limits.spend(*tries)
    member = team.by_email(email)
    # A stranger's address takes as long to refuse as a wrong password does.
    matches = check_password_hash((member and member.password_hash) or _decoy_hash(), password)
    if not member or not matches:
        if field == "password":
            raise invalid(field, "That email address and password do not match.")
        raise invalid(field, "That password does not match.")
    limits.give_back(*tries)
    return member


def with_code(member: Member, code: str) -> None:
    """Also turns two-step sign-in on, if this is the first code."""
    limits.spend(limits.SECOND_STEP.on(member.email))
    step = _step_of(member, "".join(code.split()))
    unused = sa.update(Member).where(
        Member.id == member.id, sa.func.coalesce(Member.totp_step, 0) < step
    )
    with transaction(rereading=False):
        if not member.has_two_steps:
            timeline.note(member.label, "Turned on two-step sign-in")
        if not rows_changed(unused.values(totp_step=step)):
            raise invalid("code", "That code is wrong, or has been used. Try the next one.")
    limits.give_back(limits.SECOND_STEP.on(member.email))


def start(member: Member) -> SignIn:
    """For a member who has just proved who they are. A password changed meanwhile undoes that."""
    # Still as it was read for the proof, since the transactions in between do not reread it.
    proved_under = member.link_key
    with transaction():
        as_proved = sa.select(Member.id).where(Member.link_key == proved_under).with_for_update()
        if not db.session.scalar(as_proved):
            raise invalid("password", "That password has just been changed.")
        return sign_ins.start(member=member)


def prepare_two_steps(member: Member) -> None:
    with transaction():
        member.totp_secret = member.totp_secret or pyotp.random_base32()


def authenticator_link(member: Member, shop_name: str) -> str:
    return pyotp.TOTP(member.totp_secret or "").provisioning_uri(
        name=member.email, issuer_name=shop_name
    )


def end_two_steps(member: Member) -> None:
    with transaction():
        member.totp_secret = member.totp_step = None
        timeline.note(member.label, "Turned off two-step sign-in")


def _step_of(member: Member, code: str) -> int:
    """0 if it is no code of theirs. A step either way allows for a phone's clock."""
    if not member.totp_secret:
        return 0
    totp = pyotp.TOTP(member.totp_secret)
    now = totp.timecode(clock.now())
    matching = (
        step
        for step in (now - 1, now, now + 1)
        if pyotp.utils.strings_equal(totp.generate_otp(step), code)
    )
    return max(matching, default=0)


@cache
def _decoy_hash() -> str:
    return generate_password_hash(secrets.token_urlsafe())
