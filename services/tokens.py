"""Signed tokens for emailed links. Nothing is stored, so a leaked database gives none away."""

from datetime import timedelta

from flask import current_app
from itsdangerous import BadData, URLSafeSerializer

from gateways import clock


def make(purpose: str, value: str, lasts: timedelta | None) -> str:
    expires = int((clock.now() + lasts).timestamp()) if lasts else None
    return _signer(purpose).dumps([value, expires])


def read(purpose: str, token: str) -> str | None:
    try:
        value, expires = _signer(purpose).loads(token)
    except BadData:
        return None
    return str(value) if expires is None or clock.now().timestamp() < expires else None


def _signer(purpose: str) -> URLSafeSerializer:
    return URLSafeSerializer(current_app.config["SECRET_KEY"], salt=purpose)
