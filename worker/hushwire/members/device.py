"""Chooses between the CPU and a CUDA GPU, and opens ONNX Runtime sessions on either."""

import logging
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from hushwire.errors import HushwireError
from hushwire.parts import Device

log = logging.getLogger(__name__)

CUDA = "CUDAExecutionProvider"
CUDA_OPTIONS = {
    "gpu_mem_limit": 2**30,
    "arena_extend_strategy": "kSameAsRequested",
    # The default times every algorithm for each new shape, and nearly every batch has one.
    "cudnn_conv_algo_search": "HEURISTIC",
    # TF32 keeps three digits, too few for a score to be the same as on a CPU.
    "use_tf32": 0,
}
OUT_OF_MEMORY = (
    "failed to allocate",
    "smaller than requested bytes",
    "out of memory",
    "alloc_failed",
)
SWAP = """Replace onnxruntime with onnxruntime-gpu. In a checkout:
    uv sync --extra gpu --no-install-package onnxruntime
or with pip:
    pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"
Or set the device to cpu."""


def choose(device: Device) -> Literal["cpu", "cuda"]:
    """`auto` takes a GPU if one works. `cuda` insists on it."""
    if device not in ("auto", "cpu", "cuda"):
        raise HushwireError(f"there is no device {device!r}. Choose auto, cpu or cuda.")
    if device == "cpu":
        return "cpu"
    obstacle = _obstacle()
    if obstacle is None:
        return "cuda"
    if device == "cuda":
        raise HushwireError(f"the device is cuda, but {obstacle}")
    # Someone who installed the GPU build expects it to be used.
    level = logging.WARNING if _installed("onnxruntime-gpu") else logging.DEBUG
    log.log(level, "scoring on the CPU, because %s", obstacle)
    return "cpu"


def open_session(path: Path, device: Device, threads: int) -> Any:
    """A session that runs wholly on `device`, and whose threads sleep when idle."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A pattern is kept for every shape ever seen.
    options.enable_mem_pattern = False
    provider: object = "CPUExecutionProvider"
    if device == "cuda":
        provider = (CUDA, CUDA_OPTIONS)
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        session = onnxruntime.InferenceSession(path, options, [provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors have no base of their own.
        raise HushwireError(f"cannot run {path.name} on {device}: {error}") from error
    if device == "cuda" and CUDA not in session.get_providers():
        raise HushwireError(f"cannot run {path.name} on cuda: the CUDA provider did not start.")
    return session


def is_out_of_memory(error: Exception) -> bool:
    """ONNX Runtime, CUDA, cuBLAS and cuDNN tell it only in their messages."""
    return any(sign in str(error).lower() for sign in OUT_OF_MEMORY)


@cache
def _obstacle() -> str | None:
    """Why no GPU can be used, or None once a small graph has run on one."""
    import numpy as np
    import onnxruntime
    from onnxruntime.datasets import get_example

    if CUDA not in onnxruntime.get_available_providers():
        if _installed("onnxruntime") and _installed("onnxruntime-gpu"):
            return f"onnxruntime and onnxruntime-gpu are both installed, and share a module. {SWAP}"
        return f"this build of ONNX Runtime has no CUDA provider. {SWAP}"
    try:
        onnxruntime.preload_dlls()
        session = open_session(Path(get_example("sigmoid.onnx")), "cuda", 1)
        session.run(None, {"x": np.zeros((3, 4, 5), np.float32)})
    except Exception as error:
        advice = "Check that nvidia-smi sees a GPU, and that CUDA 13 and cuDNN 9 are installed."
        swap = f" Both builds are installed. {SWAP}" if _installed("onnxruntime") else ""
        return f"no GPU works ({error}). {advice}{swap}"
    return None


def _installed(package: str) -> bool:
    return any(metadata.distributions(name=package))
