"""API keys."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints import fields, forms
from blueprints.staff.access import actor, back
from rules.errors import invalid
from services.staff import api_keys

blueprint = Blueprint("keys", __name__, url_prefix="/keys")


class KeyForm(forms.Form):
    name = fields.Text("What it is for", required=True)


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    """A new key is shown in the answer itself, since it is not kept."""
    form, new_key = KeyForm(), None
    with form.answering():
        if form.validate_on_submit():
            if any(key.name == form.name.data for key in api_keys.in_use()):
                raise invalid("name", "There is a key with this name. If it is lost, revoke it.")
            new_key, form = api_keys.create(form.name.data, actor()), KeyForm(sent=False)
    return form.page("staff/keys.html", keys=api_keys.in_use(), new_key=new_key)


@blueprint.post("/<id:key_id>/revoke")
def revoke_key(key_id: int) -> ResponseReturnValue:
    api_keys.revoke(key_id, actor())
    return back("The key no longer works.")
