"""Photos of a cracked surface from scripted poses, with their odometry and depth."""

from dataclasses import replace

import numpy as np

from crackdet_ros.survey.files import read_survey
from crackdet_ros.survey.settings import SurveyorSettings
from crackdet_ros.survey.surveyor import Surveyor
from crackdet_ros.survey.viewer import Viewer
from uav_common import topics
from uav_common.geometry import Pose
from uav_common.stamped import BodyState, Image, to_ns
from uav_sim.bodies import DOWN
from uav_sim.geometric_depth import DepthCaster
from uav_sim.recorder import mounts_of
from uav_sim.scenario import Scenario
from uav_sim.sensors import CameraErrors
from uav_sim.survey.camera import InspectionCamera
from uav_sim.survey.score import score_survey
from uav_sim.survey.site import Site

SAME_FRAME = Pose.from_rpy(0, 0, 0, 0, 0, 0)
STEP = 0.3  # Metres between photos.


class Road:
    """`messages` collects what a flight over it would publish, as pairs of topic and value."""

    def __init__(self, seed=3):
        self.scenario = scenario = Scenario(survey="road", survey_size=(1.6, 1.6))
        rng = np.random.default_rng(seed)
        self.site = Site(scenario, np.zeros(3), "", rng)
        self.camera = InspectionCamera(scenario.inspection_camera, self.site, rng)
        self.caster, self.errors = DepthCaster(DOWN.model, (80, 60)), CameraErrors(rng)
        self.time = 10.0
        self.messages = [
            (topics.TF_STATIC, mounts_of(scenario)),
            (topics.SURVEY_AREA, self.site.corners),
            (topics.CAMERA_INFO, (1, DOWN.model)),
            (topics.INSPECTION_INFO, (1, scenario.inspection_camera.model)),
        ]

    def photograph(self, x, y=0.0, frame=SAME_FRAME, solids=(), wait=0, retouch=np.asarray):
        """Fly on to there. `frame` is the true frame in the odometry's."""
        truth = Pose.from_rpy(x, y, 1.45, 0.03 * np.sin(5 * x), 0.04 * np.cos(7 * x), 0)
        for _ in range(2 + round(wait / 0.2)):
            self.time += 0.2
            state = BodyState(to_ns(self.time), truth, np.zeros(3), np.zeros(3))
            self.messages.append((topics.ODOMETRY, replace(state, pose=frame @ truth)))
        depth = self.errors.depth(self.caster.cast(truth @ DOWN.body_from_camera, solids))
        photo = self.camera.expose(retouch(self.camera.cast(truth, list(solids))), state)
        self.messages.append((topics.DEPTH, Image(state.stamp_ns, DOWN.model.frame, depth)))
        self.messages.append((topics.INSPECTION, photo))

    def score(self, folder):
        return score_survey(read_survey(folder), self.site, np.zeros(3))


def view(messages, viewer=None):
    """Return the photos that a viewer chooses from them."""
    viewer, chosen = viewer or Viewer(SurveyorSettings()), []
    handlers = {
        topics.TF_STATIC: lambda value: viewer.mounts.add_all(value[1]),
        topics.SURVEY_AREA: viewer.set_area,
        topics.CAMERA_INFO: lambda value: viewer.add_camera(value[1]),
        topics.INSPECTION_INFO: lambda value: viewer.add_camera(value[1]),
        topics.ODOMETRY: viewer.add_odometry,
        topics.DEPTH: viewer.add_depth,
        topics.INSPECTION: viewer.add_photo,
    }
    for topic, value in messages:
        handlers[topic](value)
        chosen += [photo for _, photo in viewer.update() if photo]
    return chosen


def survey(messages, folder, **settings):
    surveyor = Surveyor(SurveyorSettings(**settings), folder)
    for photo in view(messages):
        surveyor.add(photo)
    surveyor.save(with_mosaics=True)
    return surveyor
