import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remend import InputError
from remend.io import load

POINTS = [[1.5, 2.25, -3.5], [4.5, 5.75, 6.5], [7.25, 8.5, 9.75]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "Scherbe ä.CSV"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return read


@settings(max_examples=200)
@given(
    marks=st.sampled_from([(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("  ", ",")]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    start=st.sampled_from(["", "\ufeff"]),
    title=st.sampled_from([[], ["Relevé du 12 03 2024", ""], ["# scan 1 2 3"], ["3"]]),
    order=st.none() | st.permutations(["id", "X", "Y (m)", "z", "note"]),
    quote=st.sampled_from(["", '"']),
    blank_rows=st.booleans(),
    trailing=st.booleans(),
)
def test_every_way_of_saving_a_table_gives_the_same_points(
    read, marks, newline, start, title, order, quote, blank_rows, trailing
):
    delimiter, decimal = marks
    quote = "" if delimiter == ", " else quote
    rows = [order] if order else []
    for number, (x, y, z) in enumerate(POINTS):
        cells = {"id": number, "X": x, "Y (m)": y, "z": z, "note": "rim"}
        rows.append([str(cells[name]).replace(".", decimal) for name in order or ["X", "Y (m)", "z"]])
    lines = [delimiter.join(quote + cell + quote for cell in row) + delimiter * trailing for row in rows]
    if blank_rows:
        lines[2:2] = ["", delimiter * 2]
    assert read(start + newline.join([*title, *lines]) + newline * blank_rows).points.tolist() == POINTS


def test_named_columns_give_normals_colours_and_attributes(read):
    shape = read("//X Y Z R G B Intensity Nx Ny Nz\n0 0 0 1 2 3 0.5 0 0 1\n1 1 1 4 5 6 0.25 0 1 0\n")
    assert shape.colors.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert shape.normals.tolist() == [[0, 0, 1], [0, 1, 0]]
    assert shape.attributes["Intensity"].tolist() == [0.5, 0.25]


def test_survey_columns_are_read_by_name(read):
    assert read("Point,Northing,Easting,Elevation\n1,20.5,10.5,3\n2,21,11,4\n").points[0].tolist() == [10.5, 20.5, 3]


@pytest.mark.parametrize("extra", ["10 20 30", "99 10 20 30", "10 20 30 255", "0 0.6 0.8 10 20 30"])
def test_colours_are_found_among_unnamed_columns(read, extra):
    assert read(f"0.5 0.5 0.5 {extra}\n1.5 1 1 {extra}\n").colors.tolist() == [[10, 20, 30]] * 2


def test_a_latin_1_title_and_a_count_for_each_scan(read):
    assert len(read(b"Relev\xe9\n2\n0 0 0\n1 1 1\n1\n2 2 2\n").points) == 3


def test_quotes_before_trailing_spaces_and_typographic_minus_signs(read):
    assert read('"−1,5"  "2"  "3,5"  \n"4,5"  "−5"  "6"  \n').points.tolist() == [[-1.5, 2, 3.5], [4.5, -5, 6]]


@pytest.mark.parametrize("content", ["0,1,2\n1.5,2,3\n4,5,6.5\n", ",0,1,2\n0,1.5,2,3\n1,4,5,6.5\n"])
def test_the_column_and_row_numbers_of_pandas_are_not_points(read, content):
    assert read(content).points.tolist() == [[1.5, 2, 3], [4, 5, 6.5]]


def test_a_row_with_an_empty_coordinate_is_dropped_and_counted(read):
    assert "dropped 1 of 4" in read("x,y,z\n0,0,0\n1,,1\n2,2,2\n3,3,3\n").notices[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,5,2,25,3,5\n4,5,5,75,6,5\n", "commas both between columns and as the decimal mark"),
        ("x,y,z\n1,5,2,25,3,5\n4,5,5,75,6,5\n", "names 3 columns in its header, but its rows have 6"),
        ("1 0.5 0.5 0.5\n2 1.5 1.5 1.5\n", "point numbers"),
        ("1,234;2.5;3\n5,678;6.5;7\n", "decimals or thousands"),
        ("1,234;250;3\n5,678;650;7\n", "decimals or thousands"),
        ("a,b,c,d\n1.5,2,3,4\n5,6,7,8\n", "name the coordinates"),
        ("lat,lon,height\n1.5,2,3\n5,6,7\n", "latitude and longitude"),
        ("x y z x\n1 2 3 4\n5 6 7 8\n", "more than one column called x"),
        ("0 0 0\n1 1 1\n2 two 2\n3 3 3\n", "line 3: 'two'"),
        ("0 zero 0\n1 1 1\n2 2 2\n", "line 1: 'zero'"),
        ("0 0 0\n1 1 1\n2 2", "line 3: it has 2 values"),
        ("#DIV/0!,0.5,0.5\n1.5,1,1\n2.5,2,2\n3.5,3,3\n", "line 1: '#DIV/0!'"),
        ("0.5;1,071.5;0.5;9\n1.5;2,071.5;1.5;9\n", "'1,071.5', which may be a label or a coordinate"),
        ("5\n0 0 0\n1 1 1\n", "promises 5 points"),
        ("".join(f"{k}.125 0.125 0.125\n" for k in range(30))[:-2], "cut off in its last number"),
        ("0 0 0\n1 1 1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_ambiguous_and_damaged_tables_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=f"Scherbe ä.CSV .*{cause}"):
        read(content)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'0123 ,;.\t\n\n"-e#xyz', "nan", "1.5 2.5 3.5\n", "4,5,6\n", "x y z\n"]), max_size=40))
def test_any_text_gives_finite_points_or_a_reasoned_refusal(read, tokens):
    try:
        assert np.isfinite(read("".join(tokens)).points).all()
    except InputError as error:
        assert "is damaged or not a" not in str(error)
