"""`uav-landing replay`."""

import json
import sys
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from uav_common import topics
from uav_common.bags.reader import BagReader
from uav_common.bags.writer import BagWriter
from uav_common.errors import InputError, claim_output_folder
from uav_common.stamped import to_seconds
from uav_common.threads import keep_blas_to_one_thread
from uav_landing.phases import Order
from uav_landing.replay.detection import Detectors
from uav_landing.replay.inputs import Event, Inputs, time_range
from uav_landing.replay.log import ReplayLog
from uav_landing.replay.operator import Operator
from uav_landing.replay.replayer import Replayer, detected
from uav_landing.replay.report import describe, write_replay_report
from uav_landing.replay.scope import scope_of

SUMMARY_VERSION = 1
_BATCH, _BATCHES = 8, 8  # Of events that are read, decoded and detected in ahead of the planner.
_SWITCH_INTERVAL = 5e-4  # At Python's 5 ms, the detectors idle while their next image waits.


@dataclass(frozen=True)
class Options:
    given: dict[str, str] = field(default_factory=dict)  # Topics, by role.
    settings: Path | None = None
    start: float = 0.0  # Seconds into the bag.
    end: float | None = None
    order: Order | None = None
    compare: bool = False


def replay(path: Path, out: Path, options: Options) -> dict[str, Any]:
    keep_blas_to_one_thread()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    with closing(BagReader(path)) as bag:
        start_ns, end_ns = time_range(bag, options.start, options.end)
        inputs = Inputs(bag, options.given)
        settings = inputs.settings(options.settings, out)
        scope, sources = scope_of(inputs, settings), inputs.sources
        if options.compare and not any(t in sources for t in (topics.DETECTIONS, topics.SETPOINT)):
            raise InputError(f"{path} has no detections or setpoints to compare with")
        if scope.runs("detector"):
            settings.detector.make_detector(settings.detector.model)
        share = (end_ns - start_ns) / (bag.end_ns - bag.start_ns)
        counts = {topic: int(share * bag.counts[source.name]) for topic, source in sources.items()}
        frames = (
            counts.get(topics.COLOUR)
            or counts.get(topics.DEPTH)
            or counts.get(topics.DETECTIONS, 0)
        )
        log, started = (
            ReplayLog(bag.start_ns, frames, counts.get(topics.ODOMETRY, 0)),
            time.perf_counter(),
        )
        claim_output_folder(out)
        detectors = Detectors(settings.detector, scope.runs("tracker"))
        with closing(detectors), closing(BagWriter(out / "bag")) as output:
            output.write(topics.SETTINGS, start_ns, asdict(settings))
            output.write(topics.TF_STATIC, start_ns, (start_ns, inputs.links))
            replayer = Replayer(
                settings, scope, Operator(inputs, settings, options.order), output, log
            )
            replayer.stack.mounts.add_all(inputs.links)
            if options.compare:
                replayer.compare()
            events = detected(inputs.events(replayer.handlers, start_ns, end_ns), detectors)
            total = sum(counts.get(topic, 0) for topic in replayer.handlers)
            for event in tqdm(_read_ahead(events), total=total, unit="message", disable=None):
                replayer.add(event)
        if output.problem:
            raise InputError(output.problem)
    duration = to_seconds(end_ns - start_ns)
    summary = {
        "version": SUMMARY_VERSION,
        "bag": str(path),
        "duration_s": round(duration, 3),
        "real_time_factor": round(duration / (time.perf_counter() - started), 2),
        "inputs": {t.name: f"/{s.name}" for t, s in sources.items() if t in replayer.handlers},
        "left_out": scope.left_out,
        "notes": bag.notes + inputs.notes,
        "problems": dict(log.problems.most_common()),
        "counts": dict(log.counts),
        "comparison": replayer.comparison.summary() if options.compare else None,
    }
    survey = replayer.stack.save_survey() if scope.runs("surveyor") else None
    (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    write_replay_report(out / "report.html", summary, log, survey)
    print(*describe(summary), sep="\n", file=sys.stderr)
    print(f"Report: {out / 'report.html'}")
    return summary


def _read_ahead(events: Iterator[Event]) -> Iterator[Event]:
    with ThreadPoolExecutor(1) as reader:
        batches = deque(reader.submit(list, islice(events, _BATCH)) for _ in range(_BATCHES))
        while ready := batches.popleft().result():
            batches.append(reader.submit(list, islice(events, _BATCH)))
            yield from ready
