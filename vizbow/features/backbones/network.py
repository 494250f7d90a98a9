"""A backbone's forward pass. This is the only module that imports PyTorch and transformers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController
lazy import torch
lazy import transformers

from vizbow.array_types import Floats, Pixels
from vizbow.errors import InputError
from vizbow.features.backbones.weights import TransformerConfig, Weights
from vizbow.runtime.batching import Batcher

_MAX_BATCH_SIZE = 32
_load_lock = threading.Lock()


class NetworkOutput(NamedTuple):
    """The last layer's output for one image."""

    patches: Floats
    """(g², D), in row-major order on a grid of side g."""
    pooled: Floats
    """(D,): a transformer's class token, or the mean of a convolutional network's patches."""


class Network:
    """A loaded backbone, on the GPU if there is one. Its methods are thread-safe."""

    def __init__(self, weights: Weights) -> None:
        self.config, normalisation = weights.description.config, weights.description.preprocessor
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        self.device = accelerator or torch.device("cpu")
        self.model = _load_model(weights).to(self.device)
        self._mean, self._std = (
            255 * torch.tensor(values, dtype=torch.float32, device=self.device)[:, None, None]
            for values in (normalisation.image_mean, normalisation.image_std)
        )
        self._openmp = ThreadpoolController().select(user_api="openmp")
        self._batchers: dict[int, Batcher[Pixels, NetworkOutput]] = {}

    def describe_image(self, pixels: Pixels) -> NetworkOutput:
        """Return the output for (side, side, 3) `pixels`.

        On a GPU, concurrent calls form a batch. On a CPU each call uses one core, which has the
        throughput of a batch, and gives the same bits for any number of threads.
        """
        if self.device.type != "cpu":
            batcher = Batcher(self.describe_batch, _MAX_BATCH_SIZE)
            return self._batchers.setdefault(len(pixels), batcher).process_input(pixels)
        # OpenMP's limit is per thread, unlike `torch.set_num_threads`. PyTorch overwrites it on a
        # thread's first call, so that call comes first.
        torch.get_num_threads()
        with self._openmp.limit(limits=1):
            return self.describe_batch([pixels])[0]

    def describe_batch(self, images: Sequence[Pixels]) -> list[NetworkOutput]:
        """Return the outputs for `images`, which all have the shape (side, side, 3)."""
        with torch.inference_mode():
            batch = torch.from_numpy(np.stack(images)).to(self.device).permute(0, 3, 1, 2)
            batch = (batch.float() - self._mean) / self._std
            if isinstance(self.config, TransformerConfig):
                # DINOv2 always interpolates its position embedding, and ViT only on request.
                is_vit = self.config.model_type == "vit"
                options = {"interpolate_pos_encoding": True} if is_vit else {}
                tokens = self.model(batch, **options).last_hidden_state
                patch_count = self.config.compute_grid_side(len(images[0])) ** 2
                patches, pooled = tokens[:, -patch_count:], tokens[:, 0]
            else:
                patches = self.model(batch).last_hidden_state.flatten(2).mT
                pooled = patches.mean(dim=1)
            return list(
                map(NetworkOutput, patches.cpu().numpy(), pooled.cpu().numpy(), strict=True)
            )

    def get_position_embedding(self, input_side: int) -> Floats:
        """Return the (g², D) vectors that a transformer adds to the patches of its input."""
        if not isinstance(self.config, TransformerConfig):
            raise InputError("A convolutional backbone has no position embedding.")
        patch_count = self.config.compute_grid_side(input_side) ** 2
        with torch.inference_mode():
            tokens = torch.zeros(1, 1 + patch_count, self.config.dimension, device=self.device)
            table = self.model.embeddings.interpolate_pos_encoding(tokens, input_side, input_side)
            return table[0, 1:].cpu().numpy().copy()


def load_network(weights: Weights) -> Network:
    """Return the network of `weights`. The last two stay in memory."""
    with _load_lock:
        return _load_network_cached(weights)


_load_network_cached = lru_cache(2)(Network)


def _load_model(weights: Weights) -> Any:
    is_transformer = isinstance(weights.description.config, TransformerConfig)
    with _silence_transformers():
        try:
            model, report = transformers.AutoModel.from_pretrained(
                weights.directory,
                local_files_only=True,
                use_safetensors=True,
                trust_remote_code=False,
                # Otherwise config.json could name an attention kernel on the hub.
                attn_implementation="sdpa" if is_transformer else "eager",
                dtype=torch.float32,
                output_loading_info=True,
            )
        except MemoryError:
            raise
        except Exception as error:  # safetensors and transformers raise unrelated types.
            raise InputError(
                f"The weights of {weights.directory.name} cannot be loaded "
                f"({type(error).__name__}). Download them again."
            ) from error
    # Missing parameters would be random. The pooler is not used.
    if missing_keys := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise InputError(f"The weights of {weights.directory.name} lack {min(missing_keys)}.")
    return model.eval()


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Hide the progress bar and the report of a classification head that is not used."""
    logging = transformers.logging
    verbosity, has_progress_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_progress_bar:
            logging.enable_progress_bar()
