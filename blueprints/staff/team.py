"""Staff members."""

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop_if_any
from blueprints.staff.access import actor, back, check_password, me
from models.access import Role
from rules.errors import invalid
from services.staff import team

blueprint = Blueprint("team", __name__)


class RoleForm(forms.Form):
    role = fields.Choice("Role", choices={role.value: role.capitalize() for role in Role})


class InvitationForm(RoleForm, forms.EmailForm, forms.NameForm, forms.ProofForm):
    pass


@blueprint.route("/team", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    shop = shop_if_any()
    roles = [role for role in Role if role is not Role.DOOR or (shop and shop.has_classes)]
    form = InvitationForm(role=roles[0])
    form.role.choices = {role.value: role.capitalize() for role in roles}
    with form.answering():
        if form.validate_on_submit():
            if form.role.data == Role.OWNER:
                _require_password(form)
            team.add(form.email.data, Role(form.role.data), actor(), name=form.name.data or None)
            message = f"An invitation is on its way to {form.email.data}."
            return done(message, url_for(".page"), sends_mail=True)
    return form.page("staff/team.html", members=team.members(), roles=roles)


@blueprint.post("/team/<id:member_id>/role")
def change_role(member_id: int) -> ResponseReturnValue:
    (form := RoleForm()).require_valid()
    member, role = team.get(member_id), Role(form.role.data)
    if role is Role.OWNER and member.role is not role:
        url = url_for(".make_owner", member_id=member_id)
        return ("", 204, {"HX-Redirect": url}) if htmx_request.htmx else redirect(url, 303)
    team.change_role(member, role, actor())
    return back(f"{member.email} now has the {member.role} role.")


@blueprint.route("/team/<id:member_id>/owner", methods=["GET", "POST"])
def make_owner(member_id: int) -> ResponseReturnValue:
    member, form = team.get(member_id), forms.ProofForm()
    with form.answering():
        if form.validate_on_submit():
            _require_password(form)
            team.change_role(member, Role.OWNER, actor())
            return done(f"{member.email} is now an owner.", url_for(".page"))
    return form.page("staff/new_owner.html", member=member)


def _require_password(form: forms.ProofForm) -> None:
    """Otherwise anyone at an owner's open browser could become one, and change the Stripe key."""
    if not form.proof.data:
        raise invalid("proof", "Give your password to add an owner.")
    check_password(me().email, form.proof)


@blueprint.post("/team/<id:member_id>/reset")
def reset(member_id: int) -> ResponseReturnValue:
    team.start_over(team.get(member_id), actor())
    return back("They are signed out, and a new invitation is on its way.", sends_mail=True)


@blueprint.post("/team/<id:member_id>/remove")
def remove(member_id: int) -> ResponseReturnValue:
    team.remove(team.get(member_id), actor())
    return back("They are removed, and signed out.")
