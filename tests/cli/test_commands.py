import csv
import io
import json
import os
import subprocess

import cv2
import numpy as np
import pytest
from films import film, sound_of
from mien.imaging.video.reader import Video
from mien.imaging.video.writer import VideoWriter
from PIL import Image
from support import MIEN, SHARED, encode, mien, needs_shared, placed, portrait

pytestmark = pytest.mark.usefixtures("analyzer")  # compiles the kernels once for all


def lines(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.fixture
def album(tmp_path):
    (tmp_path / "album/trip").mkdir(parents=True)
    (tmp_path / "album/a.JPG").write_bytes(encode(portrait()))
    (tmp_path / "album/broken.jpg").write_bytes(encode(portrait())[:4000])
    (tmp_path / "album/notes.txt").write_text("not a picture")
    (tmp_path / "album/trip/a.png").write_bytes(encode(portrait()[:40], "PNG"))
    return tmp_path / "album"


@pytest.fixture
def meeting(tmp_path):
    """Three seconds at 10 frames a second, with somebody in the first of them."""
    writer = VideoWriter(tmp_path / "meeting.mp4", 10)
    for frame in range(30):
        writer.write(frame / 10, placed(portrait(), x=frame if frame < 10 else 9999))
    writer.close()
    return tmp_path / "meeting.mp4"


def test_one_bad_file_is_reported_and_the_rest_are_done(album):
    run = mien("analyze", album, album / "missing.jpg", "--fields", "gender")
    assert [line.get("code") or len(line["faces"]) for line in lines(run)] == [1, "damaged_image", 0, "unreadable"]
    assert run.returncode == 1
    assert "broken.jpg" in run.stderr


def test_saved_pictures_never_replace_a_file(album):
    (album / "a.annotated.jpg").write_bytes(original := encode(portrait()[:9]))
    mien("analyze", album / "a.JPG", album / "trip", "--save", album)
    assert (album / "a.annotated.jpg").read_bytes() == original
    drawn = np.asarray(Image.open(album / "a-2.annotated.jpg"), int)
    assert np.abs(drawn - portrait()).max() > 100
    assert Image.open(album / "a-3.annotated.jpg").size == (320, 40)


def test_csv_has_a_row_per_face_and_keeps_names_as_text(tmp_path, face):
    names = '=1+1, "x".png', os.fsdecode(b"caf\xe9.png")
    for name in names:
        (tmp_path / name).write_bytes(encode(portrait(), "PNG"))
    run = mien("analyze", *names, "--format", "csv", cwd=tmp_path)
    first, second = csv.DictReader(io.StringIO(run.stdout))
    assert (first["source"], first["gender_label"]) == ('\'=1+1, "x".png', "female")
    assert float(second["landmarks_30_y"]) == pytest.approx(face.landmarks[30, 1], abs=0.5)


def test_a_video_gives_frames_a_summary_a_timeline_and_an_annotated_copy(meeting, tmp_path):
    *frames, summary = lines(mien("analyze", meeting, "--save", tmp_path / "out"))
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(30) / 10)
    assert [event["type"] for frame in frames for event in frame["events"]] == ["enter", "leave"]
    assert [person["present_s"] for person in summary["people"]] == pytest.approx([0.9])
    assert json.loads((tmp_path / "out/meeting.summary.json").read_text())["people"] == summary["people"]
    assert len(list(Video(tmp_path / "out/meeting.annotated.mp4").frames())) == 30
    present = cv2.imread(str(tmp_path / "out/meeting.timeline.png"))[48, :, 2]
    assert (present == 176).sum() / 1024 == pytest.approx(1 / 3, abs=0.03)


def test_csv_of_a_video_has_tracks_and_events(meeting):
    rows = list(csv.DictReader(io.StringIO(mien("analyze", meeting, "--format", "csv", "--fields", "pose").stdout)))
    assert len(rows) == 30
    assert [(row["track"], row["events"]) for row in rows if row["events"]] == [("1", "enter"), ("1", "leave")]


def test_without_frames_there_is_only_the_summary(meeting):
    (summary,) = lines(mien("analyze", meeting, "--no-frames"))
    assert (summary["type"], summary["duration_s"]) == ("summary", 2.9)
    assert [person["present_s"] for person in summary["people"]] == pytest.approx([0.9])


def test_without_frames_csv_has_a_row_per_person(meeting, album, tmp_path):
    pair = tmp_path / "pair.mp4"
    pair.write_bytes(film([np.hstack([portrait(), portrait()[:, ::-1]])] * 25, fps=25))
    run = mien("analyze", pair, meeting, album, "--no-frames", "--format", "csv", "--save", tmp_path / "out")
    rows = list(csv.DictReader(io.StringIO(run.stdout)))
    assert [row["track"] for row in rows] == ["1", "2", "1", "", "", ""]
    assert [row["gender_label"] for row in rows] == ["female"] * 4 + ["", ""]
    assert [bool(row["error"]) for row in rows] == [False] * 4 + [True, False]
    expressions = [float(cell) for name, cell in rows[0].items() if name.startswith("expression_s_") and cell]
    assert sum(expressions) == pytest.approx(float(rows[0]["present_s"])) == pytest.approx(0.96)
    assert len(list(Video(tmp_path / "out/pair.annotated.mp4").frames())) == 25


@needs_shared
def test_summaries_of_fewer_frames_add_up_to_the_same_totals():
    def totals(*flags):
        run = mien("analyze", SHARED / "data/video/heads", "--fields", "pose", *flags)
        people = [person for line in lines(run) for person in line.get("people", [])]
        return [sum(person[total] for person in people) for total in ("present_s", "facing_s", "talking_s")]

    assert totals("--no-frames") == pytest.approx(totals(), rel=0.05)


@pytest.mark.parametrize("format", ["mpegts", "mp4"])
def test_a_video_may_come_through_a_pipe_and_is_saved_with_its_sound(tmp_path, format):
    data = film([portrait()] * 10, format, sound="aac")
    run = subprocess.run([*MIEN, "analyze", "-", "--save", tmp_path], input=data, capture_output=True)
    *frames, summary = lines(run)
    assert ([len(frame["faces"]) for frame in frames], summary["source"], run.returncode) == ([1] * 10, "-", 0)
    assert len(sound_of(tmp_path / "stdin.annotated.mp4")[1]) == pytest.approx(8000, abs=400)


def test_an_animated_gif_is_a_video(tmp_path):
    frames = [Image.fromarray(placed(portrait(), x)) for x in (0, 5, 10)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=200)
    assert [line.get("time") for line in lines(mien("analyze", tmp_path / "a.gif"))] == [0, 0.2, 0.4, None]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["analyze", "x.jpg", "--fields", "mood"], "expression"),
        (["analyze", "x.jpg", "--model", "nowhere"], "default"),
        (["analyze", __file__], "not an image"),
        (["analyze", "97"], "Camera 97"),
        (["serve", "--workers", "0"], "workers"),
        (["serve", "--disable", "mood"], "expression"),
        (["serve", "--models", "."], "no model bundle"),
        (["evaluate", "--data", "."], "300w.zip"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(tmp_path, arguments, hint):
    run = mien(*arguments, cwd=tmp_path)
    assert run.returncode == 1
    assert hint in run.stderr
    assert "Traceback" not in run.stderr


def test_bench_times_every_stage():
    rows = [line.rsplit(maxsplit=2) for line in mien("bench", "--repeats", "2").stdout.splitlines()]
    assert {"decoding", "detection", "whole tracked frame"} <= {name for name, _, _ in rows}
    assert all(float(milliseconds) > 0 for _, milliseconds, _ in rows)
