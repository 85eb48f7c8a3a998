"""Save models to files, and load them."""

import os
import uuid
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from dvcstat._codec import dumps, loads


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a versioned file that holds no pickle.

    The file appears whole or not at all: a failure leaves an earlier file at
    ``path`` as it was. Every later release of dvcstat can load it.
    """
    check_is_fitted(model)
    content = dumps(model)
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: the folder {target.parent} is missing.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``save`` wrote. No code in the file is run.

    Raises ValueError if the file is foreign, truncated, or from a newer release.
    """
    return loads(Path(path).expanduser().read_bytes(), str(path))
