"""Someone who has an empty folder, and cannot see the checkout."""

import contextlib
import os
import subprocess
import warnings
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]

HIDE = 'mount -t tmpfs tmpfs "$0" && exec "$@"'

# A /run of its own keeps the package's scripts from the machine's systemd.
OWN_ROOT = """
mount -t tmpfs tmpfs "$layers"
cd "$layers"
mkdir upper work root
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
mount -t proc proc root/proc
mount --rbind /dev root/dev
mount -t tmpfs tmpfs root/run
mkdir -p "root$checkout" "root$folder"
mount -t tmpfs tmpfs "root$checkout"
mount --bind "$folder" "root$folder"
ip link set lo up
chroot root echo ready
read -r _
"""


class User:
    def __init__(self, folder, prefix):
        self.folder = folder
        self.prefix = prefix

    def start(self, *command, env=None):
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("WEIR", "PYTHON"))}
        return subprocess.Popen([*self.prefix, *command], cwd=self.folder, env=kept | (env or {}), text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def attempt(self, *command, env=None, timeout=120):
        process = self.start(*command, env=env)
        try:
            out, errors = process.communicate(timeout=timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.returncode, out, errors)

    def run(self, *command, **options):
        done = self.attempt(*command, **options)
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def sees(self, path):
        return self.attempt("test", "-e", path).returncode == 0


def on_this_machine(folder):
    # With the processes in a namespace too, none outlives a command that is killed.
    prefix = ["unshare", *(["--map-root-user"] if os.geteuid() != 0 else []), "--mount", "--pid", "--kill-child",
              "--mount-proc", "sh", "-c", HIDE, CHECKOUT]
    if subprocess.run([*prefix, "true"]).returncode != 0:
        warnings.warn("this machine allows no mount namespace, so the checkout is not hidden")
        return User(folder, [])
    user = User(folder, prefix)
    assert not user.sees(CHECKOUT / "README.md")
    return user


@contextlib.contextmanager
def on_a_copy_of_this_machine(folder, layers):
    """Gives root, with a network of its own. All that it writes outside the folder, and all that it starts, goes."""
    places = {"layers": str(layers), "folder": str(folder), "checkout": str(CHECKOUT)}
    with subprocess.Popen(["unshare", "--mount", "--net", "--pid", "--kill-child", "sh", "-ec", OWN_ROOT], text=True,
                          env=os.environ | places, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("this needs root, and a machine that lets it mount an overlay")
        spaces = f"/proc/{holder.pid}/ns"
        user = User(folder, ["nsenter", f"--mount={spaces}/mnt", f"--net={spaces}/net",
                             f"--pid={spaces}/pid_for_children", "chroot", layers / "root", "env", "--chdir", folder])
        assert not user.sees(CHECKOUT / "README.md")
        yield user
