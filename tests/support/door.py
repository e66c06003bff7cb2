"""A phone at the door, making the calls that its script does."""

import secrets


class Phone:
    def __init__(self, world, ref="wheel-march", email=None):
        self.browser, self.ref = world.staff("door", email), ref
        self.headers = {"X-CSRFToken": self.browser.get("/door").value("csrf_token")}

    def post(self, path, **body):
        return self.browser.client.post(f"/door/{self.ref}/{path}", json=body, headers=self.headers)

    def get(self, path, **headers):
        headers |= {"Content-Type": "application/json", "HX-Request": "true"}
        return self.browser.client.get(f"/door/{self.ref}/{path}", headers=headers)

    def party(self, order):
        return next(each for each in self.get("list").json["parties"] if each["id"] == order["id"])

    def seats(self, order):
        return [seat["id"] for seat in self.party(order)["seats"]]

    def scan(self, code):
        return self.post("scan", id=secrets.token_hex(4), code=code).json["answer"]

    def admit(self, order, *seats, id=None):
        tap = {"id": id or secrets.token_hex(4), "party": order["id"], "seats": seats}
        return self.post("admit", **tap).json["answer"]

    def sync(self, *actions):
        answer = self.post("sync", actions=actions)
        assert answer.status_code == 200, answer.json
        return answer.json["parties"]

    def undo(self, order, place=0):
        return self.sync(undone(order, self.party(order)["arrivals"][place]["key"]))


def tapped(order, *seats, ago=0):
    return {"id": secrets.token_hex(4), "party": order["id"], "seats": seats, "age": ago * 1000}


def undone(order, key):
    return {"party": order["id"], "undoes": key, "age": 0}
