import assert from "node:assert/strict";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { endlessJob } from "./cluster.js";
import { button, nodeOf, shows, stateOf, suite } from "./harness.js";

async function confirm(page, verb) {
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

suite("operating a job", (test) => {
  test("a worker is killed from the page, and the recovery shows", async ({ page, cluster, open }) => {
    await cluster.submit(endlessJob("survivor"));
    await open("/jobs/survivor");
    await shows(stateOf(page), "Running");
    const pids = async () => (await cluster.weir("cluster", "status")).workers.map((worker) => worker.pid);
    const before = await pids();

    await page
      .getByRole("button", { name: /^Kill w/ })
      .first()
      .click();
    await shows(page.getByRole("dialog"), "survivor");
    await confirm(page, "Kill the worker");

    await page.getByRole("tab", { name: /^Restarts/ }).click();
    await shows(page.getByRole("table", { name: "Restarts" }).getByRole("row"), /\d m?s.*worker/);
    await shows(page.getByRole("region", { name: "Why" }), /restarted/);
    await shows(stateOf(page), "Running");
    const { checkpoints } = await cluster.weir("status", "survivor");
    await page.getByRole("tab", { name: /^Checkpoints/ }).click();
    await page.getByRole("cell", { name: String(checkpoints + 1), exact: true }).waitFor();
    await shows(page.getByRole("figure", { name: "Throughput" }), /[1-9][\d.]*\/s read/);
    await page.getByRole("tab", { name: "Logs" }).click();
    await shows(page.getByRole("table", { name: "Log" }), "lost the worker");
    assert.notDeepEqual(await pids(), before);

    await button(page, "Cancel").click();
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    assert.equal((await cluster.weir("status", "survivor")).state, "RUNNING");
    await button(page, "Cancel").click();
    await confirm(page, "Cancel the job");
    await shows(stateOf(page), "Canceled");
  });

  test("savepoint, rescale and stop", async ({ page, cluster, open }) => {
    await cluster.submit(endlessJob("operated"));
    await open("/jobs/operated");

    await button(page, "Savepoint").click();
    await page.getByLabel("Folder").fill("not/absolute");
    await button(page, "Take the savepoint").click();
    await shows(page.getByRole("dialog").getByRole("alert"), /absolute/);
    const savepoint = join(cluster.folder, "saved");
    await page.getByLabel("Folder").fill(savepoint);
    await confirm(page, "Take the savepoint");
    assert.ok((await readdir(savepoint)).some((file) => file.startsWith("checkpoint-")));

    await button(page, "Rescale").click();
    await page.getByLabel("Tasks for each stage").fill("3");
    await confirm(page, "Rescale the job");
    await nodeOf(page, "counts").click();
    await page.getByRole("table", { name: "Tasks" }).locator("tbody tr").nth(2).waitFor();
    assert.equal((await cluster.weir("status", "operated")).parallelism, 3);

    await button(page, "Stop").click();
    await confirm(page, "Stop the job");
    await shows(stateOf(page), "Stopped");
    await shows(page.getByRole("region", { name: "Node counts" }), "The job has ended");
    assert.ok(await button(page, "Rescale").isDisabled());
  });

  test("a node of fifty is found by name, and by the keyboard", async ({ page, cluster, open }) => {
    const job = { ...endlessJob("long"), parallelism: 1, operators: {} };
    for (let step = 1; step <= 48; step++) {
      job.operators[`step${step}`] = { from: step === 1 ? "events" : `step${step - 1}`, filter: "user <> ''" };
    }
    job.sinks.results.from = "step48";
    await cluster.submit(job);
    await open("/jobs/long");
    const frame = page.getByRole("group", { name: /^Graph/ });
    const inView = async (name) => {
      const [inner, outer] = [await nodeOf(page, name).boundingBox(), await frame.boundingBox()];
      return inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width;
    };
    assert.deepEqual([await inView("events"), await inView("results")], [true, false]);

    await page.getByLabel("Find a node").selectOption("step30");
    await page.getByRole("button", { name: /^Rows from step30/ }).waitFor();
    assert.ok(await inView("step30"));

    await nodeOf(page, "step30").focus();
    // Each node is followed by its edge.
    for (let presses = 0; presses < 10; presses++) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.getByRole("region", { name: "Node step35" }).waitFor();
    assert.ok(await inView("step35"));

    await page.keyboard.press("0");
    assert.deepEqual([await inView("events"), await inView("results")], [true, true]);
    await cluster.weir("cancel", "long");
  });

  test("it says so while the coordinator does not answer, and goes on afterwards", async ({ page, cluster, open }) => {
    await open("/workers");
    await shows(page.getByRole("table", { name: "Workers" }), "w2");
    await cluster.weir("cluster", "stop");
    await shows(page.getByRole("alert"), "The coordinator does not answer");
    await cluster.weir("cluster", "start", "--port", new URL(cluster.url).port, "--workers", "3");
    await shows(page.getByRole("table", { name: "Workers" }), "w3");
    assert.equal(await page.getByRole("alert").count(), 0);
  });
});
