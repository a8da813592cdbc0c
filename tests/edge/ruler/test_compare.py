from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import UserError
from edge.formats.tables import read_table
from edge.ruler.agreement import by_trait, errors, pair_up
from edge.ruler.manual import read_measurements
from tests.support import cropstand, rows

PLANTS = """source,frame,plot,plant,height_mm,ear_height_mm
in/Maïs 1.JPG,,,1,1980,900
in/Maïs 1.JPG,,,2,1500,
in/2.jpg,,,1,2100,1000
"""
LEAVES = """source,frame,plot,plant,rank,length_mm,angle_deg
in/2.jpg,,,1,1,550,33
in/2.jpg,,,1,2,700,40
"""
CLEAN = "picture,plant,height (cm)\nMaïs 1,1,180\nMaïs 1,2,150.0\n2,1,200\n"
OBSERVATIONS = "stand,time,plot,plant,level,trait,value\n" + "".join(
    f"n,2027-06-{day}T{hour}:00:00Z,007,{plant},plant,height_mm,{value}\n"
    for day, hour, plant, value in [
        (13, 10, 4, 1000), (13, 11, 4, 1020), (13, 12, 4, 1900), (13, 10, 5, 1200),
        (20, 10, 4, 1400),
    ]
)  # fmt: skip


@pytest.fixture
def results(tmp_path):
    (folder := tmp_path / "results").mkdir()
    (folder / "plants.csv").write_text(PLANTS, "utf-8")
    (folder / "leaves.csv").write_text(LEAVES)
    return folder


def paired(results, text):
    (sheet := results.parent / "sheet.csv").write_bytes(text.encode())
    values = by_trait(pair_up(read_measurements(sheet), results))
    return {trait: pairs.round(3).tolist() for trait, pairs in values.items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("ïs ", "i\u0308s\u00a0"),
        "\ufeffTrial 4;;\r\n\r\nPlant No.;File name;Plant height [m];Notes\r\n"
        "1;maïs 1.jpg;1,8;lodged\r\n2;;1,500;\r\n;;;\r\n01;C:\\in\\2.JPG;2;\r\n",
        'Photo\tPlant\tDate\tHeight in mm\nMaïs 1\t1.0\t2027-06-01\t"1,800.0"\n'
        "Maïs 1\t2\t2027-06-01\t1 500\n2\t1\t2027-06-01\t2000 mm\n2\t2\t2027-06-01\tn/a\n",
    ],
)
def test_sheets_as_people_save_them(results, text):
    assert paired(results, text) == {"height_mm": [[1800, 1980], [1500, 1500], [2000, 2100]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(" (cm)", ""), "needs a unit"),
        (CLEAN.replace("cm", "mm"), "check the unit"),
        (
            'picture,plant,height (mm)\n2,1,"2,000"',
            "line 2: 2,000 could be a fraction or thousands",
        ),
        ("picture,height (cm)\nMaïs 1,180", "add a column plant"),
        ("picture,plant,height (cm)\n2,1,tall", "line 2: 'tall'"),
        ("picture,plant,leaf length (cm)\n2,1,50", "needs a column leaf"),
        ("picture,plant,height (cm)\n9,1,200", "no row has a result"),
    ],
)
def test_unclear_sheets_are_refused(results, text, cause):
    with pytest.raises(UserError, match=cause):
        paired(results, text)


def test_a_stands_export_is_compared_day_by_day(tmp_path):
    (export := tmp_path / "observations.csv").write_text(OBSERVATIONS)
    by_plant = "date,plant,height (cm)\n13/06/2027,4,100\n20-Jun-27,4,150"
    assert paired(export, by_plant) == {"height_mm": [[1000, 1020], [1500, 1400]]}
    assert paired(export, "date,plot,height (cm)\n13.6.2027,7,100") == {"height_mm": [[1000, 1110]]}
    with pytest.raises(UserError, match="add a column date"):
        paired(export, "plant,height (cm)\n4,100")


def test_one_plant_without_an_id_or_a_partner_spoils_no_other(tmp_path):
    nameless = "n,2027-06-13T10:00:00Z,007,,plant,height_mm,700\n"
    (export := tmp_path / "observations.csv").write_text(OBSERVATIONS + nameless)
    sheet = "date,plant,height (cm)\n2027-06-13,4,100\n2027-06-13,5,125\n2027-06-13,9,80\n,,101"
    assert paired(export, sheet) == {"height_mm": [[1000, 1020], [1250, 1200]]}
    assert paired(export, "plant,height (cm)\n4,100\n5,125") == {"height_mm": [[1250, 1200]]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_sheet_that_is_not_utf_8_is_told_so(tmp_path, encoding):
    (sheet := tmp_path / "sheet.csv").write_text(CLEAN, encoding)
    with pytest.raises(UserError, match="encoding is not UTF-8"):
        read_measurements(sheet)


def test_a_workbook_gives_the_papers_table_and_plots(results, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Field")
    sheet.append(
        ["Date", "Image", "Plant", "Ear height (m)", "Leaf", "Leaf length (cm)", "Angle (°)"]
    )
    sheet.append([datetime(2027, 6, 1), 2, 1, 1.25, 1, 50, 30])
    sheet.append([None, None, None, None, 2, 70, 40])
    sheet.append([None, "Maïs 1", 2, 0.8])
    book.save(tmp_path / "ruler.xlsx")
    result = cropstand("compare", results, tmp_path / "ruler.xlsx", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert [
        (row["trait"], row["error_percent"], row["paper_error_percent"], row["unpaired"])
        for row in rows(tmp_path / "out/errors.csv")
    ] == [
        ("ear_height_mm", "20.0", "6.9", "1"),
        ("length_mm", "5.0", "14.8", "0"),
        ("angle_deg", "5.0", "19.2", "0"),
    ]
    assert "could not measure" in (tmp_path / "out/pairs.csv").read_text()
    assert (tmp_path / "out/scatter.png").exists()
    assert cropstand("compare", results, tmp_path / "ruler.xlsx", "--out", results).returncode == 1


def test_errors_by_hand(results):
    (sheet := results.parent / "sheet.csv").write_text(CLEAN, "utf-8")
    found = errors("height_mm", by_trait(pair_up(read_measurements(sheet), results))["height_mm"])
    assert (found["error_percent"], found["bias"], found["rmse"]) == (5.0, 93.33, 118.88)


@given(st.lists(st.integers(0, 10**8), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_survive_any_locale(tmp_path_factory, cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    (path := tmp_path_factory.getbasetemp() / "numbers.csv").write_text("a;b\n" + ";\n".join(cells))
    table = read_table(path, lambda names: "b" in names, "")
    assert table.numbers("a") == [cent / 100 for cent in cents]
