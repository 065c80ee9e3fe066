"""Label, point and settings files, as people save them."""

import csv
import io
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.training.own.dataset import Dataset, assign_folds
from mien.training.own.files import read_settings
from mien.training.own.pts import read_pts, write_pts
from mien.training.own.table import read_table
from mien.training.settings import Settings

ends, marks = st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\ufeff"])
words = st.text("abcé ,;\"'1", min_size=1).map(lambda word: " ".join(f"x{word}".split()))
shapes = st.lists(st.tuples(*[st.integers(-4000, 40_000).map(lambda n: n / 8)] * 2), min_size=3, max_size=9)


def read(reader, content):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mine")).write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(path)


@given(st.lists(st.tuples(words, words), min_size=1), st.sampled_from(",;\t"), ends, marks, st.booleans(), st.data())
def test_a_table_reads_the_same_however_it_is_saved(rows, delimiter, end, mark, shout, data):
    title = data.draw(st.sampled_from([[], [["Image"]], [["Faces, by file", ""], []]]))
    gap = data.draw(st.sampled_from([[], [[]], [["", ""]]]))
    body = [line for file, mood in rows for line in [[file, mood.upper() if shout else mood], *gap]]
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=end)
    writer.writerows([*title, [" File", "MOOD "], *body])
    assert [(row.file, row.labels["mood"]) for row in read(read_table, mark + text.getvalue())] == rows


@given(shapes, st.sampled_from([" ", "\t", ",", ", ", ";"]), ends, marks, st.booleans())
def test_points_read_the_same_however_they_are_saved(shape, gap, end, mark, bare):
    lines = [f"{x + 1}{gap}{y + 1} " for x, y in shape]
    lines = lines if bare else ["version: 1", f"N_POINTS:  {len(shape)}", "{", *lines, "}", ""]
    np.testing.assert_array_equal(read(read_pts, mark + end.join(lines)), shape)


@given(shapes)
def test_points_come_back_as_they_were_written(shape):
    with tempfile.TemporaryDirectory() as folder:
        write_pts(path := Path(folder, "a.pts"), np.array(shape))
        np.testing.assert_array_equal(read_pts(path), shape)


pieces = ["file", ",", ";", "\n", '"', "1", " ", "n_points:", "nan", "=", "[", "]", "folds", "appearance", "\0", "{"]


@pytest.mark.parametrize("reader", [read_table, read_pts, read_settings])
@given(st.binary() | st.lists(st.sampled_from(pieces)).map("".join))
def test_any_file_is_read_or_refused(reader, content):
    with suppress(MienError):
        read(reader, content)


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_table, "file,mood\na,é".encode("cp1252"), "line 2: this is not UTF-8"),
        (read_table, "a.jpg,calm", "no header"),
        (read_table, "Title\nfile,age\na,31,5", "line 3: it has more cells"),
        (read_table, 'file,mood\na,"calm\nb,calm\n', "line 2: a quote is not closed"),
        (read_table, "file,mood,Mood\na,b,c", "two columns"),
        (read_pts, "version: 1\nn_points: 4\n{\n1 2\n3 4\n5 6\n}", "line 2: n_points is 4, but 3"),
        (read_pts, "1 2\n3 4 5\n5 6", "line 2"),
        (read_pts, "1 2\n3 4\nnan nan", "line 3"),
        (read_settings, 'terms = "x"\n\nfold = 3', "line 3: Unknown setting 'fold'"),
        (read_settings, "[appearance]\ntexture_width = 500", "line 2: `texture_width` cannot be .*128"),
        (read_settings, "[appearance]\nWidth = 50", "line 2: Unknown setting 'width'.*texture_width"),
        (read_settings, "folds = 2\nterms = 3", "line 2: `terms` cannot be 3"),
        (read_settings, '[classifiers]\nmood = "tree"', "line 2: `mood` .*svm.*class-models"),
        (read_settings, "terms = ours", "line 1"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(reader, content, message):
    with pytest.raises(MienError, match=f"mine.*{message}"):
        read(reader, content)


@pytest.fixture(scope="module")
def images(album, tmp_path_factory):
    return album(tmp_path_factory.mktemp("files") / "pictures")


@pytest.mark.parametrize("name", ["p{}.jpg", "P{}.JPG", "p{}", "./p{}.jpg", "C:\\Users\\me\\pictures\\p{}.jpg"])
def test_a_picture_is_found_by_any_usual_name(images, name):
    table = "file;age\n" + "\n".join(f"{name.format(index)};2{index},5" for index in range(4))
    pictures = read(lambda path: Dataset(images, path, Settings()), table).pictures
    assert [(each.path.name, each.labels["age"]) for each in pictures] == [(f"p{i}.jpg", f"2{i}.5") for i in range(4)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,mood\np0,a\np0,b", "line 3: p0 has mood 'b', but 'a'"),
        ("file,mood\np0,a\np1,a\np2,b", "line 4: mood is 'b' for 1 of the people"),
        ("file,age\np0,20-29", "line 2: `age` is '20-29'"),
        ("file,mood\nother/p0.jpg,a", "line 2: there is no picture"),
    ],
)
def test_labels_that_cannot_be_learned_are_named(images, table, message):
    with pytest.raises(MienError, match=message):
        read(lambda path: Dataset(images, path, Settings()), table)


def test_settings_ignore_letter_case_and_find_paths_beside_their_file(tmp_path):
    text = 'Train = "Landmarks"\nterms = "Ours"\nbase = "Old"\nbackgrounds = "Walls"\n[Classifiers]\nTerms = "SVM"'
    (tmp_path / "settings.toml").write_text(text)
    paths = {"base": str(tmp_path / "Old"), "backgrounds": str(tmp_path / "Walls")}
    expected = Settings(train="landmarks", terms="Ours", classifiers={"terms": "svm"}, **paths)
    assert read_settings(tmp_path / "settings.toml") == expected


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.integers(0, 3)), min_size=1), st.integers(2, 5), st.booleans())
def test_no_person_is_on_both_sides(faces, count, stratified):
    people, labels = zip(*faces, strict=True)
    folds = assign_folds(np.random.default_rng(0), people, count, np.array(labels) if stratified else None)
    assert len(set(zip(people, folds, strict=True))) == len(set(people))
    assert len(set(folds)) == min(count, len(set(people)), max(map(labels.count, labels)) if stratified else count)


@pytest.mark.parametrize("seed", range(10))
def test_a_class_of_two_people_is_in_two_folds(seed):
    classes = np.array([1, 1] + [0] * 10)
    folds = assign_folds(np.random.default_rng(seed), list("abcdefghijkl"), 3, classes)
    assert folds[0] != folds[1]
