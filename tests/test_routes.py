import numpy as np
import pytest

from uav_common.errors import InputError
from uav_sim.routes import generated_route, poses_along, recorded_route
from uav_sim.scenario import Scenario

TIMES = np.arange(0, 55, 0.02)


def load(tmp_path, text):
    (tmp_path / "route.csv").write_bytes(text.encode())
    return recorded_route(tmp_path / "route.csv")


def motion_of(points):
    velocity = np.gradient(points, TIMES, axis=0)
    acceleration = np.gradient(velocity, TIMES, axis=0)[5:-5]
    return np.linalg.norm(velocity, axis=1), np.linalg.norm(acceleration, axis=1)


def test_the_figure_eight_is_two_circles_of_17_m():
    route = generated_route(Scenario(route="figure_eight"), 60, np.random.default_rng(1))
    speeds, accelerations = motion_of(route(TIMES))
    assert speeds == pytest.approx(4.2, abs=0.01)
    assert np.median(accelerations) == pytest.approx(4.2**2 / 17, rel=0.01)
    assert route(np.array([4 * np.pi * 17 / 4.2]))[0] == pytest.approx([0, 0], abs=0.05)
    assert np.ptp(poses_along(route, TIMES)[:, 2]) == pytest.approx(2 * np.pi, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_erratic_driving_keeps_to_its_limits(seed):
    route = generated_route(Scenario(route="erratic", speed=8), 60, np.random.default_rng(seed))
    speeds, accelerations = motion_of(route(TIMES))
    assert 3.99 < speeds.min() < 7 < speeds.max() < 8.01
    assert 1.5 < accelerations.max() < 2.55


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y\n12,5,1\n13,7.5,1\n14,10,2\n",
        "\ufeffT;X;Y\r\n12;5;1\r\n13;7,5;1\r\n;;\r\n14;10;2\r\n",
        "North loop, 3 May\n\ny [m]\tnote\tx (m)\tt\n1\tgo\t5\t12\n1\t\t7.5\t13\n2\t\t10\t14",
        '# t, x, y\n"12", "5", "1"\n13,"7,5",1\n\n14,1e1,2,\n',
        "t x y\ns m m\n# parked\n12  5  1\n13 7.5 1\n14 10 2\n",
    ],
    ids=["plain", "european", "titled", "quoted", "spaces"],
)
def test_a_file_is_driven_as_recorded_however_it_was_saved(tmp_path, text):
    points = load(tmp_path, text)(np.arange(3.0))
    np.testing.assert_allclose(points, [[0, 0], [2.5, 0], [5, 1]], atol=1e-9)


def test_after_the_last_row_it_brakes_to_a_stop(tmp_path):
    points = load(tmp_path, "t,x,y\n0,0,0\n2,10,0\n")(TIMES)
    assert points[-1] == pytest.approx([15, 0])
    assert motion_of(points)[1].max() == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0,0,0\n1,1,1\n", "no header naming t, x, y"),
        ("t,x,y\n0,0,0\n", "two rows"),
        ("t,x,y\n0,0,0\n\n0,1,1\n", "line 4: t does not increase"),
        ("t,x,y\n0,0,0\n100,1,1\n", "in seconds"),
        ("t,x,y\n0,0,0\n1,500,0\n", "line 3: the speed"),
        ("t,x,y\n0,0,0\n1,nan,0\n", "line 3: x is 'nan'"),
        ("t,x,y\n0,0,0\n#N/A,0,0\n2,0,0\n", "line 3: t is '#N/A'"),
        ("t,x,y\n0,0,0\n1,1\n", "line 3 has 2 values"),
        ("t,x,y\n0,0,0\n1,1,5,0\n", "line 3 has 4 values"),
        ('t,x,y\n0,0,0\n1,"1,234",0\n', "plain number"),
        ("t (ms),x,y\n0,0,0\n1,1,0\n", "t must be in s, not ms"),
        ("t,x,x,y\n0,0,0,0\n", "column x twice"),
    ],
)
def test_a_bad_file_names_its_line_and_cause(tmp_path, text, reason):
    with pytest.raises(InputError, match=r"route\.csv: .*" + reason):
        load(tmp_path, text)
