// Makes the README's picture: `node screenshot.js`, with pngquant on PATH. The shipped release
// review runs on a small repository, against a loopback server that plays the replies below with
// made-up delays and tokens.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { CHECKOUT, Project, launch, nextFrame } from "./support.js";

const read = (file_path) => ["Read", { file_path }];
const bash = (command) => ["Bash", { command }];
const vote = (verdict, message) => ["Answer", { verdict, message }];

/** By the words that open each profile. A reply is a delay in seconds and its calls. */
const REPLIES = {
  "You lead": [
    [
      1.5,
      [
        "Ask",
        {
          question: "Go or no-go for 1.4.0? Give your evidence, and say what you could not verify.",
        },
      ],
    ],
    [
      2.2,
      ["Announce", { message: "Blocker: SQL injection in src/search.js:2, new in this release." }],
      [
        "Ask",
        { to: "release-engineer", question: "Can 1.4.0 ship with the new search turned off?" },
      ],
    ],
    [
      2.6,
      [
        "Conclude",
        {
          success: false,
          summary:
            "1.4.0 is not ready. The new search puts user input into SQL (src/search.js:2), and it cannot be turned off. Bind the parameter and run the review again.",
        },
      ],
    ],
  ],
  "You are the security": [
    [1.6, bash("git diff v1.3.0 -- src")],
    [2.1, read("src/search.js")],
    [1.8, ["Grep", { pattern: "search\\(", path: "src" }]],
    [
      3.4,
      vote(
        "no-go",
        "SQL injection: src/search.js:2 builds its query from req.query.q, which src/routes.js:2 passes on unchecked.\n\nFix: db.query('… like ?', [term]).\n\nNot verified: the dependencies' advisories, with no network.",
      ),
    ],
  ],
  "You are the release": [
    [1.2, read("package.json")],
    [1.7, bash("git log --oneline v1.3.0..HEAD")],
    [2.4, vote("go", "The version, the lock file and the changelog agree.")],
    [1.5, ["Grep", { pattern: "flag|feature", path: "src" }]],
    [
      2.3,
      vote(
        "no-go",
        "No. The route is always mounted (src/routes.js:2) and no flag guards it, so I withdraw my go.",
      ),
    ],
  ],
  "You are the technical": [
    [2.0, read("CHANGELOG.md")],
    [2.2, read("README.md")],
    [
      2.5,
      vote(
        "go",
        "The changelog and the README both describe the new search. I did not run the example.",
      ),
    ],
  ],
};

const server = http.createServer(async (request, response) => {
  const body = await json(request);
  const [, replies] = Object.entries(REPLIES).find(([opening]) =>
    JSON.stringify(body.system).includes(opening),
  );
  const [seconds, ...calls] = replies.shift();
  await sleep(seconds * 1000);
  const tokens = (value) => Math.round(JSON.stringify(value).length / 4);
  const events = [
    {
      type: "message_start",
      message: { id: "msg", model: body.model, usage: { input_tokens: tokens(body) } },
    },
    ...calls.flatMap(([name, input], index) => [
      {
        type: "content_block_start",
        index,
        content_block: { type: "tool_use", id: `call_${replies.length}_${index}`, name, input: {} },
      },
      {
        type: "content_block_delta",
        index,
        delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
      },
      { type: "content_block_stop", index },
    ]),
    {
      type: "message_delta",
      delta: { stop_reason: "tool_use" },
      usage: { output_tokens: tokens(calls) },
    },
    { type: "message_stop" },
  ];
  response.setHeader("content-type", "text/event-stream");
  response.end(
    events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""),
  );
});
await once(server.listen(0, "127.0.0.1"), "listening");

const cleanUps = [];
const manifests = (version) => ({
  "package.json": { name: "shop", version },
  "package-lock.json": { name: "shop", version },
});
const project = new Project({ after: (cleanUp) => cleanUps.push(cleanUp) }, manifests("1.3.0"));
for (const folder of ["agents", "sessions"])
  fs.cpSync(path.join(CHECKOUT, folder), path.join(project.root, folder), { recursive: true });
project.commit({});
project.git("tag", "v1.3.0");
project.commit({
  ...manifests("1.4.0"),
  "CHANGELOG.md": "## 1.4.0\n\n- Search the catalogue.\n",
  "README.md": "# shop\n\nSearch with `GET /search?q=`.\n",
  "src/routes.js":
    "export const routes = (app) =>\n  app.get('/search', (req) => search(req.query.q));\n",
  "src/search.js":
    "export const search = (term) =>\n  db.query(`select * from items where name like '%${term}%'`);\n",
});
Object.assign(project.options.env, {
  ANTHROPIC_API_KEY: "made-up",
  ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
});
await (
  await project.serve(
    "facilitate",
    "sessions/release-review",
    "--output=trace.ndjson",
    "--max-cost=1",
    "--dashboard",
  )
).exited;
server.close();

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 1160 } });
await page.goto(project.view());
await nextFrame(page);
const small = execFileSync("pngquant", ["--nofs", "--strip", "-"], {
  input: await page.screenshot(),
});
fs.writeFileSync(path.join(CHECKOUT, "docs/images/trace-page.png"), small);
await browser.close();
await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
