import json

from prometheus_client.parser import text_string_to_metric_families
from support import encode, eventually, portrait

PHOTO = encode(portrait())


def logged(server, name):
    lines = map(json.loads, server.log.read_text().splitlines())
    return [line for line in lines if line.get("request_id") == name]


def test_a_requests_id_is_in_its_reply_and_its_line_of_the_log(server):
    for offered, kept in ("trace-7", True), ('a "b" \\n', False):
        name = server.http.post("/v1/analyze", content=b"x", headers={"X-Request-ID": offered}).headers["x-request-id"]
        assert (name == offered) == kept
        eventually(lambda name=name: logged(server, name))
        assert [(line["route"], line["status"]) for line in logged(server, name)] == [("/v1/analyze", 415)]
    with server.stream() as stream:
        name = stream.response.headers["x-request-id"]
    eventually(lambda: logged(server, name))


def test_metrics_count_requests_stages_streams_and_frames(server):
    names = (
        'mien_requests_total{route="/v1/analyze",status="200"}',
        'mien_stage_seconds_count{stage="upload"}',
        "mien_frames_total",
        "mien_dropped_frames_total",
    )
    eventually(lambda: server.metric("mien_streams") == 0)
    before = list(map(server.metric, names))
    server.http.post("/v1/analyze", content=PHOTO)
    with server.stream() as stream:
        for _ in range(30):
            stream.send(PHOTO)
        while (result := json.loads(stream.recv(30)))["frame"] < 29:
            pass
        assert server.metric("mien_streams") == 1
    assert [server.metric(name) - old for name, old in zip(names, before, strict=True)] == [1, 1, 30, result["dropped"]]
    families = {family.name for family in text_string_to_metric_families(server.http.get("/metrics").text)}
    assert {"mien_queue_depth", "mien_request_seconds"} <= families
    assert server.metric('mien_stage_seconds_sum{stage="analysis"}') > 0
