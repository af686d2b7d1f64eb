"""These listen on all addresses, which is safe only in a network of the tests' own."""

import pytest
from daemons import start_coordinator, start_worker
from hosts import SWITCH


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", f"{SWITCH}:0"])
def test_listening_beyond_loopback_without_tls_takes_a_flag(weir, address):
    assert "--no-tls" in weir("coordinator", "--listen", address, expect=2).stderr
    _, url = start_coordinator(weir, "--listen", address, "--no-tls", "--advertise", SWITCH)
    assert url.startswith(f"http://{SWITCH}:")
    assert "--no-tls" in weir("worker", "--listen", address, expect=2).stderr
    start_worker(weir, "a", "--listen", address, "--no-tls")
