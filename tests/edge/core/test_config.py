import pytest

from edge.core.config import Config
from edge.core.errors import UserError
from edge.core.site import Plot
from edge.formats.yaml_file import read_yaml
from tests.support import ROOT

MINIMAL = "stand: north-1\ncrop: wheat\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "stand.yaml").write_bytes(text.encode(encoding))
        return read_yaml(tmp_path / "stand.yaml", Config)

    return read


def test_the_example_is_valid():
    assert read_yaml(ROOT / "systemd/config.example.yaml", Config).camera.is_live


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_stay_as_typed_however_the_file_is_saved(read, encoding):
    config = read(
        "stand: Süd 1\r\ncrop: corn\r\nmqtt:\r\nplots: [{name: 007, genotype: NO}, "
        "{name: 1.10}]\r\n",
        encoding,
    )
    assert (config.stand, [(plot.name, plot.genotype) for plot in config.plots]) == (
        "Süd 1",
        [("007", "NO"), ("1.10", None)],
    )


def test_paths_are_relative_to_the_file(read, tmp_path):
    config = read(MINIMAL + "camera: {source: clip.mp4}\nstorage: {directory: data}")
    assert (config.camera.source, config.storage.directory) == (
        str(tmp_path / "clip.mp4"),
        tmp_path / "data",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            MINIMAL + "mqtt:\n  port: 1\n  hots: a",
            "line 5: mqtt.hots: unknown key; did you mean host",
        ),
        (
            MINIMAL + "plots:\n- name: a\n  polgon: []",
            "line 5: plots.0.polgon: unknown key; did you mean polygon",
        ),
        ("stnad: a\ncrop: corn", "line 1: stnad: unknown key; did you mean stand"),
        (MINIMAL + "crop: corn", "line 3: crop is given twice"),
        (MINIMAL + "wheat:\n\twindow_s: 3", "line 4"),
        (MINIMAL + "wheat: {window_s: .nan}", "line 3: wheat.window_s"),
        ("stand: a/#\ncrop: corn", "one level of each topic"),
        (MINIMAL + "plots: [{name: a, distance_mm: [1.5, 3]}]", "in millimetres"),
        ("stand: a\ncrop: corn\ncamera: {source: /dev/video0}", "calibration is needed"),
        (MINIMAL + "camera: {resolution: HD2K, fps: 30}", "at most 15"),
        (MINIMAL + "plots: &a [*a]", "too deeply"),
        ("[" * 5000, "too deeply"),
        (MINIMAL + "web: {host: 0.0.0.0}", "needs a token_file"),
        ("", "stand: Field required"),
    ],
    ids=lambda value: value[-24:],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_password_typed_into_the_file_is_refused_and_not_repeated(read):
    with pytest.raises(UserError, match="did you mean password_file") as caught:
        read(MINIMAL + "mqtt: {password: hunter2}")
    assert "hunter2" not in str(caught.value)


def test_a_login_to_another_computer_uses_tls_unless_told_not_to(read):
    assert read(MINIMAL + "mqtt: {host: farm.example, username: a}").mqtt.address == (
        "farm.example",
        8883,
    )
    assert not read(MINIMAL + "mqtt: {host: farm.example, username: a, tls: false}").mqtt.uses_tls
    assert not read(MINIMAL + "mqtt: {username: a}").mqtt.uses_tls


def test_every_key_is_documented():
    def keys(model, prefix=""):
        for name, field in model.model_fields.items():
            is_section = hasattr(field.annotation, "model_fields")
            yield from keys(field.annotation, f"{name}.") if is_section else [f"{prefix}{name}"]

    page = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in (*keys(Config), *keys(Plot)) if f"`{key}`" not in page] == ["plots"]
