import csv
import zipfile
from io import BytesIO, StringIO

import pytest
from babel.core import get_global
from click.testing import CliRunner

from commands.catalogue import catalogue
from rules import price_levels
from rules.errors import Invalid
from services.catalogue import levels

THREE_LETTERS = {"XK": "XKX"} | {
    two[0]: three
    for three, two in get_global("territory_aliases").items()
    if len(three) == 3 and three.isalpha() and len(two) == 1
}


def download(indicator="PA.NUS.PRVT.PLI", last_year=2025, **changes):
    """The bundled table, laid out as the World Bank's file is."""
    text, years = StringIO(), range(1960, last_year + 1)
    rows = [
        ["Data Source", "World Development Indicators"],
        [],
        ["Last Updated Date", "2026-07-01"],
        [],
    ]
    rows.append(["Country Name", "Country Code", "Indicator Name", "Indicator Code", *years])
    figures = {
        THREE_LETTERS[code]: {year - 1: 50, year: f"{level}01234"}
        for code, (level, year) in price_levels.bundled().items()
    }
    for code, by_year in (
        figures | {"WLD": {2025: 60}, "CHI": {2025: 99}, "PRK": {}} | changes
    ).items():
        cells = [by_year.get(year, "") for year in years]
        rows.append(["Name, The", code, "Price level index", indicator, *cells])
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator=",\r\n").writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def zipped(content):
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Metadata_Country_API_PA.NUS.PRVT.PLI_DS2_en_csv_v2_1.csv", "Notes")
        archive.writestr("API_PA.NUS.PRVT.PLI_DS2_en_csv_v2_1.csv", content)
    return packed.getvalue()


@pytest.fixture
def run(world, tmp_path):
    def command(content, *options):
        (file := tmp_path / "download").write_bytes(content)
        arguments = ["price-levels", str(file), *options]
        runner = CliRunner(catch_exceptions=False)
        return runner.invoke(catalogue, arguments, obj=lambda _: world.app).output

    world.turn_parity_on()
    return command


def brazils_price(world):
    return world.visitor("BR").get("/pricing").text_of(".price")


@pytest.mark.parametrize(
    "saved",
    [zipped, bytes, lambda it: it.replace(b",", b";").replace(b'."', b',"').replace(b".2", b",2")],
)
def test_the_download_gives_each_countrys_latest_figure(saved):
    assert levels.read(saved(download())) == price_levels.bundled()


def test_the_command_says_what_changes_and_the_shop_then_uses_it(world, run):
    newer = zipped(download(last_year=2026, BRA={2026: 60}))
    assert "1 factor would change.\nBrazil: from 0.50 to 0.65" in run(newer, "--dry-run")
    assert brazils_price(world) == "£7.50"
    assert "1 factor changed." in run(newer)
    assert brazils_price(world) == "£9.80"
    assert "up to 2026" in world.staff().get("/staff/catalogue/parity").text


def test_it_can_write_the_bundled_file_instead(world, run, tmp_path):
    run(download(BRA={2025: 60}), "--write", str(tmp_path / "table.csv"))
    written = price_levels.from_csv((tmp_path / "table.csv").read_text())
    assert (written, brazils_price(world)) == (
        {**price_levels.bundled(), "BR": (60, 2025)},
        "£7.50",
    )


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (lambda: b"", "for 0 countries"),
        (lambda: download("NY.GDP.MKTP.CD"), "PA.NUS.PRVT.PLI for 0 countries"),
        (lambda: download()[:20_000].rpartition(b"\n")[0], "download has about 200"),
        (lambda: download(BRA={2025: "0.46"}), "'0.46', where a price level"),
        (lambda: download(BRA={2025: "n/a"}), "'n/a', where a price level"),
        (lambda: download(GBR={}), "no recent figure for the United Kingdom"),
        (lambda: download(last_year=2024), "end in 2024, and the shop has those of 2025"),
        (lambda: zipped(download())[:-200], "not an XLSX workbook"),
        (lambda: zipped(b" " * 20_000_000), "larger than 10 MB"),
    ],
)
def test_a_file_that_cannot_be_trusted_changes_nothing(world, run, content, problem):
    with pytest.raises(Invalid, match=problem):
        run(content())
    assert brazils_price(world) == "£7.50"
