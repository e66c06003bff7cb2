"""The application factory. Wiring only."""

from datetime import timedelta

from flask import Flask
from htmx_flask import Htmx

from blueprints import (
    answers,
    api,
    capacity,
    compression,
    door,
    errors,
    first_owner,
    guards,
    health,
    languages,
    layout,
    shop,
    staff,
    webhooks,
)
from blueprints.tuned_flask import TunedFlask
from models import database
from services import context
from settings import Settings

_AREAS = (layout, errors, *shop.AREAS, webhooks, api, staff, first_owner, door, health, compression)


def create_app(settings: Settings | None = None) -> Flask:
    settings = settings or Settings.from_environment()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    app = TunedFlask(__name__)
    app.config.update(
        SECRET_KEY=settings.signing_key(),
        SESSION_COOKIE_NAME="holdfirst",
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        # Re-sending an unchanged cookie would let a slow poll overwrite a newer cart.
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    context.install(app, settings)
    database.connect(app, settings.database)
    Htmx(app)
    app.before_request(health.begin_request)  # first, so that a refused request has an id too
    languages.install(app)
    capacity.install(app)
    guards.install(app, settings)
    answers.install(app)
    for area in _AREAS:
        app.register_blueprint(area.blueprint)
    return app
