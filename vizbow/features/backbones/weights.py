"""The files of a backbone on this machine. Nothing here imports PyTorch or uses the network."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError

from vizbow.errors import InputError
from vizbow.runtime.paths import get_data_directory

DEFAULT_BACKBONE = "facebook/dinov2-small"
CONFIG_FILE, PREPROCESSOR_FILE = "config.json", "preprocessor_config.json"
WEIGHTS_FILE, REVISION_FILE = "model.safetensors", "revision.txt"
MODEL_FILES = (CONFIG_FILE, PREPROCESSOR_FILE, WEIGHTS_FILE)
INSTALL_HINT = (
    "Pretrained patches need PyTorch. Install it with pip install 'vizbow[pretrained]', or start "
    "the app with make run PRETRAINED=1."
)
_EXTRA_MODULES = ("torch", "transformers", "huggingface_hub")
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)

serves_visitors = threading.Event()
"""Set once this process works for a visitor. `backbone` can then name no directory."""


class MissingBackboneError(InputError):
    """The extra `pretrained`, or the weights of `backbone`, are not on this machine."""

    def __init__(self, message: str, backbone: str = "") -> None:
        super().__init__(message)
        self.backbone = backbone


class TransformerConfig(BaseModel, frozen=True):
    """The fields of config.json that determine the output of a vision transformer."""

    model_type: Literal["dinov2", "dinov2_with_registers", "vit"]
    hidden_size: PositiveInt
    patch_size: int = Field(ge=1, le=64)

    @property
    def dimension(self) -> int:
        return self.hidden_size

    def compute_grid_side(self, input_side: int) -> int:
        return input_side // self.patch_size


class ConvolutionalConfig(BaseModel, frozen=True):
    """The fields of config.json that determine the output of a four-stage ResNet."""

    model_type: Literal["resnet"]
    hidden_sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=4, max_length=4)]

    @property
    def dimension(self) -> int:
        return self.hidden_sizes[-1]

    def compute_grid_side(self, input_side: int) -> int:
        return -(-input_side // 32)


class _Normalisation(BaseModel, frozen=True):
    image_mean: tuple[float, float, float]
    image_std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class BackboneDescription(BaseModel, frozen=True):
    """The content of a backbone's two JSON files."""

    config: TransformerConfig | ConvolutionalConfig = Field(discriminator="model_type")
    preprocessor: _Normalisation


@dataclass(frozen=True)
class Weights:
    """One version of a backbone's files."""

    directory: Path
    description: BackboneDescription
    digest: str
    """The SHA-256 of `MODEL_FILES`."""
    revision: str
    """The commit on the hub, or "" for a local directory."""
    byte_count: int


@cache
def is_extra_installed() -> bool:
    """Return whether the packages of `vizbow[pretrained]` can be imported."""
    return all(map(find_spec, _EXTRA_MODULES))


def is_hub_name(backbone: str) -> bool:
    """Return whether `backbone` has the form OWNER/NAME."""
    return bool(_HUB_NAME.fullmatch(backbone))


def get_download_directory() -> Path:
    """Return the directory that holds each downloaded backbone under OWNER/NAME."""
    return get_data_directory() / "backbones"


def list_downloaded_backbones() -> list[str]:
    """Return the hub names of the downloaded backbones."""
    directory = get_download_directory()
    paths = directory.glob(f"*/*/{WEIGHTS_FILE}")
    return sorted(filter(is_hub_name, (p.parent.relative_to(directory).as_posix() for p in paths)))


def find_weights(backbone: str) -> Weights:
    """Return the weights of a downloaded hub name, or else of a local directory.

    Raises
    ------
    MissingBackboneError
        If there are none.
    InputError
        If the architecture is not supported.
    """
    directories = [get_download_directory() / backbone] if is_hub_name(backbone) else []
    if not serves_visitors.is_set():
        with suppress(RuntimeError, OSError, ValueError):
            directories.append(Path(backbone).expanduser().resolve())
    for directory in directories:
        with suppress(OSError):
            stats = [(directory / name).stat() for name in MODEL_FILES]
            versions = tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)
            return _read_weights(backbone, directory, versions)
    if is_hub_name(backbone):
        message = f"The weights of {backbone} are not here. Run: vizbow weights {backbone}"
    elif serves_visitors.is_set():
        message = f"backbone is {backbone!r}, but a shared server uses only downloaded weights."
    else:
        message = (
            f"backbone is {backbone!r}, but it should be a hub name such as {DEFAULT_BACKBONE}, "
            f"or a directory with {', '.join(MODEL_FILES)}."
        )
    raise MissingBackboneError(message, backbone)


def read_description(backbone: str, directory: Path) -> BackboneDescription:
    """Parse the JSON files in `directory`. Raise InputError for an unsupported architecture."""
    try:
        config, preprocessor = (
            json.loads((directory / name).read_bytes()) for name in (CONFIG_FILE, PREPROCESSOR_FILE)
        )
        return BackboneDescription(config=config, preprocessor=preprocessor)
    except ValidationError, ValueError:
        raise InputError(
            f"{backbone} is not a supported backbone: {CONFIG_FILE} must describe a DINOv2, ViT or "
            f"ResNet model, and {PREPROCESSOR_FILE} must give image_mean and image_std."
        ) from None


@lru_cache(32)
def _read_weights(backbone: str, directory: Path, versions: tuple[tuple[int, int], ...]) -> Weights:
    """`versions` holds the size and modification time of each file, as the cache key."""
    description, digest = read_description(backbone, directory), hashlib.sha256()
    for name in MODEL_FILES:
        with (directory / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    revision_path = directory / REVISION_FILE
    revision = revision_path.read_text().strip() if revision_path.is_file() else ""
    return Weights(directory, description, digest.hexdigest(), revision, versions[-1][0])
