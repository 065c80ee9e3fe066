import os
import subprocess
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import httpx
from mien_client import Client
from support import encode, eventually, free_port, is_running, needs, portrait, running_server

DEPLOY = Path(__file__).parents[2] / "deploy"
PHOTO = encode(portrait())
ANSWERED = 'mien_requests_total{route="/v1/analyze",status="200"}'

pytestmark = needs("haproxy")


@contextmanager
def balancer(servers, folder):
    address, replicas = f"127.0.0.1:{free_port()}", folder / "replicas.cfg"
    replicas.write_text("backend replicas\n" + "".join(f"  server s{s.port} 127.0.0.1:{s.port}\n" for s in servers))
    command = ["haproxy", "-db", "-f", DEPLOY / "haproxy.cfg", "-f", replicas]
    with subprocess.Popen(command, env=os.environ | {"MIEN_BALANCER_BIND": address}) as process:
        try:
            eventually(lambda: httpx.get(f"http://{address}/readyz", trust_env=False).is_success)
            yield f"http://{address}"
        finally:
            process.terminate()


def test_the_configuration_for_compose_is_valid():
    subprocess.run(["haproxy", "-c", "-f", "haproxy.cfg", "-f", "compose-replicas.cfg"], cwd=DEPLOY, check=True)


def test_a_request_that_a_server_dropped_goes_to_no_other(tmp_path):
    posts = []

    class Dying(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def do_POST(self):
            posts.append(self.rfile.read(4))

    with ExitStack() as stack:
        replicas = [stack.enter_context(HTTPServer(("127.0.0.1", 0), Dying)) for _ in range(3)]
        for replica in replicas:
            replica.port = replica.server_port
            Thread(target=replica.serve_forever).start()
            stack.callback(replica.shutdown)
        url = stack.enter_context(balancer(replicas, tmp_path))
        assert httpx.post(f"{url}/v1/analyze", content=b"evil", trust_env=False).status_code == 502
    assert posts == [b"evil"]


def test_load_spreads_and_a_killed_server_hands_its_streams_on(analyzer, tmp_path):
    with ExitStack() as stack:
        doomed, survivor = servers = [stack.enter_context(running_server()) for _ in range(2)]
        url = stack.enter_context(balancer(servers, tmp_path))
        client = stack.enter_context(Client(url))
        assert httpx.get(f"{url}/metrics", trust_env=False).status_code == 404

        assert all(client.analyze(PHOTO).faces for _ in range(10))
        assert min(server.metric(ANSWERED) for server in servers) >= 3
        streams = [stack.enter_context(client.stream()) for _ in range(6)]
        assert all(stream.push(PHOTO).faces for stream in streams)
        assert [server.metric("mien_streams") for server in servers] == [3, 3]

        workers = doomed.workers
        doomed.process.kill()
        eventually(lambda: not any(map(is_running, workers)))
        results = [stream.push(PHOTO) for stream in streams]
        assert all(result.faces for result in results)
        lives = sorted((stream.connections, result.frame) for stream, result in zip(streams, results, strict=True))
        assert lives == [(1, 1)] * 3 + [(2, 1)] * 3
        assert survivor.metric("mien_streams") == 6
        assert all(client.analyze(PHOTO).faces for _ in range(4))
