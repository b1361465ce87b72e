"""Downloading a file from the Hugging Face hub, from a wheel on the user's package index, or from a URL."""

import configparser
import os
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

import platformdirs

TIMEOUT_S = 60
CHUNK_BYTES = 1 << 20


def download_from_hub(repository: str, revision: str, directory: Path) -> Path:
    from huggingface_hub import constants, hf_hub_download

    # Their environment variables are read on import, which may be long past.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 1500)  # Far larger ones overflow a C integer.
    return Path(hf_hub_download(repository, "model.safetensors", revision=revision, local_dir=directory))


def download_url(url: str, path: Path) -> Path:
    import requests

    with requests.get(url, stream=True, timeout=TIMEOUT_S) as response, path.open("wb") as file:
        response.raise_for_status()
        file.writelines(response.iter_content(CHUNK_BYTES))
    return path


def extract_from_wheel(
    index_url: str, project: str, wheel_names: Sequence[str], members: Sequence[str], directory: Path
) -> list[Path]:
    """Download the first of `wheel_names` that the index has, and extract `members`. Nothing is installed."""
    import pypi_simple

    with pypi_simple.PyPISimple(index_url) as index:
        packages = {package.filename: package for package in index.get_project_page(project, TIMEOUT_S).packages}
        wheel_name = next((name for name in wheel_names if name in packages), None)
        if wheel_name is None:
            raise LookupError(f"it has no {wheel_names[0]}")
        progress = pypi_simple.tqdm_progress_factory(desc=project, unit="B", unit_scale=True, disable=None)
        wheel_path = directory / wheel_name
        index.download_package(packages[wheel_name], wheel_path, verify=False, progress=progress, timeout=TIMEOUT_S)
    with zipfile.ZipFile(wheel_path) as archive:
        return [Path(archive.extract(member, directory)) for member in members]


def list_index_urls() -> list[str]:
    """Return the HTTP indexes that pip would use, or that uv's environment variables name, the main one first."""
    import pypi_simple

    config = configparser.RawConfigParser(strict=False)
    config.optionxform = lambda key: key.lower().replace("_", "-")  # type: ignore[assignment]
    config.read(_list_pip_config_files(), encoding="utf-8")

    def get_setting(key: str, *variables: str) -> str:
        values = [
            *map(os.environ.get, variables),
            *(config.get(name, key, fallback="") for name in ("install", "global")),
        ]
        return next(filter(None, values), "")

    main_url = get_setting("index-url", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
    extra_urls = get_setting("extra-index-url", "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL").split()
    return [url for url in (main_url or pypi_simple.PYPI_SIMPLE_ENDPOINT, *extra_urls) if url.startswith("http")]


def describe_failure(error: BaseException) -> str:
    """Return the innermost cause, as the clients wrap a refused connection or a full disk in several layers."""
    while (cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__)) is not None:
        error = cause
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]


def _list_pip_config_files() -> list[Path]:
    """Return pip's global, user and site files, in the order in which they override each other."""
    explicit_file = os.environ.get("PIP_CONFIG_FILE")
    if explicit_file == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    directories = [
        *map(Path, platformdirs.site_config_dir("pip", False, multipath=True).split(os.pathsep)),
        Path("/etc"),
        Path.home() / ("pip" if sys.platform == "win32" else ".pip"),
        Path.home() / ".config/pip",
        platformdirs.user_config_path("pip", False, roaming=True),
        Path(sys.prefix),
    ]
    return [*(directory / name for directory in directories), *([Path(explicit_file)] if explicit_file else [])]
