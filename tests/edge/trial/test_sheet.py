from pathlib import PurePath

import openpyxl
import pytest

from edge.core.errors import UserError
from edge.trial.sheet import Entry, Sheet

WHOLE_VIEW = Entry(None, None)


@pytest.fixture
def sheet(tmp_path):
    def write(*lines):
        (tmp_path / "book.csv").write_text("\n".join(lines))
        return Sheet(tmp_path / "book.csv")

    return write


def plot_of(sheet, path):
    return sheet.entry(PurePath(path), WHOLE_VIEW, alone=True).plot


@pytest.mark.parametrize(
    "source",
    [
        "IMG_7.JPG", "img_7", "IMG_7.HEIC", "007", "7", "7.0", "007/", "north/007", "007/IMG_7.jpg",
        r"D:\Trial 27\north\007\IMG_7.JPG", r"C:\photos\007", "./007/img_7.jpg",
    ],
)  # fmt: skip
def test_a_source_as_people_write_it(sheet, source):
    book = sheet("source,plot,genotype", f"{source},p1,B73", "IMG_70.JPG,p2,Mo17", "70,p3,W22")
    assert plot_of(book, "/field/north/007/IMG_7.JPG") == "p1"


def test_the_closest_row_wins_and_a_toss_up_is_refused(sheet):
    book = sheet("source,plot,genotype", "a,1,A", "a/x,2,A", "b/x,3,A", "odd.jpg,4,A", "5,5,A")
    paths = ("/a/y/p.jpg", "/a/x/p.jpg", "/b/x/p.jpg", "/a/x/odd.jpg", "/c/x/p.jpg")
    assert [plot_of(book, path) for path in paths] == ["1", "2", "3", "4", None]
    with pytest.raises(UserError, match="lines 6 and 2 both fit /a/5"):
        plot_of(book, "/a/5.jpg")
    assert plot_of(sheet("source,plot,genotype", "1/,1,A", "2/,2,A"), "/2/1.jpg") == "2"


def test_numbered_photos_in_numbered_plots_go_by_their_folders(sheet):
    book = sheet("plot,genotype", "1,A", "2,B", "3,C")
    photos = [PurePath(f"/t/{plot}/{photo}.jpg") for plot in (1, 2) for photo in (1, 2)]
    book.expect(photos)
    assert [plot_of(book, photo) for photo in photos] == ["1", "1", "2", "2"]
    with pytest.raises(UserError, match="both fit"):  # so the folders may be visits after all
        plot_of(book, "/t/1/3.jpg")


def test_a_breeders_workbook_with_folders_named_by_plot(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Trial 27"],
        [],
        ["Entry", "Plot No.", "Variety", "N (kg/ha)"],
        [3, 101, "NA", 80],
    ):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    entry = Sheet(tmp_path / "book.xlsx").entry(PurePath("/t/101/a.jpg"), WHOLE_VIEW, True)
    assert entry == Entry("101", "NA", {"Entry": "3", "N (kg/ha)": "80"})


def test_several_plots_in_one_picture_go_by_their_names(sheet):
    book = sheet("source,plot,genotype", "a.jpg,left,A", "a.jpg,right,B", ",back,C")
    entries = [
        book.entry(PurePath("a.jpg"), Entry(name, "old"), alone=False)
        for name in ("Right", "back", "front")
    ]
    assert [entry.genotype for entry in entries] == ["B", "C", "old"]


def test_what_matches_nothing_or_looks_mistyped_is_named(sheet):
    book = sheet("source,plot,genotype", "a,1,B73", "b,1,b 73", "c,2,", "gone,3,A")
    for name in ("a", "b", "c", "extra"):
        plot_of(book, f"{name}.jpg")
    assert [doubt.split(": ", 1)[1] for doubt in book.doubts()] == [
        "these rows match nothing: gone (line 5)",
        "has no row for extra.jpg",
        "gives no genotype for c (line 4)",
        "B73 and b 73 count as different genotypes",
        "plot 1 is listed as B73 and as b 73",
    ]


def test_plots_numbered_afresh_in_each_block_stay_apart(sheet):
    book = sheet("source,plot,genotype,Block,note", "a,1,A,I,", "b,1,A,II,", "c,01,A,I,wet")
    a, b, c = (book.entry(PurePath(name), WHOLE_VIEW, True).identity for name in "abc")
    assert a == c != b
