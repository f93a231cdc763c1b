-- Every table but runs has `run`, and all but agents have the `seq` of the record they came from.
-- Lists are JSON arrays; times are RFC 3339, and null where a trace has none.

CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  file TEXT NOT NULL,
  name TEXT, -- the run's own id
  mode TEXT,
  task TEXT,
  revision TEXT,
  outcome TEXT,
  success INTEGER,
  summary TEXT,
  started TEXT,
  ended TEXT,
  turns INTEGER,
  input_tokens INTEGER,
  output_tokens INTEGER,
  cost_usd REAL, -- null when unknown
  lower_bound INTEGER, -- whether more may have been spent than the trace shows
  skipped_lines INTEGER,
  events INTEGER,
  digest TEXT UNIQUE -- of those events, however the file was saved
);

CREATE TABLE agents (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  model TEXT,
  turns INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cost_usd REAL
);

-- An Ask to several agents has a row for each.
CREATE TABLE messages (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  kind TEXT NOT NULL, -- ask, answer, announce; or a person's thought, task, directive
  sender TEXT, -- null for a person
  recipient TEXT,
  ask_id INTEGER,
  verdict TEXT,
  stand_in TEXT,
  text TEXT NOT NULL
);

CREATE TABLE tool_calls (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  agent TEXT NOT NULL,
  conversation TEXT NOT NULL,
  call_id TEXT NOT NULL,
  tool TEXT NOT NULL,
  input TEXT NOT NULL, -- JSON
  result_seq INTEGER, -- this and the rest are null for a call with no result
  result TEXT,
  is_error INTEGER,
  denied INTEGER
);

CREATE TABLE decisions (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  kind TEXT NOT NULL, -- conclusion, plan_vote, gate, forced or manager
  actor TEXT NOT NULL, -- an agent; for a gate, how it was decided
  subject TEXT, -- a plan's version, a gate's kind or a task
  task TEXT,
  choice TEXT NOT NULL,
  reason TEXT NOT NULL
);

-- Each version of a shared plan, and each plan of a loop's Manager.
CREATE TABLE plans (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  version INTEGER,
  cycle INTEGER,
  author TEXT,
  text TEXT NOT NULL
);

-- The tasks of each version of a plan, and those that a Manager assigned.
CREATE TABLE tasks (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  version INTEGER,
  cycle INTEGER,
  task TEXT NOT NULL,
  title TEXT NOT NULL,
  detail TEXT NOT NULL,
  owner TEXT,
  depends_on TEXT,
  acceptance TEXT,
  state TEXT -- the last, for a task of the plan that was carried out
);

-- Each version of the Manager's list, an item to a row.
CREATE TABLE todos (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  cycle INTEGER,
  position INTEGER NOT NULL,
  text TEXT NOT NULL
);

CREATE TABLE reports (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  cycle INTEGER,
  agent TEXT NOT NULL,
  task TEXT NOT NULL,
  status TEXT NOT NULL,
  summary TEXT NOT NULL,
  files_changed TEXT NOT NULL,
  tests TEXT NOT NULL,
  known_issues TEXT NOT NULL
);

CREATE TABLE reviews (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  cycle INTEGER,
  agent TEXT NOT NULL,
  task TEXT NOT NULL,
  result TEXT NOT NULL,
  summary TEXT NOT NULL
);

-- The findings of a loop's reviews. Each has its review's `seq`.
CREATE TABLE findings (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  time TEXT,
  kind TEXT NOT NULL,
  severity TEXT NOT NULL,
  description TEXT NOT NULL,
  evidence TEXT NOT NULL
);

CREATE INDEX messages_by_run ON messages (run, seq);
CREATE INDEX tool_calls_by_run ON tool_calls (run, seq);
CREATE INDEX open_tool_calls ON tool_calls (run, call_id) WHERE result_seq IS NULL;
CREATE INDEX tasks_by_run ON tasks (run, task);
