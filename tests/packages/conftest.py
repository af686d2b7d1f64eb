import shutil
import subprocess

import pytest

pytest.register_assert_rewrite("jobs", "user")

from user import CHECKOUT, on_this_machine  # noqa: E402


@pytest.fixture
def user(tmp_path):
    yield on_this_machine(tmp_path)
    # Installations are too large for pytest to keep.
    for name in "venv", "prefix":
        shutil.rmtree(tmp_path / name, ignore_errors=True)


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """Gives a copy, outside the checkout, of the package with an ending."""
    folder = tmp_path_factory.mktemp("packages")

    def copy(ending):
        [built] = CHECKOUT.glob(f"build/packages/*.{ending}")
        shutil.copy(built, folder)
        return folder / built.name

    yield copy
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """A repository with the files as they are now, committed or not, since those are what ccache holds."""
    folder = tmp_path_factory.mktemp("repository")
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                                      cwd=CHECKOUT, text=True)
    for name in listing.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=Weir", "-c", "user.email=tests@weir.invalid"]
    for command in ["init", "--initial-branch=main"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "All"]:
        subprocess.run([*git, *command], check=True, stdout=subprocess.DEVNULL)
    return folder.as_uri()
