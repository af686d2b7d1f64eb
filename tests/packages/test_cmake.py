"""A CMake project of someone else's, which builds a job with Weir."""

import shutil
import subprocess
from pathlib import Path

import pytest
from jobs import ORDERS, VERSION, check_parquet, orders, rows
from user import CHECKOUT

CONFIGURE = ["cmake", "-S", "outside", "-B", "build", "-G", "Ninja"]


@pytest.fixture
def prefix(user):
    """An installation that has been moved since it was made."""
    shutil.copytree(Path(__file__).parent / "outside", user.folder / "outside")
    subprocess.run(["cmake", "--install", CHECKOUT / "build", "--prefix", user.folder / "first"], check=True)
    return (user.folder / "first").rename(user.folder / "prefix")


def check_library_runs(user, weir):
    shutil.copy(ORDERS, user.folder)
    user.run(weir, "run", "build/libjob.so")
    labels = [row["id"] for row in rows(user.folder / "labelled")]
    assert sorted(labels) == sorted(f"{order['store']}/{order['id']}" for order in orders())


def test_find_package(user, prefix):
    user.run(*CONFIGURE, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DWANTED_VERSION={VERSION}")
    user.run("cmake", "--build", "build")
    weir = (user.folder / "build/program.txt").read_text()
    assert weir == str(prefix / "bin/weir")
    check_library_runs(user, weir)
    check_parquet(user, weir)


def test_find_package_refuses_another_version(user, prefix):
    refused = user.attempt(*CONFIGURE, f"-DCMAKE_PREFIX_PATH={prefix}", "-DWANTED_VERSION=0.0")
    assert refused.returncode != 0 and f"WeirConfig.cmake, version: {VERSION}" in refused.stderr


def test_fetch_content_gives_the_api_and_nothing_else(user, prefix, git_url):
    user.run(*CONFIGURE, f"-DWEIR_URL={git_url}")
    user.run("cmake", "--build", "build")
    assert "Boost" not in (user.folder / "build/CMakeCache.txt").read_text()
    assert [path.name for path in user.folder.glob("build/**/*.o")] == ["job.cc.o"]
    user.run("cmake", "--install", "build", "--prefix", "theirs")
    assert not user.sees("theirs")
    check_library_runs(user, prefix / "bin/weir")


def test_fetch_content_can_add_the_engine(user, prefix, git_url):
    """It is only planned, as ccache has nothing for a build in this folder."""
    user.run(*CONFIGURE, f"-DWEIR_URL={git_url}", "-DWEIR_BUILD_ENGINE=ON")
    weir = Path((user.folder / "build/program.txt").read_text()).relative_to(user.folder / "build")
    commands = user.run("ninja", "-C", "build", "-t", "commands", weir).splitlines()
    assert f"-o {weir}" in commands[-1]
    [compile_main] = [command for command in commands if command.endswith("/cli/main.cc")]
    assert " -O2 " in compile_main
    # Weir's own flags stay out of the project's targets.
    assert "-Werror" not in user.run("ninja", "-C", "build", "-t", "commands", "job")
