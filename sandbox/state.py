"""The parts of a running sandbox, and how its routes reach them."""

from flask import current_app

from sandbox.account import Account
from sandbox.courier import Courier, Post
from sandbox.front_desk import FrontDesk


class State:
    def __init__(self, webhook_secret: str, post: Post | None) -> None:
        self.courier = Courier(webhook_secret, post)
        self.account = Account(self.courier.accept)
        self.desk = FrontDesk(self.account)


def state() -> State:
    found: State = current_app.extensions["sandbox"]
    return found
