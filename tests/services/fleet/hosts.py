"""Hosts as network namespaces on one switch, which is the namespace that the tests run in."""

import os
import subprocess

from harness import eventually

SWITCH = "10.77.0.1"


def ip(commands, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input=commands, text=True, check=True)


def build_switch():
    assert os.environ.get("WEIR_OWN_NETWORK"), "run this with scripts/test-fleet"
    ip(f"""link set lo up
           link add name switch address 02:77:00:00:00:01 type bridge
           address add {SWITCH}/24 dev switch
           link set switch up""")


class Host:
    made = 0

    def __init__(self, name, number):
        Host.made += 1
        self.name, self.ipv4, self.ipv6 = name, f"10.77.0.{number}", f"fd77::{number}"
        self.port = f"port{Host.made}"
        self.holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        namespace = f"/proc/{self.holder.pid}/ns/net"
        eventually(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.inside = ["nsenter", f"--net={namespace}"]
        ip(f"""link add name {self.port} type veth peer name eth0 netns {self.holder.pid}
               link set {self.port} master switch up""")
        ip(f"""link set lo up
               link set eth0 address 02:77:00:00:00:{number:02} up
               address add {self.ipv4}/24 dev eth0
               address add {self.ipv6}/64 dev eth0 nodad""", self.inside)
        self.filter("add table inet faults; add chain inet faults arriving { type filter hook input priority 0; }")

    def filter(self, rules):
        subprocess.run([*self.inside, "nft", rules], check=True)

    def stop_hearing(self, other):
        self.filter(f"add rule inet faults arriving ip saddr {other.ipv4} drop; "
                    f"add rule inet faults arriving ip6 saddr {other.ipv6} drop")

    def drop_packets(self, percent):
        self.filter(f"add rule inet faults arriving numgen random mod 100 < {percent} drop")

    def unplug(self):
        ip(f"link set {self.port} nomaster")

    def mend(self):
        ip(f"link set {self.port} master switch")
        self.filter("flush table inet faults")

    def remove(self):
        ip(f"link delete {self.port}")
        self.holder.communicate()
