"""Staff members and API keys."""

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.staff.access import actor, back
from models.access import Role
from rules.emails import Email
from rules.text import Name
from services.staff import api_keys, team

blueprint = Blueprint("team", __name__)


class RoleForm(forms.Form):
    role: Role


class InvitationForm(RoleForm):
    email: Email
    name: Name | None = None


@blueprint.route("/team", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(InvitationForm)
            team.add(form.email, form.role, actor(), name=form.name)
            flash(f"An invitation is on its way to {form.email}.", "done")
            return redirect(url_for(".page"), 303)
    return forms.page("staff/team.html", members=team.members())


@blueprint.post("/team/<id:member_id>/role")
def change_role(member_id: int) -> ResponseReturnValue:
    team.change_role(team.get(member_id), forms.read(RoleForm).role, actor())
    return back("The role is changed.")


@blueprint.post("/team/<id:member_id>/reset")
def reset(member_id: int) -> ResponseReturnValue:
    team.start_over(team.get(member_id), actor())
    return back("They are signed out, and a new invitation is on its way.")


@blueprint.post("/team/<id:member_id>/remove")
def remove(member_id: int) -> ResponseReturnValue:
    team.remove(team.get(member_id), actor())
    return back("They are removed, and signed out.")


@blueprint.route("/keys", methods=["GET", "POST"])
def keys() -> ResponseReturnValue:
    new_key = None
    with forms.showing_problems():
        if forms.is_posted():
            new_key = api_keys.create(forms.filled_in().get("name", ""), actor())
    return forms.page("staff/keys.html", keys=api_keys.in_use(), new_key=new_key)


@blueprint.post("/keys/<id:key_id>/revoke")
def revoke_key(key_id: int) -> ResponseReturnValue:
    api_keys.revoke(key_id, actor())
    return back("The key no longer works.")
