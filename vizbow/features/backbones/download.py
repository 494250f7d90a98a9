"""Downloading a backbone from the Hugging Face hub. Only an explicit request leads here."""

import io
import shutil
import tempfile
from contextvars import copy_context
from pathlib import Path
from typing import Any

from tqdm import tqdm
lazy import huggingface_hub

from vizbow.errors import InputError
from vizbow.features.backbones import weights
from vizbow.runtime.progress import report_progress


def download_weights(backbone: str, revision: str = "main") -> weights.Weights:
    """Download the safetensors and the two JSON files of `backbone`, replacing any earlier ones.

    Raises
    ------
    InputError
        If the extra is missing, the architecture is not supported, or the download fails.
    """
    if not weights.is_extra_installed():
        raise InputError(weights.INSTALL_HINT)
    if not weights.is_hub_name(backbone):
        raise InputError(f"{backbone!r} is not a hub name such as {weights.DEFAULT_BACKBONE}.")
    root = weights.get_download_directory()
    root.mkdir(parents=True, exist_ok=True)
    # The name starts with a dot, so no hub name refers to a partial download.
    with tempfile.TemporaryDirectory(dir=root, prefix=".") as temporary_directory:
        directory = Path(temporary_directory, "files")
        try:
            _download_files(backbone, revision, directory)
        except InputError:
            raise
        except Exception as error:  # The client's errors have no common base class.
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(f"{backbone} cannot be downloaded: {reason}") from None
        shutil.rmtree(directory / ".cache", ignore_errors=True)
        target = root / backbone
        target.parent.mkdir(exist_ok=True)
        if target.exists():
            target.rename(Path(temporary_directory, "replaced"))
        directory.rename(target)
    return weights.find_weights(backbone)


def _download_files(backbone: str, revision: str, directory: Path) -> None:
    step, context = f"Downloading {backbone}", copy_context()

    class ProgressAdapter(tqdm):  # type: ignore[misc]
        """Forwards the client's progress, which can come from another thread."""

        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: float = 1) -> None:
            self.n += n
            context.copy().run(report_progress, step, int(self.n), int(self.total or self.n))

    report_progress(step)
    url = huggingface_hub.hf_hub_url(backbone, weights.CONFIG_FILE, revision=revision)
    commit = huggingface_hub.get_hf_file_metadata(url).commit_hash or revision
    for name in weights.MODEL_FILES:
        is_large = name == weights.WEIGHTS_FILE
        if is_large:
            weights.read_description(backbone, directory)
        huggingface_hub.hf_hub_download(
            backbone,
            name,
            revision=commit,
            local_dir=directory,
            tqdm_class=ProgressAdapter if is_large else _SilentProgress,
        )
    (directory / weights.REVISION_FILE).write_text(commit)


class _SilentProgress(tqdm):  # type: ignore[misc]
    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__(disable=True)
