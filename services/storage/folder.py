"""The data folder, with the same few methods as a bucket."""

import os
import secrets
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

from services import disk

_UNFINISHED, _ABANDONED_AFTER = ".part", timedelta(minutes=10)
_CHUNK = 1_000_000


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def __str__(self) -> str:
        return f"{self._root}/"

    def path(self, key: str) -> Path:
        return self._root / key

    def size(self, key: str) -> int | None:
        try:
            return self.path(key).stat().st_size
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of each file that is directly in that folder, by its name."""
        found = {}
        for path in self.path(folder).glob("*"):
            with suppress(FileNotFoundError):
                if path.is_file() and path.suffix != _UNFINISHED:
                    found[path.name] = path.stat().st_size
        return found

    def open(self, key: str) -> IO[bytes]:
        return self.path(key).open("rb")

    def put(self, key: str, content: IO[bytes], mode: int = 0o666) -> None:
        """The file is stored whole or not at all, and never uses the disk's reserve."""
        draft = self._draft_of(key)
        try:
            draft.touch(mode)
            with draft.open("wb") as file:
                while chunk := content.read(_CHUNK):
                    disk.require_room(len(chunk))
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())  # before a row says that it exists
            draft.replace(self.path(key))
        finally:
            draft.unlink(missing_ok=True)

    def copy(self, key: str, to: str) -> None:
        """A stored file never changes, so a hard link will do, and takes no room."""
        draft = self._draft_of(to)
        try:
            draft.hardlink_to(self.path(key))
            draft.replace(self.path(to))
        except OSError:  # files/ may be a shared folder, on another disk
            with self.open(key) as content:
                self.put(to, content)

    def delete(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)

    def forget_unfinished(self, folder: str) -> None:
        """Delete the partial files that a killed process left behind."""
        self.forget(folder, f"*{_UNFINISHED}", _ABANDONED_AFTER)

    def forget(self, folder: str, pattern: str, older_than: timedelta) -> None:
        for path in self.path(folder).rglob(pattern):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > older_than.total_seconds():
                    path.unlink()

    def _draft_of(self, key: str) -> Path:
        path = self.path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.with_name(secrets.token_hex(16) + _UNFINISHED)
