"""The chart and the Lease, against a real API server. It has no nodes, so the test starts the processes itself."""

import json
import signal
import subprocess

import pytest
import yaml
from harness import ROOT, eventually
from servers import INSTALLED, Server, free_port

PROGRAMS = INSTALLED / "kubernetes/bin"
CHART = ROOT / "deploy/helm/weir"


class ApiServer(Server):
    def __init__(self, etcd):
        self.etcd = etcd
        super().__init__()

    def prepare(self):
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca = self.folder / "certs/apiserver.crt"
        self.run("openssl", "genrsa", "-out", "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text("made-up-admin-token,admin,1,system:masters\n")
        (self.folder / "config").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "own",
            "clusters": [{"name": "own", "cluster": {"server": self.url, "certificate-authority": str(self.ca)}}],
            "users": [{"name": "own", "user": {"token": "made-up-admin-token"}}],
            "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}]}))
        return [PROGRAMS / "kube-apiserver", f"--etcd-servers={self.etcd.url}", "--bind-address=127.0.0.1",
                f"--advertise-address={self.etcd.host}", f"--secure-port={self.port}", "--cert-dir=certs",
                "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.78.0.0/24",
                "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
                f"--service-account-issuer={self.url}"]

    def __call__(self, program, *arguments, stdin=None):
        done = subprocess.run([PROGRAMS / program, *arguments], input=stdin, capture_output=True, text=True,
                              env={"KUBECONFIG": str(self.folder / "config"), "HOME": str(self.folder)})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, kind, name):
        return json.loads(self("kubectl", "get", kind, name, "--output=json"))

    def probe(self):
        assert self.ca.exists()
        self("kubectl", "get", "--raw=/readyz")


@pytest.fixture
def kubernetes(etcd):
    server = ApiServer(etcd)
    yield server.start()
    server.close()


def test_the_chart_names_each_value_that_it_lacks():
    values = {"jobsDir": "s3://a/b", "tokenSecret": "token", "tls.secret": "tls"}
    for missing in values:
        given = ",".join(f"{key}={value}" for key, value in values.items() if key != missing)
        done = subprocess.run([PROGRAMS / "helm", "template", CHART, "--set", given], capture_output=True, text=True)
        assert done.returncode != 0 and f"set {missing}" in done.stderr


def test_the_chart_installs_and_its_settings_elect_one_leader_at_a_time(weir, kubernetes):
    values = f"jobsDir={weir.folder}/jobs,tokenSecret=token,readToken=true,tls.secret=tls,coordinator.settings.lease=3s"
    kubernetes("helm", "lint", "--strict", CHART, "--set", values)
    kubernetes("helm", "install", "demo", CHART, "--set", values)
    kubernetes("kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    for kind, name in [("statefulset", "demo-coordinator"), ("deployment", "demo-worker")]:
        template = kubernetes.get(kind, name)["spec"]["template"]
        assert kubernetes.get("pdb", name)["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": template["spec"]}
        kubernetes("kubectl", "create", "--filename=-", stdin=json.dumps(pod))

    settings = kubernetes.get("configmap", "demo")["data"]
    assert yaml.safe_load(settings["worker.yaml"])["coordinator"] == [
        f"demo-coordinator-{n}.demo-coordinators.default.svc:8081" for n in range(2)]
    for name, text in settings.items():
        weir.write(name, text.replace("/etc/weir/", ""))
    weir("certs", "tls")
    weir.write("token/token", "made-up-token")
    weir.write("token/read-token", "made-up-read-token")
    weir.write("account/token", kubernetes("kubectl", "create", "token", "demo-coordinator"))
    weir.write("account/namespace", "default")
    weir.write("account/ca.crt", kubernetes.ca.read_text())
    urls = [f"https://127.0.0.1:{free_port()}" for _ in range(2)]

    def start(url):
        return weir.start("coordinator", "--config", "coordinator.yaml", "--listen", url, "--state-dir", url[-5:],
                          "--election-url", kubernetes.url, "--election-dir", "account")

    def call(*arguments):
        return weir.json(*arguments, "--coordinator", ",".join(urls), "--token-file", "token/token",
                         "--ca-file", "tls/ca.crt")

    coordinators = {url: start(url) for url in urls}
    weir.start("worker", "--config", "worker.yaml", "--coordinator", ",".join(urls), "--listen", "127.0.0.1:0",
               "--state-dir", "worker")
    weir.write("job.yaml", """
        checkpoint: {interval: 100ms}
        sources: {src: {connector: datagen, rate: 500, schema: {id: bigint}, fields: {id: {sequence: 0}}}}
        sinks: {out: {from: src, connector: file, path: out}}""")
    call("submit", "job.yaml")
    for transitions, how in enumerate([signal.SIGKILL, signal.SIGTERM], 1):
        leader = call("cluster", "status")["coordinator"]["url"]
        coordinators[leader].send_signal(how)
        coordinators[leader].wait()
        checkpoints = call("status", "job")["checkpoints"]
        eventually(lambda: call("status", "job")["checkpoints"] > checkpoints + 1)
        lease = kubernetes.get("lease", "demo")["spec"]
        assert lease["leaseTransitions"] == transitions and not lease["holderIdentity"].startswith(leader)
        coordinators[leader] = start(leader)
    read = call("stop", "job")["ledger"]["src"]["read"]
    assert sorted(row["id"] for row in weir.rows("out")) == list(range(read))
