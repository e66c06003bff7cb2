"""Encrypts text with a key that is derived from the shop's own."""

import base64
import hmac
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def seal(text: str, shop_key: str, purpose: str) -> str:
    return _cipher(shop_key, purpose).encrypt(text.encode()).decode()


def unseal(sealed: str, shop_key: str, purpose: str) -> str | None:
    """None if it was sealed with another key or for another purpose, or has been altered."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(shop_key, purpose).decrypt(sealed.encode()).decode()
    except InvalidToken:
        return None


def _cipher(shop_key: str, purpose: str) -> "Fernet":
    from cryptography.fernet import Fernet  # a shop that stores no secret need not load it

    key = hmac.digest(shop_key.encode(), f"sealing {purpose}".encode(), "sha256")
    return Fernet(base64.urlsafe_b64encode(key))
