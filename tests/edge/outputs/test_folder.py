import pytest

from edge.outputs.report.folder import results_folder


def run(out, **files):
    with results_folder(out) as folder:
        for name, text in files.items():
            (folder / f"{name}.csv").write_text(text)


def contents(out):
    return {path.stem: path.read_text() for path in out.iterdir() if not path.name.startswith(".")}


def test_a_new_run_replaces_only_untouched_results(tmp_path):
    (tmp_path / "plants.csv").write_text("by ruler")
    run(tmp_path, ears="1", counts="1", boxes="1")
    (tmp_path / "counts.csv").write_text("1, corrected")
    run(tmp_path, plants="2", ears="2")
    assert contents(tmp_path) == {
        "plants.kept-1": "by ruler",
        "plants": "2",
        "ears": "2",
        "counts": "1, corrected",
    }


def test_a_failed_run_leaves_the_last_results(tmp_path):
    run(tmp_path, ears="1")
    with pytest.raises(TypeError):
        run(tmp_path, ears="2", counts=None)
    assert contents(tmp_path) == {"ears": "1"}
    assert not any(path.is_dir() for path in tmp_path.iterdir())
