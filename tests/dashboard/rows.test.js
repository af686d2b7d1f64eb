import assert from "node:assert/strict";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { endlessJob } from "./cluster.js";
import { nodeOf, shows, stateOf, suite } from "./harness.js";

const markup = (word) => `<img src=${word} onerror=alert(1)>`;

async function assertNoMarkupRan(page) {
  assert.equal(await page.locator("main img").count(), 0);
}

suite("rows and names", (test) => {
  test("markup in a key, a name and a row stays text", async ({ page, cluster, open }) => {
    const job = endlessJob("marked");
    job.sources.events.rate = 2000;
    job.sources.events.fields = { user: { values: [markup("key")] } };
    job.operators = { [markup("name")]: { from: "events", deduplicate: { key: ["user"] } } };
    job.sinks.results.from = markup("name");
    await cluster.submit(job);
    await open("/jobs/marked");

    await shows(nodeOf(page, markup("name")), markup("name"));
    await nodeOf(page, markup("name")).click();
    await shows(page.getByRole("table", { name: "Tasks" }), markup("key"));
    await shows(page.getByRole("tabpanel"), "Skewed");
    await assertNoMarkupRan(page);

    await page.getByRole("button", { name: /^Rows from events/ }).click();
    await shows(page.getByRole("table", { name: "Rows of events" }), markup("key"));
    await assertNoMarkupRan(page);
    await cluster.weir("cancel", "marked");
  });

  test("markup in an error stays text", async ({ page, cluster, open }) => {
    await cluster.write("bad.jsonl", `{"n": "${markup("error")}"}\n`);
    await cluster.submit({
      name: "failing",
      sources: { numbers: { connector: "file", path: "bad.jsonl", schema: { n: "int" } } },
      operators: { large: { from: "numbers", filter: "n > 1" } },
      sinks: { results: { from: "large", connector: "blackhole" } },
    });
    await open("/");
    await shows(page.getByRole("table", { name: "Jobs" }), markup("error"));
    await assertNoMarkupRan(page);

    await page.getByRole("link", { name: "failing" }).click();
    await shows(stateOf(page), "Failed");
    await shows(page.getByRole("region", { name: "Why" }), markup("error"));
    await assertNoMarkupRan(page);
  });

  test("late and malformed rows that nothing reads are sampled, with their numbers exact", async ({
    page,
    cluster,
    open,
  }) => {
    const [id, amount] = ["9007199254740993", "12345678901234567.10"];
    const order = (ts) => `{"id": ${id}, "amount": ${amount}, "ts": "2026-01-01T${ts}Z"}\n`;
    await cluster.write("orders.jsonl", order("10:05:00"));
    await cluster.submit({
      name: "tardy",
      sources: {
        orders: {
          connector: "file",
          path: "orders.jsonl",
          watch: true,
          on_malformed: "skip",
          schema: { id: "bigint", amount: "decimal(20,2)", ts: "timestamp" },
          time: { column: "ts" },
        },
      },
      operators: {
        sums: { from: "orders", window: { key: ["id"], tumbling: "1m", aggregate: { total: "sum(amount)" } } },
      },
      sinks: { results: { from: "sums", connector: "blackhole" } },
    });
    await open("/jobs/tardy");
    await nodeOf(page, "sums").click();
    await page.getByRole("tab", { name: "Rows: late" }).click();
    await shows(page.getByRole("heading"), "No rows on sums.late so far");

    await appendFile(join(cluster.folder, "orders.jsonl"), `${order("10:00:00")}{"id": cut off\n`);
    const late = page.getByRole("table", { name: "Rows of sums.late" });
    await late.waitFor();
    const [, ...cells] = await late.getByRole("cell").allInnerTexts();
    assert.deepEqual(cells, ["2026-01-01T10:00:00.000Z", "5 min", id, amount]);
    await shows(nodeOf(page, "sums"), "late 1");

    await nodeOf(page, "orders").click();
    await page.getByRole("tab", { name: "Splits" }).click();
    await shows(page.getByRole("table", { name: "Splits" }), "orders.jsonl");
    await page.getByRole("tab", { name: "Rows: malformed" }).click();
    await shows(page.getByRole("table", { name: "Rows of orders.malformed" }), '{"id": cut off');
  });
});
