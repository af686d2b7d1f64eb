"""Puts the program weir into the wheel.

pip builds it from the sources, for this machine alone. scripts/package instead names an installation that it has made
portable in WEIR_WHEEL_TREE, and its platform tag in WEIR_WHEEL_PLATFORM.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PORTABLE_PARTS = ["bin/weir", "lib/weir", "share/doc/weir/third-party"]


def debian_packages(source: Path) -> str:
    script = (source / "scripts/build").read_text().replace("\\\n", " ")
    return " ".join(" ".join(re.findall(r"^scripts/install (.*)", script, re.MULTILINE)).split())


def build_program(source: Path) -> Path:
    # A folder of its own leaves a developer's settings in build/ alone. At the same depth, it shares that one's ccache.
    build = source / "build-wheel"
    generator = ["-G", "Ninja"] if shutil.which("ninja") and not (build / "Makefile").exists() else []
    settings = ["-DCMAKE_BUILD_TYPE=Release", "-DWEIR_BUILD_TESTS=OFF"]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    program = build / "weir"
    try:
        subprocess.run(["cmake", "-S", str(source), "-B", str(build), *generator, *settings], check=True)
        subprocess.run(["cmake", "--build", str(build), "--parallel", jobs, "--target", "weir"], check=True)
        subprocess.run(["strip", "-o", str(program), str(build / "bin/weir")], check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        sys.exit(f"\nWeir's engine could not be built: {error}\n"
                 "It needs a C++20 compiler, CMake and several libraries. On Debian 12, install them with:\n\n"
                 f"  sudo apt-get install {debian_packages(source)}\n\n"
                 "A wheel from scripts/package needs none of them.")
    return program


class ProgramHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable installation imports from the checkout, where a file of the wheel would not be found.
        if version == "editable":
            return
        if tree := os.environ.get("WEIR_WHEEL_TREE"):
            files = {str(Path(tree, part)): f"weir/{part}" for part in PORTABLE_PARTS}
            platform = os.environ["WEIR_WHEEL_PLATFORM"]
        elif sys.platform == "linux":
            files = {str(build_program(Path(self.root))): "weir/bin/weir"}
            platform = sysconfig.get_platform().replace("-", "_")
        else:
            sys.exit("Weir runs only on Linux.")
        build_data["force_include"].update(files)
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
