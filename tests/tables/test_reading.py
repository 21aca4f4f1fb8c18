import bz2
import gzip
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lib.tables.errors import InputError
from lib.tables.reading import read_table
from lib.tables.schema import Schema
from lib.tables.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")

CLEAN = """\
id,city,area,sold,price
007,NA,1213.5,2023-01-31,1.50
008,Oslo,,2024-07-14,2500.25
009,New York,-72.25,2024-03-02,30
010,Oslo,8,2023-12-03,4.75
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "points between thousands": EUROPEAN.replace("1213", "1.213").replace("2500", "2.500"),
    "spaces between thousands": EUROPEAN.replace("1213", "1\u202f213"),
    "commas between thousands": CLEAN.replace("1213.5", '"1,213.5"'),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "space after separator": CLEAN.replace(",", ", ").replace("Oslo", '"Oslo"'),
    "title": "Homes, 2024\n\n" + CLEAN,
    "title over decimal commas": "Homes, 2024\n" + EUROPEAN,
    "padded title": "Homes,,,,\n,,,,\n" + CLEAN,
    "title that is the target's name": "price,,,,\n" + CLEAN,
    "row of group names": "Place,,Size,Sale,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": HEADER + ",,m2,,$\n" + BODY,
    "totals": CLEAN + "Total,,1149.25,,2536.50\n",
    "totals in the middle": HEADER + "".join(ROWS) + "Subtotal,,1149.25,,2536.50\nTotal,,1149.25,,2536.50\n",
    "questions and ids": HEADER
    + "Id?,City?,Area?,When?,Price?\n"
    + ",".join(['"{""ImportId"":1}"'] * 5)
    + "\n"
    + BODY,
    "footnotes": CLEAN + "\nSource: a survey, 2024\nProvisional\n",
    "padded footnote": CLEAN + "Figures are provisional,,,,\n",
    "row count": CLEAN + "(4 rows)\n",
    "R's row names": HEADER + "".join(f'"{n}",{row}' for n, row in enumerate(ROWS, 1)),
    "spaces": re.sub(r"[^,\n]+|(?<=,)(?=,)", r'"\g<0>"', CLEAN).replace(",", "  "),
    "Hive's separator": CLEAN.replace(",", "\x01"),
    "Stata's dates": CLEAN.replace("2023-01-31", "31jan2023").replace("2024-07-14", "14jul2024"),
    "blank rows": HEADER + "\n  \n,,,,\n" + BODY + ",,,,\n\n",
    "repeated header": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends the header": HEADER.replace("\n", ",\n") + BODY,
    "separator ends the rows": HEADER + BODY.replace("\n", ",\n"),
    "header in capitals": HEADER.upper().replace(",", " ,") + BODY,
    "marker for a blank": CLEAN.replace("Oslo,,", "Oslo,N/A,"),
    "day first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", CLEAN),
    "month first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\2/\3/\1", CLEAN),
}


def assert_is_the_clean_table(frame):
    assert frame.pop("id").tolist() == ["007", "008", "009", "010"]
    frame = frame.drop(columns="Unnamed: 0", errors="ignore")
    assert Target.of(frame.pop("price")).values.tolist() == [1.5, 2500.25, 30, 4.75]
    # City, area, then the date as days from 5 December 2023, month, day and weekday.
    expected = [
        [0, 1213.5, -308, 1, 31, 1],
        [2, np.nan, 222, 7, 14, 6],
        [1, -72.25, 88, 3, 2, 5],
        [2, 8, -2, 12, 3, 6],
    ]
    np.testing.assert_array_equal(Schema.of(frame).encode(frame), expected)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_clean_table(read, way):
    assert_is_the_clean_table(read(SAVED[way], "id", "price"))


@pytest.mark.parametrize("way", ["title", "padded title", "title over decimal commas", "sep line", "tabs"])
def test_the_header_is_found_with_no_name_to_look_for(read, way):
    assert read(SAVED[way]).columns.tolist() == ["id", "city", "area", "sold", "price"]


@pytest.mark.parametrize("way", ["title", "units", "totals", "blank rows", "repeated header", "footnotes"])
def test_a_skipped_row_is_said_to_be(read, way):
    with pytest.warns(UserWarning, match="Skipped"):
        read(SAVED[way])


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("BZ2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_a_compressed_file_is_read_and_a_cut_one_refused(read, suffix, compress):
    packed = compress(EUROPEAN.encode())
    assert_is_the_clean_table(read(packed, "id", "price", name=f"table.csv.{suffix}"))
    with pytest.raises(InputError, match="cannot be read"):
        read(packed[:-20], name=f"table.csv.{suffix}")


def test_a_zip_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "table.zip", "w") as archive:
        archive.writestr("train.csv", CLEAN)
        archive.writestr("__MACOSX/._train.csv", "")
    assert_is_the_clean_table(read_table(path, ["id", "price"]))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("test.csv", CLEAN)
    with pytest.raises(InputError, match=r"holds 2 files: 'train.csv', 'test.csv'"):
        read_table(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_or_refused(read, encoding):
    data = "city,size\nOslo,1\nGenève,2\n".encode(encoding)
    assert read(data, encoding=encoding)["city"].tolist() == ["Oslo", "Genève"]
    with pytest.raises(InputError, match="is not UTF-8 text"):
        read(data)


def test_cells_asked_for_as_written_are_kept_exactly(read):
    cells = ["007", "1.50", "NA", "True", "1e3", " a", "12345678901234567890"]
    frame = read("y,x\n" + "".join(f"{cell},1\n" for cell in cells) + ",1\n", "y")
    assert frame["y"][:-1].tolist() == cells
    assert frame["y"].isna().tolist() == [False] * 7 + [True]


def test_na_is_a_word_among_words_and_missing_among_numbers(read):
    frame = read("country,size,code\nNA,NA,01\nNO,2.5,2\n")
    assert frame["country"].tolist() == ["NA", "NO"]
    assert frame["code"].tolist() == ["01", "2"]
    np.testing.assert_array_equal(frame["size"], [np.nan, 2.5])


def test_blank_and_repeated_names_become_those_of_pandas(read, tmp_path):
    frame = read(',a,a,"b,[c]",\n0,1,2,3,4\n')
    assert frame.columns.tolist() == pd.read_csv(tmp_path / "table.csv").columns.tolist()
    assert frame.iloc[0].tolist() == [0, 1, 2, 3, 4]


def test_quoted_cells_may_hold_lines_and_separators(read):
    frame = read('text,n\n"one, two\nthree, ""four""\nfive, six",1\n12" wide,2\n')
    assert frame["text"].tolist() == ['one, two\nthree, "four"\nfive, six', '12" wide']


@pytest.mark.parametrize(
    ("content", "values"),
    [("x\n1", [1]), ("x\n1.5\n\n2\n", [1.5, 2]), ("x;y\n1,5;2,5\n", [1.5])],
)
def test_narrow_files(read, content, values):
    schema = Schema.of(pd.DataFrame({"x": [1.0, 2.0]}))
    assert schema.encode(read(content, schema=schema))[:, 0].tolist() == values


@pytest.mark.parametrize(
    "content",
    [
        "firm,staff\nShell,90\nBP,70\nTotal,100\n",
        "city,a,b\nOslo,-,-\nRome,1,2\nOslo,3,4\nRome,5,6\n",
        "a,b\nNA,NA\n1,2\n3,4\n5,6\n",
        "a,b,c\n" + "0,0,1\n" * 10 + "1,1,0\n1,1,\n",
    ],
)
def test_a_true_row_is_not_taken_for_units_or_totals(read, content):
    assert len(read(content)) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "has column names but no rows"),
        (HEADER.strip(), "has column names but no rows"),
        (HEADER + ",,,,\n", "has column names but no rows"),
        (BODY, "has no column 'price'. Its header has '007'"),
        (CLEAN.replace("price", "prices"), "has no column 'price'. Did you mean 'prices'"),
        (CLEAN.replace("area", "price"), "More than one column is named 'price'"),
        (CLEAN + "\n011,Oslo\n", "Line 7 of .* has 2 fields, but the header has 5"),
        (CLEAN.replace("New York", "York, UK"), "Line 4 of .* has 6 fields, but the header has 5"),
        (CLEAN.replace("New York", "York, UK").replace("\n", "\r\n"), "Line 4 of"),
        (HEADER + "".join(f"r,{row}" for row in ROWS), "have 6 fields, but its header has 5"),
        (CLEAN.replace("New York", '"New York'), "Line 4 of .* opens a quote"),
        (CLEAN.replace("2500.25", '"2500.25'), "Line 3 of .* opens a quote"),
        (CLEAN.replace("Oslo", '"Oslo'), "Line 3 of .* opens a quote"),
        (b"PK\x03\x04\x14\x00\xff\xfe", "is not UTF-8 text"),
    ],
)
def test_a_faulty_file_gets_one_line_that_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(content, "price")
    assert "\n" not in str(error.value)


def test_a_path_that_is_no_table_is_named(read, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    for name, message in [("a.json", "format"), ("a.parquet", "cannot be read"), ("a.xlsx", "as a workbook")]:
        with pytest.raises(InputError, match=message):
            read(CLEAN, name=name)


@pytest.mark.parametrize("cell", ['24\\", matt', 'say \\"hi\\" now', 'a 24\\"'])
def test_quotes_escaped_as_spark_does_are_read(read, cell):
    frame = read(f'item,n\n"{cell}",1\nstand,2\n"{cell}",3\n')
    assert frame["item"].tolist() == [cell.replace("\\", ""), "stand", cell.replace("\\", "")]


def test_a_path_that_ends_in_a_backslash_is_no_escape(read):
    assert read('folder,n\n"C:\\",1\n"D:\\",2\n')["folder"].tolist() == ["C:\\", "D:\\"]


def test_stray_quotes_swallow_no_rows(read):
    rows = [["y", "item"], ["1", '"Big pipe'], ["2", "pipe"], ["3", "pipe"], ["4", 'pipe 12"'], ["5", "pipe"]]
    with pytest.warns(UserWarning, match="Quotes are read as ordinary characters"):
        assert read("\n".join(map("\t".join, rows)))["item"].tolist() == [item for _, item in rows[1:]]
    with pytest.raises(InputError, match=r"Line 2 of .* opens a quote"):
        read("\n".join(map(",".join, rows)))


@pytest.mark.parametrize(
    "rows",
    [
        "A,unknown,refused,u\nB,1,1,u\nC,2,1,u\nD,3,1,v\n",
        "A,pending,withheld,\nB,1,1,u\nC,2,1,u\nD,3,1,v\n",
        "Shell,30,5,u\nBP,40,4,u\nEni,10,1,u\nTotal,80,10,u\n",
        "Shell,30,5,u\nBP,40,4,u\nNew firm,,,\n",
    ],
)
def test_every_row_that_could_be_data_is_predicted(fit, predict, rows):
    schema, _ = fit("a,b,c\n1,2,u\n3,4,v\n")
    assert len(predict(schema, "firm,a,b,c\n" + rows)) == rows.count("\n")


def test_labels_and_notes_are_skipped_and_named_in_a_file_to_predict(fit, predict):
    schema, notes = fit("a,b\nAge,Income\n" + "1,2\n3,4\n" * 3)[0], []
    for labels in ("kg,cm", "How old?,How rich?", "Age,Income"):
        assert predict(schema, f"Title\na,b\n{labels}\n5,6\n\nSource: us\n", notes).tolist() == [[5, 6]]
    assert len(notes) == 9


def test_a_single_columns_quoted_blank_is_a_row(fit, predict):
    assert len(predict(fit("x\n1\n2\n")[0], 'x\n1\n""\n2\n')) == 3


def test_spaces_in_cells_do_not_make_spaces_the_separator(read):
    assert read("day,n\n" + "5 March 2019,1\n" * 300).shape == (300, 2)
