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

# How long to wait for each answer: when a person or an email is waiting, and when copying files.
_QUICK_SECONDS, _PATIENT_SECONDS = 5, 120
_SECONDS_BEFORE_RETRYING = 15
_UPLOAD_PART_BYTES = 16 * 1024 * 1024  # an upload holds only one part in memory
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
                return client.stat_object(*self._bucket_and_key(key)).size
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of each file that is directly in that folder, by its name."""
        name, prefix = self._bucket_and_key(f"{folder}/")
        with self._calling() as client:
            return {
                str(each.object_name).removeprefix(prefix): each.size or 0
                for each in client.list_objects(name, prefix)
                if not each.is_dir
            }

    @contextmanager
    def open(self, key: str, *, quick: bool = False) -> Iterator[IO[bytes]]:
        with self._calling(quick=quick) as client:
            response = client.get_object(*self._bucket_and_key(key))
            try:
                yield cast(IO[bytes], response)
            finally:
                response.close()
                response.release_conn()

    def put(self, key: str, content: IO[bytes]) -> None:
        """The file is stored whole or not at all."""
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        with self._calling() as client:
            data = cast(BinaryIO, content)
            client.put_object(
                *self._bucket_and_key(key),
                data,
                size,
                part_size=_UPLOAD_PART_BYTES,
                num_parallel_uploads=1,
            )

    def copy(self, key: str, to: str) -> None:
        """The bucket does the copying, so nothing passes through this machine."""
        with self._calling() as client:
            client.copy_object(*self._bucket_and_key(to), CopySource(*self._bucket_and_key(key)))

    def delete(self, key: str) -> None:
        with self._calling() as client:
            client.remove_object(*self._bucket_and_key(key))

    def link(self, key: str, save_as: str, lasts: timedelta) -> str:
        """A signed download link.

        Its file name and type are signed too, so that nobody can change it to show the file as a
        web page.
        """
        headers = {
            "response-content-disposition": _attachment(save_as),
            "response-content-type": "application/octet-stream",
        }
        return self._quick.presigned_get_object(*self._bucket_and_key(key), lasts, {**headers})

    def is_public(self, key: str) -> bool:
        with self._calling(quick=True) as client:
            unsigned = client.presigned_get_object(*self._bucket_and_key(key)).partition("?")[0]
            return self._quick_pool.request("HEAD", unsigned).status == 200

    def _bucket_and_key(self, key: str) -> tuple[str, str]:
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
        # Fail at once during an outage, or every email would wait for the timeout.
        if quick and time.monotonic() < self._silent_until:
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
            self._silent_until = time.monotonic() + _SECONDS_BEFORE_RETRYING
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
