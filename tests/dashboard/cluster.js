import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const binary = resolve(process.env.WEIR || fileURLToPath(new URL("../../build/bin/weir", import.meta.url)));

/** A local cluster of two workers in a folder of its own, driven through the command line. */
export class Cluster {
  async start() {
    this.folder = await mkdtemp(join(tmpdir(), "weir-dashboard-"));
    const { url, dashboard } = await this.weir("cluster", "start", "--port", "0", "--workers", "2");
    this.url = url;
    this.link = dashboard;
    this.token = (await readFile(join(this.folder, ".weir/token"), "utf8")).trim();
  }

  async remove() {
    await this.weir("cluster", "stop");
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  async weir(...words) {
    const { stdout } = await promisify(execFile)(binary, [...words, "--json"], { cwd: this.folder });
    return JSON.parse(stdout);
  }

  /** JSON is YAML, so a job is given as an object. */
  async submit(job) {
    await this.write(`${job.name}.yaml`, JSON.stringify(job));
    await this.weir("submit", `${job.name}.yaml`);
  }

  write(file, text) {
    return writeFile(join(this.folder, file), text);
  }
}

/** A job that runs until it is ended, and costs next to nothing. */
export function endlessJob(name) {
  return {
    name,
    parallelism: 2,
    sources: {
      events: {
        connector: "datagen",
        rate: 100,
        splits: 2,
        schema: { user: "string", ts: "timestamp" },
        time: { column: "ts" },
      },
    },
    operators: { counts: { from: "events", window: { key: ["user"], tumbling: "1s", aggregate: { n: "count(*)" } } } },
    sinks: { results: { from: "counts", connector: "blackhole" } },
  };
}
