import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { endlessJob } from "./cluster.js";
import { button, shows, stateOf, suite } from "./harness.js";

suite("logging in", (test) => {
  test("the printed link logs in, leaves no key in the address, and is not needed again", async ({ page, cluster }) => {
    await page.goto(cluster.link);
    await shows(page.getByRole("heading"), "Run your first job");
    assert.equal(page.url(), `${cluster.url}/`);

    await page.context().clearCookies();
    await page.goto("about:blank");
    await page.goto(`${cluster.url}/#/workers`);
    await shows(page.getByRole("table", { name: "Workers" }), "w2");
  });

  test("without a link it asks for the token, and then goes where it was sent", async ({ page, cluster }) => {
    await page.goto(`${cluster.url}/#/jobs/nothing`);
    await page.getByLabel("Token").fill("not the token");
    await button(page, "Log in").click();
    await shows(page.getByRole("alert"), /\w/);

    await page.getByLabel("Token").fill(cluster.token);
    await page.keyboard.press("Enter");
    await shows(page.getByRole("heading"), "This cluster has no job named nothing");
  });

  test("a session that is refused leads to the login page, and not back", async ({ page, cluster, open }) => {
    await open("/workers");
    const logins = [];
    page.on("request", (request) => request.url().endsWith("/login") && logins.push(request.method()));
    await page.evaluate(() => localStorage.setItem("weir.session", "expired"));

    await shows(page.getByRole("alert"), /\w/);
    await page.getByLabel("Token").waitFor();
    assert.equal(page.url(), `${cluster.url}/login#/workers`);
    assert.ok(!logins.includes("POST"), "the refused session was tried again");
  });

  test("a page of another origin cannot cancel a job through the logged-in browser", async ({
    page,
    cluster,
    open,
  }) => {
    await cluster.submit(endlessJob("guarded"));
    await open("/jobs/guarded");
    await shows(stateOf(page), "Running");

    // Another port of the same host is the hardest case, since cookies do not tell ports apart.
    const target = `${cluster.url}/api/jobs/guarded/cancel`;
    const server = createServer((_, response) => {
      response.setHeader("Content-Type", "text/html");
      response.end(`<form method="post" action="${target}"><button>Send</button></form>`);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    try {
      const other = await page.context().newPage();
      await other.goto(`http://127.0.0.1:${server.address().port}/`);
      const stolen = await other.evaluate(async (url) => {
        await fetch(url, { method: "POST", credentials: "include", mode: "no-cors" }).catch(() => {});
        return localStorage.getItem("weir.session");
      }, target);
      assert.equal(stolen, null);

      const [answer] = await Promise.all([
        other.waitForResponse((response) => response.url() === target && response.request().isNavigationRequest()),
        button(other, "Send").click(),
      ]);
      assert.match((await answer.request().allHeaders()).cookie, /weir-/);
      assert.equal(answer.status(), 401);
    } finally {
      server.closeAllConnections();
      server.close();
    }
    assert.equal((await cluster.weir("status", "guarded")).state, "RUNNING");
  });
});
