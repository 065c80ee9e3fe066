import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from mien import Analyzer, MienError
from mien.bundle import Bundle
from support import portrait

kinds = st.sampled_from(["u1", "i4", "i8", "f2", "f4", "f8", "?", "U5"])
tables = arrays.arrays(kinds, arrays.array_shapes(min_side=0)).flatmap(lambda a: st.sampled_from([a, a.T, a[::-2]]))
plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
notes = st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@given(st.dictionaries(st.sampled_from(["mean", "basis", "shape_moves", "labels"]), tables), notes)
def test_arrays_and_notes_come_back_as_they_were_saved(saved, note):
    with tempfile.TemporaryDirectory() as folder:
        bundle = Bundle.create(Path(folder))
        bundle.save_arrays("part", saved)
        bundle.manifest["parts"]["part"] = note
        bundle.save_manifest()
        reopened = Bundle.find(folder)
        loaded = reopened.arrays("part")
    assert reopened.manifest["parts"] == {"part": note}
    assert loaded.keys() == saved.keys()
    for name, array in loaded.items():
        np.testing.assert_array_equal(array, saved[name], strict=True)
        assert array.flags.c_contiguous  # or each kernel would be compiled once more


def test_a_model_saved_again_gives_the_same_answer(analyzer, tmp_path):
    original, copy = Bundle.find("default"), Bundle.create(tmp_path / "copy")
    for path in original.folder.glob("*.npz"):
        copy.save_arrays(path.stem, original.arrays(path.stem))
    for path in original.folder.glob("*.onnx"):
        (copy.folder / path.name).write_bytes(original.network(path.stem))
    copy.manifest = original.manifest
    copy.save_manifest()
    ours, theirs = (each.analyze(portrait()).to_dict()["faces"] for each in (Analyzer(copy.folder), analyzer))
    assert ours == theirs != []


def test_a_bundle_never_holds_or_loads_a_pickle(tmp_path):
    bundle, objects = Bundle.create(tmp_path), np.array([{}])
    with pytest.raises(ValueError, match="pickle"):
        bundle.save_arrays("part", {"objects": objects})
    np.savez(tmp_path / "part.npz", objects=objects)
    with pytest.raises((MienError, ValueError), match="pickle"):
        bundle.arrays("part")


def test_a_variant_has_the_parts_of_its_base_and_saves_only_its_own_notes(tmp_path):
    Bundle.create(tmp_path / "whole").save_arrays("part", {"values": [1, 2]})
    for name, base in ("variant", "whole"), ("circular", "circular"), ("astray", "../whole"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "manifest.json").write_text(json.dumps({"format": 2, "base": base}))
    variant = Bundle(tmp_path / "variant")
    variant.manifest["accuracy"] = {"set": {}}
    variant.save_manifest()
    assert Bundle(tmp_path / "variant").arrays("part")["values"].tolist() == [1, 2]
    assert ["accuracy" in Bundle(tmp_path / name).manifest for name in ("variant", "whole")] == [True, False]
    for name in "circular", "astray":
        with pytest.raises(MienError, match="`base`"):
            Bundle(tmp_path / name)


def test_a_bundle_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 999}))
    with pytest.raises(MienError, match="format 999"):
        Analyzer(tmp_path)


@pytest.fixture
def sealed(tmp_path):
    bundle = Bundle(shutil.copytree(Bundle.find("default").folder, tmp_path / "mine"))
    bundle.seal()
    return bundle


def test_damage_to_any_part_is_refused_by_name(sealed):
    for path in sealed.files():
        whole = path.read_bytes()
        path.write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
        with pytest.raises(MienError, match=f"mine is damaged: {path.name}"):
            Analyzer(sealed.folder)
        path.write_bytes(whole)
    (sealed.folder / "colour.npz").unlink()
    with pytest.raises(MienError, match=r"mine is damaged.*colour\.npz"):
        Analyzer(sealed.folder)


@pytest.mark.parametrize(
    "change",
    [
        {"format": "2"},
        {"parts": None},
        {"checksums": []},
        {"checksums": {"../other.npz": ""}},
        {"classifiers": {}},
        {"classifiers": {"gender": {"name": "gender"}}},
        {"classifiers": {"../gender": {"name": "gender", "classes": ["a", "b"]}}},
    ],
)
def test_a_damaged_manifest_is_refused_by_name(sealed, change):
    (sealed.folder / "manifest.json").write_text(json.dumps(sealed.manifest | change))
    with pytest.raises(MienError, match=r"mine .*manifest\.json"):
        Analyzer(sealed.folder)


def test_a_bundle_without_checksums_opens_unchecked(sealed):
    del sealed.manifest["checksums"]
    sealed.save_manifest()
    (sealed.folder / "colour.npz").write_bytes(b"spoiled")
    analyzer = Analyzer(sealed.folder)
    with pytest.raises(MienError, match=r"colour\.npz"):
        analyzer.synthesize([0])
