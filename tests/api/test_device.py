import os
from pathlib import Path

from support import encode, mien, portrait, running_server

EMULATOR = str(Path(__file__).parents[1] / "cuda/emulator")


def test_readiness_follows_the_gpus_health(analyzer, tmp_path):
    fault = tmp_path / "fault"
    path = os.pathsep.join(filter(None, [EMULATOR, os.environ.get("PYTHONPATH")]))
    with running_server(PYTHONPATH=path, EMULATED_GPU_FAULT=str(fault)) as server:
        assert "runs on an emulated GPU" in server.log.read_text()
        assert server.http.get("/v1/models").json()["models"][0]["device"] == "cuda"
        fault.write_text("an illegal memory access was encountered")
        failed = server.http.post("/v1/analyze", content=encode(portrait()))
        assert (failed.status_code, failed.json()["code"]) == (503, "device_error")
        assert [server.http.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        fault.unlink()
        assert server.http.get("/readyz").is_success
        assert server.http.post("/v1/analyze", content=encode(portrait())).json()["faces"]


def test_cuda_without_a_gpu_stops_at_the_start(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    run = mien("serve", "--device", "cuda")
    assert run.returncode == 1
    assert "no usable GPU" in run.stderr
    assert "`cuda` extra" in run.stderr
