import csv
import io
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sf_cvkernel.errors import CVKernelError, DataError, LimitError
from sf_cvkernel.files import delimited, read_table, reading, write_table

VALUES = [[1.5, -2.25], [0.25, 1234.5], [3.75, 0.5], [-1.0, 7.125]]
KINDS = ["red rose", "iris", "red rose", "iris"]
BODY = "1.5,-2.25,red rose\n0.25,1234.5,iris\n3.75,0.5,red rose\n-1.0,7.125,iris\n"
CLEAN = "a,b,kind\n" + BODY
FRAME = pd.DataFrame(VALUES, columns=["a", "b"]).assign(kind=KINDS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", **options)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and groups": EUROPEAN.replace("1234", "1.234"),
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "quoted groups": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "a,b,kind\n" + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Survey of 2024\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title with commas": "Survey, spring, north\n" + CLEAN,
    "settings above": "sep=,\nRate,1000\nGain,2,dB\n" + CLEAN,
    "more settings than data": "Gain,2,3\nRate,1000\n" * 10 + CLEAN,
    "units": "a,b,kind\ncm,(kg),-\n" + BODY,
    "comments": "# made today\n" + CLEAN.replace("iris\n", "iris\n# checked\n"),
    "header as a comment": "# " + CLEAN,
    "footnote": CLEAN + "\nSource: our garden\n",
    "pandas index": FRAME.to_csv(),
    "pandas index, twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "R write.csv": FRAME.set_axis(list("1234")).to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "R write.table": FRAME.set_axis(list("1234")).to_csv(
        sep=" ", quoting=csv.QUOTE_NONNUMERIC, index_label=False
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, form):
    table = read(SAVED_AS[form])
    assert table.names == ("a", "b", "kind")
    assert table.numbers(["a", "b"]).tolist() == VALUES
    assert table.labels("kind").tolist() == KINDS


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("1.5", None, [[1.5]]),
        ("1,2", None, [[1, 2]]),
        ("x\n1.5\n", ("x",), [[1.5]]),
        ("my value\n1\n2\n", ("my value",), [[1], [2]]),
        ("x\n1,5\n2,05\n3\n", ("x",), [[1.5], [2.05], [3]]),
        ("Run of 2024\n  1.5   2\n -3\t4e1\n", None, [[1.5, 2], [-3, 40]]),
        ("0\n0.5\n1.5\n", None, [[0], [0.5], [1.5]]),
        ("0\n1\n1\n0\n", None, [[0], [1], [1], [0]]),
        ("0\n0.333\n0.667\n1.0\n", None, [[0], [0.333], [0.667], [1]]),
        ("0\n1\n10\n100\n", None, [[0], [1], [10], [100]]),
        ("0\n0.71\n2\n", None, [[0], [0.71], [2]]),
        ("0,0\n7,3\n2,9\n", None, [[0, 0], [7, 3], [2, 9]]),
        ("1,5\n2,20\n3,25\n", None, [[1, 5], [2, 20], [3, 25]]),
        ("170,65\n182,81\n", None, [[170, 65], [182, 81]]),
        ("a,b\n1,5\n2,25\n", ("a", "b"), [[1, 5], [2, 25]]),
        ("0,1\n1,0\n1,1\n", None, [[0, 1], [1, 0], [1, 1]]),
        ("0,1,2\n3,4,5\n6,7,8\n", None, [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ("0,1,2\n0.5,1.5,2.5\n", ("0", "1", "2"), [[0.5, 1.5, 2.5]]),
        (",0,1\n0,0.5,1.5\n1,2.5,3.5\n", ("0", "1"), [[0.5, 1.5], [2.5, 3.5]]),
        (",0\n0,4\n1,3\n", ("0",), [[4], [3]]),
        (",0,1\n,5,3\n,2,2\n", None, [[0, 1], [5, 3], [2, 2]]),
        ("400,410,label\n0.5,1.5,1\n", ("400", "410", "label"), [[0.5, 1.5, 1]]),
        ("a,b\nTrue,1\nFALSE,2\n", ("a", "b"), [[1, 1], [0, 2]]),
        ("a;b\n1,234;2\n", ("a", "b"), [[1.234, 2]]),
        ('"a\n(cm)",b\n1,2\n3,4\n', ("a\n(cm)", "b"), [[1, 2], [3, 4]]),
    ],
)
def test_the_header_is_told_from_the_data(read, text, names, values):
    table = read(text)
    assert (table.names, table.numbers().tolist()) == (names, values)


@pytest.mark.parametrize(
    "text",
    [
        "0\n7\n3\n9\n",
        "0,1\n34,170\n28,182\n",
        "0\n0.137\n0.291\n0.874\n",
        "0,1\n12,5\n47,3\n58,9\n",
        "0,1\n0.5,2.5\n0.25,1.5\n",
        "0,1,2\n5,3,1\n2,2,2\n",
        "0,1,2,3,4,5,6,7\n" + "5,3,1,0,0,2,9,4\n" * 3,
        "400,410,420\n" + "0.5,1.5,2.5\n" * 3,
    ],
)
def test_a_first_row_that_could_be_either_is_left_to_the_user(read, text):
    with pytest.raises(DataError, match=r"t.csv:1: .* --header or --no-header"):
        read(text)
    assert len(read(text, header=False)) == len(read(text, header=True)) + 1 == text.count("\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of data"),
        ("a,b\n", "no rows of data"),
        ("Title\n\na,b\n1,2\n\n3,abc\n5,6\n", r"t.csv:6: column 'b' has 'abc'"),
        ("a,b\nx,y\n1,2\n3,4\n", r"t.csv:2: column 'a' has 'x'"),
        ("a,b\nNA,NA\n1,2\n3,4\n", r"t.csv:2: column 'a' has no value"),
        (",2\n3,4\n5,6\n", r"t.csv:1: column 0 .* has no value"),
        (",0\n0,1\n0,0\n1,0\n", r"t.csv:1: column 0 .* has no value"),
        ("1,2\n#N/A,4\n5,6\n", r"t.csv:2: column 0 .* has no value"),
        ("a,b\n1,2\nNaT,4\n5,6\n", r"t.csv:3: column 'a' has no value"),
        ("a,b\n1,2024-01-05\n2,2024-01-06\n", r"t.csv:2: column 'b' has '2024-01-05'"),
        ('a,b\n1,"x\ny"\n2,3,4\n5,6\n7,8\n', r"t.csv:4: this row has 3 cell"),
        ("a,b\n1,2,3\n3,4\n5,6\n7,8\n", r"t.csv:2: this row has 3 cell"),
        ("1,2\n3,inf\n", r"t.csv:2: column 1 .* not a finite number"),
        ("1,2\n3,1_0\n5,6\n", "'1_0'"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", r"t.csv:3: this row has 3 cell"),
        ("a,b\n1,2\n3,4\n5,6\n7\n", r"t.csv:5: this row has 1 cell"),
        ("a,b,c\n1.5,2\n3.5,4\n", "the header has 3 name"),
        ("1.5 2.5\n3,4\n5,6\n7,8\n", r"t.csv:1: this row has 1 cell"),
        ("x\n1,5\n1,25\n", "decimal marks"),
        ("1,5\n2,25\n-3,75\n", "t.csv:1: '1,5' could be one number with a decimal comma"),
        ("1,50\n2,25\n", "decimal comma"),
        ("1,5\n2,5\n", "decimal comma"),
        ("0,3\n0,7\n", "decimal comma"),
        ("a\tb\n1,234\t2\n", "'1,234'.* decimal"),
        ("a;b\n1,5;2.5\n", "'2.5'.* decimal"),
        ('a,b\n1,"2\n3,4\n', "t.csv:2: a quotation mark is never closed"),
        ("é,b\n1,2\n".encode("latin-1"), "Save it as CSV UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "Save it as CSV UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text).numbers()


@pytest.mark.parametrize("first", ["cat,,", "cat NA 1"])
def test_a_first_row_with_missing_values_is_not_taken_for_a_title(read, first):
    rest = "\ndog,1,2\ncat,3,4\ndog,5,6\ncat,7,8\n".replace(",", first[3])
    with pytest.raises(DataError, match=r"t.csv:1: .* no value"):
        read(first + rest).numbers([1, 2])


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "-1", "1.0"], [1, -1, 1]),
        (["0.5", "1"], [0.5, 1.0]),
        (["007", "7"], ["007", "7"]),
        (["True", "False"], ["True", "False"]),
        (["NA", "EU", "None"], ["NA", "EU", "None"]),
        (["'-1'", "'1'"], ["'-1'", "'1'"]),
        (["a", "A"], ["a", "A"]),
        (["a b", "a\xa0b", "a b"], ["a b"] * 3),
    ],
)
def test_labels_are_numbers_only_if_nothing_is_lost(read, cells, labels):
    found = read("x,y\n" + "".join(f"0.5,{cell}\n" for cell in cells)).labels("y").tolist()
    assert [(type(label), label) for label in found] == [(type(label), label) for label in labels]


def test_pairs_that_are_known_to_be_integers_are_no_decimals(read):
    assert read("0,3\n0,7\n", integers=True).numbers().tolist() == [[0, 3], [0, 7]]
    assert read("Counts\n0,3\n0,7\n", integers=True).shape == (2, 2)


def test_spaces_within_a_cell_do_not_separate(read):
    assert read("job\tx\tpattern\nj0\t0.1\t1 0\nj1\t0.2\t1 0\n").text("pattern") == ["1 0"] * 2
    assert read("12 kg,1\n15 kg,2\n").text(0) == ["12 kg", "15 kg"]


@pytest.mark.parametrize(("fault", "message"), [("1,", "has 1025 cell"), ("x", "has 'x1'")])
def test_a_fault_where_pandas_starts_a_new_chunk_is_seen(read, fault, message):
    row = "1," * 1023 + "1\n"
    with pytest.raises(DataError, match=f"t.csv:513: .*{message}"):
        read(row * 512 + fault + row * 3).numbers([0])


def test_a_missing_label_is_not_a_class(read):
    with pytest.raises(DataError, match=r"t.csv:3: column 'y' has no value"):
        read("x,y\n1,cat\n2,\n3,dog\n").labels("y")


def test_labels_that_differ_only_in_capitals_are_named(read):
    table = read("x,y\n1,rose\n2,iris\n3,Rose\n4,rose\n")
    with pytest.raises(DataError, match=r"t.csv:4: column 'y' has both 'rose' and 'Rose'"):
        table.labels("y")
    assert len(set(table.labels("y", case_sensitive=True))) == 3


def test_a_decimal_comma_in_one_column_makes_points_thousands_in_another(read):
    assert read("a;b\n1,5;1.234\n2,5;2.000\n").numbers(["b"]).tolist() == [[1234], [2000]]


@pytest.mark.parametrize("late", ["1,5;2", "TRUE;2", '# 5" long\n1;2;;', "\n;\n1;2"])
def test_a_row_far_below_the_first_ones_is_read_like_them(read, late):
    table = read("a;b\n" + "3;4\n" * 1000 + late + "\n5;x\n")
    assert table.numbers(["a"])[-2, 0] == (1.5 if "," in late else 1)
    with pytest.raises(DataError, match=f"t.csv:{1003 + late.count(chr(10))}: column 'b' has 'x'"):
        table.numbers()


@pytest.mark.parametrize(
    ("top", "names", "units"),
    [
        ("x-axis,1\nsecond,Volt\n", ("x-axis", "1"), ("second", "Volt")),
        ("Time,Channel A\n(us),(mV)\n\n", ("Time", "Channel A"), ("(us)", "(mV)")),
        ("X,CH1,Start\nSequence,Volt,0.0\n", ("X", "CH1"), ("Sequence", "Volt")),
        ("Model,MSO\nSample Interval,1e-9\nLabel,\nTIME,CH1\n", ("TIME", "CH1"), None),
    ],
)
def test_an_instruments_settings_and_units_are_kept_beside_its_table(read, top, names, units):
    table = read(top + "0.1,0.5\n0.2,0.7\n0.3,0.1\n" * 2)
    assert (table.names, table.units, len(table)) == (names, units, 6)
    assert list(table.preamble) == [line.split(",") for line in top.strip().split("\n")]


def test_a_table_of_words_has_a_header_unless_its_first_row_recurs(read):
    body = "red,round\nblue,round\nred,flat\n"
    assert read(body).names is None
    assert read("Mushrooms\n\ncolour,cap\n" + body).names == ("colour", "cap")


def test_columns_go_by_name_before_position(read):
    table = read("1,Petal_Width,label\n0.5,2.5,3\n")
    assert [table.position(c) for c in ("1", 1, "petal width", "2", "-1")] == [0, 1, 1, 2, 2]
    with pytest.raises(DataError, match="Did you mean 'label'"):
        table.position("lable")
    with pytest.raises(DataError, match="they are 0 to 2"):
        table.position(3)


@pytest.mark.parametrize("separator", [",", ";"])
def test_floats_are_read_to_the_last_bit(read, separator):
    values = np.random.default_rng(0).normal(size=(600, 3)) * [1e-9, 1, 1e20]
    decimal = "," if separator == ";" else "."
    text = pd.DataFrame(values).to_csv(sep=separator, decimal=decimal, index=False)
    assert np.array_equal(read(text).numbers(), values)


def test_an_npy_vector_is_one_column(tmp_path):
    np.save(tmp_path / "v.npy", np.array([3, 1], dtype=">i2"))
    np.save(tmp_path / "f.npy", np.asfortranarray(VALUES))
    assert read_table(tmp_path / "v.npy").numbers().tolist() == [[3], [1]]
    assert read_table(tmp_path / "f.npy").numbers().tolist() == VALUES


@pytest.mark.parametrize("array", [np.array([{}]), np.ones(2, complex), np.ones((2, 2, 2))])
def test_an_npy_file_must_hold_a_real_table(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(DataError, match=r"a\.npy must hold"):
        read_table(tmp_path / "a.npy")


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "FILE_BYTES", 10)
    with pytest.raises(LimitError, match="larger than the limit"):
        read(CLEAN)


@settings(deadline=None, derandomize=True, max_examples=200)
@given(st.lists(st.text("=+-@'\"#,;|\t\n 1aé", max_size=6).map(str.rstrip), min_size=1, max_size=4))
def test_written_text_is_never_a_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    values = np.arange(len(texts)) / 3 + 0.1
    write_table(path, {"value": values, "=name": texts})
    with path.open(encoding="utf-8", newline="") as file:
        for _, cell in csv.reader(file):
            assert not cell.startswith(tuple("=+-@\t")) or not cell.strip("+-1,' ")
    table = read_table(path)
    assert table.names == ("value", "=name")
    assert table.text("=name") == texts
    assert np.array_equal(table.numbers(["value"])[:, 0], values)


def test_a_mangled_table_gives_a_result_or_our_error(read):
    rng, outcomes = random.Random(0), set()
    array = io.BytesIO()
    np.save(array, VALUES)
    seeds = [array.getvalue(), BODY.encode(), *(text.encode() for text in SAVED_AS.values())]
    for _ in range(1500):
        content = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 6)):
            start = rng.randrange(len(content) + 1)
            noise = bytes(rng.choices(b',;\t "\n#.-019e(a', k=rng.randint(0, 3)))
            content[start : start + rng.choice([0, 1, 5, 40])] = noise
        try:
            table = read(bytes(content), header=rng.choice([None, None, True, False]))
            assert len(table.labels(-1)) == len(table.numbers([0])) == len(table)
            outcomes.add("read")
        except CVKernelError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("form", SAVED_AS)
def test_pandas_finds_the_same_rows_when_it_opens_the_file_itself(read, form, monkeypatch):
    monkeypatch.setattr(delimited, "_WORTH_THREADS", 0)
    table = read(SAVED_AS[form])
    assert table.numbers(["a", "b"]).tolist() == VALUES
    assert table.labels("kind").tolist() == KINDS


@pytest.mark.parametrize("worth_threads", [0, np.inf])
def test_a_file_that_pandas_reads_in_parts_keeps_its_text_and_its_faults(
    read, monkeypatch, worth_threads
):
    monkeypatch.setattr(delimited, "_WORTH_THREADS", worth_threads)
    rows = "0.12345678901234,rose\n0.5,iris\n" * 100_000 + "0.12345678901234,007\n" * 350_000
    table = read("Survey\na,kind\n" + rows + "0.25,NA\n")
    assert table.numbers(["a"])[[0, 1, -1], 0].tolist() == [0.12345678901234, 0.5, 0.25]
    assert table.labels("kind")[[0, 1, -2, -1]].tolist() == ["rose", "iris", "007", "NA"]
    assert read("a,kind\n" + rows).labels("kind")[-1] == "007"
    with pytest.raises(DataError, match=r"t\.csv:1002: this row has 3 cell"):
        read("a,kind\n" + "0.5,iris\n" * 1000 + "1,iris,2\n" + rows)
