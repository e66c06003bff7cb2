import time
from concurrent.futures import ThreadPoolExecutor

from jinja2 import FunctionLoader

from blueprints.tuned_flask import TunedFlask


def test_requests_that_come_together_compile_a_page_once():
    loaded = []

    def load_slowly(name):
        loaded.append(name)
        time.sleep(0.05)
        return "{{ 1 + 1 }}"

    app = TunedFlask(__name__)
    app.jinja_loader = FunctionLoader(load_slowly)
    with ThreadPoolExecutor(8) as threads:
        pages = [each.render() for each in threads.map(app.jinja_env.get_template, ["page"] * 8)]
    assert (pages, loaded) == (["2"] * 8, ["page"])
