"""`holdfirst doctor`, as a page."""

from flask import Blueprint, render_template

from services.upkeep.doctor import examine

blueprint = Blueprint("doctor", __name__)


@blueprint.get("/doctor")
def page() -> str:
    return render_template("staff/doctor.html", findings=examine())
