"""The staff dashboard. Each area is guarded here, by the least role that may open it."""

from flask import Blueprint

from blueprints.staff import (
    access,
    arrangement,
    bookings,
    books,
    brand,
    catalogue,
    codes,
    credits,
    customers,
    dates,
    doctor,
    events,
    files,
    funnel,
    gallery,
    gift_cards,
    holds,
    imports,
    keys,
    member_prices,
    members,
    news,
    nurture,
    order,
    orders,
    overview,
    pages,
    parity,
    privacy,
    profile,
    refusals,
    set_up,
    sign_in,
    studio,
    teachers,
    team,
    translations,
    variants,
    week,
)
from models.access import Role

blueprint = Blueprint("staff", __name__, url_prefix="/staff")
blueprint.record_once(lambda state: access.logins.init_app(state.app, add_context_processor=False))
blueprint.register_blueprint(sign_in.blueprint)

_AREAS = {
    Role.DOOR: (profile,),
    Role.STAFF: (
        overview,
        funnel,
        holds,
        refusals,
        codes,
        gift_cards,
        credits,
        customers,
        news,
        dates,
        week,
        teachers,
        events,
        imports,
        members,
        orders,
        order,
        bookings,
        studio,
    ),
    Role.OWNER: (
        books,
        catalogue,
        files,
        member_prices,
        nurture,
        parity,
        privacy,
        team,
        keys,
        variants,
        arrangement,
        brand,
        gallery,
        pages,
        translations,
        set_up,
        doctor,
    ),
}

for role, areas in _AREAS.items():
    for area in areas:
        access.guard(area.blueprint, role)
        blueprint.register_blueprint(area.blueprint)
