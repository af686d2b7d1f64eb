"""Holds the alert rules and the Grafana dashboard in deploy/ to promtool, and to what a cluster reports."""

import json
import re
import shutil
import subprocess
import time
import urllib.request
from collections import defaultdict

import pytest
import yaml
from harness import ROOT

PROMETHEUS = ROOT / "deploy" / "prometheus"
RULES = [rule for group in yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((ROOT / "deploy" / "grafana" / "weir.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
TARGETS += DASHBOARD["annotations"]["list"]


def promtool(*arguments):
    done = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_example_configuration_loads_the_rules(weir):
    shutil.copytree(PROMETHEUS, weir.folder / "deploy" / "prometheus")
    weir.write(".weir/token", "secret")
    assert f"{len(RULES)} rules found" in promtool("check", "config", weir.folder / "deploy/prometheus/prometheus.yml")
    assert f"{len(RULES)} rules found" in promtool("check", "rules", "--lint-fatal", PROMETHEUS / "alerts.yml")


def test_each_alert_about_a_job_points_to_weir_why():
    others = [rule["alert"] for rule in RULES
              if "`weir why {{ $labels.job_name }}`" not in rule["annotations"]["description"]]
    assert others == ["WeirUnreachable"]


# Series have a sample a minute, in promtool's notation, and the alerts are read at minute 30.
WATERMARK = 'weir_input_watermark_timestamp_seconds{node="w",task="0"}'
OTHER_WATERMARK = 'weir_input_watermark_timestamp_seconds{node="w",task="1"}'
LATE, IN = 'weir_rows_late_total{node="w"}', 'weir_rows_in_total{node="w"}'
FAILED, COMPLETED = "weir_checkpoints_failed_total{}", "weir_checkpoints_completed_total{}"
IN_PROGRESS, RESTARTS = "weir_checkpoint_in_progress_seconds{}", "weir_job_restarts_total{}"
NO_WATERMARK = {WATERMARK: "_", OTHER_WATERMARK: "_"}


def states(*minutes):
    """Takes the job's state at each minute."""
    return {f'weir_job_state{{state="{state}"}}': " ".join(str(int(state == now)) for now in minutes)
            for state in ["PENDING", "RUNNING", "RESTARTING", "FINISHED", "STOPPED", "CANCELED", "FAILED"]}


def ended(state):
    """A job that was in every kind of trouble until it ended, at minute 29."""
    return {**states(*["RUNNING"] * 29, state, state), WATERMARK: "5x28 stale", OTHER_WATERMARK: "5x28 stale",
            IN_PROGRESS: "0+60x28 stale", LATE: "0+500x30", FAILED: "0+1x30", COMPLETED: "0x30", RESTARTS: "0+1x30"}


HEALTHY = {**states(*["RUNNING"] * 31), WATERMARK: "0+60x30", OTHER_WATERMARK: "0+60x30", LATE: "0+1x30",
           IN: "0+1000x30", FAILED: "0x30", COMPLETED: "0+60x30", IN_PROGRESS: "0x30", RESTARTS: "0x30", "up{}": "1x30"}

# How each job differs from the healthy one, and the alert that it must raise, alone.
CASES = {
    "healthy": ({}, None),
    "one task's watermark stands still": ({WATERMARK: "0+60x15 900x14"}, "WeirWatermarkStalled"),
    "a split never gave a row": ({**NO_WATERMARK, 'weir_job_trouble{cause="silent_split",node="s"}': "1x30"},
                                 "WeirWatermarkStalled"),
    "the watermark pauses": ({WATERMARK: "0+60x24 1440x5"}, None),
    "the watermark moves in steps": ({WATERMARK: "0x7 480x7 960x7 1440x7"}, None),
    "no event time": (NO_WATERMARK, None),
    "another trouble": ({'weir_job_trouble{cause="hot_key",node="w"}': "1x30"}, None),
    "many rows are late": ({LATE: "0+20x30"}, "WeirLateRows"),
    "a burst of late rows": ({LATE: "0x27 900x2"}, None),
    "no rows": ({LATE: "7x30", IN: "9x30"}, None),
    "checkpoints time out": ({FAILED: "0x9 1x9 2x9 3", COMPLETED: "9x30"}, "WeirCheckpointsFailing"),
    "a checkpoint hangs": ({IN_PROGRESS: "0x23 0+60x6"}, "WeirCheckpointStuck"),
    "a checkpoint is slow": ({IN_PROGRESS: "0x27 0+60x2"}, None),
    "a worker is lost": ({**states(*["RUNNING"] * 29, "RESTARTING", "RESTARTING"), FAILED: "0x19 1x10",
                          RESTARTS: "0x19 1x8 2 2"}, None),
    "a restart every other minute": ({RESTARTS: "0+0.5x30"}, "WeirJobKeepsRestarting"),
    "a long outage": (states(*["RUNNING"] * 20, *["RESTARTING"] * 11), "WeirJobKeepsRestarting"),
    "failed": (ended("FAILED"), "WeirJobFailed"),
    **{state.lower(): (ended(state), None) for state in ["FINISHED", "STOPPED", "CANCELED"]},
    "the coordinator is gone": ({**dict.fromkeys(HEALTHY, "_"), "up{}": "1x25 0x4"}, "WeirUnreachable"),
    "one scrape fails": ({"up{}": "1x29 0"}, None),
}


def test_each_alert_has_a_case():
    assert {alert for _, alert in CASES.values()} - {None} == {rule["alert"] for rule in RULES}


@pytest.mark.parametrize("case", CASES)
def test_alerts(tmp_path, case):
    changes, alert = CASES[case]
    series = [{"series": name.replace("{", '{job="weir",instance="c",job_name="j",'), "values": values}
              for name, values in {**HEALTHY, **changes}.items()]
    # A healthy job beside it must neither raise an alert nor hide one.
    series += [{"series": name.replace("{", '{job="weir",instance="c",job_name="other",'), "values": values}
               for name, values in HEALTHY.items()]
    firing = {"expr": 'count by (alertname, job_name) (ALERTS{alertstate="firing"})', "eval_time": "30m",
              "exp_samples": [{"labels": f'{{alertname="{alert}",job_name="j"}}', "value": 1}] if alert else []}
    (tmp_path / "case.yml").write_text(yaml.safe_dump({
        "rule_files": [str(PROMETHEUS / "alerts.yml")],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [firing]}]}))
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "case.yml")


def test_each_query_of_the_dashboard_parses(tmp_path):
    rules = [{"record": f"query_{number}", "expr": target["expr"].replace("$__rate_interval", "1m")}
             for number, target in enumerate(TARGETS)]
    (tmp_path / "queries.yml").write_text(yaml.safe_dump({"groups": [{"name": "queries", "rules": rules}]}))
    assert f"{len(TARGETS)} rules found" in promtool("check", "rules", tmp_path / "queries.yml")
    variables = {variable["name"] for variable in DASHBOARD["templating"]["list"]}
    assert set(re.findall(r"\$\{?(\w+)", json.dumps(DASHBOARD))) == variables | {"__rate_interval"}


def scrape(url, token):
    """The values of each label of each metric."""
    request = urllib.request.Request(url + "/metrics", headers={"Authorization": "Bearer " + token})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
        text = answer.read().decode()
    metrics = {}
    for name, labels in re.findall(r"^(\w+)(\{.*\})? ", text, re.MULTILINE):
        values = metrics.setdefault(name, defaultdict(set))
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            values[label].add(value)
    return metrics


def lacking(metrics, query, texts):
    """What a query, or the texts that show its result, name and the metrics do not have."""
    selectors = re.findall(r"(weir_\w+)(?:\{(.*?)\})?", query)
    if missing := [name for name, _ in selectors if name not in metrics]:
        return missing
    for name, matchers in selectors:
        for label, values in re.findall(r'(\w+)=~?"([^"]*)"', matchers.replace("$job_name", "job")):
            absent = set(values.split("|")) - metrics[name].get(label, set())
            missing += [f"{name}: {label}={value}" for value in absent]
    lists = re.findall(r"(?:by|without|on|ignoring) \((.*?)\)", query) + re.findall(r"label_values\(.*, (\w+)", query)
    named = re.findall(r"\w+", " ".join(lists)) + re.findall(r"\{\{ ?(?:\$labels\.)?(\w+)", texts)
    known = {label for name, _ in selectors for label in metrics[name]} | {"instance"}
    return missing + [f"{label} in {query}" for label in named if label not in known]


def test_a_cluster_reports_each_metric_and_label_that_they_name(weir):
    # The empty file is a silent split, so there is a trouble to report. The other window has a watermark.
    weir.write("in/a.jsonl", '{"ts": "2026-01-01T00:00:00Z"}\n{"ts": "2026-01-01T01:00:00Z"}\n')
    weir.write("in/b.jsonl", "")
    weir.write("job.yaml", """
        parallelism: 2
        checkpoint: {interval: 200ms}
        sources:
          events: {connector: datagen, rate: 200, schema: {user: string, ts: timestamp}, time: {column: ts}}
          files: {connector: file, path: in/*.jsonl, watch: true, schema: {ts: timestamp}, time: {column: ts}}
        operators:
          counts: {from: events, window: {key: [user], tumbling: 1s, aggregate: {n: "count(*)"}}}
          held: {from: files, window: {tumbling: 1m, aggregate: {n: "count(*)"}}}
        sinks:
          results: {from: counts, connector: file, path: out}
          nothing: {from: held, connector: blackhole}""")
    cluster = weir.start_cluster(1)
    weir("submit", "job.yaml")
    token = (weir.folder / ".weir" / "token").read_text().strip()

    uses = [(rule["expr"], json.dumps(rule["annotations"])) for rule in RULES]
    uses += [(target["expr"], target.get("legendFormat", "")) for target in TARGETS]
    uses += [(variable["query"], "") for variable in DASHBOARD["templating"]["list"]]

    needs_kafka = {"weir_source_lag_records"}
    # Some appear only with the first checkpoint or finding.
    deadline = time.monotonic() + 120
    while True:
        metrics = scrape(cluster["url"], token)
        missing = {each for query, texts in uses for each in lacking(metrics, query, texts)}
        if missing == needs_kafka:
            break
        assert time.monotonic() < deadline, missing ^ needs_kafka
        time.sleep(0.2)
