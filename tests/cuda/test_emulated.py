"""What only the emulator can show: races, transfers, and devices that fail."""

import logging

import numpy as np
import pytest
from mien import Analyzer, MienError
from mien.aam.head import HeadFitter
from mien.imaging.decode import load_picture, load_rgb
from mien.kernels.head_search import CORRELATION, MUTUAL_INFORMATION, HeadSearch


@pytest.fixture(scope="module")
def gpu(emulator):
    return Analyzer(device="cuda")


def test_the_order_of_threads_changes_nothing(gpu, emulator, photo, monkeypatch):
    forwards = gpu.stream().push(photo).to_dict()["faces"]
    monkeypatch.setattr(emulator, "backwards", True)
    assert gpu.stream().push(photo).to_dict()["faces"] == forwards


@pytest.mark.parametrize("measure", [CORRELATION, MUTUAL_INFORMATION])
def test_the_head_search_is_one_launch_in_any_order_of_threads(gpu, emulator, photo, monkeypatch, measure):
    plan = HeadSearch(np.float32([45, 5, 5, 2, 2, 1, 2]), measure, simplexes=2, restarts=1, budget=20)
    fitter, picture = HeadFitter(gpu.model.bundle, gpu.model.backend, plan), load_picture(photo)
    starts = gpu.model.finder.in_crop(picture)
    forwards = fitter.search(picture, starts.affines, starts.shapes)
    monkeypatch.setattr(emulator, "backwards", True)
    emulator.log.clear()
    assert all(map(np.array_equal, fitter.search(picture, starts.affines, starts.shapes), forwards))
    assert [name for name, _ in emulator.log] == ["upload", "search_heads"]


def test_the_emulator_notices_a_barrier_that_some_threads_miss(emulator):
    kernel = emulator.RawKernel("void part(float*) { if (threadIdx.x < 40) __syncthreads(); }", "part")
    with pytest.raises(AssertionError, match="invalid"):
        kernel((1,), (64,), (emulator.empty(4, np.uint8),))


def test_an_images_faces_are_fitted_with_one_upload_one_launch_and_no_allocation(gpu, emulator, photo):
    emulator.log.clear()
    assert len(gpu.analyze(np.tile(load_rgb(photo), (1, 3, 1)), fields="landmarks").faces) == 3
    assert [name for name, _ in emulator.log] == ["upload", "fit_patches"]
    assert emulator.log[1] == ("fit_patches", 3)


def test_a_failure_costs_only_that_request(gpu, photo, tmp_path, monkeypatch):
    (tmp_path / "fault").write_text("out of memory")
    with monkeypatch.context() as patch:
        patch.setenv("EMULATED_GPU_FAULT", str(tmp_path / "fault"))
        with pytest.raises(MienError, match="out of memory") as refusal:
            gpu.analyze(photo)
    assert refusal.value.status == 503
    assert gpu.analyze(photo).faces


def test_without_a_gpu_cuda_stops_and_auto_says_why(emulator, monkeypatch, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(MienError, match=r"no GPU is visible.*use the device `cpu`"):
        Analyzer(device="cuda")
    with caplog.at_level(logging.INFO):
        assert Analyzer(device="auto").model.description()["device"] == "cpu"
    assert "no GPU is visible" in caplog.text


def test_a_gpu_that_computes_wrongly_is_not_used(emulator, monkeypatch):
    monkeypatch.setattr(emulator.RawKernel, "__call__", lambda *_: None)
    with pytest.raises(MienError, match="does not fit a test face"):
        Analyzer(device="cuda")
