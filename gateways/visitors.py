"""What an IP address or a user agent says about a visitor. Both lookups are offline."""

import shutil
import tempfile
from datetime import UTC, datetime
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Any

import maxminddb
from crawlerdetect import CrawlerDetect

from rules.countries import known_country
from rules.errors import NotSetUp

_BUNDLED = Path(__file__).parent / "vendor" / "countries.mmdb"
_crawlers = CrawlerDetect()
# The patterns take seconds on a user agent of a few KB.
_USER_AGENT_READ = 256
# This compiles the patterns. Otherwise each of a worker's first requests would, all at once.
_crawlers.is_crawler("Holdfirst")


def is_crawler(user_agent: str) -> bool:
    return _matches_a_crawler(user_agent[:_USER_AGENT_READ])


@lru_cache(maxsize=1024)
def _matches_a_crawler(user_agent: str) -> bool:
    return bool(_crawlers.is_crawler(user_agent))


class CountryLookup:
    """Looks up IP addresses in an .mmdb file: the owner's, or else DB-IP's free one."""

    def __init__(self, own_file: Path | None) -> None:
        self._reader = _open_a_copy(own_file) if own_file else maxminddb.open_database(_BUNDLED)
        about = self._reader.metadata()
        self.built_at = datetime.fromtimestamp(about.build_epoch, UTC)
        # DB-IP's licence asks for a link. A repackaged file does not name its maker, so any file
        # that is not MaxMind's is taken to be DB-IP's.
        self.may_be_db_ips = not about.database_type.startswith("Geo")
        self._has_ipv6 = about.ip_version == 6

    def country_of(self, ip: str | None) -> str | None:
        plain = _plain(ip)
        if plain is None or (":" in plain and not self._has_ipv6):
            return None
        record: Any = self._reader.get(plain)
        match record:
            case {"country_code": str(code)} | {"country": {"iso_code": str(code)}}:
                return known_country(code)
        return None


def _open_a_copy(path: Path) -> maxminddb.Reader:
    """The file is mapped into memory, so without a copy, overwriting it would crash the shop."""
    with tempfile.NamedTemporaryFile() as copy:
        try:
            shutil.copyfile(path, copy.name)
            return maxminddb.open_database(copy.name)
        except OSError as error:
            raise NotSetUp(f"HOLDFIRST_GEOIP_FILE: {error}") from None
        except maxminddb.InvalidDatabaseError:
            raise NotSetUp(
                f"HOLDFIRST_GEOIP_FILE: {path} is not an .mmdb file. If it is packed, unpack it."
            ) from None


def network_of(ip: str | None) -> str:
    """One subscriber has a single IPv4 address, but a whole IPv6 /64."""
    plain = _plain(ip) or ""
    return str(ip_network((plain, 64), strict=False)) if ":" in plain else plain


def _plain(ip: str | None) -> str | None:
    try:
        parsed = ip_address(ip or "")
    except ValueError:
        return None
    return str(parsed.ipv4_mapped or parsed) if isinstance(parsed, IPv6Address) else str(parsed)
