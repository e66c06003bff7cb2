import threading

from playwright.sync_api import expect
from werkzeug import Response
from werkzeug.serving import make_server

from tests.support.browsing import inspect, press, sign_in


def test_a_purchase_a_download_a_refund_and_a_refused_download(tabs, demo):
    owner = sign_in(tabs, demo, "/staff/catalogue/products/verbal-pack/files")
    owner.get_by_label("Add a file").set_input_files(
        {"name": "papers.txt", "mimeType": "text/plain", "buffer": b"Paper one"}
    )
    press(owner, "Upload the file")
    inspect(owner, "staff-files")

    buyer = tabs.open("/products/verbal-pack")
    inspect(buyer, "product")
    press(buyer, "Buy")
    buyer.get_by_label("Email", exact=False).first.fill("download@example.com")
    press(buyer, "Pay £10")
    press(buyer, "United Kingdom")
    with buyer.expect_download() as download:
        buyer.get_by_role("link", name="Download papers.txt").click()
    assert download.value.path().read_bytes() == b"Paper one"
    inspect(buyer, "order-digital")
    buyer.get_by_role("link", name="Receipt").first.click()
    inspect(buyer, "receipt")

    owner.goto("/staff/orders?q=download@example.com")
    owner.locator("tbody a").first.click()
    owner.get_by_role("checkbox").check()
    press(owner, "Refund what is ticked")
    inspect(owner, "staff-refund")
    press(owner, "Refund £10")
    assert buyer.request.get(download.value.url).status == 404
    buyer.get_by_role("link", name="Back to the order").click()
    expect(buyer.get_by_role("heading", level=1)).to_have_text("This order was refunded")
    for path in ("nurture", "nurture/steps/new", "events", "privacy"):
        owner.goto(f"/staff/{path}")
        inspect(owner, f"staff-{path.replace('/', '-')}")


def as_nigeria(route):
    return route.fetch(headers={**route.request.headers, "Cookie": "demo_country=NG"})


def test_the_price_script_fills_in_a_page_of_another_origin(tabs, demo):
    html = f"""<link rel="icon" href="data:,">
        <script async src="{demo.url}/static/embed.js"></script>
        <p><b data-holdfirst-price="numerical-pack">?</b>
        <b data-holdfirst-seats="wheel-april">?</b> <b data-holdfirst-price="gone">kept</b>
        <b data-holdfirst-seats="gone">?</b></p>
        <div><s data-holdfirst-standard="numerical-pack">?</s> <i data-holdfirst-notice>?</i></div>
        <a href="{demo.url}/buy/numerical-pack">Buy</a>"""
    site = make_server("127.0.0.1", 0, Response(html, mimetype="text/html"), threaded=True)
    threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
    page = tabs.open(f"http://127.0.0.1:{site.port}/")
    expect(page.locator("p")).to_have_text(f"£15 {demo.api('/dates/wheel-april')['free']} kept 0")
    expect(page.locator("div")).to_have_text("IP Geolocation by DB-IP")
    # The script sends no cookie, so the demo is told the country beside it.
    page.route("**/embed/prices", lambda route: route.fulfill(response=as_nigeria(route)))
    page.reload()
    expect(page.locator("p")).to_contain_text("£6")
    expect(page.locator("div")).to_contain_text("£15 59% off in Nigeria, where a price is struck")
    page.get_by_role("link", name="Buy").click()
    expect(page.locator(".total")).to_contain_text("£15")
    site.shutdown()
