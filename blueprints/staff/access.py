"""Who is signed in, and what they may open."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, abort, after_this_request, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user
from htmx_flask import request as htmx_request
from werkzeug.wrappers import Response
from wtforms import PasswordField

from blueprints import visitor
from blueprints.answers import done, not_done
from blueprints.errors import is_from_a_program, refusal
from blueprints.layout import shop_if_any
from gateways import clock
from models import StaffMember
from models.access import Role
from rules.actors import Actor
from rules.errors import NotSetUp, ShopError
from rules.return_urls import is_local_path
from services import sign_ins
from services.context import accounts, settings
from services.staff import sign_in

_MARK_COOKIE = "holdfirst_known"

logins = LoginManager()
logins.session_protection = None  # it would sign a phone out whenever it changes network


@dataclass
class _Login(UserMixin):  # type: ignore[misc]
    id: str  # the secret of its row in sign_ins
    member: StaffMember


def _load(secret: str) -> _Login | None:
    found = sign_ins.find(secret)
    return _Login(secret, found.member) if found and found.member else None


logins.user_loader(_load)


def let_in(member: StaffMember) -> None:
    login_user(_Login(sign_in.start(member).secret, member))
    mark_browser(member)


def mark_browser(member: StaffMember) -> None:
    """Note that they have signed in here, in a cookie of its own that outlasts signing out."""
    mark = sign_in.mark_for_browser(member)

    @after_this_request
    def set_cookie(response: Response) -> Response:
        response.set_cookie(
            _MARK_COOKIE,
            mark,
            sign_in.MARK_LASTS,
            path="/staff",
            secure=settings().https,
            httponly=True,
            samesite="Lax",
        )
        return response


def check_password(email: str, field: PasswordField) -> StaffMember:
    network, mark = visitor.network_digest(), request.cookies.get(_MARK_COOKIE, "")
    return sign_in.with_password(email, field.data or "", network, mark, field=field.name)


def me() -> StaffMember:
    member: StaffMember = current_user.member
    return member


def actor() -> Actor:
    return me().actor


def home() -> str:
    return url_for("staff.overview.page" if me().role.covers(Role.STAFF) else "door.pages.dates")


def guard(area: Blueprint, least: Role) -> None:
    @area.before_request
    def require_role() -> ResponseReturnValue | None:
        if not current_user.is_authenticated:
            return _to_sign_in()
        if me().role.covers(least):
            return None
        if not htmx_request.htmx:
            abort(403)
        # The page was open before their role changed.
        flash(f"Your role is now {me().role}, which does not open that page.", "problem")
        return "", 204, {"HX-Redirect": home()}

    area.context_processor(_for_templates)
    area.register_error_handler(ShopError, _tell_staff)


def back(message: str | None = None, *, sends_mail: bool = False) -> Response:
    """Redirect to the page that the button was on, with its search and filters."""
    url = _came_from() or home()
    return done(message, url, sends_mail=sends_mail) if message else redirect(url, 303)


def back_with_problem(message: str) -> Response:
    return not_done(message, _came_from() or home())


def _came_from() -> str | None:
    path = urlsplit(request.referrer or "")._replace(scheme="", netloc="").geturl()
    return path if is_local_path(path) else None


def _to_sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        flash("You had been signed out, so that was not done. Sign in, and try again.", "problem")
    plain_page = request.method == "GET" and not htmx_request.htmx
    url = url_for(
        "staff.sign_in.page", next=request.full_path.rstrip("?") if plain_page else _came_from()
    )
    # HTMX would follow a plain redirect, and swap the sign-in page into a table.
    return ("", 401, {"HX-Redirect": url}) if htmx_request.htmx else redirect(url, 303)


logins.unauthorized_handler(_to_sign_in)


def _tell_staff(error: ShopError) -> ResponseReturnValue:
    if is_from_a_program():
        return refusal(error)
    if request.method == "POST":
        return back_with_problem(str(error))
    if isinstance(error, NotSetUp):
        return not_done("Set up the shop first.", home())
    return refusal(error)


def _for_templates() -> dict[str, Any]:
    return {
        "me": me() if current_user.is_authenticated else None,  # an error page can be anyone's
        "Role": Role,
        "shop": shop_if_any(),
        "now": clock.now(),
        "test_mode": not accounts().live,
        "fragment": bool(htmx_request.htmx),
    }
