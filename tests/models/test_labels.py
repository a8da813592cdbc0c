import base64
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import UserError
from edge.corn.detecting import keypoints
from models.data.corn_targets import UNKNOWN, targets
from models.data.organs import CornPicture
from models.labels.folder import read_examples
from models.labels.splits import refuse_repeats, split

BOXES = [[10, 20, 50, 80], [100, 5, 160, 45]]
VOC = """<annotation verified="yes"><filename>{}</filename><path>C:\\Users\\a\\x.jpg</path>
<size><width>{}</width><height>{}</height></size>{}</annotation>"""
VOC_BOX = """<object><name>Wheat ear</name><bndbox>
<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"""
STEM = {"root": (100, 115), "stalk": (101, 70), "top": (102, 5)}
LEFT = {"connection": (99, 90), "angle point": (90, 80), "highest point": (50, 60), "tip": (10, 90)}
RIGHT = {"Collar": (101, 50), "angle": (110, 42), "highest": (150, 20), "leaf_tip": (190, 40)}


def picture(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(256, size=(30, 50, 3), dtype=np.uint8)
    content = cv2.imencode(path.suffix.lower(), cv2.resize(noise, (200, 120)))[1].tobytes()
    path.write_bytes(content)
    return content


def shape(label, kind, points, group=None):
    return {"label": label, "shape_type": kind, "points": points, "group_id": group}


def labelme(path, shapes, **more):
    path.write_text(json.dumps({"shapes": shapes, "imageWidth": 200, "imageHeight": 120, **more}))


def voc(path, boxes=BOXES, name="", size=(200, 120)):
    path.write_text(VOC.format(name, *size, "".join(VOC_BOX.format(*box) for box in boxes)))


def as_voc(folder):
    picture(folder / "épi 1.JPG")
    voc(folder / "épi 1.JPG.xml", [*BOXES, [7, 7, 7, 7]], size=(0, 0))


def as_yolo(folder):
    picture(folder / "images/train/a.png")
    (folder / "labels/train").mkdir(parents=True)
    (folder / "labels/classes.txt").write_text("ear")
    text = f"\ufeff0 0.15 {50 / 120} 0.2 0.5\r\n\r\n0\t0.5 {5 / 120} 0.8 {5 / 120} 0.8 0.375\r\n"
    (folder / "labels/train/a.txt").write_bytes(text.encode())


def as_coco(folder):
    picture(folder / "pictures/a.jpg")
    boxes = [[left, top, right - left, bottom - top] for left, top, right, bottom in BOXES]
    content = {
        "images": [{"id": 7, "file_name": "pictures\\a.jpg"}],
        "categories": [{"id": 0, "name": "unused"}, {"id": 1, "name": "head"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox": box} for box in boxes],
    }
    (folder / "_annotations.coco.json").write_text(json.dumps(content))


def as_labelme(folder):
    embedded = base64.b64encode(picture(folder / ".hidden.png")).decode()
    shapes = [
        shape("ear", "rectangle", [[50, 80], [10, 20]]),
        shape("ear", "rectangle", [[100, 5], [120, 5], [120, 45], [100, 45]], 0),
        shape("ear", "polygon", [[130, 10], [160, 12], [150, 30]], 0),
    ]
    labelme(folder / "a.json", shapes, imagePath="..\\gone.png", imageData=embedded)


@pytest.mark.parametrize("write", [as_voc, as_yolo, as_coco, as_labelme])
def test_every_format_gives_the_same_boxes(tmp_path, write):
    write(tmp_path)
    (tmp_path / "notes.txt").write_text("sown late")
    (tmp_path / "settings.json").write_text("[]")
    picture(tmp_path / "unlabelled.png")
    (example,) = read_examples(tmp_path, "wheat")
    np.testing.assert_allclose(example.truth, BOXES, atol=1e-6)
    assert example.read().shape == (120, 200, 3)


@pytest.mark.parametrize(
    ("degrees", "box"), [(90, [90, 20, 110, 100]), (30, [60.36, 31.34, 139.64, 88.66])]
)
@pytest.mark.parametrize("name", ["a.json", "a.xml"])
def test_cvats_rotated_boxes_keep_their_rotation(tmp_path, name, degrees, box):
    picture(tmp_path / "a.png")
    drawn = {"bbox": [60, 50, 80, 20], "attributes": {"rotation": degrees}}
    coco = {
        "images": [{"id": 0, "file_name": "a.png"}],
        "categories": [{"id": 0, "name": "ear"}],
        "annotations": [{"image_id": 0, "category_id": 0, **drawn}],
    }
    xml = (
        "<annotation><object><name>ear</name><bndbox><xmin>60</xmin><ymin>50</ymin>"
        "<xmax>140</xmax><ymax>70</ymax></bndbox><attributes><attribute><name>rotation</name>"
        f"<value>{degrees}</value></attribute></attributes></object></annotation>"
    )
    (tmp_path / name).write_text(xml if name == "a.xml" else json.dumps(coco))
    (example,) = read_examples(tmp_path, "wheat")
    np.testing.assert_allclose(example.truth, [box], atol=0.01)


def test_every_bad_label_is_named_by_file_and_shape(tmp_path):
    for name in "abcde":
        picture(tmp_path / f"{name}.png")
    voc(tmp_path / "a.xml", [BOXES[0], [1, 2, "x", 4]])
    voc(tmp_path / "b.xml", size=(120, 200))
    voc(tmp_path / "c.xml", [[300, 0, 340, 50]])
    (tmp_path / "d.txt").write_text("0 120 80 30 30")
    (tmp_path / "e.json").write_text("[" * 100_000)
    voc(tmp_path / "f.xml")
    with pytest.raises(UserError) as error:
        read_examples(tmp_path, "wheat")
    for cause in (
        "a.xml, object 2: its coordinates",
        "b.xml: is for a picture of 120x200",
        "c.xml, object 1: lies outside",
        "d.txt, line 1: values must be shares",
        "e.json: not readable",
        "f.xml: has no picture",
    ):
        assert cause in str(error.value)


def test_other_classes_are_never_taken_for_ears_and_ignored_parts_are_hidden(tmp_path):
    picture(tmp_path / "a.png")
    labels = ("ear", "weed", "__ignore__")
    boxes = (np.reshape(box, (2, 2)).tolist() for box in (*BOXES, [0, 100, 20, 120]))
    labelme(tmp_path / "a.json", list(map(shape, labels, ["rectangle"] * 3, boxes)))
    with pytest.raises(UserError, match=r"ear, weed; .*--label"):
        read_examples(tmp_path, "wheat")
    (example,) = read_examples(tmp_path, "wheat", ["Ear"])
    assert example.truth.tolist() == BOXES[:1]
    assert np.ptp(example.read()[100:, :20]) == 0


def seven_keypoints(groups=(None,) * 3, boxed=True):
    shapes = []
    for name, organ, group in zip(
        ("stem", "leaf", "leaf"), (STEM, LEFT, RIGHT), groups, strict=True
    ):
        corners = [np.min([*organ.values()], 0).tolist(), np.max([*organ.values()], 0).tolist()]
        shapes += [shape(name, "rectangle", corners, group)] * boxed
        shapes += [shape(label, "point", [point], group) for label, point in organ.items()]
    return shapes


def read_corn(folder, shapes):
    picture(folder / "a.png")
    labelme(folder / "a.json", shapes)
    return read_examples(folder, "corn")[0].truth


@pytest.mark.parametrize(
    "shapes",
    [seven_keypoints(), seven_keypoints((0, 1, 2), boxed=False), seven_keypoints((0, 0, 0))],
    ids=["by containment", "a group an organ", "a group a plant"],
)
def test_the_papers_seven_keypoints(tmp_path, shapes):
    organs = read_corn(tmp_path, shapes)
    assert organs.is_leaf.tolist() == [False, True, True]
    np.testing.assert_allclose(organs.points[0, [0, 2, 1]] + 0.5, [*STEM.values()])
    leaves = sorted((organs.points[1:, 3:7] + 0.5).tolist())
    np.testing.assert_allclose(leaves, [[*LEFT.values()], [*RIGHT.values()]])


def test_midribs_that_nobody_marked_stay_out_of_the_loss(tmp_path):
    cells = np.indices((16, 32))[::-1].reshape(2, -1).T * 8 + 4.0
    priors = np.c_[cells, np.tile([64, 64, 8], (len(cells), 1))]
    labelled = CornPicture(
        np.zeros((128, 256, 3), np.uint8), read_corn(tmp_path, seven_keypoints())
    )
    maps = targets(labelled, (256, 128), priors)
    assert np.isnan(maps["points"][:, keypoints.INNER]).all()
    assert set(np.unique(maps["ridges"][keypoints.LEAF_MAP])) == {UNKNOWN, 0}
    objectness = maps["objectness"].reshape(16, 32)
    at_a_tip, along_the_leaf, far_off = objectness[11, 1], objectness[8, 4], objectness[14, 30]
    assert (at_a_tip > 0.5, along_the_leaf, far_off) == (True, UNKNOWN, 0)


def test_points_that_could_belong_to_either_leaf_are_named(tmp_path):
    whole = shape("leaf", "rectangle", [[0, 0], [200, 120]])
    with pytest.raises(UserError, match=r"a\.json, shape \d+ .*lies in several boxes"):
        read_corn(tmp_path, [*seven_keypoints(boxed=False), whole, whole])


def test_lines_may_be_drawn_from_either_end(tmp_path):
    lines = [
        shape("stem", "linestrip", [*STEM.values()]),
        shape("leaf", "linestrip", [*LEFT.values()]),
    ]
    ear = shape("ear", "point", [STEM["stalk"]])
    forward = read_corn(tmp_path, [*lines, ear])
    backward = read_corn(
        tmp_path, [ear, *(line | {"points": line["points"][::-1]} for line in lines)]
    )
    np.testing.assert_allclose(forward.points, backward.points, atol=0.01)
    np.testing.assert_allclose(forward.points[1, keypoints.TIP] + 0.5, LEFT["tip"])
    assert forward.is_traced.all()


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    picture((folder := tmp_path_factory.mktemp("labels")) / "a.png")
    return folder


@given(
    st.sampled_from(["corn", "wheat"]),
    st.lists(
        st.builds(
            shape,
            st.sampled_from(["stem", "leaf", "ear", "tip", "root", "top", "collar", None]),
            st.sampled_from(["point", "linestrip", "rectangle", "circle", None]),
            st.lists(st.lists(st.integers(-5, 130), min_size=1, max_size=2), max_size=3),
            st.sampled_from([None, 0, 1]),
        ),
        max_size=5,
    ),
)
def test_any_shapes_are_read_or_refused(scratch, crop, shapes):
    labelme(scratch / "a.json", shapes)
    try:
        (example,) = read_examples(scratch, crop)
    except UserError:
        return
    assert np.isfinite(example.truth if crop == "wheat" else example.truth.lines).all()


def test_kin_stay_on_one_side_of_the_split(tmp_path):
    names = []
    for number in range(5):
        names += [f"clip{number}_frame{frame:03d}" for frame in (1, 40)]
        names += [f"IMG_{number}_jpg.rf.{tag}" for tag in ("a1", "b2")]
        names += [f"plant-{number} {view}" for view in ("north", "south")]
    for seed, name in enumerate(names):
        picture(tmp_path / f"{name}.png", seed)
    for number in range(5):
        names += [f"x{number}", f"y{number}"]
        picture(tmp_path / f"x{number}.png", 100 + number)
        cv2.imwrite(
            str(tmp_path / f"y{number}.png"), cv2.imread(str(tmp_path / f"x{number}.png"))[::-1]
        )
    for name in names:
        voc(tmp_path / f"{name}.xml")
    trained, checked = split(read_examples(tmp_path, "wheat"))
    assert (len(trained), len(checked)) == (32, 4)
    pairs = [set(names[index : index + 2]) for index in range(0, len(names), 2)]
    assert all({example.path.stem for example in group} in pairs for group in checked)


def test_one_clip_alone_cannot_check_itself(tmp_path):
    for frame in range(6):
        picture(tmp_path / f"a_frame{frame}.png", frame)
        voc(tmp_path / f"a_frame{frame}.xml")
    with pytest.raises(UserError, match="--check"):
        split(read_examples(tmp_path, "wheat"))


def test_a_picture_cannot_check_what_was_learned_from_it(tmp_path):
    for name, seed in (("train/a", 0), ("train/b", 1), ("check/c", 2), ("check/d", 1)):
        picture(tmp_path / f"{name}.png", seed)
        voc(tmp_path / f"{name}.xml")
    with pytest.raises(UserError, match=r"d\.png: is the same picture as b\.png"):
        refuse_repeats(*(read_examples(tmp_path / side, "wheat") for side in ("train", "check")))
