// The changes that the shipped pull-request review looks at, and what its models say of them.

import { serveModel } from "./model.js";
import { numbered } from "./sessions.js";
import { Project } from "./support.js";

export const REVIEW = ["facilitate", "sessions/pull-request", "--base=v1", "--output=trace.ndjson"];

export const answer = (verdict, message, ...findings) => [
  ["Answer", { verdict, message, findings }],
];

/** A repository that has `base` at the tag `v1`, and `head` on top. */
export async function pullRequest(test, { base = {}, head, respond }) {
  const project = new Project(test, base);
  project.git("tag", "v1");
  project.commit(head);
  await serveModel(test, project, respond);
  return project;
}

const search = (query) => `import { db } from "./db.js";

export function search(term, limit = 20) {
  ${query}
  return rows.slice(0, limit);
}
`;
const refund = (guard) => `export function refund(user, order) {
${guard}  return payments.refund(order.id, order.total);
}
`;
const QUERY = "const rows = db.query(`select * from items where name like '%${term}%'`);";
const GUARD = '  if (order.owner !== user.id) throw new Error("not your order");\n';

const INJECTION = {
  file: "src/search.js",
  quote: QUERY,
  severity: "critical",
  description: "The search term goes into the SQL as it is, so a visitor can read any table.",
  fix: "Pass the term as a parameter: db.query('… like ?', [`%${term}%`]).",
  repro: "! grep -n 'like .%' src/search.js",
};
const NO_GUARD = {
  file: "src/refund.js",
  quote: GUARD.trim(),
  severity: "high",
  description: "Without this check, any user can refund another user's order.",
};
const FALSE_ALARM = {
  file: "src/routes.js",
  quote: "search(req.query.q)",
  severity: "high",
  description: "A search with no limit returns the whole catalogue.",
};

const judge = (result, reason, proof) => [["Judge", { result, reason, ...proof }]];

/** A reproduced blocker, a confirmed one on a deleted line, and one that the verifier dismisses. */
export const shop = {
  base: {
    "src/search.js": search('const rows = db.query("select * from items where name = ?", [term]);'),
    "src/refund.js": refund(GUARD),
    "package-lock.json": {},
  },
  head: {
    "src/search.js": search(QUERY),
    "src/refund.js": refund(""),
    "src/routes.js":
      'export const routes = (app) =>\n  app.get("/search", (req) => search(req.query.q));\n',
    "README.md": "# shop\n\nSearch with `GET /search?q=`.\n",
    "package-lock.json": { name: "shop" },
  },
  respond({ agent, prompt, turn }) {
    if (turn === 0) {
      const isRefund = agent === "verifier" && prompt.includes(NO_GUARD.description);
      const [file, pattern] = isRefund ? ["refund", "order.owner"] : ["search", "search\\("];
      return [
        ["Read", { file_path: `src/${file}.js` }],
        ["Grep", { pattern, path: "src" }],
      ];
    }
    if (agent === "security-engineer")
      return answer(
        "no-go",
        "The search is open to SQL injection, and refunds lost their check.",
        INJECTION,
        NO_GUARD,
      );
    if (agent === "correctness-reviewer")
      return answer("no-go", "The new route passes no limit to the search.", FALSE_ALARM);
    return prompt.includes(NO_GUARD.description)
      ? judge("confirmed", "Nothing else compares the order's owner with the user.")
      : judge("dismissed", "The limit has a default.", {
          file: "src/search.js",
          quote: "limit = 20",
        });
  },
};

const FLAW = /os\.system\(request\.args\["host_(\d+)"\]\)/g;

/** `files` new files of `lines` lines. One in fifteen ends in a flaw, which is filed as a blocker. */
export function manyFiles(files, lines) {
  const path = (file) => `src/p${file % 50}/m${file}.py`;
  const source = (file) =>
    numbered(lines - 1, (line) => `total_${file}_${line} = net * (1 + rates[${line}])`) +
    (file % 15 ? "done = True\n" : `os.system(request.args["host_${file}"])\n`);
  const finding = ([quote, file]) => {
    return { file: path(file), quote, severity: "high", description: "The host reaches a shell." };
  };
  return {
    head: Object.fromEntries(
      Array.from({ length: files }, (_, file) => [path(file), source(file)]),
    ),
    respond({ agent, prompt }) {
      if (agent === "verifier") return judge("confirmed", "Nothing checks the host.");
      const hasDiff = /^# Your (part of the )?diff$/m.test(prompt);
      const flaws = agent === "security-engineer" && hasDiff ? [...prompt.matchAll(FLAW)] : [];
      return flaws.length
        ? answer("no-go", "Input reaches a shell.", ...flaws.map(finding))
        : answer("go", "Nothing more is wrong.");
    },
  };
}
