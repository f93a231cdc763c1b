// Findings and the view of the change, on runs of the shipped pull-request review.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { REVIEW, answer, manyFiles, pullRequest, shop } from "./changes.js";
import { numbered } from "./sessions.js";
import { PHONE, Project, isInSight, launch, open, press, sees, texts } from "./support.js";

const browser = await launch();
const cleanUps = [];
after(() => Promise.all([browser.close(), ...cleanUps.map((cleanUp) => cleanUp())]));

async function reviewed(t, change, exitCode, ...flags) {
  const project = await pullRequest(t, change);
  await project.finish(exitCode, ...REVIEW, ...flags);
  return project;
}

const shopPage = (await reviewed({ after: (cleanUp) => cleanUps.push(cleanUp) }, shop, 1)).view();

const pickFile = (page, name) => page.locator(".file-row", { hasText: name }).click();
const diffLines = (page) =>
  page
    .locator("#file > .lines > .line")
    .evaluateAll((lines) =>
      lines.map((line) => [...line.children].map((cell) => cell.textContent).join("")),
    );
const lineAbove = (finding) => finding.evaluate((node) => node.previousElementSibling.textContent);

test("a red review opens on its gravest blocker, with the evidence", async (t) => {
  const page = await open(t, browser, shopPage, { viewport: { width: 1280, height: 720 } });
  assert.deepEqual(await texts(page, "#findings .place"), [
    "src/search.js:4",
    "src/refund.js:2",
    "src/routes.js:2",
  ]);
  const [injection, noGuard, falseAlarm] = await page.locator("#findings .finding").all();
  assert(await isInSight(injection.locator(".line.found")));
  assert.match(await injection.locator(".line.found").textContent(), /^4\+.*like '%/);
  assert.match(
    await injection.locator(".evidence").textContent(),
    /fails at the head \(exit 1\), passes at the base.*At the head4:.*At the base\[no output\]/s,
  );
  assert.match(
    await injection.locator(".command").textContent(),
    /^convene waive trace.ndjson \w{12} /,
  );

  await noGuard.locator("summary").click();
  assert.match(
    await noGuard.textContent(),
    /confirmed by verifier.*Nothing else.*Grep.*order\.owner/s,
  );
  await falseAlarm.locator("summary").click();
  assert.match(await falseAlarm.textContent(), /dismissed by verifier.*has a default.*limit = 20/s);
  assert.equal(await falseAlarm.locator(".command").count(), 0);

  await injection.locator(".call", { hasText: "Read" }).click();
  await sees(page, "#detail", /Read.*security-engineer.*rows\.slice/s);
});

test("each finding lies on its lines, also on a deleted one, and has a link", async (t) => {
  const page = await open(t, browser, shopPage);
  assert.match(await lineAbove(page.locator("#file .finding")), /^4\+/);
  await page.locator(".vote a", { hasText: "src/refund.js:2" }).click();
  await sees(page, "#file .place", "src/refund.js");
  assert.match(await lineAbove(page.locator("#file .finding")), /^-.*not your order/);

  const again = await open(t, browser, page.url(), PHONE);
  assert(await isInSight(again.locator("#file .finding .description")));
  assert.match(await again.textContent("#file .finding .description"), /refund another/);
  assert.equal(await again.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("a file says who was sent it, and why nobody was", async (t) => {
  const page = await open(t, browser, shopPage);
  assert.deepEqual(await texts(page, "#file .sent .agent"), [
    "correctness-reviewer",
    "security-engineer",
  ]);
  await pickFile(page, "README.md");
  assert.deepEqual(await texts(page, "#file .sent .agent"), ["correctness-reviewer"]);
  assert.equal(
    await page.locator("#file .gutter [title='Sent to correctness-reviewer']").count(),
    3,
  );
  await page.keyboard.press("ArrowDown");
  assert.match(await page.textContent("#file"), /package-lock\.json.*excluded/s);

  await page.fill("#file-search", "ROUTES");
  await page.press("#file-search", "Enter");
  assert.deepEqual(await texts(page, ".file-row .name"), ["routes.js"]);
  await page.locator("#file .sent a").last().click();
  await sees(page, "#detail", /Prompt.*security-engineer.*src\/routes\.js \(added\)/s);
});

test("a diff cut into parts is whole again, and what no reviewer covered is marked", async (t) => {
  const long = `long = "${"x".repeat(2500)}"`;
  const [old, edited] = ["old", "new"].map((word) =>
    numbered(240, (line) =>
      line === 200 ? word + long : line % 20 ? `same_${line} = 0` : `${word}_${line} = 0`,
    ),
  );
  const respond = ({ prompt }) => (prompt.includes("+new_100 ") ? null : answer("go", "Fine."));
  const change = { base: { "a.py": old }, head: { "a.py": edited }, respond };
  const project = await reviewed(t, change, 1, "--part-size=1000");
  const [{ coverage }] = project.events("summary");
  const page = await open(t, browser, project.view());

  const changed = (await diffLines(page)).filter((line) => /^\d*[+-]/.test(line));
  const joined = changed.join("\n").replace(/\n\d*[+-]\[continued at byte \d+\] /g, "");
  const expected = Array.from({ length: 12 }, (_, hunk) => 20 * (hunk + 1)).flatMap((line) => [
    `-${old.split("\n")[line - 1]}`,
    `${line}+${edited.split("\n")[line - 1]}`,
  ]);
  assert.deepEqual(joined.split("\n"), expected);

  await page.locator("#outcome").getByRole("button", { name: "Show" }).click();
  assert(await isInSight(page.locator("#file .gap.uncovered")));
  const uncovered = await texts(page, "#file .line.uncovered .code");
  assert(uncovered.includes("new_100 = 0"));
  assert.equal(uncovered.length, coverage.changed_lines - coverage.covered_lines);
  assert.equal(await page.locator("#file .unanswered").count(), 2 * uncovered.length);

  const parts = project.events("change")[0].parts.length / 2;
  assert.deepEqual(await texts(page, "#lane-names small"), [`${parts} parts`, `${parts} parts`]);
});

test("lines that were sent to nobody are counted, since the trace lacks their text", async (t) => {
  const respond = () => answer("go", "Fine.");
  const head = { "a.py": "a = 1\n", "notes.md": "one\ntwo\n", "logo.bin": "\x89PNG\0\0\0\x01" };
  const project = await reviewed(
    t,
    { head, respond },
    0,
    "--agent-profiles=security-engineer",
    "--coverage=report",
  );
  const page = await open(t, browser, project.view());
  assert.match(await page.textContent("#coverage"), /1 of 3 changed lines/);
  assert.match(await page.textContent("#file"), /notes\.md.*2 changed lines sent to no reviewer/s);
  await pickFile(page, "logo.bin");
  assert.match(await page.textContent("#file"), /not text/);
});

test("a file that was only renamed or made executable says so", async (t) => {
  const base = { "old.py": "a = 1\n", "run.sh": "echo\n" };
  const respond = () => answer("go", "Fine.");
  const project = await pullRequest(t, { base, head: { "z.py": "z = 1\n" }, respond });
  project.git("mv", "old.py", "new.py");
  fs.chmodSync(`${project.root}/run.sh`, 0o755);
  await project.finish(0, ...REVIEW);
  const page = await open(t, browser, project.view());
  assert.match(await page.textContent("#file"), /^new\.pyrenamed from old\.py/);
  await pickFile(page, "run.sh");
  assert.match(await page.textContent("#file"), /mode 100644 to 100755/);
  await pickFile(page, "z.py");
  assert.deepEqual(await diffLines(page), ["1+z = 1"]);
});

test("a no-go that was said of one part shows those words, and not the go that followed", async (t) => {
  const respond = ({ agent, prompt }) =>
    agent === "security-engineer" && prompt.includes("+total_3_1 ")
      ? answer("no-go", "The rates are not checked.")
      : answer("go", "Nothing more.");
  const project = await reviewed(t, { ...manyFiles(6, 20), respond }, 1, "--part-size=2000");
  const page = await open(t, browser, project.view());
  assert.match(
    await page.textContent(".vote[data-tone=bad]"),
    /Of part \d+The rates are not checked\.$/,
  );
  assert.match(await page.textContent("#detail"), /The rates are not checked/);
});

test("a linter's findings show with no diff, as text, and the page says how many it leaves out", async (t) => {
  const project = new Project(t, {
    "agents/lint.md":
      "---\nname: lint\ndescription: Lints.\ncommand: cat lint.txt\nfindings: lines\n---\n",
    "a.py": numbered(1200, (line) => `<b>${line}</b>`),
    "lint.txt": numbered(1200, (line) => `a.py:${line}: error: <img src=x> is wrong`),
  });
  const flags = [
    "--task-text=Lint.",
    "--facilitator-profile=chair",
    "--agent-profiles=lint",
    "--fail-on=low",
  ];
  project.run(1, "facilitate", ...flags, "--output=trace.ndjson");
  const page = await open(t, browser, project.view());
  assert.match(
    await page.textContent("#findings"),
    /^1,200 blockers.*<img src=x>.*<b>1<\/b>.*leaves out 200 findings/s,
  );
  assert.equal(await page.locator("#findings :is(img, b)").count(), 0);
  await press(page, "Show all 1,000");
  assert.equal(await page.locator("#findings .finding").count(), 1000);
});

test("3,000 files and a long diff keep the document small, and all is within reach", async (t) => {
  const { head } = manyFiles(3000, 1);
  head["z.py"] = numbered(2000, (line) => `z_${line} = 0`);
  const respond = () => answer("go", "Fine.");
  const project = await reviewed(t, { head, respond }, 0, "--agent-profiles=security-engineer");
  const page = await open(t, browser, project.view());
  await page.press("#files", "End");
  assert.match(await page.textContent("#file"), /^z\.py.*z_300 = 01,700 lines not shown/s);
  assert((await page.locator("*").count()) < 3000);
  await press(page, "Show 300");
  assert.match(await page.textContent("#file"), /z_600 = 01,400 lines not shown/);
});

test("live, the gauges, the coverage and the findings grow, and a red end opens its blocker", async (t) => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const respond = async (request) => {
    if (request.turn > 0) await released;
    return shop.respond(request);
  };
  const project = await pullRequest(t, { ...shop, respond });
  const limits = ["--max-cost=0.5", "--max-tokens=100000"];
  const { address, exited } = await project.serve(...REVIEW, ...limits, "--dashboard");
  const page = await open(t, browser, address);
  const gauge = async (label) => {
    const value = page.locator("#gauges > div", { hasText: label });
    const share = await value
      .locator(".meter")
      .evaluate((meter) => meter.style.getPropertyValue("--share"));
    return Number(share);
  };
  const spent = () => {
    const { totals } = JSON.parse(project.run(0, "trace", "why", "trace.ndjson", "--format=json"));
    const tokens = totals.input_tokens + totals.output_tokens;
    assert(tokens > 0 && totals.cost_usd > 0);
    return [tokens / 100_000, totals.cost_usd / 0.5];
  };

  await sees(page, "#gauges", "Turns2");
  assert.match(await page.textContent("h1"), /Running/);
  const early = [await gauge("Tokens"), await gauge("Cost")];
  assert.deepEqual(early, spent());
  assert.match(await page.textContent("#coverage"), /0 of 8 changed lines/);
  assert.match(await page.textContent("#file"), /no answer yet/);

  release();
  await sees(page, "h1", "Failure");
  assert.equal(await exited, 1);
  assert.deepEqual([await gauge("Tokens"), await gauge("Cost")], spent());
  assert.notDeepEqual(spent(), early);
  assert.match(await page.textContent("#coverage"), /8 of 8 changed lines/);
  assert.match(await page.textContent("#detail"), /open to SQL injection/);
  const file = await open(t, browser, project.view());
  assert.equal(
    await page.textContent("#file .lines .line.found"),
    await file.textContent("#file .lines .line.found"),
  );
});
