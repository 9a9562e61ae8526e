"""The resuming of `./run`'s set-up, with its downloads replaced by stand-ins."""

import runpy
from pathlib import Path

import pytest

STEPS = [
    "_install_installer",
    "_install_conda",
    "_install_wheels",
    "_build_messages",
    "_install_project",
]


def test_set_up_resumes_is_reused_and_follows_changed_pins(tmp_path):
    prepare = runpy.run_path(Path(__file__).parents[1] / ".ci/setup/environment.py")["prepare"]
    done, interrupt_at = [], ["_install_wheels"]

    def stand_in(name):
        def step():
            if name in interrupt_at:
                interrupt_at.clear()
                raise KeyboardInterrupt
            done.append(name)

        return step

    prepare.__globals__.update({name: stand_in(name) for name in STEPS}, ROOT=tmp_path)
    prepare.__globals__.update(HOME=tmp_path / "home", PREFIX=tmp_path / "home" / "prefix")
    for name in ("environment.yml", "pyproject.toml"):
        (tmp_path / name).write_text("first")

    with pytest.raises(KeyboardInterrupt):
        prepare()
    prepare()
    assert prepare()["CONDA_PREFIX"] == str(tmp_path / "home" / "prefix")
    assert done == STEPS
    (tmp_path / "environment.yml").write_text("second")
    prepare()
    assert done == STEPS + STEPS[1:]
