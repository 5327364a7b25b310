"""The secret that `turnkeep up` signs correspondence links with."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from turnkeep_services.cli.failure import Failure


def kept_secret(data_dir: Path) -> str:
    path = data_dir / "secret"
    try:
        if not path.exists():
            _create(path)
        secret = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise Failure(f"Cannot keep a secret in {path}: {error}. Give --secret, or another --data-dir.") from None
    if not secret:
        raise Failure(f"{path} is empty. Restore it, or delete it to make a new secret, which opens no earlier link.")
    return secret


def _create(path: Path) -> None:
    """It appears whole or not at all, and never replaces one that another start has just made."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
        draft.write(secrets.token_urlsafe(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
