"""The parts of a running sandbox, and how its routes reach them."""

from flask import current_app

from sandbox.account import Account, LiveAccount
from sandbox.courier import Courier, Post
from sandbox.front_desk import FrontDesk


class State:
    def __init__(self, webhook_secret: str, post: Post | None) -> None:
        self.courier = Courier(webhook_secret, post)
        self.account = Account(self.courier.accept)
        self.live_account = LiveAccount(self.account)
        self.desk = FrontDesk(self.account)

    def account_with(self, object_id: str) -> Account:
        """Pages and controls have no key, so their object says which mode they are in."""
        return self.live_account if object_id in self.live_account.objects else self.account


def state() -> State:
    found: State = current_app.extensions["sandbox"]
    return found
