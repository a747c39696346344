import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes

from qcore import QcoreError, TooLargeError, data
from qcore.files import read_text

CLEAN = "größe,mass,kind\n1.5,1200.25,bénin\n-2.25,3,NA\n0.125,4e-2,bénin\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def load(tmp_path, content, name="table.csv", **settings):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return data.load(tmp_path / name, validation=0, test=0, **settings)


def column(cells):
    return "a,kind\n" + "".join(f"{cell},{'xy'[n % 2]}\n" for n, cell in enumerate(cells))


def rows(found):
    return sorted((*x, label) for x, label in zip(found.train.x.tolist(), found.schema.labels(found.train.y)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CLEAN),
        ("t.CSV", CLEAN.replace("\n", "\r\n").replace(",", " , ")),
        ("t.csv", CLEAN.replace("\n", ",,\r")),
        ("t.csv", CLEAN.replace("1200.25", '"1,200.25"')),
        ("t.csv", "".join(f"{index},{line}" for index, line in zip(["", 0, 1, 2], CLEAN.splitlines(True)))),
        ("t.csv.gz", gzip.compress(CLEAN.encode())),
        ("t.tsv", CLEAN.replace(",", "\t").encode("utf-16")),
        ("t.txt", CLEAN.replace(",", "   ")),
        ("t.csv", EUROPEAN.replace("1200", "1.200").encode("cp1252")),
        ("t.csv", ("Résultats, 2024;;\n;;\n" + EUROPEAN + ";;\n\n").encode("utf-8-sig")),
        ("t.csv", CLEAN.replace("é", "e\u0301", 1).replace("ö", "o\u0308")),
        ("t.txt", "# " + CLEAN.replace(",", " ")),
        ("t.txt", "Results, 2024\n" + EUROPEAN.replace(";", " ")),
        ("t.txt", CLEAN.replace(",", ", ")),
        ("t.csv", "".join(f"{n}," * (n > 0) + line for n, line in enumerate(CLEAN.splitlines(True)))),
        ("t.data", 'größe  mass\tkind\n1.5  1200.25\t"bénin"\n-2.25  3.\t"NA"\n0.125  4e-2\t"bénin"\n'),
        ("t.csv", "sep=;\n" + EUROPEAN),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name, content):
    found = load(tmp_path, content, name, target="kind")
    assert rows(found) == [(-2.25, 3, "NA"), (0.125, 0.04, "bénin"), (1.5, 1200.25, "bénin")]
    assert found.schema.features == ("größe", "mass")


def test_without_a_header_no_row_is_lost(tmp_path):
    found = load(tmp_path, CLEAN.partition("\n")[2])
    assert len(found.train.x) == 3
    assert "column '3' is taken as the label" in found.notes[1]


@pytest.mark.parametrize("gap", ["", "?"])
def test_a_gap_does_not_make_the_first_row_a_header(tmp_path, gap):
    assert rows(load(tmp_path, f"1,{gap},a\n2,5,b\n3,5,a\n")) == [(1, 5, "a"), (2, 5, "b"), (3, 5, "a")]


def test_labels_stay_as_written(tmp_path):
    assert load(tmp_path, "a,y\n1,10\n2,9.0\n").classes == (9, 10)
    assert load(tmp_path, "a,y\n1,007\n2,7\n").classes == ("007", "7")
    assert sorted(load(tmp_path, "a;y\n1;0,5\n2;7\n", labels="values").train.y) == [0.5, 7]


def test_a_folders_test_table_is_matched_by_column_name(tmp_path):
    (tmp_path / "train.csv").write_text("a,b,label\n1,2,0\n3,4,other\n")
    (tmp_path / "test.csv").write_text("label,b,a\n0,6,5\n")
    found = data.load(tmp_path, validation=0)
    assert (found.test.x.tolist(), found.test.y.tolist(), found.classes) == ([[5, 6]], [0], ("0", "other"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,kind\n", "no rows"),
        (CLEAN.replace("kind", "kinds"), "Did you mean 'kinds'"),
        (CLEAN.replace(",3,", ",three,"), "line 3, column 'mass': 'three' is not a number"),
        (CLEAN.replace(",3,", ",inf,"), "line 3"),
        ("a,kind\n5%,x\n6,y\n", "line 3, column 'a': '6' has another unit"),
        ("a,kind\n$5,x\n$7,x\n€6,y\n", "line 4, column 'a': '€6' has another unit"),
        ("a;kind\n1.200;x\n5;y\n", "decimal point or a thousands separator"),
        ("a;kind\n1,5;x\n2,5;x\n3.5;y\n", "line 4.*decimal mark ','"),
        ("a,kind\n1,0\n2,1\n3,NA\n", "line 4, column 'kind': the label is missing"),
        ("a,kind\n1,x\n2,x\n", "at least two classes"),
        (CLEAN * 2, "line 5, column 'größe': 'größe' is not a number"),
        ("a,kind\n1e999,x\n2,y\n", "line 2.*too large"),
        (CLEAN.encode("utf-16-le"), "line 1 holds a NUL"),
        (CLEAN.replace("NA", ""), "line 3, column 'kind': the label is missing"),
        (CLEAN.replace("NA", "NA,5"), "line 3: 4 cells"),
        (CLEAN.replace("NA", '"NA'), "quote"),
        (CLEAN.replace("größe", "mass"), "more than one column"),
        ("a;kind\n1,234;x\n5;y\n", "decimal comma or a thousands separator"),
        (column([f"{n}.5 cm" for n in range(20)] + ["7 mm"]), "line 22, column 'a': '7 mm' is not"),
        (column([*range(20), *["<0.1"] * 30]), "line 22, column 'a': '<0.1' is not"),
        (column([*range(200), *(f"<{n}" for n in range(60))]), "line 202, column 'a': '<0' is not"),
        (column([f"{50 + n % 40} kg" for n in range(200)] + ["150 lb"]), "line 202, column 'a': '150 lb'"),
        (column([18 + n % 27 for n in range(200)] + ["unknown"] * 6), "line 202, column 'a': 'unknown'"),
        (column([n / 4 for n in range(53)] + [f"lost {c}" for c in "abcdefg"]), "line 55, column 'a'"),
        ("a,b,kind\ncm,kg,\n1,2,x\n3,4,y\n", "line 2 has 'cm' and no number, like a second header"),
        ("a,,kind\n1,2,x\n3,2,y\n", "without a name, with '2' on line 2. Name it"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, content, message):
    with pytest.raises(QcoreError, match=message):
        load(tmp_path, content, target="kind")


@pytest.mark.parametrize("text", ["a,y\n−1,x\n2,z\n", "é,y\n−1,€\n2,−\n", "−,y\n−1,−\n2,−−\n"])
def test_valid_utf8_is_read_as_utf8(tmp_path, text):
    found = load(tmp_path, text)
    assert (found.schema.features, sorted(found.train.x[:, 0])) == ((text[0],), [-1, 2])


@pytest.mark.parametrize("form", ["european.csv", "book.xlsx", "table.parquet"])
def test_the_breast_cancer_table_is_the_same_in_every_form(tmp_path, form):
    cancer = load_breast_cancer(as_frame=True)
    table = cancer.data.add_prefix("é ").assign(diagnosis=np.array(["maligne", "bénigne"])[cancer.target])
    table.to_csv(tmp_path / "clean.csv", index=False)
    if form == "book.xlsx":
        pytest.importorskip("python_calamine")
        with pd.ExcelWriter(tmp_path / form) as book:
            table.to_excel(book, startrow=2, startcol=1, index=False)
            book.sheets["Sheet1"]["A1"] = "Résultats"
    elif form == "table.parquet":
        pytest.importorskip("pyarrow")
        table.to_parquet(tmp_path / form)
    else:
        lines = table.to_csv(sep=";", decimal=",", index=False).splitlines()
        lines = ["Résultats, 2024" + ";" * 30, ";" * 30, *lines[:99], "", *lines[99:], ";" * 30]
        (tmp_path / form).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    clean, found = (data.load(tmp_path / name, target="diagnosis") for name in ("clean.csv", form))
    np.testing.assert_equal((found.train, found.test), (clean.train, clean.test))
    assert found.schema == clean.schema


def test_a_workbook_that_cannot_be_read_says_why(tmp_path):
    pytest.importorskip("python_calamine")
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for sheet in "ab":
            pd.DataFrame({"x": [1, 2], "y": [0, 1]}).to_excel(book, sheet_name=sheet)
    with pytest.raises(QcoreError, match="has the sheets 'a', 'b'"):
        data.load(tmp_path / "two.xlsx")
    with pytest.raises(QcoreError, match="Did you mean 'b'"):
        data.load(tmp_path / "two.xlsx#bb")
    with pytest.raises(QcoreError, match="Cannot read .*cut.xlsx"):
        load(tmp_path, (tmp_path / "two.xlsx").read_bytes()[:200], "cut.xlsx")


def test_gaps_and_categories_are_fitted_on_the_training_rows_alone(tmp_path):
    (tmp_path / "train.csv").write_text(
        "PatientId,age,town,smokes,y\n7,10,Ulm,TRUE,a\n8,NA,,FALSE,b\n9,20,Pau,TRUE,c\n5,90,Ulm,,d\n"
    )
    (tmp_path / "test.csv").write_text("town,smokes,age,y\nRome,false,,a\nPau,true,1000,b\n")
    found = data.load(tmp_path, validation=0)
    assert found.schema.features == ("age", "town=", "town=Pau", "town=Ulm", "smokes")
    assert found.train.x[found.train.y.argsort()].tolist() == [
        [10, 0, 0, 1, 1], [20, 1, 0, 0, 0], [20, 0, 1, 0, 1], [90, 0, 0, 1, 1],
    ]  # fmt: skip
    assert found.test.x.tolist() == [[20, 0, 0, 0, 0], [1000, 0, 1, 0, 1]]
    for said in ("rows: 'PatientId'", "0/1 feature: 'town'", "2 in 'age'", "1 in 'town'"):
        assert said in " ".join(found.notes)


def test_free_text_and_empty_columns_are_left_out_with_a_note(tmp_path):
    found = load(tmp_path, "name,blank,a,y\n" + "".join(f"P{n},,{n},{n % 2}\n" for n in range(30)))
    assert found.schema.features == ("a",)
    assert [note.split()[-1] for note in found.notes[1:]] == ["'name'.", "'blank'."]


def test_nothing_is_made_up_for_a_generative_model(tmp_path):
    with pytest.raises(QcoreError, match="line 3, column 'b': the value is missing"):
        load(tmp_path, "a,b\n1,2\n3,\n4,5\n", labels="none")


def test_a_sheet_is_named_or_is_the_only_table(tmp_path):
    pytest.importorskip("python_calamine")
    sheets = {"Read me": {"About": ["Some words"]}, "Run #1": {"x": [1, 2], "y": [0, 1]}}
    for name, more in (("one.xlsx", {}), ("two.xlsx", {"b": {"z": [3, 4], "y": [0, 1]}})):
        with pd.ExcelWriter(tmp_path / name) as book:
            for sheet, columns in (sheets | more).items():
                pd.DataFrame(columns).to_excel(book, sheet_name=sheet, index=False)
    for name, feature in (("one.xlsx", "x"), ("two.xlsx#Run #1", "x"), ("two.xlsx#b", "z")):
        assert data.load(tmp_path / name, validation=0, test=0).schema.features == (feature,)
    assert data.load_matrix(tmp_path / "two.xlsx#b").columns == ("z", "y")


@pytest.mark.parametrize(
    "content",
    [
        'rate,cost,y\n12.5%,"$1,200.50",a\n,-$3,b\n-50%,$0.25,c\n',
        "rate;cost;y\n12,5\u00a0%;1.200,50 €;a\n;-3 €;b\n-50 %;0,25 €;c\n",
    ],
)
def test_percentages_and_money_are_numbers(tmp_path, content):
    assert rows(load(tmp_path, content)) == [(-0.5, 0.25, "c"), (-0.1875, -3, "b"), (0.125, 1200.5, "a")]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y %I:%M %p", "%d %b %Y", "%H:%M:%S"])
def test_dates_are_left_out_however_they_are_written(tmp_path, form):
    days = pd.date_range("2024-01-10", periods=4, freq="401h").strftime(form)
    found = load(tmp_path, "day,a,y\n" + "".join(f"{day},{n},{n % 2}\n" for n, day in enumerate(days)))
    assert found.schema.features == ("a",)
    assert "Left out, as dates or times: 'day'." in found.notes


def test_grades_and_codes_are_not_mistyped_numbers(tmp_path):
    lines = [f"{n},{['0', '1', '2', '3+'][n % 4]},{'PC ' * (n % 3 == 0)}{n},ok,{n % 2}\n" for n in range(90)]
    found = load(tmp_path, "Sample code number,children,ticket,remark,y\n" + "".join(lines))
    assert found.schema.features == ("children=0", "children=1", "children=2", "children=3+")


def test_a_row_of_totals_is_no_sample(tmp_path):
    found = load(tmp_path, "id,a,y\nA,1,10\nB,2,20\nC,4,5\nTotal,7,35\n", labels="values")
    assert sorted(found.train.y) == [5, 10, 20]
    assert load(tmp_path, "y,a\nall,1\nsome,2\nsome,4\nall,9\n").train.x.size == 4


@pytest.mark.parametrize("content", ["P01,1.5,7\nP02,2.5,8\nP03,3,7\n", "Al,1.5,a\nBo,2.5,b\nCy,3,a\n"])
def test_a_name_does_not_make_the_first_row_a_header(tmp_path, content):
    assert len(load(tmp_path, content).train.x) == 3


def test_one_column_keeps_its_decimal_commas(tmp_path):
    assert sorted(load(tmp_path, "mass\n1,5\n2,25\n3\n", labels="none").train.x.ravel()) == [1.5, 2.25, 3]


def test_a_test_table_without_labels_is_set_aside(tmp_path):
    (tmp_path / "train.csv").write_text("a,y\n" + "".join(f"{n},{n % 2}\n" for n in range(40)))
    (tmp_path / "test.csv").write_text("a\n100\n")
    found = data.load(tmp_path)
    assert len(found.test.x) == 6
    assert "test.csv has no labels, so it is not used." in found.notes


def test_reading_leaves_the_csv_modules_limit_alone(tmp_path):
    before = csv.field_size_limit()
    assert load(tmp_path, f"a,y\n1,{'x' * (before + 1)}\n2,z\n").classes[1] == "z"
    assert csv.field_size_limit() == before


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0" * 2**21))
    with pytest.raises(TooLargeError, match="limit of 1 MiB"):
        read_text(tmp_path / "t.csv.gz", 2**20)


@pytest.mark.parametrize("unit", [" cm", "kg", " °C", " mg/dl"])
def test_numbers_may_carry_a_unit(tmp_path, unit):
    found = load(tmp_path, column(f"{n}.5{unit}" for n in range(20)))
    assert sorted(found.train.x[:, 0]) == [n + 0.5 for n in range(20)]


def test_a_point_is_a_gap(tmp_path):
    assert sorted(load(tmp_path, column([1, 3, ".", ".", "."])).train.x[:, 0]) == [1, 2, 2, 2, 3]


def test_a_first_row_with_only_its_label_is_no_title(tmp_path):
    assert len(load(tmp_path, ",,,x\n1,2,3,y\n4,5,6,x\n7,8,9,y\n").train.x) == 4


@pytest.mark.parametrize(("header", "target"), [("x,y,kind", "kind"), ("y,x,z", "y"), ("a,y,z", "y")])
def test_a_coordinate_is_not_taken_for_the_label(tmp_path, header, target):
    assert load(tmp_path, header + "\n1,2,3\n4,5,6\n").schema.target == target


def test_a_target_of_the_wrong_kind_is_refused_with_the_way_out(tmp_path):
    table = load_diabetes(as_frame=True).frame.to_csv(index=False)
    with pytest.raises(QcoreError, match="needs regression"):
        load(tmp_path, table)
    with pytest.raises(QcoreError, match="--labels classes"):
        load(tmp_path, CLEAN, labels="values")
    with pytest.raises(QcoreError, match="--target"):
        load(tmp_path, CLEAN, labels="none")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["yes", "Yes", "yes", "YES.", "ｙｅｓ", "No", "No", "no"], ("No", "yes")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["AABB", "AaBb", "aabb"], ("AABB", "AaBb", "aabb")),
    ],
)
def test_a_label_typed_in_several_ways_is_one_class(tmp_path, labels, classes):
    assert load(tmp_path, "a,kind\n" + "".join(f"1,{label}\n" for label in labels)).classes == classes


@pytest.mark.parametrize(
    "values",
    [
        ["< 1 year", "1 year", *(f"{n} years" for n in range(2, 12))],
        ["1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 13))],
        [*map(str, range(1, 23)), "X", "Y"],
    ],
)
def test_categories_may_look_like_numbers(tmp_path, values):
    assert load(tmp_path, column(6 * values)).schema.columns[0].categories == tuple(sorted(values))


@pytest.mark.parametrize(
    "content",
    [
        "ant,1,0,1,x\nbee,0,0,2,y\ncat,1,1,3,y\n",
        "ant,18,8,307,x\nbee,18,8,350,y\ncat,15,6,318,y\n",
        "Report,,,,Page 1\n1,2,3,4,x\n2,3,4,5,x\n3,4,5,6,y\n",
        "a,b,kind\n1,2,x\n3,4,y\n5,6,y\nSource: our lab\n",
        "a,kind\n1,x\n3,y\n5,y\nNotes:\nsee above\n",
        "3,1,2,label\n1,1,2,x\n3,2,2,y\n2,1,3,y\n",
    ],
)
def test_rows_are_told_from_headers_titles_and_footnotes(tmp_path, content):
    assert len(load(tmp_path, content).train.x) == 3
