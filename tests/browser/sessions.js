// The runs that the tests look at. Each is a project's files, and the replies that its agents play.

const profile = (name, extra = "") =>
  `---\nname: ${name}\ndescription: The ${name}.\n${extra}---\nDo your part.\n`;

export const numbered = (length, line) =>
  Array.from({ length }, (_, at) => `${line(at + 1)}\n`).join("");

/** A command that keeps its agent busy until the test writes `go` in the project. */
export const WAIT_FOR_GO = "until [ -e go ]; do sleep 0.05; done";

const common = ["--model=script:replies.json", "--output=trace.ndjson"];

/** A lead, a reviewer who runs `command` and says `objection`, a writer who says go, and a check. */
export function review({
  command = "grep -n query src/search.js",
  objection = "The query is built from raw input.",
  check = "echo 12 passed",
} = {}) {
  const replies = {
    facilitator: [
      [
        { Announce: { message: "Release 1.4.0 is under review." } },
        { Ask: { question: "Go or no-go?" } },
      ],
      { Conclude: { success: false, summary: `Blocked. ${objection}` } },
    ],
    security: [
      [
        { text: "I will look at the search." },
        { Bash: { command } },
        { Read: { file_path: "missing.js" } },
      ],
      { Answer: { message: objection, verdict: "no-go" } },
    ],
    writer: [{ Answer: { message: "The changelog is complete.", verdict: "go" } }],
  };
  return {
    files: {
      "src/search.js": "db.query(`select * from items where name = '${term}'`);\n",
      "agents/lead.md": profile("lead"),
      "agents/security.md": profile("security"),
      "agents/writer.md": profile("writer"),
      "agents/tests.md": profile("tests", `command: ${JSON.stringify(check)}\n`),
      "replies.json": replies,
    },
    args: [
      "facilitate",
      "--task-text=Is it ready?",
      "--facilitator-profile=lead",
      "--agent-profiles=security,writer,tests",
      ...common,
    ],
  };
}

const writeAndReport = (file, content, summary) => [
  { Write: { file_path: file, content } },
  { Report: { status: "completed", summary, files_changed: [file] } },
];

/** Two planners, who agree on a second version of the plan once the first is sent back. */
export function collaboration({ table = "create table orders (id integer primary key);\n" } = {}) {
  const schema = { id: "schema", title: "Draft the schema", owner: "architect" };
  const guide = {
    id: "guide",
    title: "Document the tables",
    owner: "writer",
    depends_on: ["schema"],
  };
  const replies = {
    architect: [
      { Propose: { plan: "One table, for orders.", tasks: [schema] } },
      "We will add one table.",
      { Propose: { plan: "One table, and a guide to it.", tasks: [schema, guide] } },
      "We will add one table and document it.",
      ...writeAndReport("schema.sql", table, "The table is there."),
    ],
    writer: [
      { Vote: { version: 1, agree: true } },
      { Vote: { version: 2, agree: true, reason: "Now it is documented." } },
      ...writeAndReport("guide.md", "# Orders\n", "The guide is written."),
    ],
  };
  return {
    files: {
      "agents/architect.md": profile("architect"),
      "agents/writer.md": profile("writer"),
      "replies.json": replies,
    },
    args: [
      "collaborate",
      "--task-text=Store orders.",
      "--agent-profiles=architect,writer",
      ...common,
    ],
  };
}

/** A loop whose first cycle fails review and whose second mends it. Then the Manager asks a question. */
export function loop({ cycles = 8, typo = "helo\n", verify = "grep hello greeting.txt" } = {}) {
  const task = { title: "Greet the user", acceptance: ["greeting.txt says hello"] };
  const finding = {
    kind: "bug",
    severity: "high",
    description: "The word is misspelt.",
    evidence: "greeting.txt:1: helo",
  };
  const replies = {
    manager: [
      {
        Decide: {
          action: "assign",
          reason: "Nothing greets yet.",
          task,
          plan: "Greet first, then translate.",
          todos: ["Greet", "Translate"],
        },
      },
      { Decide: { action: "fix", reason: "The review found a typo.", task } },
      {
        Decide: {
          action: "ask_human",
          reason: "Which language comes next?",
          todos: ["Translate"],
          handoff: "The greeting is done.",
        },
      },
      { Decide: { action: "stop", reason: "English is enough.", success: true } },
    ],
    worker: [
      ...writeAndReport("greeting.txt", typo, "It greets."),
      ...writeAndReport("greeting.txt", "hello\n", "The typo is gone."),
    ],
    reviewer: [
      { Review: { result: "fail", summary: "It does not say hello.", findings: [finding] } },
      { Review: { result: "pass", summary: "It says hello." } },
    ],
  };
  return {
    files: { "replies.json": replies },
    args: [
      "loop",
      "--task-text=Make the program friendly.",
      `--verify=${verify}`,
      `--max-cycles=${cycles}`,
      ...common,
    ],
  };
}

/** A trace of at least `total` events: the middle of `records`, over and over, with fresh numbers. */
export function lengthened(records, total) {
  const middle = records.slice(1, -1);
  const rounds = Math.ceil(total / middle.length);
  const repeated = Array.from({ length: rounds }, (_, round) =>
    middle.map((record) => {
      const asks = record.event.asks?.map((ask) => ({
        ...ask,
        message: ask.message + round * middle.length,
      }));
      return { ...record, event: { ...record.event, asks } };
    }),
  );
  const began = Date.parse(records[0].ts);
  const line = (record, seq) =>
    `${JSON.stringify({ ...record, seq, ts: new Date(began + seq * 200) })}\n`;
  return [records[0], ...repeated.flat(), records.at(-1)].map(line).join("");
}
