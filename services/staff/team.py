"""Who is on the staff, and their passwords."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError
from werkzeug.security import generate_password_hash

from gateways import clock
from models import StaffMember
from models.access import Role
from models.database import db, lock_name, transaction
from models.jobs import JobKind
from rules.actors import Actor
from rules.emails import normalised
from rules.errors import Invalid, NotFound, invalid
from services import jobs, limits, sign_ins, timeline, tokens
from services.context import absolute_url
from services.staff import recovery_codes

_SHORTEST_PASSWORD, _LONGEST_PASSWORD = 8, 200
_INVITATION_LASTS, _RESET_LASTS = timedelta(days=7), timedelta(hours=1)
_TO_RESET = "reset a password"


def members() -> Sequence[StaffMember]:
    return db.session.scalars(sa.select(StaffMember).order_by(StaffMember.id)).all()


def by_email(email: str) -> StaffMember | None:
    return db.session.scalar(sa.select(StaffMember).where(StaffMember.email == normalised(email)))


def by_link_key(key: str) -> StaffMember | None:
    return db.session.scalar(sa.select(StaffMember).where(StaffMember.link_key == key))


def get(member_id: int) -> StaffMember:
    if (member := db.session.get(StaffMember, member_id)) is None:
        raise NotFound("They are no longer on the staff.")
    return member


def has_owner() -> bool:
    return bool(db.session.scalar(sa.select(sa.exists().where(StaffMember.role == Role.OWNER))))


def add(
    email: str,
    role: Role,
    actor: Actor,
    *,
    name: str | None = None,
    password: str | None = None,
    is_first: bool = False,
) -> StaffMember:
    """With no password, they are sent an invitation. `is_first` refuses if there is an owner."""
    member = StaffMember(
        email=email, name=name, role=role, link_key=_new_key(), created_at=clock.now()
    )
    member.password_hash = None if password is None else _hashed(password)
    try:
        with transaction():
            if is_first:
                lock_name("first owner")
                if has_owner():
                    raise Invalid("This shop has just been given an owner. Sign in instead.")
            db.session.add(member)
            db.session.flush()
            timeline.note(actor, f"Added {email} as {role}")
            if password is None:
                jobs.enqueue(JobKind.MAIL_PASSWORD, member.id, occasion=member.link_key)
    except IntegrityError:
        raise invalid("email", f"{email} is already on the staff.") from None
    return member


def change_role(member: StaffMember, role: Role, actor: Actor) -> None:
    with transaction():
        if role is not Role.OWNER:
            _require_another_owner(member)
        member.role = role
        if not member.may_see_sales:
            member.wants_sale_mail, member.next_summary_from = False, None
        timeline.note(actor, f"Gave {member.email} the {role} role")


def remove(member: StaffMember, actor: Actor) -> None:
    with transaction():
        _require_another_owner(member)
        timeline.note(actor, f"Removed {member.email}")
        db.session.delete(member)


def start_over(member: StaffMember, actor: Actor) -> None:
    """For someone who has lost their authenticator: sign them out, and invite them again."""
    with transaction():
        member.password_hash = member.totp_secret = member.totp_step = None
        recovery_codes.end_all(member)
        _sign_out_everywhere(member)
        jobs.enqueue(JobKind.MAIL_PASSWORD, member.id, occasion=member.link_key)
        timeline.note(actor, f"Reset the sign-in of {member.email}")


def ask_for_reset(email: str, browser: str) -> None:
    """Answers alike whether or not the address is on the staff."""
    limits.spend_on_link(_TO_RESET, email, browser)
    with transaction():
        if member := by_email(email):
            jobs.enqueue(
                JobKind.MAIL_PASSWORD,
                member.id,
                occasion=f"{jobs.this_minute()}:{member.link_key[:8]}",
            )


def password_link(member: StaffMember) -> str:
    lasts = _RESET_LASTS if member.password_hash else _INVITATION_LASTS
    return absolute_url(f"/staff/password/{tokens.make('password', member.link_key, lasts)}")


def by_password_link(token: str) -> StaffMember:
    if (member := by_link_key(tokens.read("password", token) or "")) is None:
        raise NotFound(
            "This link has been used, or has expired. Ask for a new one from the sign-in page."
        )
    return member


def set_password(member: StaffMember, password: str) -> None:
    hashed = _hashed(password)
    with transaction():
        member.password_hash = hashed
        _sign_out_everywhere(member)
        timeline.note(member.actor, "Changed their password")


def _sign_out_everywhere(member: StaffMember) -> None:
    """Every link that they have been sent ends too."""
    member.link_key = _new_key()
    sign_ins.end_all(member)
    limits.allow_mail_again(_TO_RESET, member.email)


def _require_another_owner(member: StaffMember) -> None:
    # Locked, so that two owners cannot remove each other at once.
    owners = (
        sa.select(StaffMember)
        .where(StaffMember.role == Role.OWNER)
        .order_by(StaffMember.id)
        .with_for_update()
    )
    others = [
        each for each in db.session.scalars(owners) if each is not member and each.password_hash
    ]
    if member.role is Role.OWNER and not others:
        raise Invalid("The shop needs an owner who can sign in. Add another first.")


def _hashed(password: str) -> str:
    if not _SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise invalid(
            "password", f"Use from {_SHORTEST_PASSWORD} to {_LONGEST_PASSWORD} characters."
        )
    return generate_password_hash(password)


def _new_key() -> str:
    return secrets.token_urlsafe(18)
