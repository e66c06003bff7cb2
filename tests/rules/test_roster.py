"""The shop and a phone with no signal must sort a booking's arrivals alike."""

import json
import subprocess
from itertools import product

from rules import roster
from tests.support.world import ROOT

SORT_EACH_CASE = """
import { readFileSync } from "node:fs";
const sorted = JSON.parse(readFileSync(0)).map(({ seats, arrivals }) => {
  const found = sortArrivals(seats.map((id) => ({ id })), arrivals);
  return { ...found, named: [...found.named] };
});
console.log(JSON.stringify(sorted));
"""


def by_the_phone(cases):
    script = (ROOT / "static/js/door/roster.js").read_text() + SORT_EACH_CASE
    command = ["node", "--input-type=module", "--eval", script]
    return json.loads(subprocess.check_output(command, input=json.dumps(cases), text=True))


def by_the_shop(seats, arrivals):
    found = roster.sort(seats, [(each["seat"], each) for each in arrivals])
    return vars(found) | {
        "named": [list(pair) for pair in found.named.items()],
        "toCome": len(seats) - len(found.named) - len(found.counted),
    }


def test_the_phone_sorts_every_few_arrivals_as_the_shop_does():
    cases = [
        {"seats": seats, "arrivals": [{"key": n, "seat": seat} for n, seat in enumerate(came)]}
        for seats in ([], [1], [1, 2], [1, 2, 3])
        for how_many in range(5)
        for came in product([None, 1, 2, 3], repeat=how_many)
    ]
    expected = [by_the_shop(**case) for case in cases]
    assert any(all(each[group] for group in vars(roster.Sorted())) for each in expected)
    assert by_the_phone(cases) == expected
