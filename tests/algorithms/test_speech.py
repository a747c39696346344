import numpy as np
import pytest
import torch

import qcore
from qcore.runs import run
from qcore_algorithms._supervised import filters
from qcore_algorithms.speech import MelSpectrogram, Quanvolution, quanvolution
from qcore_algorithms.speech.vowels import spoken_words

SMALL = {"bands": 12, "frames": 8, "classes": ["ai", "ia", "ua"]}
QUICK = {"epochs": 8, "units": 8, "batch_size": 16}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run("speech", out=tmp_path_factory.mktemp("speech"), **SMALL, **QUICK)


def pictures(*shape):
    return torch.tensor(np.random.default_rng(0).random(shape))


def test_an_empty_circuit_gives_cosines_row_by_row_and_keeps_the_edges():
    images = pictures(2, 5, 3)
    features = Quanvolution(2, circuit=qcore.GateCircuit(4))(images)
    padded = torch.nn.functional.pad(images, (0, 1, 0, 1))
    assert torch.allclose(features, torch.pixel_unshuffle(torch.cos(torch.pi * padded)[:, None], 2))


@pytest.mark.parametrize("kernel", [1, 2, 3])
def test_a_patch_gets_its_circuits_expectations_and_the_circuit_is_saved(kernel):
    torch.manual_seed(kernel)
    layer, other, images = Quanvolution(kernel, stride=1), Quanvolution(kernel, stride=1), pictures(2, 4, 5)
    patch = images[1, 1 : 1 + kernel, 2 : 2 + kernel].flatten().numpy()
    circuit = qcore.templates.angle_encoding(np.pi * patch) + layer.filter.circuit
    expected = qcore.device("numpy.reference").expectation(circuit, [qcore.Z(q) for q in range(kernel**2)])
    assert layer(images)[1, :, 1, 2].numpy() == pytest.approx(expected)
    assert other.filter.circuit != layer.filter.circuit
    other.load_state_dict(layer.state_dict())
    assert torch.equal(other(images), layer(images))


def test_the_device_sees_bounded_batches(monkeypatch):
    layer, images, sizes = Quanvolution(), pictures(9, 8, 8), []
    expected, expectation = layer(images), layer.filter.device.expectation
    for module in (filters, quanvolution):
        monkeypatch.setattr(module, "ROWS", 10)
    layer.filter.device.expectation = lambda *given: sizes.append(len(given[2]["x"])) or expectation(*given)
    assert torch.allclose(layer(images), expected)
    assert max(sizes) == 10


def test_gradients_reach_the_image():
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(Quanvolution(), pictures(1, 2, 3).requires_grad_())


def test_a_spectrogram_finds_the_pitch_whatever_the_gain_and_silence():
    mel, tone = MelSpectrogram(8000, 32, 8), np.sin(2 * np.pi * 1000 * np.arange(4000) / 8000)
    picture = mel(tone)
    centres = np.geomspace(740, 4700, 34)[1:-1] - 700
    assert picture.mean(axis=1).argmax() == abs(centres - 1000).argmin()
    assert mel(np.pad(tone / 100, 6400)) == pytest.approx(picture, abs=0.03)
    for odd in ([], [0.3], [0.3, -0.1], np.zeros(100), np.tile(tone, 40)):
        assert mel(odd).shape == (32, 8)
        assert 0 <= mel(odd).min() <= mel(odd).max() <= 1


def test_the_default_data_is_learnt_beside_a_baseline(whole):
    assert whole.metrics["accuracy"] > 0.85
    assert whole.metrics["classical_accuracy"] > 0.85


def test_the_halves_run_apart_to_the_same_model(whole, tmp_path):
    first = run("speech", out=tmp_path / "features", features_only=True, baselines=[], **SMALL)
    second = run("speech", out=tmp_path / "trained", data=first.folder, **QUICK)
    x = pictures(3, 12, 8)
    assert torch.equal(second.model()(x), whole.model()(x))
    assert second.schema.classes == ("ai", "ia", "ua")
    with pytest.raises(qcore.InputError, match="made with --kernel 2"):
        run("speech", out=tmp_path / "other", data=first.folder / "features.safetensors", kernel=3)


def test_a_saved_model_recognises_stereo_files_at_another_rate(whole, tmp_path):
    soundfile = pytest.importorskip("soundfile")
    waveforms, words = spoken_words(11_025, takes=4)
    said = {tmp_path / f"{n}.wav": word for n, word in enumerate(words) if word in SMALL["classes"]}
    for path in said:
        soundfile.write(path, np.tile(waveforms[int(path.stem)][:, None] / 20, 2), 11_025)
    assert np.mean(whole.schema.labels(whole.model().recognize(said)) == [*said.values()]) > 0.8


@pytest.mark.parametrize(("name", "sdk"), [("cirq", "qcore_cirq"), ("braket.local", "qcore_braket")])
def test_other_devices_agree(whole, name, sdk):
    pytest.importorskip(sdk)
    x = pictures(2, 12, 8)
    assert torch.allclose(whole.model(name)(x), whole.model()(x), atol=1e-5)


def test_bad_arguments_are_named(whole):
    with pytest.raises(qcore.InputError, match="needs 4 qubits"):
        Quanvolution(2, circuit=qcore.GateCircuit(3))
    with pytest.raises(qcore.InputError, match="height, width"):
        Quanvolution()(pictures(4, 4))
    with pytest.raises(qcore.InputError, match=r"\(12, 8\)"):
        whole.model().predict(np.zeros((1, 5, 5)))
