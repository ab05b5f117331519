from pathlib import Path

import onnxruntime
import pytest
from onnxruntime.datasets import get_example

from hushwire.errors import HushwireError
from hushwire.members import device

HAS_CUDA = device.CUDA in onnxruntime.get_available_providers()
without_cuda = pytest.mark.skipif(HAS_CUDA, reason="needs a build that has no CUDA provider")


@pytest.fixture
def install(monkeypatch):
    """Pretend that these packages are installed, and that the module has CUDA or not."""

    def pretend(*packages, cuda):
        providers = [device.CUDA] * cuda + ["CPUExecutionProvider"]
        monkeypatch.setattr(device, "_installed", packages.__contains__)
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
        monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)

    device._obstacle.cache_clear()
    yield pretend
    device._obstacle.cache_clear()


def test_cpu_build_serves_auto_quietly_and_refuses_cuda_with_the_swap(install, caplog):
    install("onnxruntime", cuda=False)
    assert device.choose("auto") == device.choose("cpu") == "cpu"
    assert "WARNING" not in caplog.text
    with pytest.raises(HushwireError, match=r"(?s)no CUDA provider.*--no-install-package"):
        device.choose("cuda")


def test_both_builds_at_once_are_named_as_the_cause(install):
    install("onnxruntime", "onnxruntime-gpu", cuda=False)
    with pytest.raises(HushwireError, match=r"(?s)both installed.*pip uninstall"):
        device.choose("cuda")


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_provider_that_does_not_start_is_never_a_silent_fall_back(install, caplog):
    install("onnxruntime-gpu", cuda=True)
    with pytest.raises(HushwireError, match=r"(?s)no GPU works.*nvidia-smi"):
        device.choose("cuda")
    assert device.choose("auto") == "cpu"
    assert "scoring on the CPU, because no GPU works" in caplog.text


def test_gpu_is_chosen_once_a_graph_has_run_on_it(install, monkeypatch):
    install("onnxruntime-gpu", cuda=True)
    real = device.open_session
    monkeypatch.setattr(device, "open_session", lambda path, _, threads: real(path, "cpu", threads))
    assert [device.choose(name) for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_session_for_cuda_never_opens_on_the_cpu():
    with pytest.raises(HushwireError, match=r"cannot run sigmoid\.onnx on cuda"):
        device.open_session(Path(get_example("sigmoid.onnx")), "cuda", 1)


def test_damaged_graph_is_named(tmp_path):
    (tmp_path / "net.onnx").write_bytes(b"not a graph")
    with pytest.raises(HushwireError, match=r"cannot run net\.onnx on cpu"):
        device.open_session(tmp_path / "net.onnx", "cpu", 1)


def test_unknown_device_is_refused():
    with pytest.raises(HushwireError, match="no device 'gpu'"):
        device.choose("gpu")


def test_installed_packages_are_found():
    assert device._installed("numpy")
    assert not device._installed("no-such-package")
