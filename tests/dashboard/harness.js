import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { chromium } from "playwright-core";
import { Cluster } from "./cluster.js";

/** Only a test that fails waits this long. */
const patienceMs = 45_000;

export function launchChromium() {
  const name = process.env.CHROMIUM || "chromium";
  const candidates = name.includes("/")
    ? [resolve(name)]
    : process.env.PATH.split(delimiter).map((folder) => join(folder, name));
  const executablePath = candidates.find(existsSync);
  assert.ok(executablePath, `${name} was not found; install it, or set CHROMIUM`);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Gathers what no page of the dashboard may ever do. */
function watchForFaults(page, origin) {
  const faults = [];
  page.on("request", (request) => {
    if (!request.url().startsWith(`${origin}/`) && !request.url().startsWith("data:"))
      faults.push(`asked for ${request.url()}`);
  });
  page.on("console", (message) => {
    // Refusals by the API are logged too, and some tests bring them about.
    const isRefusal = message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isRefusal) faults.push(message.text());
  });
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => {
    faults.push(`a script showed "${dialog.message()}"`);
    void dialog.dismiss();
  });
  return faults;
}

/**
 * A group of tests that share a cluster and a browser. Each has a new profile, and fails if its page asks another
 * origin for anything, breaks the Content-Security-Policy or throws.
 */
export function suite(name, define) {
  describe(name, () => {
    const cluster = new Cluster();
    let browser;
    before(async () => {
      await cluster.start();
      browser = await launchChromium();
    });
    after(() => Promise.all([browser?.close(), cluster.remove()]));

    define((title, body) =>
      it(title, async () => {
        const context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
        context.setDefaultTimeout(patienceMs);
        const page = await context.newPage();
        const faults = watchForFaults(page, cluster.url);
        const open = async (route) => {
          await page.goto(`${cluster.link}&to=${encodeURIComponent(route)}`);
          await page.getByRole("navigation").waitFor();
        };
        try {
          await body({ page, cluster, open });
          assert.deepEqual(faults, []);
        } catch (error) {
          console.error(`${page.url()} showed:\n${await page.locator("body").innerText()}\n${faults.join("\n")}`);
          throw error;
        } finally {
          await context.close();
        }
      }));
  });
}

/** Waits until the element holds the text. */
export function shows(locator, text) {
  return locator.filter({ hasText: text }).first().waitFor();
}

export function button(scope, name) {
  return scope.getByRole("button", { name, exact: true });
}

export function stateOf(page) {
  return page.getByRole("status", { name: "State" });
}

export function nodeOf(page, name) {
  return page.locator(`[data-node=${JSON.stringify(name)}]`);
}
