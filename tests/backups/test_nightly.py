"""The nightly backup of a shop with no bucket."""

import os
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from gateways import pg_tools
from rules.errors import Invalid
from services import disk
from services.storage.folder import Folder
from services.upkeep import archives, backups, kept_backups
from tests.support import keeping
from tests.support.clients import PACK, Visitor
from tests.support.mischief import Crash, crash, meanwhile
from tests.support.world import DAY, HOUR, MINUTE


def test_one_is_made_at_once_then_each_night_and_a_missed_night_is_caught_up(shop, world):
    owner = world.staff()
    assert "There is no backup yet" in owner.get("/staff").text_of("#backups")
    shop.tick()
    for moment, made in [((16, 2, 59), 1), ((16, 3, 0), 2), ((16, 23, 0), 2), ((19, 12, 0), 3)]:
        world.set_clock(datetime(2030, 1, *moment, tzinfo=UTC))
        shop.tick()
        shop.tick()
        assert len(shop.backups()) == made
    said = world.staff(email="new@shop.example").get("/staff").text_of("#backups")
    assert "The last backup was made on Sat 19 January 2030, 12:00" in said
    assert ("keeps the last 14" in said, "No backup leaves this machine" in said) == (True, True)
    assert (shop.concerns(), shop.finding("Backups").level) == ([], "advice")
    assert (shop.folder / "backups" / shop.backups()[0]).stat().st_mode & 0o077 == 0


def test_processes_that_tick_together_make_one(shop):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(keeping.tick, [shop.app] * 4))
    shop.tick()
    assert len(shop.backups()) == 1


def test_a_shop_that_turns_them_off_makes_none_and_is_not_warned(shop, world):
    shop.configure(backups_kept=0)
    shop.tick()
    assert (shop.backups(), world.staff().get("/staff").all("#backups")) == ([], [])


def test_a_clock_that_is_set_back_stops_no_backup_and_prunes_not_the_new_one(shop):
    shop.configure(backups_kept=1)
    shop.tick()
    shop.tick(-30 * DAY)
    [name] = shop.backups()
    assert name.startswith("nightly-20291216")


def test_only_the_shops_own_old_backups_and_their_files_are_pruned(shop):
    shop.configure(backups_kept=2)
    shop.add()
    shop.tick()
    [file] = shop.stored()
    assert (shop.folder / "backups/files" / file).samefile(shop.folder / "files" / file)
    for name in ("before-upgrade.zip", "nightly-mine.zip"):
        (shop.folder / "backups" / name).write_text("not the shop's")
    shop.remove_files()
    shop.night()
    assert (len(shop.backups()), shop.stored("backups/files")) == (2, [file])
    shop.night()
    assert (len(shop.backups()), shop.stored("backups/files")) == (2, [])
    ours = {name + end for name in shop.backups() for end in ("", ".json")}
    assert set(shop.stored("backups")) - ours == {"before-upgrade.zip", "files", "nightly-mine.zip"}


def test_the_copies_that_upgrades_leave_are_kept_for_ninety_days(shop):
    ages = {"shop.sqlite3.at-0001": 91, "before-upgrade.zip": 91}
    ages |= {"shop.sqlite3.at-0020": 89, "mine.zip": 91}
    for name, days in ages.items():
        (shop.folder / name).touch()
        os.utime(shop.folder / name, (time.time() - days * DAY,) * 2)
    shop.tick()
    assert ages.keys() & set(shop.stored(".")) == {"shop.sqlite3.at-0020", "mine.zip"}


def test_a_copy_of_the_folder_restores_a_file_that_was_since_replaced(
    shop, world, tmp_path, new_database
):
    shop.add(content=b"first edition")
    [link] = shop.links(world.buy(PACK))
    shop.tick()
    shop.remove_files()
    shop.add(content=b"second edition")
    shop.night()
    copy = shutil.copytree(shop.folder / "backups", tmp_path / "elsewhere")
    with shop.new_machine(tmp_path / "new", new_database()) as app:
        with app.app_context():
            backups.restore(copy / shop.backups()[0])
        assert Visitor(app).get(link).response.data == b"first edition"
        keeping.tick(app)  # with the job that was under way in the backup
        assert len(list((tmp_path / "new/backups").glob("*.zip"))) == 1


def test_files_on_another_disk_are_copied(shop, monkeypatch):
    def across_disks(*_):
        raise OSError(18, "Invalid cross-device link")

    shop.add()
    monkeypatch.setattr(Path, "hardlink_to", across_disks)
    shop.tick()
    assert (len(shop.backups()), shop.stored("backups/files")) == (1, shop.stored())


def test_a_file_that_is_added_while_it_is_made_is_in_it(shop, monkeypatch):
    keep, additions = kept_backups._keep_files, [meanwhile(shop.add)]

    def keep_and_then_add(*arguments):
        kept = keep(*arguments)
        if additions:
            additions.pop()()
        return kept

    monkeypatch.setattr(kept_backups, "_keep_files", keep_and_then_add)
    shop.tick()
    assert shop.stored("backups/files") == shop.stored() != []


def test_a_lost_file_stops_no_backup_and_the_owner_is_told(shop):
    shop.add()
    shutil.rmtree(shop.folder / "files")
    shop.tick()
    assert len(shop.backups()) == 1
    assert "files of Numerical reasoning pack were missing" in shop.concerns()[0]


def test_with_no_room_it_leaves_the_reserve_and_keeps_trying(shop, world):
    shop.configure(backups_kept=1)
    shop.tick()
    before = shop.stored("backups")
    with shop.app.app_context():
        shop.configure(disk_reserve_mb=disk.free_megabytes() + 5000)
    shop.night()
    assert (shop.concerns(), shop.finding("Backups").level) == ([], "fault")
    shop.tick(5 * MINUTE)
    [told] = shop.concerns()
    shop.tick(HOUR)
    assert ("too little room" in told, shop.concerns()) == (True, [told])
    assert (shop.stored("backups"), world.buy(PACK)["status"]) == (before, "paid")
    shop.configure(disk_reserve_mb=0)
    shop.tick(HOUR)
    assert (shop.concerns(), len(shop.backups())) == ([], 1)
    assert shop.stored("backups") != before


def overwrite_the_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\xff" * 9000)


def after(monkeypatch, owner, name, then):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **more: (real(*args, **more), then(*args)))


@pytest.mark.parametrize("damaged", ["the stored zip", "the database", "a file"])
def test_one_that_does_not_open_is_not_kept_and_prunes_nothing(shop, monkeypatch, damaged):
    shop.configure(backups_kept=1)
    shop.tick()
    before = shop.stored("backups")
    shop.add()
    if damaged == "the stored zip":
        after(monkeypatch, Folder, "put", lambda it, key, _: overwrite_the_middle(it.path(key)))
    elif damaged == "the database":
        after(monkeypatch, archives, "copy_sqlite", lambda _, file: overwrite_the_middle(file))
        after(monkeypatch, pg_tools, "dump", lambda _, it: os.truncate(it, it.stat().st_size - 50))
    else:
        after(monkeypatch, Folder, "copy", lambda it, _, key: it.delete(key))
    shop.night()
    assert [name for name in shop.stored("backups") if name != "files"] == before
    assert shop.finding("Backups").level == "fault"


def test_one_that_is_killed_is_made_again_and_leaves_nothing_behind(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archives, "prove", lambda *_: crash())
        for _ in range(3):
            with pytest.raises(Crash):
                shop.tick(MINUTE)
    assert shop.backups() == []
    shop.tick(MINUTE)
    assert "keeps being stopped" in shop.finding("Backups").text
    shop.tick(5 * MINUTE)
    [name] = shop.backups()
    assert shop.stored("backups") == [name, f"{name}.json"]


def test_a_damaged_backup_is_refused_before_anything_is_changed(shop, tmp_path, new_database):
    shop.add(content=os.urandom(1_000_000))
    with shop.app.app_context():
        backups.back_up(file := tmp_path / "shop.zip")
    with zipfile.ZipFile(file) as archive:
        assert f"files/{shop.stored()[0]}" in archive.namelist()
    overwrite_the_middle(file)
    with shop.new_machine(tmp_path / "new", new_database()) as app:
        key = (tmp_path / "new/secret-key").read_text()
        with app.app_context(), pytest.raises(Invalid, match="not a whole backup"):
            backups.restore(file)
    assert (tmp_path / "new/secret-key").read_text() == key
    assert not (tmp_path / "new/files").exists()
