import json
import subprocess
from pathlib import Path

from support import needs

ROOT = Path(__file__).parents[2]

pytestmark = needs("docker-compose")


def services(*profiles):
    flags = [flag for profile in profiles for flag in ("--profile", profile)]
    config = subprocess.check_output(["docker-compose", *flags, "config", "--format", "json"], cwd=ROOT)
    return json.loads(config)["services"]


def test_one_server_runs_unless_a_profile_asks_for_more():
    assert list(services()) == ["mien"]
    (device,) = services("gpu")["gpu"]["deploy"]["resources"]["reservations"]["devices"]
    assert device["capabilities"] == ["gpu"]
    cluster = services("cluster")
    assert cluster["replica"]["deploy"]["replicas"] > 1
    assert cluster["balancer"]["depends_on"]["replica"]["condition"] == "service_healthy"


def test_every_service_is_read_only_and_published_on_loopback_alone():
    everything = services("gpu", "cluster").values()
    ports = [port for service in everything for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)
    assert all(service["read_only"] for service in everything)
    for target in {service["build"]["target"] for service in everything if "build" in service}:
        assert f" AS {target}\n" in (ROOT / "Dockerfile").read_text()
