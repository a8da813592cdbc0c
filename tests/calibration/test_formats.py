import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from calibration.errors import CalibrationError
from calibration.formats import load_calibration
from calibration.opencv_files import as_opencv_yaml
from calibration.ros_files import MATRICES
from tests.support import in_right_picture, zed_text


def write_ros(rig, folder, metres=0.001):
    for name, eye, offset in (
        ("left", rig.rectified.left, 0),
        ("right", rig.rectified.right, -rig.rectified.baseline_mm),
    ):
        projection = np.c_[eye.lens.matrix, [float(eye.lens.matrix[0, 0] * offset * metres), 0, 0]]
        matrices = {
            "camera_matrix": eye.lens.matrix,
            "distortion_coefficients": eye.lens.distortion,
            "rectification_matrix": eye.turn,
            "projection_matrix": projection,
        }
        info = {key: {"data": value.ravel().tolist()} for key, value in matrices.items()}
        (folder / f"{name}.yaml").write_text(
            yaml.safe_dump({"image_width": 1280, "image_height": 720, **info})
        )
    return folder / "left.yaml"


def assert_loads_as(path, rig):
    loaded = load_calibration(path).rig(rig.size)
    points = np.random.default_rng(0).uniform([-900, -500, 1000], [900, 500, 4000], (20, 3))
    np.testing.assert_allclose(
        in_right_picture(loaded, points), in_right_picture(rig, points), atol=1e-4
    )
    np.testing.assert_allclose(loaded.left.matrix, rig.left.matrix)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"),
        lambda text: text.replace("=", " = ").replace("Baseline", "BaseLine").encode(),
        lambda text: text.lower().replace("ty=", "ty_hd=").encode(),
    ],
)
def test_zed_files_as_they_are_found(rig, tmp_path, save):
    (tmp_path / "SN1.conf").write_bytes(save(zed_text(rig)))
    assert_loads_as(tmp_path / "SN1.conf", rig)


def test_the_rational_model_replaces_the_plain_one(rig, tmp_path):
    extra = "".join(
        f"[{eye}_DISTO]\nk1=1\nk2=2\nk3=3\nk4=4\nk5=5\nk6=6\np1=0.1\np2=0.2\n"
        for eye in ("LEFT", "RIGHT")
    )
    (tmp_path / "SN1.conf").write_text(zed_text(rig) + extra)
    assert load_calibration(tmp_path / "SN1.conf").rig(rig.size).left.distortion.tolist() == [
        1,
        2,
        0.1,
        0.2,
        3,
        4,
        5,
        6,
    ]


@pytest.mark.parametrize(
    ("old", "new", "size", "cause"),
    [
        ("fx=531.0", "fx=531,0", (1280, 720), "decimal point"),
        ("Baseline=119.9", "Baseline=0.1199", (1280, 720), "check its unit"),
        ("Baseline=119.9", "Baseline=-119.9", (1280, 720), "swapped"),
        ("cx=633.0", "cx=320", (1280, 720), "does not describe"),
        ("", "", (1000, 500), "fits eyes of 1280x720, not 1000x500"),
        ("", "", (1920, 1080), "FHD"),
    ],
)
def test_faulty_zed_files_are_refused_with_their_cause(rig, tmp_path, old, new, size, cause):
    (tmp_path / "SN1.conf").write_text(zed_text(rig).replace(old, new))
    with pytest.raises(CalibrationError, match=cause):
        load_calibration(tmp_path / "SN1.conf").rig(size)


def test_opencv_yaml_round_trip(rig, tmp_path):
    (tmp_path / "rig.yml").write_text(as_opencv_yaml(rig))
    assert_loads_as(tmp_path / "rig.yml", rig)


def test_opencv_halves_need_a_stated_unit(rig, tmp_path):
    def write(name, **values):
        storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
        for key, value in values.items():
            storage.write(key, value)
        storage.release()

    write(
        "intrinsics.xml",
        M1=rig.left.matrix,
        D1=rig.left.distortion[None],
        M2=rig.right.matrix,
        D2=rig.right.distortion[None],
    )
    write("extrinsics.xml", R=rig.rotation, T=rig.translation_mm[:, None] / 25)
    with pytest.raises(CalibrationError, match="no stated unit"):
        load_calibration(tmp_path / "intrinsics.xml")
    write("extrinsics.xml", R=rig.rotation, T=rig.translation_mm[:, None] / 25, unit_mm=25)
    assert_loads_as(tmp_path / "intrinsics.xml", rig)


@pytest.mark.parametrize(("spell", "name"), [(str.upper, "{}.txt"), (str.lower, "{}/info.yaml")])
def test_camera_info_as_ros_1_and_2_echo_it(rig, tmp_path, spell, name):
    write_ros(rig, tmp_path)
    for saved in list(tmp_path.iterdir()):
        info = yaml.load(saved.read_text().removeprefix("%YAML:1.0"), yaml.BaseLoader)
        message = {"height": 720, "width": 1280, "distortion_model": "plumb_bob"}
        message |= {spell(short): info[long]["data"] for long, short in MATRICES.items()}
        echo = tmp_path / name.format("left" if "left" in saved.name else "right")
        echo.parent.mkdir(exist_ok=True)
        echo.write_text(f"{yaml.dump(message)}---\n{yaml.dump(message)[:40]}")
    assert_loads_as(echo, rig)
    exported = load_calibration(echo).rig(rig.size).for_rectified_pictures
    assert exported.right.matrix[0, 0] == float(message[spell("p")][0])


def test_ros_pair(rig, tmp_path):
    assert_loads_as(write_ros(rig, tmp_path), rig)


@pytest.mark.parametrize(("metres", "cause"), [(1, "check its unit"), (0, "not a stereo pair")])
def test_implausible_ros_baselines_are_refused(rig, tmp_path, metres, cause):
    with pytest.raises(CalibrationError, match=cause):
        load_calibration(write_ros(rig, tmp_path, metres))


@given(
    place=st.floats(0, 1),
    junk=st.text(max_size=8),
    cut=st.integers(0, 30),
    name=st.sampled_from(["SN1.conf", "rig.yml", "left.yaml"]),
)
def test_damaged_files_load_or_are_refused_but_never_crash(
    rig, tmp_path_factory, place, junk, cut, name
):
    folder = tmp_path_factory.mktemp("damaged")
    text = {
        "SN1.conf": zed_text(rig),
        "rig.yml": as_opencv_yaml(rig),
        "left.yaml": write_ros(rig, folder).read_text(),
    }[name]
    start = int(place * len(text))
    (folder / name).write_text(text[:start] + junk + text[start + cut :])
    try:
        outcome = load_calibration(folder / name).rig(rig.size).size == rig.size
    except CalibrationError as error:
        outcome = str(folder) in str(error)
    assert outcome
