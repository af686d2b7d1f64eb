"""One job through each fault of a network and its hosts, with exact output."""

import signal
import time

from fleet import check_counts, counting
from harness import eventually


def replace_leader(fleet, fault):
    leader, standby = fleet.await_whole()
    began = time.monotonic()
    fault(leader)

    def runs_again():
        # The leader is asked first, as the standby would pass the other request on.
        leads = standby in fleet.get(standby, "/api/cluster").get("coordinator", {}).get("url", "")
        return leads and fleet.get(standby, "/api/jobs/job").get("state") == "RUNNING"

    eventually(runs_again)
    seconds = time.monotonic() - began
    print(f"running again {seconds:.1f} s after losing the leader")
    assert seconds < 10
    fleet.await_progress()
    return leader


def test_output_is_exact_through_each_fault(fleet, etcd):
    fleet.submit("job", counting(5))
    fleet.await_progress()

    restarts = fleet("status", "job")["restarts"]
    fleet.processes["w3"].terminate()
    assert fleet.processes["w3"].wait() == 0
    fleet.await_progress()
    status = fleet("status", "job")
    assert (status["workers"], status["restarts"]) == (["w1", "w2"], restarts)
    fleet.start("w3")

    replace_leader(fleet, lambda name: fleet.hosts[name].unplug())
    fleet.mend()

    # It wakes with a checkpoint to complete, and must not.
    paused = replace_leader(fleet, lambda name: fleet.processes[name].send_signal(signal.SIGSTOP))
    fleet.processes[paused].send_signal(signal.SIGCONT)
    fleet.start(replace_leader(fleet, fleet.lose))

    leader, _ = fleet.await_whole()
    fleet.hosts["w1"].stop_hearing(fleet.hosts[leader])
    fleet.await_progress()
    fleet.mend()

    fleet.lose("w2")
    fleet.await_progress()
    fleet.start("w2")

    fleet.await_whole()
    for name in ["w1", "w3", leader]:
        fleet.hosts[name].drop_packets(5)
    fleet.await_progress()
    fleet.mend()

    etcd.kill()
    eventually(lambda: "no longer leading" in (fleet.weir.folder / f"{leader}.log").read_text().split("elected")[-1])
    etcd.start()
    fleet.await_whole()

    eventually(lambda: len(fleet("status", "job").get("workers", [])) == 3)
    fleet.cut("w1", "w2")
    fleet.await_progress()
    assert not {"w1", "w2"} <= set(fleet("status", "job")["workers"])

    check_counts(*fleet.finish("job"), 5)
