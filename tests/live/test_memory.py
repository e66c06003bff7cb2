"""What a worker does not load, and what it gives back after a busy moment."""

import platform
import subprocess
import sys
import time

import pytest
import requests

from tests.support.live import environment, eventually
from tests.support.world import ROOT

# Every hundredth block stays in use, so that glibc cannot simply shorten its heap.
A_BUSY_MOMENT = """
import psutil
from commands import memory

blocks = [b"x" * 4000 + bytes(number % 9) for number in range(10_000)]
blocks = blocks[99::100]
before = psutil.Process().memory_info().rss
memory.give_back()
print(before - psutil.Process().memory_info().rss)
"""

# The real command, but quicker to give memory back, and it says when it does.
A_TALKATIVE_SHOP = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import launcher
from commands import http_worker, memory

http_worker._SECONDS_UNTIL_MEMORY_GOES_BACK = 0.1
memory.give_back = lambda: print("Memory went back", file=sys.stderr, flush=True)
launcher.main()
"""

A_SHOP_STARTS = "import sys, app, commands; app.create_app(); print(*sys.modules)"
# Each would add up to several megabytes to every worker, though many never use it.
LOADED_WHEN_NEEDED = {
    *("alembic", "clevercsv", "coloraide", "icalendar", "minio", "PIL", "prometheus_client"),
    *("psycopg", "python_calamine", "segno", "stdnum", "typst", "charset_normalizer"),
    *("babel.messages", "chardet", "commands.upkeep", "pdb"),
}


def test_a_shop_starts_without_the_libraries_that_it_may_never_need(tmp_path):
    loaded = subprocess.check_output(
        [sys.executable, "-c", A_SHOP_STARTS], cwd=ROOT, env=environment(data_dir=tmp_path)
    )
    assert LOADED_WHEN_NEEDED.intersection(loaded.decode().split()) == set()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps freed memory")
def test_memory_that_was_freed_among_memory_in_use_goes_back_to_the_system():
    given_back = subprocess.check_output([sys.executable, "-c", A_BUSY_MOMENT], cwd=ROOT)
    assert int(given_back) > 30_000_000


def test_a_worker_gives_memory_back_after_a_request_and_not_while_it_is_idle(sqlite_shop):
    shop = sqlite_shop.set_up()
    shop.serve("--workers", "1", program=[sys.executable, "-c", A_TALKATIVE_SHOP])

    def times():
        return shop.log.count("Memory went back")

    def has_stopped():
        so_far = times()
        time.sleep(2.5)  # the worker looks once a second
        return times() == so_far

    eventually(has_stopped)  # after the health check that `serve` makes
    before = times()
    requests.get(f"{shop.url}/pricing").raise_for_status()
    eventually(lambda: times() > before)
