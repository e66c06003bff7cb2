"""An S3-compatible bucket. It uses only the key and the endpoint that it is given."""

import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, BinaryIO, cast
from urllib.parse import quote, urlsplit
from xml.etree.ElementTree import ParseError

import certifi
import urllib3
from minio import Minio
from minio.commonconfig import CopySource
from minio.error import MinioException, S3Error

from rules.bucket_url import BucketUrl
from rules.errors import BucketError

# For each answer: while a person or an email waits, and while files are being carried.
_QUICK_SECONDS, _PATIENT_SECONDS = 5, 120
_SECONDS_LEFT_ALONE = 15
_PART = 16 * 1024 * 1024  # of an upload, which is all that is in memory at once
_SILENT = "The bucket did not answer. Check its endpoint in HOLDFIRST_BUCKET_URL, and the network."


class Bucket:
    def __init__(self, url: BucketUrl) -> None:
        self._url = url
        self._quick_pool = _pool(_QUICK_SECONDS, tries=2)
        self._quick = self._client(self._quick_pool)
        self._patient = self._client(_pool(_PATIENT_SECONDS, tries=3))
        self._silent_until = 0.0

    def __str__(self) -> str:
        return f"s3://{self._url.name}/{self._url.prefix}"

    def size(self, key: str) -> int | None:
        try:
            with self._calling(quick=True) as client:
                return client.stat_object(*self._place(key)).size
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> dict[str, int]:
        """By name, of what is directly in that folder."""
        name, prefix = self._place(f"{folder}/")
        with self._calling() as client:
            return {
                str(each.object_name).removeprefix(prefix): each.size or 0
                for each in client.list_objects(name, prefix)
                if not each.is_dir
            }

    @contextmanager
    def open(self, key: str, *, quick: bool = False) -> Iterator[IO[bytes]]:
        with self._calling(quick=quick) as client:
            response = client.get_object(*self._place(key))
            try:
                yield cast(IO[bytes], response)
            finally:
                response.close()
                response.release_conn()

    def put(self, key: str, content: IO[bytes]) -> None:
        """It appears whole or not at all."""
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        with self._calling() as client:
            data = cast(BinaryIO, content)
            client.put_object(
                *self._place(key), data, size, part_size=_PART, num_parallel_uploads=1
            )

    def copy(self, key: str, to: str) -> None:
        """Inside the store, so nothing passes through this machine."""
        with self._calling() as client:
            client.copy_object(*self._place(to), CopySource(*self._place(key)))

    def delete(self, key: str) -> None:
        with self._calling() as client:
            client.remove_object(*self._place(key))

    def link(self, key: str, save_as: str, lasts: timedelta) -> str:
        """The name and the type are signed too, so nobody can have it shown as a page."""
        headers = {
            "response-content-disposition": _attachment(save_as),
            "response-content-type": "application/octet-stream",
        }
        return self._quick.presigned_get_object(*self._place(key), lasts, {**headers})

    def is_public(self, key: str) -> bool:
        with self._calling(quick=True) as client:
            unsigned = client.presigned_get_object(*self._place(key)).partition("?")[0]
            return self._quick_pool.request("HEAD", unsigned).status == 200

    def _place(self, key: str) -> tuple[str, str]:
        return self._url.name, self._url.prefix + key

    def _client(self, pool: urllib3.PoolManager) -> Minio:
        url, endpoint = self._url, urlsplit(self._url.endpoint)
        return Minio(
            endpoint.netloc,
            url.key,
            url.secret,
            secure=endpoint.scheme == "https",
            region=url.region,
            http_client=pool,
        )

    @contextmanager
    def _calling(self, *, quick: bool = False) -> Iterator[Minio]:
        """The library's errors can quote a key, so only their codes are passed on."""
        if quick and time.monotonic() < self._silent_until:  # or every email would wait for it
            raise BucketError(_SILENT)
        try:
            yield self._quick if quick else self._patient
        except S3Error as error:
            if error.code == "NoSuchKey":
                raise FileNotFoundError("A file is missing from the bucket.") from None
            raise BucketError(
                f"The bucket refused, with {error.code}. Check the name, region and key in "
                "HOLDFIRST_BUCKET_URL, and that the key may list, read, write and delete."
            ) from None
        except (MinioException, ParseError, urllib3.exceptions.HTTPError):
            self._silent_until = time.monotonic() + _SECONDS_LEFT_ALONE
            raise BucketError(_SILENT) from None


def _pool(seconds: int, tries: int) -> urllib3.PoolManager:
    return urllib3.PoolManager(
        timeout=urllib3.Timeout(connect=_QUICK_SECONDS, read=seconds),
        ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
        retries=urllib3.Retry(
            tries - 1,
            redirect=False,
            backoff_factor=0.5,
            status_forcelist=(500, 502, 503, 504),
            respect_retry_after_header=False,
        ),
        maxsize=16,
    )


def _attachment(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return f"attachment; filename=\"{quote(plain, ' ()')}\"; filename*=UTF-8''{quote(name, '')}"
