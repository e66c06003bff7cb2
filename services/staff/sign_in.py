"""Staff prove who they are: with a password, and if they choose, a code from an authenticator."""

import secrets
from datetime import timedelta
from functools import cache

import pyotp
import sqlalchemy as sa
from werkzeug.security import check_password_hash, generate_password_hash

from gateways import clock
from models import SignIn, StaffMember
from models.database import db, rows_changed, transaction
from rules.emails import normalised
from rules.errors import invalid
from services import limits, sign_ins, timeline, tokens
from services.staff import recovery_codes, team

MARK_LASTS = timedelta(days=365)


def with_password(
    email: str, password: str, network: str, browser_mark: str, *, field: str = "password"
) -> StaffMember:
    """`browser_mark` is what `mark_for_browser` gave this browser, if anything."""
    member = team.by_email(email)
    # Guesses are counted by a key that changes with the password, so a reset clears the count.
    account = member.link_key if member else normalised(email)
    tries = _count_a_guess(account, network, browser_mark)
    # The decoy makes an unknown email take as long to refuse as a wrong password does.
    matches = check_password_hash((member and member.password_hash) or _decoy_hash(), password)
    if not member or not matches:
        if field == "password":
            raise invalid(field, "That email address and password do not match.")
        raise invalid(field, "That password does not match.")
    limits.uncount(*tries)
    return member


def mark_for_browser(member: StaffMember) -> str:
    """A token for a browser in which they have signed in.

    Others' wrong guesses cannot lock it out.
    """
    return tokens.make(f"browser of {member.link_key}", secrets.token_urlsafe(12), MARK_LASTS)


def _count_a_guess(account: str, network: str, browser_mark: str) -> list[limits.Try]:
    if known := tokens.read(f"browser of {account}", browser_mark):
        limits.spend(own := limits.SIGN_IN_FROM_KNOWN_BROWSER.on(known))
        return [own]
    tries = [
        limits.SIGN_IN_TO_ACCOUNT_FROM_NETWORK.on(f"{account} {network}"),
        limits.SIGN_IN_FROM_NETWORK.on(network),
    ]
    limits.spend(*tries)
    tries.append(overall := limits.SIGN_IN_BEFORE_SIEGE.on(account))
    if not limits.allows(overall):
        # Many are guessing. Each network gets one try, which is all that its owner needs.
        last_chance = (
            limits.SIGN_IN_FROM_NETWORK_IN_SIEGE.on(f"{account} {network}"),
            limits.SIGN_IN_IN_SIEGE.on(account),
        )
        limits.spend(*last_chance)
        tries += last_chance
    return tries


def with_code(member: StaffMember, code: str) -> None:
    """Also turns two-step sign-in on, if this is the first code."""
    limits.spend(guess := limits.SECOND_STEP.on(member.totp_secret or member.email))
    step = _step_of(member, "".join(code.split()))
    unused = sa.update(StaffMember).where(
        StaffMember.id == member.id, sa.func.coalesce(StaffMember.totp_step, 0) < step
    )
    with transaction(rereading=False):
        if not member.has_two_steps:
            timeline.note(member.actor, "Turned on two-step sign-in")
        if not rows_changed(unused.values(totp_step=step)):
            raise invalid("code", "That code is wrong, or has been used. Try the next one.")
    limits.uncount(guess)


def start(member: StaffMember) -> SignIn:
    """Sign in a member who has just proved who they are, unless their password changed since."""
    # This is still the key that the proof used, since the transactions in between do not reread it.
    proved_under = member.link_key
    with transaction():
        as_proved = (
            sa.select(StaffMember.id).where(StaffMember.link_key == proved_under).with_for_update()
        )
        if not db.session.scalar(as_proved):
            raise invalid("password", "That password has just been changed.")
        return sign_ins.start(member=member)


def prepare_two_steps(member: StaffMember) -> None:
    with transaction():
        member.totp_secret = member.totp_secret or pyotp.random_base32()


def authenticator_link(member: StaffMember, shop_name: str) -> str:
    return pyotp.TOTP(member.totp_secret or "").provisioning_uri(
        name=member.email, issuer_name=shop_name
    )


def end_two_steps(member: StaffMember) -> None:
    with transaction():
        member.totp_secret = member.totp_step = None
        recovery_codes.end_all(member)
        timeline.note(member.actor, "Turned off two-step sign-in")


def _step_of(member: StaffMember, code: str) -> int:
    """The time step that the code is for, or 0 if it is wrong.

    A phone's clock may be a step out.
    """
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
