import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from qcore import QcoreError
from qcore.cli import main
from qcore.runs import Run, run

STORED = Path(__file__).with_name("stored") / "models"
TINY = {"qubits": 2, "layers": 2, "epochs": 2}


@pytest.fixture
def predict(capsys):
    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(["predict", *map(str, arguments)])
        out, err = capsys.readouterr()
        return (pd.read_csv(io.StringIO(out), dtype=str) if stop.value.code == 0 else None), err

    return call


@pytest.fixture(scope="module")
def cancer(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("cancer"), load_breast_cancer(as_frame=True)
    table = found.data.assign(diagnosis=found.target_names[found.target])
    table.to_csv(folder / "all.csv", index=False)
    options = {"target": "diagnosis", "layers": 4, "epochs": 10, "sweep": False}
    return run("early-exit", data=folder / "all.csv", out=folder / "run", **options), table


def test_columns_are_matched_by_name_and_rows_keep_their_order(cancer, predict):
    trained, table = cancer
    table.iloc[:, ::-1].assign(id=[f"{n:04}" for n in table.index], remark="x").to_csv("new.csv", index=False)
    found, _ = predict(trained.folder, "--data", "new.csv")
    assert (found.columns.tolist(), found["id"][7]) == (["id", "diagnosis"], "0007")
    assert (found["diagnosis"] == table["diagnosis"]).mean() > 0.9
    for same in (table, table.iloc[:, :-1].to_numpy()):
        assert trained.predict(same)["diagnosis"].tolist() == found["diagnosis"].tolist()
    assert trained.predict(table[5:6])["diagnosis"].to_dict() == {5: found["diagnosis"][5]}


def test_cirq_gives_the_same_labels(cancer, predict):
    pytest.importorskip("qcore_cirq")
    trained, table = cancer
    table[::20].to_csv("new.csv", index=False)
    ours, cirq = (predict(trained.folder, "--data", "new.csv", "--device", d)[0] for d in ("numpy", "cirq"))
    assert set(ours["diagnosis"]) == {"benign", "malignant"}
    assert ours.equals(cirq)


def test_mistakes_name_their_cause(cancer, predict):
    trained, table = cancer
    table.rename(columns={"mean area": "mean aera"}).to_csv("typo.csv")
    table.astype(object).replace(1326.0, "big").to_csv("text.csv")
    for arguments, message in [
        (["--data", "typo.csv"], "'mean area'. Did you mean 'mean aera'?"),
        (["--data", "text.csv"], "line 3, column 'mean area': 'big' is not a number"),
        (["--data", "texts.csv"], "There is no file"),
        (["--count", 3], "Give --data"),
    ]:
        found, error = predict(trained.folder, *arguments)
        assert found is None
        assert message in error


def test_saved_gaps_and_categories_are_applied_and_labels_stay_text(predict):
    rows = "".join(f"{n % 3},{'ab'[n % 2]},{['=1+1', '<b>'][n % 2]}\n" for n in range(40))
    Path("old.csv").write_text("size,kind,y\n" + rows)
    Path("new.csv").write_text("kind,size\na,\nb,2\n")
    run("early-exit", data="old.csv", out="run", layers=4, epochs=40, sweep=False)
    found, notes = predict("run", "--data", "new.csv")
    assert found["y"].tolist() == ["'=1+1", "<b>"]
    assert "1 in 'size'" in notes


def trained_on(cells):
    """A model of one column, whose label tells whether a cell is in the first half of these."""
    rows = "".join(f"{cell},{'low' if n < len(cells) / 2 else 'high'}\n" for n, cell in enumerate(cells))
    Path("old.csv").write_text("a,y\n" + 20 * rows)
    return run("early-exit", data="old.csv", layers=4, epochs=20, sweep=False)


@pytest.mark.parametrize(("old", "new"), [("{}%", "45"), ("{}", "45%"), ("${}", "€45"), ("{} cm", "45 mm")])
def test_a_number_in_another_unit_is_refused(old, new):
    trained = trained_on([old.format(n) for n in range(0, 100, 5)])
    assert trained.predict({"a": [old.format(5), old.format(90)]})["y"].tolist() == ["low", "high"]
    with pytest.raises(QcoreError, match=f"line 2, column 'a': '{re.escape(new)}'"):
        trained.predict({"a": ["0", new]})


@pytest.mark.filterwarnings("error")
def test_categories_survive_being_retyped():
    trained = trained_on(["None", "1", "2", "Yes"])
    assert trained.predict({"a": [np.nan, 1.0, 2.0]})["y"].tolist() == ["low", "low", "high"]
    assert trained.predict({"a": ["YES"]})["y"].tolist() == ["high"]


def test_a_lone_columns_gap_is_named_and_repeated_ids_are_kept(predict):
    trained = trained_on([1, 2])
    Path("new.csv").write_text("a\n1\n\n2\n\n")
    assert "get no row: 3." in predict(trained.folder, "--data", "new.csv")[1]
    assert trained.predict({"id": ["p", "p"], "a": [1, 2]})["id"].tolist() == ["p", "p"]


@pytest.mark.parametrize("label", [0, 2, 4])
def test_columns_without_names_go_by_place(label):
    x, y = load_iris(return_X_y=True)
    np.savetxt("old.csv", np.insert(x, label, y, axis=1), "%g", ",")
    trained = run("tensor-vqc", data="old.csv", target=str(label + 1), epochs=10)
    expected = trained.predict("old.csv").iloc[:, 0].tolist()
    assert np.mean(expected == y) > 0.8
    np.savetxt("new.csv", x, "%g", ",")
    for same in ("new.csv", pd.read_csv("old.csv", header=None), pd.DataFrame(x)):
        assert trained.predict(same).iloc[:, 0].tolist() == expected
    if label == 4:
        with pytest.raises(QcoreError, match="an extra column"):
            trained.predict(pd.DataFrame(np.insert(x[:9], 0, range(9), axis=1)))
    np.savetxt("one.csv", x[-1:], "%g", ",")
    assert trained.predict("one.csv").iloc[:, 0].tolist() == expected[-1:]


def test_a_model_of_pixels_up_to_255_reads_bytes_on_its_own_scale():
    digits = load_digits(n_class=3)
    pixels = (digits.images * 255 / 16).round()
    np.savez("old.npz", x=pixels, y=digits.target)
    trained = run("tensor-vqc", data="old.npz", epochs=3)
    with pytest.warns(UserWarning, match="multiplied by 255"):
        assert trained.predict(pixels.astype(np.uint8)).equals(trained.predict(pixels))
    with pytest.raises(QcoreError, match="up to 255, and these reach 65535"):
        trained.predict(257 * pixels)
    with pytest.raises(QcoreError, match="up to 255, and these reach 16"):
        trained.predict(digits.images)
    with pytest.raises(QcoreError, match="up to 255, and those of digits reach 1"):
        run("certify", model=trained.folder, data=Path("digits"))


def test_a_last_row_with_one_value_is_answered(predict):
    Path("new.csv").write_text("id,age,kind,size\n1,30,a,2\n2,40,b,1\nA 3,,,\n")
    assert predict(STORED / "tensor-vqc", "--data", "new.csv")[0]["id"].tolist() == ["1", "2", "A 3"]


def test_images_are_read_as_the_named_set_was(predict):
    trained = run("tenqu", data=Path("digits"), classes=[0, 1], samples=40, out="digits", epochs=3)
    pixels = (load_digits().images[[0, 1, 10, 11]] * 255 / 16).astype(np.uint8)
    Path("new").mkdir()
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(f"new/{number}.png")
    found, _ = predict("digits", "--data", "new")
    assert found["file"].tolist() == ["0.png", "1.png", "2.png", "3.png"]
    assert found["prediction"].astype(int).tolist() == trained.predict(pixels)["prediction"].tolist()
    assert len(trained.predict("digits")) == 1797


def test_arrays_of_images_come_in_any_layout_but_not_on_another_scale():
    trained, images = Run(STORED / "early-exit"), load_digits().images[[0, 1, 2, 10, 11]] / 16
    expected, flat = trained.predict(images)["prediction"].tolist(), images.reshape(5, -1)
    assert len(set(expected)) > 1
    assert trained.predict(flat)["prediction"].tolist() == expected
    assert trained.predict(images[1])["prediction"].tolist() == expected[1:2]
    assert trained.predict(16 * images)["prediction"].tolist() == expected  # Amplitudes forget the scale.
    for same, note in [(pd.DataFrame(flat), "by order"), (np.kron(images, np.ones((3, 3))), "24×24")]:
        with pytest.warns(UserWarning, match=note):
            assert trained.predict(same)["prediction"].tolist() == expected
    with pytest.raises(QcoreError, match="up to 1, and these reach 16"):
        run("tenqu", samples=20, epochs=1).predict(16 * images)


def test_records_and_single_rows_are_tables():
    trained, row = Run(STORED / "tensor-vqc"), {"y": "?", "age": 30, "kind": "a", "size": 2.0}
    for same in (row, [row], pd.Series(row), {name: [value] for name, value in row.items()}, [2.0, "a", 30]):
        assert trained.predict(same)["y"].tolist() == ["yes"]
    with pytest.warns(UserWarning, match="median|no training row"):
        assert len(trained.predict([row, {"kind": "new"}, {}, row])) == 4
    for bad, cause in [
        (3, "must be a path"),
        ([[1, 2], [1]], "differ"),
        ({"a": [1], "b": [1, 2]}, "not a table"),
    ]:
        with pytest.raises(QcoreError, match=cause):
            trained.predict(bad)


def test_a_row_without_any_value_is_named(predict):
    Path("new.csv").write_text("age,kind,size\n30,a,2\n,,\n,,-2\n")
    found, notes = predict(STORED / "tensor-vqc", "--data", "new.csv")
    assert len(found) == 2
    assert "get no row: 3." in notes


def test_compressing_needs_every_column():
    with pytest.raises(QcoreError, match="'oil'. Did you mean 'oill'"):
        Run(STORED / "recommend-compress").predict({"tea": [3, 0], "jam": [1, 0], "oill": [0, 2]})


def test_a_regressor_gives_values():
    trained, x = run("dropout", runs=1, sweep=False, **TINY), np.array([[-0.5], [0.25]])
    Path("new.csv").write_text("x\n-0.5\n0.25\n")
    with pytest.warns(UserWarning, match="by order"):
        assert trained.predict("new.csv")["prediction"].tolist() == trained.model().predict(x).tolist()


def test_texts_are_classified():
    trained, texts = run("intents", epochs=1, samples=60), ["play a song, please", "will it rain"]
    Path("new.txt").write_text("\n".join(texts))
    pd.DataFrame({"Text": texts}).to_csv("new.csv", index=False)
    expected = trained.schema.labels(trained.model().predict(texts)).tolist()
    for source in (texts, "new.txt", "new.csv"):
        assert trained.predict(source)["prediction"].tolist() == expected


def test_recordings_are_classified():
    soundfile = pytest.importorskip("soundfile")
    trained = run("speech", bands=12, frames=8, classes=["ai", "ia"], epochs=1, units=4, baselines=[])
    Path("new").mkdir()
    soundfile.write("new/a.wav", np.sin(np.arange(4000)), 8000)
    (label,) = trained.schema.labels(trained.model().recognize(["new/a.wav"]))
    assert trained.predict("new").to_numpy().tolist() == [["a.wav", label]]


def test_new_customers_get_recommendations(predict):
    rows = "".join(f"c{n},{item}\n" for n in range(8) for item in [("tea", "jam"), ("oil", "salt")][n % 2])
    Path("old.csv").write_text("customer,item\n" + rows)
    Path("new.csv").write_text("customer,item\neve,jam\n")
    run("recommend", data="old.csv", out="run", rank=[2], shrinkage=[0.3], splits=0)
    assert predict("run", "--data", "new.csv")[0].iloc[0, :3].tolist() == ["eve", "1", "tea"]


@pytest.mark.parametrize(
    ("algorithm", "options", "width"),
    [("qgan", {"qubits": 4, "starts": 1, "hidden": [8]}, 2), ("rbm", {"size": 2, "compare": False}, 4)],
)
def test_generative_models_give_samples(predict, algorithm, options, width):
    run(algorithm, out="run", epochs=1, **options)
    first, again = (predict("run", "--count", 7, "--seed", 1)[0] for _ in range(2))
    assert first.shape == (7, width)
    assert first.equals(again)
    with pytest.warns(UserWarning, match="the data is not used"):
        assert len(Run("run").predict("new.csv")) == 100


def test_a_ground_state_is_sampled():
    assert run("vqe", problem="spin-chain", qubits=3, steps=1).predict(count=5).shape == (5, 3)


def test_a_model_that_neither_predicts_nor_draws_is_refused():
    with pytest.raises(QcoreError, match="toy model .* neither predicts nor draws"):
        run("toy", epochs=1).predict("digits")
