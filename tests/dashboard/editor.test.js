import assert from "node:assert/strict";
import { button, nodeOf, shows, stateOf, suite } from "./harness.js";

const code = (page) => page.getByRole("textbox", { name: "The job's text" });
const check = (page) => page.getByRole("status", { name: "Check" });

async function replaceText(page, text) {
  await code(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

suite("the editor", (test) => {
  test("marks an error, draws the plan once it is mended, and submits", async ({ page, cluster, open }) => {
    await open("/editor");
    // The emoji is one character to the server, and two units to the editor.
    const text = (from) => `name: typed
sources:
  numbers: {connector: datagen, rate: "\${PACE}", schema: {n: int}}
sinks:
  "🌊": {connector: blackhole, from: ${from}}
`;
    await replaceText(page, text("nothing"));
    await page.getByLabel("${PACE}").fill("50");
    await shows(page.getByRole("list", { name: "Problems" }), /5:\d+.*nothing/);
    await shows(check(page), "1 error");
    assert.equal(await page.locator(".cm-lintRange-error").innerText(), "nothing");
    assert.ok(await button(page, "Submit").isDisabled());

    await page.getByRole("list", { name: "Problems" }).getByRole("button").click();
    await page.keyboard.type("numbers");
    await page.reload();
    await shows(check(page), "Valid");
    await nodeOf(page, "numbers").waitFor();
    assert.equal(await page.locator(".cm-lintRange-error").count(), 0);

    await button(page, "Submit").click();
    await shows(stateOf(page), "Running");
    assert.equal(page.url(), `${cluster.url}/#/jobs/typed`);
    await shows(page.getByRole("button", { name: /^Rows from numbers to 🌊/ }), /[1-9][\d.]*\/s/);

    await page.goBack();
    await button(page, "Submit").click();
    await shows(page.getByRole("alert"), /running/);
  });

  test("has starters that are valid without warnings, and submits SQL", async ({ page, open }) => {
    await open("/editor");
    const list = page.getByLabel("Start from an example");
    for (const [language, names] of [
      ["YAML", ["shop-revenue", "visits"]],
      ["SQL", ["sensors", "top-products"]],
    ]) {
      await page.getByRole("tab", { name: language }).click();
      assert.equal(await list.getByRole("option").count(), names.length + 1);
      for (const [index, name] of names.entries()) {
        await list.selectOption({ index: index + 1 });
        await page.getByPlaceholder(name).waitFor();
        await shows(check(page), "Valid");
        assert.equal(await page.getByRole("list", { name: "Problems" }).innerText(), "");
      }
    }
    await button(page, "Submit").click();
    await shows(stateOf(page), "Running");
    await shows(nodeOf(page, "best"), /written [1-9]/);
  });

  test("completes the keys of the connector at hand, and its name", async ({ page, open }) => {
    await open("/editor");
    async function offeredAfter(text) {
      await replaceText(page, text);
      await page.getByRole("listbox").waitFor({ state: "hidden" });
      await page.keyboard.press("Control+Space");
      await page.getByRole("listbox").waitFor();
      return page.getByRole("listbox").getByRole("option").allInnerTexts();
    }

    const kafka = await offeredAfter("sources:\n  a:\n    connector: kafka\n    ");
    assert.ok(kafka.includes("brokers") && kafka.includes("schema"), kafka.join());
    assert.ok(!kafka.includes("path") && !kafka.includes("connector"), kafka.join());
    assert.ok((await offeredAfter("sinks:\n  a:\n    connector: ")).includes("blackhole"));
    assert.ok((await offeredAfter("operators:\n  a: {from: b, window: {key: [k], ")).includes("tumbling"));
  });
});
