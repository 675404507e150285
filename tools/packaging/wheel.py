"""The wheel, made the way that pip makes it from a checkout: through wheel_hook.py."""

import os
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tools.packaging.platforms import ROOT


def write_wheel(programs: Path, output: Path) -> Path:
    os.environ.update(KDYNO_NO_BUILD="1", KDYNO_PROGRAMS=str(programs.resolve()))
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(output.resolve()), versions=["standard"])
    return output / Path(wheel).name
