from io import BytesIO

from PIL import Image
from playwright.sync_api import expect

from rules.qr import qr_png
from tests.support.browsing import CHROMIUM_FLAGS, PHONE, Tabs, go_back, inspect, press, sign_in
from tests.support.world import ROOT

DOOR = "/door/interview-march"


def free_passes(demo, *names):
    code = demo.api("/codes", {"percent": 100})["code"]
    items = [{"date": "interview-march", "seats": len(names), "names": names}]
    return demo.api("/checkouts", {"items": items, "email": "door@example.com", "code": code})[
        "passes"
    ]


def film(path, *scenes):
    """A video for Chromium's fake camera: two seconds of each QR code, or of nothing."""
    with path.open("wb") as video:
        video.write(b"YUV4MPEG2 W640 H480 F5:1 Ip A1:1 C420jpeg\n")
        for text in scenes:
            frame = Image.new("L", (640, 480), 200)
            if text:
                frame.paste(
                    Image.open(BytesIO(qr_png(text))).convert("L").resize((260, 260)), (190, 110)
                )
            video.write((b"FRAME\n" + frame.tobytes() + b"\x80" * (640 * 240)) * 10)


def test_the_camera_reads_junk_then_a_real_pass_then_the_same_again(
    playwright, chromium, demo, tmp_path
):
    [code] = free_passes(demo, "Camera Guest")
    film(tmp_path / "camera.y4m", "junk", code, None, None, code)
    camera = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={tmp_path}/camera.y4m",
    ]
    with (
        playwright.chromium.launch(
            executable_path=chromium, args=CHROMIUM_FLAGS + camera
        ) as browser,
        Tabs(browser, demo.url) as tabs,
    ):
        page = sign_in(tabs, demo, DOOR, "Door login", viewport=PHONE)
        page.evaluate("""() => {
            window.answers = [];
            navigator.vibrate = (pattern) => {
                const shown = document.querySelector('.answer');
                const colour = getComputedStyle(shown).backgroundColor;
                answers.push([shown.dataset.result, colour, pattern.join()]);
            };
        }""")
        press(page, "Start the camera")
        expect(page.locator("#answer")).to_contain_text("Already in at", timeout=40_000)
        first_three = page.evaluate("answers")[:3]
        assert sorted(answer[0] for answer in first_three) == ["admitted", "already_in", "unknown"]
        assert [len(set(signals)) for signals in zip(*first_three, strict=True)] == [3, 3, 3]
        inspect(page, "door-camera")
        # The scanner library's own advice, on plain http and about its canvas.
        tabs.console[:] = [
            line for line in tabs.console if not line.startswith(("The camera stream", "Canvas2D"))
        ]


def test_two_phones_agree(tabs, demo):
    free_passes(demo, "Pair One", "Pair Two", "Pair Three")
    one, other = (sign_in(tabs, demo, DOOR, "Door login", viewport=PHONE) for _ in range(2))
    for phone in (one, other):
        phone.get_by_role("searchbox").fill("pair")
        expect(phone.locator(".seat")).to_have_count(3)
    press(one, "Admit Pair Two")
    expect(other.locator(".seat.in")).to_contain_text("Pair Two", timeout=8000)
    inspect(one, "door")
    press(other, "Undo")
    expect(one.locator(".seat.in")).to_have_count(0, timeout=8000)
    one.get_by_role("link", name="Walk-in").click()
    one.get_by_label("Name").fill("Walk In")
    press(one, "Show a QR code")
    inspect(one, "door-walk-in")
    go_back(one)
    expect(one.get_by_label("Name")).to_be_empty()
    one.goto("/door")
    inspect(one, "door-dates")


def test_a_file_is_previewed_answered_and_imported(tabs, demo):
    page = sign_in(tabs, demo, "/staff/dates/interview-march/import")
    content = (ROOT / "tests/door/as-kept/paid-column.csv").read_bytes() + b"Lock up,,,"
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("File").set_input_files(file)
    press(page, "See the preview")
    expect(page.locator("#problem")).to_contain_text("Still to be decided")
    inspect(page, "staff-import")
    page.get_by_label("Paid: cash").select_option("gets a seat")
    for value in ("Not yet", "0"):
        page.get_by_label(f"Paid: {value}").select_option("gets no seat")
    page.locator("#row-9").get_by_label("Leave out").check()
    page.get_by_label("Ann Example").uncheck()
    page.locator("#update").click()
    inspect(page, "staff-import-settled")
    press(page, "Import them")
    expect(page.locator("main .card")).to_contain_text("Imported 2 bookings, 2 seats")
