"""Checksummed packages from conda-forge, fetched on first use."""

import asyncio
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from nutgraf.errors import SettingsError


def fetch_conda_package(package_path: str, sha256: str) -> Path:
    """Return the directory of the extracted conda-forge `package_path`, downloading it once."""
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nutgraf"
    package_directory = cache_directory / Path(package_path).stem
    if package_directory.is_dir():
        return package_directory
    cache_directory.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(f"{package_directory}.lock"),
        tempfile.TemporaryDirectory(dir=cache_directory) as temporary_directory,
    ):
        if not package_directory.is_dir():
            staging_directory = Path(temporary_directory) / "package"
            # `asyncio.run` fails in a thread with a running event loop, such as a notebook's.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(
                    asyncio.run, _download_package(package_path, sha256, staging_directory)
                ).result()
            staging_directory.rename(package_directory)
    return package_directory


async def _download_package(package_path: str, sha256: str, package_directory: Path) -> None:
    from rattler import Channel, Client
    from rattler.package_streaming import download_and_extract

    url = Channel("conda-forge").base_url + package_path
    try:
        digest, _ = await download_and_extract(Client(), url, package_directory)
    except Exception as error:  # rattler's errors share no base class
        raise SettingsError(f"Cannot download {url}: {error}") from error
    if digest.hex() != sha256:
        raise SettingsError(f"SHA-256 mismatch for {url}: expected {sha256}, got {digest.hex()}.")
