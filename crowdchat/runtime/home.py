"""The folder that holds all of one installation's state."""

import hashlib
import json
import os
import re
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowdchat.errors import InputError, explaining_os_errors

HOME_FORMAT = 1
SECRET_KEY, STUDIES = "secret-key", "studies"
PUBLIC, LOCAL = "address", "local-address"  # of the site: for workers, and from this machine
DATABASE_USER = "crowdchat"
DATABASE_PORT = 5432  # only names the socket file; the server opens no TCP port

# A socket's whole path must fit in about 100 bytes, and libpq splits host names at commas.
_USABLE_SOCKET_FOLDER = re.compile(r"[A-Za-z0-9_./-]{1,80}")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("CROWDCHAT_HOME") or "crowdchat-data").expanduser().resolve())

    @property
    def media(self) -> Path:
        return self.path / "media"

    @property
    def run(self) -> Path:
        return self.path / "run"

    @property
    def socket_folder(self) -> Path:
        beside_the_data = self.run / "socket"
        if _USABLE_SOCKET_FOLDER.fullmatch(str(beside_the_data)):
            return beside_the_data
        return Path("/tmp") / f"crowdchat-{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}"

    def prepare(self) -> None:
        """Create whatever is missing. Several processes may do this at once."""
        remedy = "set CROWDCHAT_HOME to a folder that you can write to"
        with explaining_os_errors(f"Cannot use {self.path} as crowdchat's home", remedy):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.run.mkdir(mode=0o700, exist_ok=True)
            self.media.mkdir(mode=0o700, exist_ok=True)
            marker = self.create_once("home.json", json.dumps({"format": HOME_FORMAT}))
            self.create_once(SECRET_KEY, secrets.token_urlsafe(50))
        if json.loads(marker)["format"] > HOME_FORMAT:
            raise InputError(f"{self.path} was written by a newer crowdchat; upgrade to open it.")

    def create_once(self, name: str, text: str) -> str:
        """Write a private file unless it exists, and return what it holds."""
        target = self.path / name
        if not target.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.path, encoding="utf-8") as draft:
                draft.write(text + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, target)
        return target.read_text(encoding="utf-8").strip()

    def read_secret_key(self) -> str:
        file = self.path / SECRET_KEY
        return file.read_text(encoding="utf-8").strip() if file.exists() else ""

    def remember_address(self, url: str, which: str = PUBLIC) -> None:
        (self.run / which).write_text(url, encoding="utf-8")

    def last_address(self, which: str = PUBLIC) -> str:
        file = self.run / which
        return file.read_text(encoding="utf-8") if file.exists() else "http://127.0.0.1:8000"

    def database_settings(self) -> dict[str, Any]:
        return {
            "ENGINE": "django.db.backends.postgresql",
            "HOST": str(self.socket_folder),
            "PORT": DATABASE_PORT,
            "NAME": "postgres",
            "USER": DATABASE_USER,
        }
