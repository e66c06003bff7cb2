"""A small app that sells through Holdfirst, and keeps its own record of who has what.

SHOP_URL=... SHOP_KEY=... SHOP_WEBHOOK_SECRET=... flask --app examples/sellers_app.py run
"""

import os
import threading

import requests
from flask import Flask, abort, redirect, request
from flask.typing import ResponseReturnValue
from standardwebhooks import Webhook, WebhookVerificationError

app = Flask(__name__)
API = f"{os.environ['SHOP_URL']}/api/v1"
KEY = {"Authorization": f"Bearer {os.environ['SHOP_KEY']}"}

access: dict[str, list[str]] = {}  # your database
one_at_a_time = threading.Lock()


@app.post("/users/<user>/buy/<product>")
def buy(user: str, product: str) -> ResponseReturnValue:
    """In a real app, the user comes from your own sign-in, and the country from your CDN."""
    order = {"items": [{"product": product}], "email": request.form["email"], "reference": user}
    order["country"] = request.headers.get("CF-IPCountry", "")
    answer = requests.post(f"{API}/checkouts", json=order, headers=KEY, timeout=30)
    if not answer.ok:  # such as a mistyped address
        return {"problem": answer.json()["message"]}, answer.status_code
    return redirect(answer.json()["checkout_url"] or answer.json()["url"], 303)


@app.post("/holdfirst")
def hear() -> ResponseReturnValue:
    try:
        event = Webhook(os.environ["SHOP_WEBHOOK_SECRET"]).verify(
            request.get_data(), dict(request.headers)
        )
    except WebhookVerificationError:
        abort(400)
    # Asking what they have now makes repeats, replays and second purchases all come out right.
    if user := event["data"]["reference"]:
        with one_at_a_time:
            answer = requests.get(
                f"{API}/entitlements", {"reference": user}, headers=KEY, timeout=5
            )
            answer.raise_for_status()
            access[user] = answer.json()["products"]
    return "", 204


@app.get("/users/<user>")
def has(user: str) -> list[str]:
    return access.get(user, [])
