import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from rules.errors import NotSetUp
from services.upkeep import doctor

PRIVATE_RELAY_IN_LONDON = "172.224.226.1"
CREDIT = "footer a[href='https://db-ip.com']"


def database(path, record, kind="DBIP-Country-Lite"):
    writer = MMDBWriter(database_type=kind)
    writer.insert_network(IPSet(["172.224.0.0/16", "8.8.8.0/24"]), record)
    writer.to_db_file(str(path))
    return path


def page_for(world, address=PRIVATE_RELAY_IN_LONDON):
    return world.visitor(address=address).get("/pricing")


def finding(world):
    with world.app.app_context():
        return doctor.examine()["Country"]


@pytest.mark.parametrize(
    ("address", "price"),
    [(PRIVATE_RELAY_IN_LONDON, "£15"), ("8.8.8.8", "$22"), ("2405:200::1", "₹630"), ("", "£15")],
)
def test_an_address_is_placed_where_it_is_used(world, address, price):
    world.configure(country_header=None)
    assert page_for(world, address).text_of(".price") == price


def test_db_ip_has_its_credit_only_while_its_data_is_used(world, tmp_path):
    assert page_for(world).all(CREDIT) == []
    world.configure(country_header=None)
    assert page_for(world).all(CREDIT) == ["IP Geolocation by DB-IP"]
    maxminds = database(tmp_path / "m.mmdb", {"country": {"iso_code": "JP"}}, "GeoLite2-Country")
    world.configure(country_header=None, geoip_file=maxminds)
    assert page_for(world).all(CREDIT) == []


@pytest.mark.parametrize("record", [{"country_code": "JP"}, {"country": {"iso_code": "JP"}}])
def test_a_fresher_file_is_used_and_can_be_overwritten_meanwhile(world, tmp_path, record):
    world.configure(country_header=None, geoip_file=database(tmp_path / "new.mmdb", record))
    (tmp_path / "new.mmdb").write_bytes(b"")
    assert page_for(world).text_of(".price") == "¥3,000"
    assert page_for(world, "2405:200::1").text_of(".price") == "£15"  # it has only IPv4


@pytest.mark.parametrize(
    ("content", "problem"), [(None, "No such file"), (b"", "not an .mmdb"), (b"\x1f\x8b", "unpack")]
)
def test_a_file_that_cannot_be_used_stops_the_start(world, tmp_path, content, problem):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    with pytest.raises(NotSetUp, match=f"HOLDFIRST_GEOIP_FILE: .*{problem}"):
        world.configure(geoip_file=tmp_path / "bad")


def test_the_doctor_knows_an_old_file_and_one_without_countries(world, tmp_path):
    world.configure(country_header=None)
    assert (finding(world).level, "fresher" in finding(world).text) == ("advice", True)
    world.configure(country_header=None, geoip_file=database(tmp_path / "a", {"asn": 13335}))
    assert finding(world).level == "fault"
