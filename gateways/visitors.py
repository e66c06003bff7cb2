"""What an address or a user agent says about a visitor. Both lookups are offline."""

from ipaddress import IPv6Address, ip_address, ip_network

import iptocc
from crawlerdetect import CrawlerDetect

from rules.countries import known_country

_crawlers = CrawlerDetect()
# The patterns take seconds on a user agent of a few KB.
_USER_AGENT_READ = 256


def is_crawler(user_agent: str) -> bool:
    return bool(_crawlers.is_crawler(user_agent[:_USER_AGENT_READ]))


def country_of(ip: str | None) -> str | None:
    plain = _plain(ip)
    return known_country(iptocc.country_code(plain)) if plain else None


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
