import pytest
from mien import MienError
from skimage import data
from support import encode, placed, portrait


def test_one_person_is_told_from_another(analyzer):
    same = analyzer.compare(portrait(), encode(placed(portrait()[:, ::-1] // 2, degrees=12, scale=0.8)))
    other = analyzer.compare(portrait(), placed(analyzer.synthesize([]), scale=0.7))
    assert 1 >= same.similarity > other.similarity >= 0
    assert same.to_dict() == {"similarity": round(same.similarity, 4), "same_person": True}
    assert other.same_person is False


def test_the_largest_face_is_compared_in_either_order(analyzer):
    pair = placed(portrait(), x=-140, scale=0.7, onto=placed(analyzer.synthesize([]), x=150))
    assert not analyzer.compare(pair, portrait()).same_person
    assert analyzer.compare(pair, portrait()) == analyzer.compare(portrait(), pair)


@pytest.mark.parametrize(("which", "order"), [("first", 1), ("second", -1)])
def test_the_image_without_a_face_is_named(analyzer, which, order):
    with pytest.raises(MienError, match=which) as error:
        analyzer.compare(*[data.coffee(), portrait()][::order])
    assert (error.value.code, error.value.status) == ("no_face", 422)
