"""Parse HOLDFIRST_BUCKET_URL. It holds a secret, so no error message quotes it."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from rules.return_urls import THIS_MACHINE, origin_of

_SHAPE = re.compile(
    r"""s3://(?P<key>[^:]+):(?P<secret>.+)@(?P<name>[a-z0-9][a-z0-9.-]{1,61}[a-z0-9])
    (?P<prefix>(/[\w-][\w.-]*)*)/?(\?(?P<options>[^@]*))?""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class BucketUrl:
    name: str
    prefix: str  # empty, or ending in a slash
    endpoint: str
    region: str
    key: str = field(repr=False)
    secret: str = field(repr=False)


def parse_bucket_url(url: str) -> BucketUrl:
    """Raises ValueError. A secret may have a slash in it, as Amazon's often do."""
    if not (found := _SHAPE.fullmatch(url)):
        raise ValueError("give s3://KEY:SECRET@BUCKET/PREFIX?endpoint=https://HOST&region=REGION")
    options = dict(parse_qsl(found["options"] or "", keep_blank_values=True))
    if options.keys() - {"endpoint", "region"}:
        raise ValueError("after the ?, give only endpoint and region")
    region = options.get("region", "us-east-1")
    if not re.fullmatch(r"[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*", region):
        raise ValueError("give a region such as eu-west-2")
    return BucketUrl(
        name=found["name"],
        prefix=f"{found['prefix']}/".lstrip("/"),
        endpoint=_endpoint(options.get("endpoint", f"https://s3.{region}.amazonaws.com")),
        region=region,
        key=unquote(found["key"]),
        secret=unquote(found["secret"]),
    )


def _endpoint(url: str) -> str:
    origin = origin_of(url)
    if origin is None or urlsplit(url).path.strip("/"):
        raise ValueError("give an endpoint with no path, such as https://s3.example")
    is_local = urlsplit(url).hostname in THIS_MACHINE
    if origin.startswith("http:") and not is_local:
        raise ValueError("http:// would send backups unencrypted; give an https:// endpoint")
    return origin
