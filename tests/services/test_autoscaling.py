import itertools
import math
import re
import time

from harness import eventually


def test_a_job_scales_up_and_down_with_its_load_and_stays_exact(weir, kafka, serve):
    slow = serve(lambda request: time.sleep(0.02) or {"twice": request.json()["id"] * 2})
    topic = kafka.topic(4)
    weir.write("job.yaml", f"""
        autoscale: {{min: 1, max: 4, window: 2s}}
        checkpoint: {{interval: 500ms}}
        sources: {{src: {{connector: kafka, brokers: "{kafka.brokers}", topic: {topic}, schema: {{id: int}}}}}}
        operators: {{asked: {{from: src, http: {{url: "{slow.url}", concurrency: 1, schema: {{twice: int}}}}}}}}
        sinks: {{out: {{from: asked, connector: file, path: out}}}}""")
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    assert "between 1 and 4" in weir("rescale", "job", 5, expect=2).stderr
    ids = itertools.count()
    began = [time.monotonic()]

    def parallelism_under(rate):
        # By the clock, as the time that sending takes varies.
        began.append(time.monotonic())
        rows = math.ceil(rate * (began[-1] - began[-2]))
        kafka.send(topic, [{"value": {"id": i}, "partition": i % 4} for i in itertools.islice(ids, rows)])
        time.sleep(0.25)
        return weir.status().get("parallelism")

    # One task can do 50 rows in a second.
    assert eventually(lambda: parallelism_under(4)) == 1
    eventually(lambda: parallelism_under(120) > 1)
    eventually(lambda: parallelism_under(4) == 1)
    sent = next(ids)
    weir.await_count("out", "written", sent)
    assert weir.json("stop", "job")["restarts"] == 0
    assert sorted((row["id"], row["twice"]) for row in weir.rows("out")) == [(i, i * 2) for i in range(sent)]
    steps = [int(to) > int(old) for old, to in re.findall(r"scaling from (\d) to (\d)", weir("logs", "job").stdout)]
    assert [rises for rises, _ in itertools.groupby(steps)] == [True, False]
