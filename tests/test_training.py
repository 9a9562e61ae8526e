from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from crackdet_ros import Detector, head
from crackdet_ros.angles import BRANCH_SPAN, from_branches, to_branches
from crackdet_ros.cli import main
from crackdet_ros.synthetic.pad_views import pad_view
from crackdet_ros.training import trainer
from crackdet_ros.training.losses import encode, mar_loss
from crackdet_ros.training.network import CrackDet, ReEDNet
from crackdet_ros.training.recipes import Recipe
from crackdet_ros.training.sub_cracks import sliding_boxes, trace_mask
from uav_common.boxes import Boxes
from uav_common.errors import InputError

TINY = Recipe(("pad",), (8, 8, 8), 4, None, 0.5, crop_px=64, steps=4, batch=2)
any_angle = st.floats(0, np.pi, exclude_max=True) | st.sampled_from(np.arange(4) * BRANCH_SPAN)


@given(any_angle)
def test_the_piecewise_angle_is_small_and_invertible(angle):
    branches, angles, sizes = to_branches(np.array([angle]), np.array([[30.0, 8]]))
    assert -1e-9 <= angles[0] <= BRANCH_SPAN + 1e-9
    assert sizes[0, 0] == pytest.approx(30 * max(abs(np.cos(angle)), abs(np.sin(angle))))
    back, full_sizes = from_branches(branches, angles, sizes)
    assert np.sin(back[0] - angle) == pytest.approx(0, abs=1e-9)
    assert full_sizes[0] == pytest.approx([30, 8])


@given(st.floats(8, 56), st.floats(8, 56), any_angle)
def test_a_perfect_output_decodes_to_the_encoded_box(x, y, angle):
    targets = encode(Boxes.from_rows([[x, y, 30, 8, angle, 1, 0]]), 64, 4, 1)
    branches = np.ones((256, 4, 4))
    own = np.column_stack([targets.angle, np.zeros(256), targets.log_size])
    branches[np.arange(256), targets.branch.long()] = own
    heat = logit(targets.heat.numpy().clip(1e-6, 0.999))
    output = np.column_stack([targets.offset, branches.reshape(256, 16), heat]).T.reshape(
        -1, 16, 16
    )
    boxes = head.suppress(Boxes.from_rows(head.candidates(output, 4, 0.3)), (64, 64), 4)
    assert len(boxes) == 1
    assert [*boxes.centres_px[0], *boxes.sizes_px[0]] == pytest.approx([x, y, 30, 8], abs=1e-3)
    assert np.sin(boxes.angles[0] - angle) == pytest.approx(0, abs=1e-5)


def test_mar_loss_matches_the_papers_equation():
    loss = mar_loss(torch.tensor([0.3]), torch.tensor([[0.9, 0.2, 0.8, 1.0]]), torch.tensor([1]))
    assert loss.item() == pytest.approx((0.09 + 0.04) / (0.5 + 0.04) - (0.81 + 0.64 + 1))


def test_a_mask_becomes_boxes_along_its_line():
    mask = cv2.line(np.zeros((200, 200), np.uint8), (20, 40), (180, 132), 1, 5) > 0
    boxes = sliding_boxes(trace_mask(mask))
    assert np.degrees(np.median(boxes.angles)) == pytest.approx(30, abs=1.5)
    assert mask[tuple(np.rint(boxes.centres_px).astype(int).T[::-1])].all()
    assert np.ptp(boxes.centres_px[:, 0]) > 150


def test_the_backbone_commutes_with_a_quarter_turn():
    torch.manual_seed(0)
    backbone, image = ReEDNet((8, 16, 16, 24), 4).eval(), torch.randn(1, 1, 48, 48)
    with torch.no_grad():
        features, of_turned = backbone(image), backbone(image.rot90(1, (2, 3)))
    # Each field's four channels step round by one as the image turns.
    expected = features.rot90(1, (2, 3)).unflatten(1, (-1, 4)).roll(1, 2).flatten(1, 2)
    assert features.std() > 0.01
    torch.testing.assert_close(of_turned, expected, atol=1e-4, rtol=1e-4)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_STEPS", 2)
    trainer.train(TINY, pad_view, tmp_path / "whole.pt", seed=1)
    crops_left = iter(range(5))

    def killed(rng, side_px):
        if next(crops_left, None) is None:
            raise KeyboardInterrupt
        return pad_view(rng, side_px)

    with pytest.raises(KeyboardInterrupt):
        trainer.train(TINY, killed, tmp_path / "broken.pt", seed=1)
    trainer.train(TINY, pad_view, tmp_path / "broken.pt", seed=1)
    whole, resumed = (trainer.load_network(tmp_path / n)[0] for n in ("whole.pt", "broken.pt"))
    torch.testing.assert_close(list(whole.parameters()), list(resumed.parameters()))
    torch.manual_seed(1)
    assert not torch.equal(whole.head[0].weight, CrackDet(TINY.widths, 4, 1).head[0].weight)
    with pytest.raises(InputError, match="other settings"):
        trainer.train(replace(TINY, steps=9), pad_view, tmp_path / "whole.pt", seed=1)


def test_train_then_export_gives_a_model_that_describes_itself(tmp_path):
    mask = cv2.line(np.zeros((200, 200), np.uint8), (0, 40), (199, 150), 255, 3)
    for name, picture in (("images", 200 - mask // 2), ("masks", mask)):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "a.png"), picture)
    assert (
        main(["train", "cracks", "--data", str(tmp_path), "--out", str(tmp_path), "--steps", "2"])
        == 0
    )
    export = ["export", str(tmp_path / "checkpoint.pt"), "--out", str(tmp_path / "m.onnx")]
    assert main([*export, "--threshold", "0.7"]) == 0
    detector = Detector(tmp_path / "m.onnx")
    assert (detector.info.classes, detector.threshold) == (("crack",), 0.7)
    assert main(export) == 2, "it must not overwrite a model"


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"version": 1, "recipe": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match="not a version 1"):
        trainer.load_network(tmp_path / "trap.pt")
    assert not (tmp_path / "ran").exists()
