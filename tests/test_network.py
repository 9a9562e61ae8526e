"""The paper's method: equivariance, the angle definition, and the losses."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from crackdet_ros import head
from crackdet_ros.angles import branch_of, size_factor, to_branch_angles
from crackdet_ros.model_info import ModelInfo
from crackdet_ros.training.losses import encode, kl_loss, mar_loss, overlap_loss
from crackdet_ros.training.network import CrackDet
from crackdet_ros.training.recipes import RECIPES, Recipe
from uav_common.boxes import Boxes

BOUNDARIES = [np.pi * i / ranges for ranges in range(1, 6) for i in range(ranges)]
any_angle = st.floats(0, np.pi, exclude_max=True) | st.sampled_from(BOUNDARIES)


@pytest.mark.parametrize(
    ("degrees", "branch", "within"), [(30, 0, 30), (60, 1, 30), (100, 2, 10), (170, 3, 10)]
)
def test_four_ranges_are_the_papers_definition(degrees, branch, within):
    angles = np.radians([degrees])
    assert branch_of(angles, 4) == branch
    assert to_branch_angles(angles, np.array([branch]), 4) == pytest.approx(np.radians(within))
    assert size_factor(angles)[0] == pytest.approx(np.cos(np.radians(within)))


@pytest.mark.parametrize("ranges", range(1, 6))
@given(st.floats(8, 56), st.floats(8, 56), st.floats(12, 90), st.floats(1, 12), any_angle)
def test_encoding_then_decoding_returns_any_box(ranges, x, y, length, width, angle):
    info = ModelInfo(("a", "b"), 0.3, 4, 32, 0, ranges)
    targets = encode(Boxes.from_rows([[x, y, length, width, angle, 1, 1]]), 64, info)
    own = np.arange(256), targets.branch.long().numpy()
    assert -1e-6 <= targets.angles[own].min() <= targets.angles[own].max() <= np.pi / ranges + 1e-6
    branches = np.ones((256, ranges, 4))
    branches[own] = np.column_stack(
        [targets.angles[own], np.full(256, logit(0.1)), targets.log_size]
    )
    heat = logit(targets.heat.numpy().clip(1e-6, 0.999))
    output = np.column_stack([targets.offset, branches.reshape(256, -1), heat]).T.reshape(
        -1, 16, 16
    )
    rows = head.candidates(output, 4, ranges, 0.3)
    [box] = head.suppress(Boxes.from_rows(rows), (64, 64), 4).to_rows()
    assert box[[0, 1, 2, 3, 6, 7]] == pytest.approx([x, y, length, width, 1, 0.1], abs=1e-3)
    turns = 2 if np.isclose(length, width, rtol=0.011) else 1  # A square repeats each quarter.
    assert np.sin(turns * (box[4] - angle)) == pytest.approx(0, abs=1e-5)


def test_mar_and_kl_match_their_equations():
    errors, sigmas = torch.tensor([[9, 0.3, 9, 9]]), torch.tensor([[0.5, 0.2, 0.3, 1.0]])
    own, others = torch.tensor([[False, True, False, False]]), 0.25 + 0.09 + 0.36
    assert mar_loss(errors, sigmas, own).item() == pytest.approx(0.13 / 0.54 - others)
    assert kl_loss(errors, sigmas, own).item() == pytest.approx(0.09 / 0.08 + np.log(0.2) - others)


@pytest.mark.parametrize("loss", [mar_loss, kl_loss, overlap_loss])
def test_sigma_stays_able_to_learn_while_branches_are_still_guessing(loss):
    """One sigma for every box, as in an untrained network. Saturated, it would never recover."""
    logits, own = torch.zeros(5, requires_grad=True), torch.eye(5, dtype=bool)
    optimiser = torch.optim.Adam([logits], 0.1)
    for _ in range(200):
        optimiser.zero_grad()
        loss(torch.full((5, 5), 0.25), logits.sigmoid().expand(5, 5), own).mean().backward()
        optimiser.step()
    assert logits.sigmoid().max() < 0.7


def test_the_overlap_loss_is_least_when_sigma_is_the_errors_spread():
    errors = torch.tensor(np.random.default_rng(0).laplace(0, 0.1, (20_000, 1)))
    near, sigmas = torch.ones(1, dtype=bool), np.arange(0.05, 0.3, 0.005)
    losses = [overlap_loss(errors, torch.tensor(sigma), near).mean() for sigma in sigmas]
    assert sigmas[np.argmin(losses)] == pytest.approx(errors.std().item(), abs=0.01)


@pytest.mark.parametrize(
    "recipe",
    [Recipe(), Recipe(rotations=8), Recipe(rotations=1), Recipe(backbone="pad"), RECIPES["paper"]],
    ids=["C4", "C8", "plain", "pad", "ReED-R-50"],
)
def test_the_backbone_and_its_export_commute_with_a_quarter_turn_unless_plain(recipe):
    torch.manual_seed(0)
    network, image = CrackDet(recipe, ("crack",)), torch.randn(2, 1, 64, 64)
    with torch.no_grad():
        network(image)  # Moves the batch statistics off their neutral start.
        exported = network.export()
        torch.testing.assert_close(exported(image), network.eval()(image), atol=1e-3, rtol=1e-3)
        features, of_turned = (exported.backbone(x) for x in (image, image.rot90(1, (2, 3))))
    assert all(type(module).__module__.split(".")[0] != "e2cnn" for module in exported.modules())
    # A quarter turn of the image moves the channels round by a quarter too.
    expected = features.rot90(1, (2, 3)).roll(features.shape[1] // 4, 1)
    assert ((of_turned - expected).abs().max() < 1e-3 * features.max()) == (recipe.rotations > 1)


def test_the_papers_schedule():
    recipe = RECIPES["paper"].updated({"steps": 60})
    rates = [recipe.rate_at(epoch) for epoch in (0, 19, 20, 39, 40, 59)]
    assert rates == pytest.approx([4e-4, 4e-4, 4e-5, 4e-5, 4e-6, 4e-6])
