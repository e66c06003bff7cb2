import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from werkzeug import Response
from werkzeug.serving import make_server

from rules.language import PSEUDO
from tests.support.browsing import Tabs, inspect, press
from tests.support.clients import seats
from tests.support.languages import escaped, offer
from tests.support.signal import buffered
from tests.support.timetable import WEEK, a_class, timetable

NARROW = {"width": 320, "height": 640}


@contextmanager
def served(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def world(world):
    world.load(timetable())
    world.buy(seats(4, "glaze-mon"), seats(1, "throw-wed"))
    with served(buffered(world.app)) as world.url:
        world.configure(public_url=world.url)
        yield world


def test_the_schedule_is_filtered_without_scripts_and_staff_allow_a_clash(browser, world):
    world.load({"products": {"raku": a_class("Raku", ("raku-1", "03-27T17:00"), venue="Yard")}})
    with Tabs(browser, world.url) as tabs:
        page = tabs.open(f"/schedule?week={WEEK}", java_script_enabled=False, viewport=NARROW)
        page.get_by_label("Teacher", exact=True).select_option("Ravi")
        press(page, "Show")
        expect(page.locator(".day li")).to_have_count(2)
        page = tabs.open(f"/schedule?week={WEEK}")
        inspect(page, "schedule")

        cookie = {"name": "holdfirst", "value": world.staff("staff").cookie("holdfirst").value}
        page.context.add_cookies([cookie | {"url": world.url}])
        page.goto(f"/staff/week?day={WEEK}")
        inspect(page, "staff-week")
        assert len({day.bounding_box()["y"] for day in page.locator(".week h3").all()}) == 1
        press(page, "Allow it for any class at Yard")
        expect(page.locator("#allowed")).to_contain_text("Yard: any classes at once")
        expect(page.locator(".clashes")).to_have_count(0)


def test_another_site_shows_a_timetable_and_buy_buttons(browser, world):
    offer(world, PSEUDO)
    world.load(
        {"products": {"odd": a_class("<img src=x>", ("odd-1", "03-26T10:00"), teacher="Ravi")}}
    )
    html = f"""<!doctype html><html lang="en-GB"><title>A studio</title>
        <script async src="{world.url}/static/embed.js"></script>
        <main><h1>Classes</h1>
        <div id="ravi" data-holdfirst-timetable data-holdfirst-teacher="ravi"
          data-holdfirst-limit="3">Ours</div>
        <div id="none" data-holdfirst-timetable="retired">Ours</div>
        <p><a id="own" data-holdfirst-buy="numerical-pack" href="/?utm_source=site">Ours</a></p>
        <p id="held" data-holdfirst-buy="glazing">Ours</p>
        <p id="gone" data-holdfirst-buy="constructor">Ours</p></main>"""
    site = Response(html, mimetype="text/html")
    site.headers["Content-Security-Policy"] = "style-src 'none'"
    with served(site) as url, Tabs(browser, url) as tabs:
        page = tabs.open()
        rows = page.locator("#ravi li")
        expect(rows.locator("strong")).to_have_text(["Glazing", "<img src=x>", "Throwing"])
        expect(page.locator("#none")).to_contain_text("No dates are open")
        expect(page.locator("#held a")).to_have_text("Book Glazing for £20")
        expect(page.locator("#held a")).to_have_css("border-top-width", "2px")
        expect(page.locator("#gone")).to_have_text("Ours")
        assert page.locator("#own").get_attribute("href").endswith("?lang=en&utm_source=site")
        rows.last.get_by_role("link", name="Book").press("Enter")
        expect(page.locator(".total")).to_contain_text("£20")

        site.set_data(html.replace("en-GB", PSEUDO))
        del site.headers["Content-Security-Policy"]
        page = tabs.open()
        expect(page.locator("#ravi")).to_have_attribute("lang", PSEUDO)
        assert escaped(page.locator("#ravi li").last.inner_text(), "Throwing Yard Ravi") == []
        page.add_style_tag(content="body { font-family: var(--system) }")
        inspect(page, "embedded")

        page.route("**/embed/*", lambda route: route.abort())
        with page.expect_event("pageerror"):
            page.reload()
        expect(page.locator("#ravi, #none, #own, #held")).to_have_text(["Ours"] * 4)
        assert all("Failed to" in line for line in tabs.console)
        page.close()
        tabs.console.clear()
