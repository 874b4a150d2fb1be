import bz2
import contextlib
import gzip
import lzma
import random
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import svmopt as so
from svmopt.io import read_together

X = np.array([[1.5, 1200.25, -1], [0.1, 0, 2], [3, 7.5, 0], [-2.5, 1e-3, 4]])
Y = ["yes", "no", "no", "yes"]
HEAD, BODY = "len,wid,h,class\n", "1.5,1200.25,-1,yes\n0.1,0,2,no\n3,7.5,0,no\n-2.5,1e-3,4,yes\n"
CSV = HEAD + BODY
ARFF = (
    "% a note\n@RELATION r\n@attribute 'the len' real\n@attribute wid numeric\n@attribute h {-1,0,2,4}\n"
    "@attribute class {yes, no}\n@data\n% more\n" + BODY
)
SVM = "1 1:1.5 2:1200.25 3:-1\n-1 1:0.1 3:2\n-1 1:3 2:7.5\n1 1:-2.5 2:1e-3 3:4\n"


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


SPELLINGS = {
    "clean": CSV,
    "no header": BODY,
    "mark": "\ufeff" + CSV,
    "mark, no header": "\ufeff" + BODY,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last end": CSV.strip(),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CSV.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": re.sub(r"[^,\n]+", lambda m: f'"{m[0]}"', CSV).replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "aligned": "  " + CSV.replace(",", " \t  ").replace("\n", " \n "),
    "spaces after commas": CSV.replace(",", ", "),
    "title": "Shell sizes; spring, 2024\n\n" + CSV,
    "title, no header": "Shell sizes\n" + BODY,
    "padded notes": "Shell sizes,,,\nRows,4,,\n,,,\n" + CSV,
    "empty rows": "\n" + CSV.replace("\n", "\n  \n,,,\n"),
    "last separator": CSV.replace("\n", ",\n"),
    "excel's separator line": "sep=;\n" + CSV.replace(",", ";"),
    "typographic minus": CSV.replace(",-", ",\u2212"),
    "pandas, index": pd.DataFrame(X, columns=list("abc")).assign(y=Y).to_csv(),
    "pandas, unnamed": pd.DataFrame(X).assign(y=Y).to_csv(index=False),
    "pandas, both": pd.DataFrame(X).assign(y=Y).to_csv(),
    "arff": ARFF,
    "arff, quoted": ARFF.replace(",yes", ", 'yes'").replace("\n", " \r\n"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_table(write, name):
    found, labels = so.read_data(write(SPELLINGS[name], "data.txt"))
    assert np.array_equal(found, X) and labels.tolist() == Y


@pytest.mark.parametrize("suffix, pack", [("gz", gzip.compress), ("bz2", bz2.compress), ("XZ", lzma.compress)])
def test_compressed(write, suffix, pack):
    assert np.array_equal(so.read_data(write(pack(CSV.encode()), f"d.csv.{suffix}"))[0], X)
    assert np.array_equal(so.read_data(write(pack(SVM.encode()), f"d.{suffix}"))[0].toarray(), X)
    with pytest.raises(ValueError, match="truncated"):
        so.read_data(write(pack(SVM.encode())[:-9], f"d.{suffix}"))


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_with_comments_and_qid(tmp_path, zero_based):
    dump_svmlight_file(X, [1, 2, 2, 1], str(tmp_path / "d"), zero_based=zero_based, comment="x", query_id=[1, 1, 2, 2])
    found, labels = so.read_data(tmp_path / "d")
    assert np.array_equal(found.toarray(), X) and labels.tolist() == [1, 2, 2, 1]


def test_columns_by_name_and_position(write):
    found, labels = so.read_data(write(CSV), label="WID", ignore=["class"])
    assert np.array_equal(found, X[:, [0, 2]]) and np.array_equal(labels, X[:, 1])
    assert np.array_equal(so.read_data(write(BODY), 0, ignore=-1)[1], X[:, 0])
    found, labels = so.read_data(write(CSV), labelled=False, ignore=[3])
    assert np.array_equal(found, X) and labels is None
    with pytest.raises(ValueError, match=r"no columns named 'size'. Its columns: len, wid, h, class"):
        so.read_data(write(CSV), label="size")


def test_labels_that_look_alike_are_one_class(write):
    assert set(so.read_data(write("1,caf\xe9 noir\n2,cafe\u0301\xa0noir\n"))[1]) == {"caf\xe9 noir"}


def test_numpy(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "b.npz", X=X, y=Y)
    np.save(tmp_path / "c.npy", np.array([{}]))
    found, labels = so.read_data(tmp_path / "a.npy")
    assert np.array_equal(found, X[:, :2]) and np.array_equal(labels, X[:, 2])
    assert so.read_data(tmp_path / "b.npz")[1].tolist() == Y
    with pytest.raises(ValueError, match="plain arrays"):
        so.read_data(tmp_path / "c.npy")


@pytest.mark.parametrize(
    "content, message",
    [
        (CSV.replace("7.5", "?"), r"row 4, column 2 \(wid\) has a missing value"),
        ("Title\n\n" + CSV.replace("7.5", ""), r"row 6, column 2 \(wid\) has a missing value"),
        (BODY.replace("1.5", "red"), "row 1, column 1 has the text 'red'"),
        (BODY.replace("1.5,1200.25,-1", ",,"), "row 1, column 1 has a missing"),
        (BODY.replace("1.5,1200.25,-1", "?,?,?"), "row 1, column 1 has a missing"),
        (BODY.replace(",-1,yes", ""), "row 1, column 3 has a missing"),
        (CSV.replace("7.5", "7_5"), "'7_5'"),
        (CSV.replace("7.5", "1e999"), "row 4, column 2"),
        (CSV.replace("2,no", "2,"), r"label in row 3, column 4 \(class\) has a missing"),
        (CSV.replace("2,no", "2,no,5"), "row 3 has 5 values"),
        (CSV.replace("2,no", '2,"no'), "row 3 .* closing quote"),
        (CSV.replace("0,no", '0,"no'), "row 4 .* closing quote"),
        (CSV.replace(",no", ',"no'), "row 3 runs on"),
        ("400,410,class\n1,2,0\n3,4,1\n", "row 1, column 3 has the text 'class'.*header"),
        ("0,1,2,3,4\n1,2,1,0,0\n", "whether the file has a header"),
        ("1,234\t1\n2,500\t0\n", "decimals or thousands"),
        ("1,5;1\n1.234;0\n", "row 2, column 1 has '1.234', but the file's decimal mark is ','"),
        (ARFF.replace("7.5", "?"), r"row 11, column 2 \(wid\) has a missing"),
        (ARFF.replace("2,no", "2,no,7"), "row 10 has 5 values"),
        (ARFF + "{0 1}\n", "sparse ARFF"),
        ("# x\n" + SVM.replace("7.5", "nan"), "row 4 .* column 2 is missing"),
        (SVM * 600 + "1 2:1 1:1\n", "row 2401 .* sorted"),
        (SVM.replace("3:2", "3:two"), "row 2 "),
        (HEAD, "no data rows"),
        ("", "no data rows"),
        (CSV.encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=range(26),
)
def test_faults_are_named(write, content, message):
    with pytest.raises(ValueError, match=f"data.txt: .*{message}"):
        so.read_data(write(content, "data.txt"))


def test_options_settle_what_is_ambiguous(write):
    assert so.read_data(write("1,234\t1\n2,500\t0\n"), decimal=",")[0].tolist() == [[1.234], [2.5]]
    assert so.read_data(write("400,410,class\n1,2,0\n3,4,1\n"), header=True)[0].tolist() == [[1, 2], [3, 4]]
    assert len(so.read_data(write("0,1,2,3,4\n1,2,1,0,0\n"), header=False)[1]) == 2
    assert so.read_data(write(CSV.encode("utf-16")), encoding="utf-16")[1].tolist() == Y


@pytest.mark.parametrize(
    "train, test, rows",
    [
        ("1 1:1 3:1\n", "1 2:5\n", [[1, 0, 1], [0, 5, 0]]),
        ("1 1:1\n", "1 1:2 3:5\n", [[1, 0, 0], [2, 0, 5]]),
        ("1 0:1 1:2\n", "1 1:5\n", [[1, 2], [0, 5]]),
        ("1 1:1 2:2\n", "1 0:7 1:5\n", [[1, 2, 0], [5, 0, 7]]),
        ("a,b,y\n1,2,0\n", "y,B,note,a\n0,4,x,3\n", [[1, 2], [3, 4]]),
        ("1,2,0\n", ",a,b\n0,3,4\n", [[1, 2], [3, 4]]),
        ("1,2,0\n", "3,4\n", [[1, 2], [3, 4]]),
    ],
)
def test_a_test_file_lines_up(write, train, test, rows):
    sets = read_together(write(train, "train"), write(test, "test"))
    assert [(x if isinstance(x, np.ndarray) else x.toarray())[0].tolist() for x, _ in sets] == rows


def test_n_features_pads_and_never_drops(write):
    assert so.read_data(write(SVM, "d"), n_features=5)[0].shape == (4, 5)
    with pytest.raises(ValueError, match="3 features, not 2"):
        so.read_data(write(SVM, "d"), n_features=2)


def test_random_tables_come_back_exactly(write):
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = rng.integers(2, 9, 2)
        table = rng.normal(size=shape) * 10.0 ** rng.integers(-8, 9, shape)
        separator = rng.choice(list(",;\t| "))
        decimal, header = rng.choice(list(".," if separator in ";\t|" else ".")), bool(rng.integers(2))
        text = pd.DataFrame(table).add_prefix("x").to_csv(sep=separator, decimal=decimal, header=header, index=False)
        assert np.array_equal(np.column_stack(so.read_data(write(text))), table), text


@pytest.mark.parametrize("text", [CSV, SPELLINGS["decimal commas"], ARFF, SVM], ids=["csv", "commas", "arff", "svm"])
def test_fuzzed_files_are_read_or_refused(write, text):
    rng, read = random.Random(0), 0
    for _ in range(300):
        letters = list(text)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(letters))
            letters[start : start + rng.randint(0, 4)] = rng.choices("0159,;:.\t\n \"'-e#%@{?\0é", k=rng.randint(0, 3))
        with contextlib.suppress(ValueError):
            found, labels = so.read_data(write("".join(letters), "data"))
            assert found.shape[0] == len(labels) and np.isfinite(found.sum())
            read += 1
    assert 0 < read < 300


def test_real_files(data_folder, dataset):
    shapes = {"winequality-red.csv": (1599, 11), "sonar.csv": (208, 60), "iris.arff": (150, 4)}
    for name, shape in shapes.items():
        assert so.read_data(data_folder / "raw" / name)[0].shape == shape
    assert np.array_equal(so.read_data(data_folder / "raw/diabetes.arff")[0], dataset("diabetes")[0].toarray())
    with pytest.raises(ValueError, match=r"row 24, column 7 has a missing.*: 16, in column 7"):
        so.read_data(data_folder / "raw/breast-cancer-wisconsin.data")
    with pytest.raises(ValueError, match=r"column 1 \(checking_status\) has the text"):
        so.read_data(data_folder / "raw/credit-g.arff")


@pytest.mark.parametrize("names", ["1234", "abcd"])
def test_r_leaves_no_cell_above_its_row_names(write, names):
    rows = [f'"{name}" {row.replace(",", " ")}' for name, row in zip(names, BODY.splitlines(), strict=True)]
    features, labels = so.read_data(write("\n".join(['"len" "wid" "h" "class"', *rows]), "r.txt"))
    assert np.array_equal(features, X) and labels.tolist() == Y


def test_a_short_header_above_whole_numbers_is_ambiguous(write):
    with pytest.raises(ValueError, match="names 2 of the 3 columns"):
        so.read_data(write("age,income\n23,5,a\n31,6,b\n40,2,a\n"))


@pytest.mark.parametrize(("head", "times"), [("4e5,4e5,4e5,class\n", 1), ("1,2,3,class\n", 3)])
def test_a_header_of_numbers_is_not_taken_for_a_class(write, head, times):
    with pytest.raises(ValueError, match="row 1 may be a header"):
        so.read_data(write(head + BODY * times))
    assert len(so.read_data(write(head + BODY * times), header=True)[1]) == 4 * times
    assert len(so.read_data(write(head + BODY * times), header=False)[1]) == 4 * times + 1


@pytest.mark.parametrize("blank", ["", "?"])
def test_new_rows_may_leave_their_labels_blank(write, blank):
    new = write(re.sub("yes|no", blank, CSV), "new.csv")
    features, labels = read_together(write(CSV), new)[1]
    assert np.array_equal(features, X) and labels is None


def test_any_arff_attribute_can_be_ignored(write):
    text = '@relation r\n@attribute id string\n@attribute "a b" numeric\n@attribute d date\n@attribute c {x,y}\n@data\n'
    features, labels = so.read_data(write(text + "k,1,2020-01-02,x\nl,2,2021-03-04,y\n", "a.arff"), ignore=["id", "d"])
    assert features.tolist() == [[1], [2]] and labels.tolist() == ["x", "y"]
