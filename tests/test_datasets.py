import json
from collections import defaultdict

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from crackdet_ros.cli import main
from crackdet_ros.datasets import metrics
from crackdet_ros.datasets.dataset import open_dataset
from crackdet_ros.datasets.sub_cracks import cut_boxes, trace_mask
from uav_common.boxes import Boxes
from uav_common.errors import InputError

# One box in each format: centre (100, 50), 50 by 10 px, along (4, 3), in a 200x100 image.
DOTA = "imagesource:drone\ngsd:0.1\n83 31 123 61 117 69 77 39 Ship 0\n"
YOLO = "0 0.4175 0.315 0.6175 0.615 0.5875 0.695 0.3875 0.395\n"
HRSC = """<HRSC_Image><HRSC_Objects><HRSC_Object><mbox_cx>100</mbox_cx><mbox_cy>50</mbox_cy>
<mbox_w>50</mbox_w><mbox_h>10</mbox_h><mbox_ang>0.6435011</mbox_ang></HRSC_Object></HRSC_Objects>
</HRSC_Image>"""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).write_bytes(content.encode())
        else:
            cv2.imwrite(str(root / name), content)


def read(root, files):
    write(root, files)
    dataset = open_dataset(root, "val")
    return dataset.boxes(dataset.examples[0], (100, 200)), dataset.classes


BLANK = np.full((100, 200), 128, np.uint8)


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"images/a.png": BLANK, "labelTxt/a.txt": DOTA}, "ship"),
        ({"AllImages/a.bmp": BLANK, "Annotations/a.xml": HRSC}, "ship"),
        ({"images/a.png": BLANK, "labels/a.txt": YOLO}, "crack"),
        ({"Images/A.PNG": BLANK, "Labels/a.TXT": "\ufeff\r\n" + YOLO.replace(" ", ",")}, "crack"),
        (
            {"images/a.png": BLANK, "labels/a.txt": YOLO.replace(".", ",").replace(" ", "\t")},
            "crack",
        ),
        ({"images/val/a.png": BLANK, "labels/val/a.txt": YOLO, "classes.txt": "rust\n"}, "rust"),
        (
            {
                "valid/images/a.png": BLANK,
                "valid/labels/a.txt": YOLO,
                "data.yaml": "val: ../valid/images\nnc: 1\nnames: {0: spall}",
            },
            "spall",
        ),
    ],
    ids=["dota", "hrsc", "yolo", "commas", "decimal commas", "classes.txt", "roboflow"],
)
def test_every_format_gives_the_same_box(tmp_path, files, name):
    boxes, classes = read(tmp_path, files)
    assert boxes.to_rows()[0, :5] == pytest.approx([100, 50, 50, 10, np.arctan2(3, 4)], abs=1e-4)
    assert classes == [name]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("0 0.5 0.5 0.2 0.1", "upright box"),
        ("3" + YOLO[1:], "class 3 is not one of 0 to 0; name the classes"),
        (YOLO.replace("0.615", "nan"), "'nan' is not a number"),
        ("0 83 31 123 61 117 69 77 39", "not pixels"),
        ("0 .1 .1 .2 .2 .2 .1 .1 .2", "in order"),
    ],
)
def test_a_bad_label_names_its_file_and_line(tmp_path, line, reason):
    with pytest.raises(InputError, match=rf"a\.txt: line 3: .*{reason}"):
        read(tmp_path, {"images/a.png": BLANK, "labels/a.txt": f"{YOLO}\n{line}"})


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"masks/b.png": BLANK}, "nothing for a.png"),
        ({"masks/a.png": BLANK}, "bright on black"),
        ({"masks/a.png": BLANK.T}, "its photo is"),
        ({"Annotations/a.xml": HRSC[:-9]}, "line 3"),
        ({"Annotations/a.xml": "<annotation><object/></annotation>"}, "not an HRSC2016"),
        ({"data.yaml": "val: images"}, "`names` must"),
        ({"gt/a.png": BLANK}, "no masks/"),
    ],
)
def test_a_broken_data_set_names_the_cause(tmp_path, files, reason):
    with pytest.raises(InputError, match=reason):
        read(tmp_path, {"images/a.png": BLANK} | files)


def test_a_mask_is_cut_into_boxes_end_to_end():
    mask = cv2.line(np.zeros((200, 200), np.uint8), (20, 40), (180, 132), 1, 5) > 0
    boxes = cut_boxes(trace_mask(mask))
    assert np.degrees(boxes.angles) == pytest.approx(30, abs=3)
    assert mask[tuple(np.rint(boxes.centres_px).astype(int).T[::-1])].all()
    assert boxes.sizes_px[:, 0].sum() == pytest.approx(np.hypot(160, 92), rel=0.03)


def test_convert_slices_and_splits_by_source_photo(tmp_path):
    mask = cv2.line(np.zeros((300, 1100), np.uint8), (0, 40), (1099, 250), 255, 3)
    files = {"groups.txt": "".join(f"{i} photo{i // 2}\n" for i in range(20))}
    for index in range(20):
        files |= {f"images/{index}.png": 200 - mask // 2, f"masks/{index}.png": mask}
    write(tmp_path / "in", files)
    assert main(["convert", str(tmp_path / "in"), "--out", str(tmp_path / "out")]) == 0
    assert yaml.safe_load((tmp_path / "out" / "data.yaml").read_text())["names"] == {0: "crack"}

    photos = defaultdict(set)
    for split in ("train", "val", "test"):
        dataset = open_dataset(tmp_path / "out", split)
        for example in dataset.examples:
            photos[split].add(int(example.image.stem.split("_")[0]) // 2)
            image = cv2.imread(str(example.image), cv2.IMREAD_GRAYSCALE)
            x, y = np.rint(dataset.boxes(example, image.shape).centres_px).astype(int).T
            assert (image.shape, len(x) >= 12, image[y, x].max()) == ((300, 512), True, 73)
    assert [len(groups) for groups in photos.values()] == [8, 1, 1]


rows = st.tuples(*[st.floats(90, 110)] * 2, *[st.floats(15, 80)] * 2, st.floats(0, 3.14))


@given(rows, rows)
def test_iou_agrees_with_counting_pixels(first, second):
    corners = Boxes.from_rows([first, second]).corners_px()
    a, b = (
        cv2.fillPoly(np.zeros((1000, 1000), np.uint8), [np.rint(5 * c).astype(np.int32)], 1)
        for c in corners
    )
    assert metrics.iou(*corners) == pytest.approx((a & b).sum() / (a | b).sum(), abs=0.02)


def test_voc07_on_a_worked_example():
    # Precision is 1 up to a recall of 0.25, 2/3 up to 0.5 and 3/5 up to 0.75.
    hits = np.array([True, False, True, False, True])
    expected = (3 * 1 + 3 * 2 / 3 + 2 * 3 / 5) / 11
    assert metrics.voc07_average_precision(-np.arange(5.0), hits, 4) == pytest.approx(expected)


def test_other_cuts_fail_by_box_but_not_by_centre_line():
    labelled = Boxes.from_rows([[20 * i, 0, 20, 6, 0] for i in range(10)])
    detected = Boxes.from_rows([[10 + 20 * i, 1, 20, 6, np.pi - 0.1] for i in range(5)])
    assert metrics.tally_boxes(detected, labelled).figures()["recall"] == 0
    figures = metrics.tally_lines(detected, labelled).figures()
    assert (figures["precision"], figures["moe_rad"]) == pytest.approx((1, 0.1))
    assert figures["recall"] == pytest.approx(0.55, abs=0.01)
    twice = Boxes.joined([labelled, labelled])
    assert metrics.tally_boxes(twice, labelled).figures()["precision"] == 0.5


def test_val_counts_a_missed_crack_and_pictures_it(tmp_path):
    write(tmp_path, {"images/a.png": BLANK, "labels/a.txt": YOLO, "images/b.png": BLANK})
    assert main(["val", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    scores = json.loads((tmp_path / "out" / "scores.json").read_text())
    assert (scores["images"], scores["by_centre_line"]["recall"], scores["voc07_map"]) == (2, 0, 0)
    assert [path.name for path in (tmp_path / "out" / "worst").iterdir()] == ["01_a.jpg"]
