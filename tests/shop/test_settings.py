"""How the settings are read from the environment."""

from pathlib import Path

import pytest

from rules.errors import NotSetUp
from settings import Settings


def test_variables_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("HOLDFIRST_PUBLIC_URL", " https://shop.example/ ")
    monkeypatch.setenv("holdfirst_stripe_tax", "yes")
    monkeypatch.setenv("HOLDFIRST_RETURN_ORIGINS", "https://a.example, https://b.example")
    monkeypatch.setenv("HOLDFIRST_BACKUPS_KEPT", "0")
    monkeypatch.setenv("HOLDFIRST_DATA_DIR", "")
    monkeypatch.setenv("HOLDFIRST_NO_SUCH_SETTING", "1")
    monkeypatch.setenv("PROXIES", "3")
    read = Settings.from_environment()
    assert (read.public_url, read.stripe_tax) == ("https://shop.example", True)
    assert read.return_origins == ["https://a.example", "https://b.example"]
    assert (read.backups_kept, read.data_dir, read.proxies) == (0, Path("data"), None)


def test_each_bad_value_is_reported_under_its_variable(monkeypatch):
    monkeypatch.setenv("HOLDFIRST_PROXIES", "two")
    monkeypatch.setenv("HOLDFIRST_DATABASE_URL", "mysql://db")
    with pytest.raises(NotSetUp) as refusal:
        Settings.from_environment()
    named = [line.partition(":")[0] for line in str(refusal.value).splitlines()]
    assert named == ["HOLDFIRST_DATABASE_URL", "HOLDFIRST_PROXIES"]


def test_settings_that_a_demo_or_a_test_makes_take_nothing_from_a_real_shop(monkeypatch):
    monkeypatch.setenv("HOLDFIRST_DATABASE_URL", "postgresql://db/real")
    monkeypatch.setenv("HOLDFIRST_STRIPE_SECRET_KEY", "sk_live_real")
    made = Settings(data_dir="demo")
    assert (made.database_url, made.stripe_secret_key) == (None, None)
