import numpy as np
import pytest

from biofuse.samples.synthetic import SyntheticFinger


def test_pixels_depend_only_on_seed_and_number():
    used = SyntheticFinger(7)
    used.impression(0)
    assert np.array_equal(used.impression(1), SyntheticFinger(7).impression(1))


@pytest.mark.parametrize(("seed", "number"), [(1, 0), (0, 1)])
def test_another_seed_or_number_gives_another_image(seed, number):
    changed = SyntheticFinger(0).impression(0) != SyntheticFinger(seed).impression(number)
    assert changed.mean() > 0.4


def test_impression_is_dark_ridges_on_white():
    image = SyntheticFinger(0).impression(0)
    assert image.dtype == np.uint8
    assert image.shape == (380, 300)
    assert (image[[0, 0, -1, -1], [0, -1, 0, -1]] == 255).all()
    assert 0.3 < (image[100:280, 80:220] < 160).mean() < 0.7


@pytest.mark.parametrize("seed", range(6))
def test_ridge_period_suits_500_dpi(seed):
    centre = SyntheticFinger(seed).impression(0)[90:290, 50:250].astype(float)
    power = np.abs(np.fft.fft2(centre - centre.mean())) ** 2
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(200), np.fft.fftfreq(200)))
    band = (frequency > 1 / 20) & (frequency < 1 / 5)
    assert power[band].sum() > 0.7 * power.sum()
    assert 8.3 < 1 / np.average(frequency[band], weights=power[band]) < 10.2
