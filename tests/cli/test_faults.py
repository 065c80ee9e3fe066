"""`mien analyze` when its files, its disk or its reader let it down."""

import csv
import io
import json
import os
import signal
import subprocess
import sys

import films
import pytest
from mien.imaging.video.reader import Video
from mien.imaging.video.writer import VideoWriter
from support import MIEN, encode, mien, placed, portrait, with_crashing_decoders

pytestmark = [
    pytest.mark.usefixtures("analyzer"),  # compiles the kernels once for all
    pytest.mark.skipif(sys.platform != "linux", reason="makes its faults as Linux does"),
]


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(encode(portrait()))
    return tmp_path / "photo.jpg"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Its results are more than a pipe holds."""
    path = tmp_path_factory.mktemp("film") / "film.mp4"
    writer = VideoWriter(path, 25)
    for frame in range(150):
        writer.write(frame / 25, placed(portrait(), frame % 20, size=(320, 240)))
    writer.close()
    return path


def started(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*MIEN, "analyze", *arguments], **pipes | options)


def assert_one_message(process, hint):
    (message,) = [line for line in process.communicate()[1].decode().splitlines() if not line.startswith("[")]
    assert hint in message
    assert process.returncode == 1


def test_a_full_disk_under_the_results_is_one_message(photo):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert_one_message(started(photo, "--format", "csv", "--fields", "pose", stdout=full), "No space left")


@pytest.mark.parametrize("kind", ["photo", "film"])
def test_a_full_disk_leaves_no_half_saved_file(request, tmp_path, kind):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    process = started(request.getfixturevalue(kind), "--save", tmp_path / "out", preexec_fn=small_disk)
    assert_one_message(process, f"{kind}.annotated")
    assert list((tmp_path / "out").iterdir()) == []


def test_a_reader_that_leaves_ends_the_run_quietly(film):
    with started(film) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_run_that_is_told_to_stop_finishes_its_files(film, tmp_path):
    process = started(film, "--save", tmp_path)
    for _ in range(3):
        process.stdout.readline()
    process.send_signal(signal.SIGTERM)
    assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert 2 <= len(list(Video(tmp_path / "film.annotated.mp4").frames())) < 150
    assert len(json.loads((tmp_path / "film.summary.json").read_text())["people"]) == 1


def test_results_are_never_written_into_a_source(photo):
    with photo.open("ab") as output:
        assert_one_message(started(photo.parent, stdout=output), "both a source and the output")
    assert photo.read_bytes() == encode(portrait())


def test_every_file_of_an_untidy_folder_is_done_or_reported(tmp_path):
    folder, jpeg = tmp_path / "in", encode(portrait())
    (folder / ".thumbnails").mkdir(parents=True)
    writer = VideoWriter(folder / "made.mp4", 10)
    writer.write(0, portrait())
    writer.close()
    mp4 = (folder / "made.mp4").read_bytes()
    files = {
        ".thumbnails/a.jpg": jpeg,
        "._a.jpg": b"resource fork",
        "cut.mp4": mp4[:900],
        "list.mp4": b"ffconcat version 1.0\nfile made.mp4\n",
        "photo.mov": jpeg,
        "run.mjpeg": 3 * jpeg,
        "video.jpg": mp4,
        "x" * 251 + ".jpg": jpeg,
        os.fsdecode(b"z\xe9.mp4"): mp4,
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    (folder / "gone.jpg").symlink_to("nowhere")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe.jpg")

    run = mien("analyze", ".", "y" * 300, "--save", tmp_path / "out", cwd=folder)
    outcomes = {}
    for line in map(json.loads, run.stdout.splitlines()):
        outcome = len(line["faces"]) if "faces" in line else line.get("code", line["type"])
        outcomes.setdefault(line["source"][:12], []).append(outcome)
    assert outcomes == {
        "cut.mp4": ["damaged_image"],
        "gone.jpg": ["unreadable"],
        "list.mp4": ["not_an_image"],
        "made.mp4": [1, "summary"],
        "photo.mov": [1],
        "run.mjpeg": [1, 1, 1, "summary"],
        "video.jpg": [1, "summary"],
        "x" * 12: [1],
        "y" * 12: ["unreadable"],
        "z\\xe9.mp4": [1, "summary"],
    }
    assert len(list((tmp_path / "out").glob("*.annotated.*"))) == 6
    assert run.returncode == 1


def test_a_damaged_video_gives_its_frames_its_summary_and_an_error(tmp_path):
    whole = films.film(films.moving(60), "matroska", gop_size=10)
    (tmp_path / "a.mkv").write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    run = mien("analyze", tmp_path / "a.mkv")
    *frames, summary, error = map(json.loads, run.stdout.splitlines())
    assert 10 < len(frames) < 60
    assert (summary["type"], error["code"], run.returncode) == ("summary", "damaged_image", 1)
    assert len(run.stderr.splitlines()) == 1


def test_a_named_pipe_that_falls_silent_can_be_stopped(tmp_path):
    os.mkfifo(tmp_path / "feed")
    process = started(tmp_path / "feed", "--save", tmp_path)
    with (tmp_path / "feed").open("wb", buffering=0) as feed:
        feed.write(films.film([portrait()] * 10, "webm", "libvpx", piped=True, bit_rate=10**6))
        assert [json.loads(process.stdout.readline())["frame"] for _ in range(10)] == list(range(10))
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
    assert len(json.loads((tmp_path / "feed.summary.json").read_text())["people"]) == 1


@pytest.mark.parametrize("pipe", ["/dev/stdin", "-"])
def test_a_picture_may_come_through_a_pipe(tmp_path, pipe):
    process = started(pipe, "--save", tmp_path, stdin=subprocess.PIPE)
    assert len(json.loads(process.communicate(encode(portrait()))[0])["faces"]) == 1
    assert (tmp_path / "stdin.annotated.jpg").exists()


def test_names_stay_text_in_csv_and_messages_in_any_locale(tmp_path):
    names = ["@SUM(A1).jpg", "+1.jpg", "back\rwards.jpg", "two\nlines.jpg", "\x1b[2J.jpg", "顔.jpg"]
    process = started(*names, "--format", "csv", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    table, messages = process.communicate()
    rows = csv.DictReader(io.StringIO(table.decode(), newline=""))
    assert [row["source"] for row in rows] == ["'@SUM(A1).jpg", "'+1.jpg", "back\\rwards.jpg", *names[3:]]
    assert len(messages.splitlines()) == len(names)
    assert b"\x1b" not in messages


def test_a_decoder_that_crashes_costs_only_its_file(tmp_path):
    for name, end in ("a.webp", b"crash"), ("b.webp", b""):
        (tmp_path / name).write_bytes(encode(portrait(), "WEBP") + end)
    run = mien("analyze", tmp_path, env=os.environ | with_crashing_decoders(tmp_path))
    crashed, sound = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, crashed["code"], len(sound["faces"])) == (1, "damaged_image", 1)
