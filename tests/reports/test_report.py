"""The report, through the route that writes it and the command that saves it."""

import base64
import csv
import io
import re

import cv2
import numpy as np
import pytest
from films import film
from mien.reports.overlay import draw_faces
from mien_client import Client, Progress
from PIL import Image
from support import SHARED, assert_problem, encode, mien, needs_shared, placed, portrait, words

SEEN, EMPTY = placed(portrait()), placed(portrait()[:1, :1])


def person(track, first=0, last=100, **more):
    return {"track": track, "first_seen_s": first, "last_seen_s": last, "present_s": last - first} | more


def note(type, time, track=1, **more):
    return {"type": type, "time": time, "track": track} | more


def post(server, people, notes=(), duration_s=100, query="", **more):
    body = {"summary": {"duration_s": duration_s, "people": people}, "notes": notes} | more
    return server.http.post(f"/v1/report?{query}", json=body)


def bars(html, state):
    """For each person who has any, in thousandths of the meeting."""
    paths = re.findall(rf'<path class="{state}" d="(.*?)"', html)
    found = [re.findall(r"M(\d+) 0h(\d+)", path) for path in paths]
    return [[(int(at) / 10, (int(at) + int(size)) / 10) for at, size in own] for own in found]


def thumbnails(html):
    found = re.findall(r'src="data:image/jpeg;base64,(.*?)"', html)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text)))) for text in found]


def test_the_saved_report_shows_the_face_and_both_visits_and_fetches_nothing(analyzer, tmp_path):
    (tmp_path / "call.mp4").write_bytes(film([SEEN] * 15 + [EMPTY] * 20 + [SEEN] * 16))
    run = mien("analyze", tmp_path / "call.mp4", "--save", tmp_path, "--disable", "expression")
    html = (tmp_path / "call.report.html").read_text()
    assert "notes" not in run.stdout
    for state in "present", "facing":
        assert np.ravel(bars(html, state)) == pytest.approx([0, 280, 700, 1000], abs=45)
    (thumbnail,) = thumbnails(html)
    assert analyzer.compare(thumbnail, portrait()).same_person
    assert "Appears female" in words(html)
    assert "expression" not in words(html)
    assert not re.search(r"<script|<link|https?:|url\(", html)


def test_a_damaged_video_has_a_report_that_says_so(analyzer, tmp_path):
    whole = film([placed(portrait(), x) for x in range(20)], "matroska", gop_size=4)
    (tmp_path / "half.mkv").write_bytes(whole[: len(whole) // 2])
    assert mien("analyze", tmp_path / "half.mkv", "--save", tmp_path).returncode == 1
    assert "may not be whole. The video is cut short" in words((tmp_path / "half.report.html").read_text())


@needs_shared
def test_each_speaker_gets_their_own_thumbnail_and_a_profile_photo_is_apart(analyzer, tmp_path):
    clips = (SHARED / f"inputs/hard/{name}.mp4" for name in ("speaker-view", "profile-photo"))
    mien("analyze", *clips, "--no-frames", "--save", tmp_path)
    first, *others = faces = thumbnails((tmp_path / "speaker-view.report.html").read_text())
    assert len(faces) == 4
    assert not any(analyzer.compare(first, other).same_person for other in others)
    assert "People 0 and 1 picture" in words((tmp_path / "profile-photo.report.html").read_text())


def test_speakers_come_first_and_what_is_unknown_is_never_zero(server):
    known = {"facing_s": 25, "looking_s": 20, "nods": 0, "shakes": 2}
    people = [
        person(1),
        person(2, talking_s=10, talk_share=0.25, turns=[[0, 10]], **known),
        person(4, 50, talking_s=30, talk_share=0.75, turns=[[60, 70], [75, 95]], **known),
        person(5, picture=True),
    ]
    html = post(server, people).text
    assert bars(html, "talking") == [[(600, 700), (750, 950)], [(0, 100)]]
    assert re.search(
        "People 3 and 1 picture Spoke 2 of 2 measured Spoke most Person 4 75% .*"
        "Person 4 0:50.1:40 50 s in view Share of talking 75% 30 s Turns 2 Facing 50% Looking 40% "
        "Nods 0 Head shakes 2 .*"
        "Person 2 .* Person 1 .* Share of talking Not measured Turns Not measured .* Pictures .* Picture 5 .*"
        "What could not be measured Talking , for Person 1",
        words(html),
    )


def test_merged_tracks_are_joined_and_a_start_that_came_twice_is_one(server):
    jpeg = base64.b64encode(encode(portrait())).decode()
    notes = [
        *(note("enter", 0), note("enter", 5), note("leave", 20)),
        *(note("enter", 50, 7), note("thumbnail", 50, 7, jpeg=jpeg), note("nod", 60, 7)),
        *(note("merge", 70, 3, was=7), note("merge", 80, 1, was=3)),
    ]
    html = post(server, [person(1, nods=1)], notes).text
    assert (bars(html, "present"), bars(html, "nod")) == ([[(0, 200), (500, 1000)]], [[(600, 602)]])
    assert len(thumbnails(html)) == 1


def test_many_short_turns_do_not_look_like_a_speech(server):
    turns = [[6 * step, 6 * step + 1.5] for step in range(500)]
    (drawn,) = bars(post(server, [person(1, 0, 3600, turns=turns)], duration_s=3600).text, "talking")
    assert sum(end - start for start, end in drawn) / 1000 == pytest.approx(750 / 3600, rel=0.1)


def test_a_live_meeting_has_the_times_of_its_day(server):
    text = words(post(server, [person(1, 60, 3600)], duration_s=3600, started="2031-03-04T23:28:30+01:00").text)
    assert re.search(r"4 March 2031, 23:28:30.00:28:30 \(.*01:00\).* 23:30:00 23:45:00 .* Person 1 23:29:30", text)


def test_text_stays_text(server):
    text = '=<img src=x onerror="alert(1)">'
    people = [person(1, participant=text, gender={"label": text, "probability": 1}, expression_s={text: 1})]
    html = post(server, people, title=text, problem=text).text
    assert "<img" not in html
    assert words(html).count(text) >= 6
    (row,) = csv.DictReader(io.StringIO(post(server, people, query="format=csv", title=text).text))
    assert row["source"] == row["participant"] == row["gender_label"] == f"'{text}"


@pytest.mark.parametrize(
    "fault",
    [
        {"people": [person(1, turns=[[1]])]},
        {"people": [person(1), person(1)]},
        {"people": [person(1, last=1e300)]},
        {"people": [person(1, turns=[[0, 1e308]])]},
        {"people": [person("one")]},
        {"notes": [note("thumbnail", 0, jpeg='"><script>')]},
        {"notes": [note("nod", 1e308)]},
        {"duration_s": -1},
        {"started": "9999-12-31T23:59:59Z"},
    ],
)
def test_a_meeting_that_cannot_be_is_refused(server, fault):
    assert_problem(post(server, **{"people": []} | fault), 400)


def test_an_hour_of_25_restless_people_is_under_2_mb(server):
    jpeg = base64.b64encode(encode(cv2.resize(portrait(), (128, 128)), quality=95)).decode()
    turns = [[7.2 * step, 7.2 * step + 2] for step in range(500)]
    people = [person(n, 0, 3600, turns=turns, facing_s=1, nods=1, shakes=1) for n in range(25)]
    kinds = list(enumerate(["enter", "facing", "nod", "shake", "leave"]))
    notes = [note(kind, at + step / 2, n) for n in range(25) for at, _ in turns for step, kind in kinds]
    reply = post(server, people, notes + [note("thumbnail", 0, n, jpeg=jpeg) for n in range(25)], 3600)
    assert len(thumbnails(reply.text)) == 25
    assert len(reply.content) < 2_000_000


def test_notes_come_only_on_request_and_alike_with_frames_or_progress(server):
    data = film([SEEN] * 10 + [EMPTY] * 15)
    assert "notes" not in server.http.post("/v1/video", content=data).text
    with Client(server.url) as client:
        *results, summary = client.analyze_video(data, notes=True)
        *progress, same = client.analyze_video(data, notes=True, frames=False)
    notes = [each for result in results for each in result.notes or ()]
    assert [each.type for each in notes] == ["enter", "facing", "thumbnail", "leave"]
    assert ([each for line in progress for each in line.notes], same) == (notes, summary)
    assert progress[-1]._replace(notes=[]) == Progress(2.4, [], 2.5)


def test_a_bad_file_of_a_comparison_is_named(server):
    good = "file", ("good.jpg", encode(portrait()))
    for data, status in (b"junk", 415), (encode(portrait())[:3000], 422), (encode(EMPTY), 422):
        reply = server.http.post("/v1/compare", files=[good, ("file", ("bad.jpg", data))])
        assert_problem(reply, status)
        assert "second image ('bad.jpg')" in reply.json()["detail"]


@pytest.mark.parametrize("side", [3, 8])
def test_the_overlays_labels_never_touch(analyzer, monkeypatch, side):
    crowd = np.tile(cv2.resize(portrait()[40:180, 95:215], (48, 56)), (side, side, 1))
    faces, covered, rectangle = analyzer.analyze(crowd).faces, np.zeros(crowd.shape[:2], int), cv2.rectangle

    def count(canvas, place, colour, thickness):
        x, y, width, height = place
        covered[y : y + height, x : x + width] += thickness == cv2.FILLED
        rectangle(canvas, place, colour, thickness)

    monkeypatch.setattr(cv2, "rectangle", count)
    draw_faces(crowd, faces)
    assert (len(faces), covered.max()) == (side**2, 1)


def test_an_overlay_says_when_it_was_cut_off(analyzer):
    pair = placed(portrait(), -140, 80, scale=0.6, onto=placed(portrait(), 140, 80, scale=0.6))
    whole, cut = (analyzer.render(pair, max_faces=most)[:14] for most in (2, 1))
    assert (whole == pair[:14]).all()
    assert cut.max() > 200
