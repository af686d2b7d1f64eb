"""The Debian package, installed into an overlay of this machine."""

import json
import re
import shutil
import time

import pytest
from jobs import check_main_job, check_main_output, check_parquet, write_main_job
from user import on_a_copy_of_this_machine

UNITS = ["weir-coordinator.service", "weir-worker.service"]
AS_WEIR = ["setpriv", "--reuid=weir", "--regid=weir", "--init-groups", "env", "--chdir", "/var/lib/weir"]


@pytest.fixture
def root(package, tmp_path, tmp_path_factory):
    with on_a_copy_of_this_machine(tmp_path, tmp_path_factory.mktemp("layers")) as root:
        shutil.copy(package("deb"), tmp_path / "weir.deb")
        root.run("dpkg", "--install", "weir.deb")
        (tmp_path / "weir.deb").unlink()
        yield root


def test_jobs_run(root):
    check_main_job(root, "/usr/bin/weir")
    check_parquet(root, "/usr/bin/weir")


def package_names(field):
    return {each.split()[0] for each in field.split(",") if each}


def test_it_depends_on_every_library_that_it_links_to(root):
    depends = root.run("dpkg-query", "--show", "--showformat=${Depends}", "weir")
    needed = re.findall(r"NEEDED +(\S+)", root.run("objdump", "--private-headers", "/usr/bin/weir"))
    owners = root.run("dpkg-query", "--search", *(f"*/x86_64-linux-gnu/{name}" for name in needed))
    assert len(needed) > 10
    for line in owners.splitlines():
        aliases = root.run("dpkg-query", "--show", "--showformat=${Package},${Provides}", line.split(": ")[0])
        assert package_names(aliases) & package_names(depends), line


def test_units_are_sound_and_wait_to_be_enabled(root):
    verified = root.attempt("systemd-analyze", "verify", *(f"/lib/systemd/system/{unit}" for unit in UNITS))
    # It only warns of a misspelt setting.
    assert verified.returncode == 0 and "weir" not in verified.stderr, verified.stderr
    assert root.attempt("systemctl", "--root=/", "is-enabled", *UNITS).stdout.split() == ["disabled", "disabled"]


def start_as_systemd_would(root, unit):
    text = root.run("cat", f"/lib/systemd/system/{unit}").replace("\\\n", " ")
    settings = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
    command = settings["ExecStart"].replace("%H", "host")
    return root.start(*AS_WEIR, "sh", "-ac", f". {settings['EnvironmentFile']} && exec {command}")


def test_the_units_commands_make_a_cluster_on_loopback(root):
    def weir(*arguments):
        return [*AS_WEIR, "weir", *arguments, "--state-dir", "/var/lib/weir", "--json"]

    def await_workers(count):
        deadline = time.monotonic() + 30
        while True:
            status = root.attempt(*weir("cluster", "status"))
            if status.returncode == 0 and len(json.loads(status.stdout)["workers"]) == count:
                return
            assert time.monotonic() < deadline, status
            time.sleep(0.1)

    for workers, unit in enumerate(UNITS):
        start_as_systemd_would(root, unit)
        await_workers(workers)
    listening = [line.split()[3] for line in root.run("ss", "-Hltn").splitlines()]
    assert "127.0.0.1:8081" in listening and {address.split(":")[0] for address in listening} == {"127.0.0.1"}

    write_main_job(root.folder)
    root.run("install", "--owner=weir", "job.yaml", "orders.csv", "/var/lib/weir")
    root.run(*weir("submit", "job.yaml", "--name", "main"))
    root.run(*weir("wait", "main"))
    root.run("cp", "-r", "/var/lib/weir/out", ".")
    check_main_output(root.folder)


def test_shells_find_their_completions(root):
    bash = ". /usr/share/bash-completion/completions/weir; COMP_WORDS=(weir subm) COMP_CWORD=1; _weir; echo $COMPREPLY"
    assert root.run("bash", "-c", bash) == "submit\n"
    # compadd works only at a prompt, so this one prints the array that it is given.
    zsh = "autoload compinit; compinit -uD; compadd() { print ${(P)2} }; words=(weir subm) CURRENT=2; $_comps[weir]"
    assert root.run("zsh", "-fc", zsh) == "submit\n"
    assert "complete -c weir" in root.run("cat", "/usr/share/fish/vendor_completions.d/weir.fish")


def test_purging_keeps_only_the_state(root):
    root.run("touch", "/var/lib/weir/token")
    root.run("systemctl", "--root=/", "enable", *UNITS)
    enabled = [f"/etc/systemd/system/multi-user.target.wants/{unit}" for unit in UNITS]
    assert root.run("find", *enabled).split() == enabled
    root.run("dpkg", "--purge", "weir")
    assert root.run("find", "/etc/default", "/etc/systemd", "/usr/bin", "/usr/lib", "-maxdepth", "3", "-name",
                    "weir*") == ""
    assert root.sees("/var/lib/weir/token")
