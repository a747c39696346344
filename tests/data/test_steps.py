import numpy as np
import pytest

from qcore import InputError, data


def stroke(row, column, slant, height):
    v, u = np.mgrid[:28, :28]
    return np.exp(-(((u - column - slant * (v - row)) / 1.5) ** 2) / 2 - ((v - row) / height) ** 2 / 2)


def test_straighten_removes_place_slant_and_background():
    upright, moved, blank = data.Straighten()(
        np.stack([stroke(13.5, 13.5, 0, 3), stroke(11, 17, 0.5, 3) + 2, np.ones((28, 28))])
    )
    assert upright.max() > 0.9
    assert abs(upright - moved).max() < 0.08
    assert not blank.any()


def test_amplitudes_are_padded_unit_vectors():
    x = np.array([[3.0, -4.0], [0.0, 0.0]])
    assert np.allclose(data.Amplitudes(2)(x), [[0.6, -0.8, 0, 0], [1, 0, 0, 0]])
    assert np.allclose(data.Amplitudes(2, constant=12)(x)[0], np.array([12, 3, -4, 0]) / 13)
    with pytest.raises(InputError, match="hold 2 amplitudes, not 3"):
        data.Amplitudes(1, constant=1)(x)


def test_min_max_stretches_each_sample():
    x = np.array([[1.0, 2.0, 5.0], [3.0, 3.0, 3.0]])
    assert np.allclose(data.MinMax()(x), [[0, 0.25, 1], [0, 0, 0]])


def test_principal_keeps_the_distances_of_flat_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 9)) + 5
    small = data.Principal(2).fit(x)(x)
    assert np.allclose(np.linalg.norm(small - small[0], axis=1), np.linalg.norm(x - x[0], axis=1))


def test_a_function_picks_classes_and_limit_thins_each_split():
    digits = data.load("digits", classes=lambda schema: schema.classes[-2:])
    assert digits.classes == (8, 9)
    assert digits.notes == ("Only the classes 8, 9 are used.",)
    few = digits.limit(60)
    assert (len(few.train.x), len(few.test.x)) == (60, len(digits.test.x))
    assert len(np.unique(few.train.x, axis=0)) == 60


@pytest.mark.parametrize(("background", "contrast"), [(0, 1), (255, -200), (0.5, 0.01)])
def test_ink_is_the_same_on_any_paper(background, contrast):
    light = data.load("digits").train.x
    images = background + contrast * light
    assert np.allclose(data.Ink().fit(images)(images), light)


def test_ink_is_not_misled_by_a_frame_a_hot_pixel_or_two_kinds_of_paper():
    images = np.pad(1 - data.load("digits").train.x, [(0, 0), (12, 12), (12, 12)], constant_values=1)
    framed, hot, mixed = np.pad(images, [(0, 0), (1, 1), (1, 1)]), images.copy(), images.copy()
    hot[0, 0, 0] = 1000
    mixed[: len(mixed) // 3] += 0.4
    assert {data.Ink().fit(each) for each in (images, framed, hot, mixed)} == {data.Ink(1, -1)}


def test_noise_on_blank_images_is_not_ink():
    images = np.random.default_rng(0).normal(0, 0.003, (100, 16, 16))
    images[:30, 7] = 1
    assert data.Ink().fit(images).contrast == pytest.approx(1, abs=0.01)


def test_rounding_is_not_standardised_into_a_feature():
    x = np.array([[0.1 + 0.2], [0.3]])
    assert np.allclose(data.Standardize().fit(x)(x), 0)
