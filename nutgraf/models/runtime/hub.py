"""Revision lookup and cache-first loading of pretrained models."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from nutgraf.config import compute_digest, compute_file_digest
from nutgraf.errors import SettingsError

T = TypeVar("T")


@cache
def get_model_revision(name: str) -> str:
    """Return the content digest if `name` is a path, or else the Hugging Face commit hash."""
    path = Path(name)
    if path.exists():
        return compute_digest(
            [
                compute_file_digest(file_path)
                for file_path in sorted([path, *path.rglob("*")])
                if file_path.is_file()
            ]
        )
    from huggingface_hub import hf_hub_download

    fetch_config = partial(hf_hub_download, name, "config.json")
    error_message = (
        f"Model {name!r} is neither a local directory nor a repository on huggingface.co."
    )
    return Path(load_with_download_fallback(fetch_config, error_message)).parent.name


def load_with_download_fallback(load: Callable[..., T], error_message: str) -> T:
    """Call `load` on the local cache, which pins the revision; download only on failure."""
    for local_files_only in (True, False):
        try:
            return load(local_files_only=local_files_only)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
    raise SettingsError(f"{error_message} ({cause})")
