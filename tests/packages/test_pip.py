"""The wheel, and pip's own build from git."""

import json
import re
import zipfile

from jobs import VERSION, check_main_job, check_self_contained

PYTHON = "/usr/bin/python3"
PIP = [PYTHON, "-m", "pip", "--python", "venv/bin/python", "install", "--no-compile"]

# Without ccache, pip compiles the whole engine.
BUILD_TIMEOUT = 3600

PYTHON_JOB = """
from dataclasses import dataclass
import weir

@dataclass
class Number:
    n: int

def double(number: Number) -> Number:
    return Number(2 * number.n)

print(sorted(weir.Job("double").source([Number(1), Number(21)]).map(double).collect()["n"].to_pylist()))
"""


def make_venv(user):
    user.run(PYTHON, "-m", "venv", "--without-pip", "venv")
    return user.folder / "venv"


def check_python_job(user, venv):
    (user.folder / "double.py").write_text(PYTHON_JOB)
    assert user.run(venv / "bin/python", "double.py") == "[2, 42]\n"


def test_wheel_runs_jobs_with_its_own_libraries(user, package):
    venv = make_venv(user)
    user.run(*PIP, package("whl"), timeout=600)
    assert user.run(venv / "bin/weir", "--version") == f"weir {VERSION}\n"
    [installed] = venv.glob("lib/*/site-packages/weir")
    assert (installed / "py.typed").exists()
    check_self_contained(user, installed)
    check_python_job(user, venv)


def test_auditwheel_agrees_with_the_wheels_tag(user, package):
    venv, wheel = make_venv(user), package("whl")
    user.run(*PIP, "auditwheel==6.8.*", timeout=600)
    audit = json.loads(user.run(venv / "bin/auditwheel", "show", "--json", wheel, timeout=600))
    assert wheel.name == f"weir-{VERSION}-py3-none-{audit['overall_tag']}.whl"


def test_each_library_in_the_wheel_has_its_notice(user, package):
    notices = "weir/share/doc/weir/third-party"
    with zipfile.ZipFile(package("whl")) as wheel:
        names = wheel.namelist()
    libraries = re.findall(r"^weir/lib/weir/(lib(?!arrow|parquet).*)", "\n".join(names), re.MULTILINE)
    owners = user.run("dpkg-query", "--search", *(f"*/x86_64-linux-gnu/{name}" for name in libraries))
    assert len(libraries) > 10
    assert {f"{notices}/{line.split(':')[0]}.txt" for line in owners.splitlines()} <= set(names)
    assert {f"{notices}/arrow/NOTICE.txt", f"{notices}/common-licenses/LGPL-2.1"} <= set(names)


def test_pip_builds_from_git(user, git_url):
    venv = make_venv(user)
    user.run(*PIP, f"git+{git_url}", timeout=BUILD_TIMEOUT)
    check_main_job(user, venv / "bin/weir")
    check_python_job(user, venv)


def test_pip_names_the_debian_packages_that_its_build_needs(user, git_url):
    make_venv(user)
    failed = user.attempt(*PIP, "--no-deps", f"git+{git_url}", env={"PKG_CONFIG_LIBDIR": str(user.folder)}, timeout=600)
    assert failed.returncode != 0
    assert re.search(r"apt-get install g\+\+ cmake .* librocksdb-dev .* libpq-dev", failed.stderr), failed.stderr
