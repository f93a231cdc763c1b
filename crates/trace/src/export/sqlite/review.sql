-- A database of the first release lacks these tables, and gains them when it is next opened.
-- Their rows say how things stood at the trace's end, so they have no `seq`.

CREATE TABLE IF NOT EXISTS votes (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  agent TEXT NOT NULL,
  required INTEGER NOT NULL,
  verdict TEXT, -- as it counts, after blockers, rulings and waivers
  applicable INTEGER NOT NULL, -- 0 for a go that means "skipped"
  unverified TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS code_findings (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  id TEXT NOT NULL, -- of the code, so several claims and several runs can share it
  agent TEXT NOT NULL,
  file TEXT NOT NULL,
  line INTEGER,
  end_line INTEGER,
  severity TEXT NOT NULL,
  status TEXT NOT NULL, -- open, dismissed, waived or fixed
  blocker INTEGER NOT NULL,
  carried INTEGER NOT NULL, -- whether the previous run had it
  rule TEXT,
  code TEXT NOT NULL,
  description TEXT NOT NULL,
  fix TEXT,
  repro TEXT,
  reproduced INTEGER NOT NULL,
  ruling TEXT,
  ruling_reason TEXT,
  waiver TEXT
);

CREATE TABLE IF NOT EXISTS coverage (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  base TEXT, -- null when the whole tree is the change
  base_commit TEXT,
  changed_lines INTEGER NOT NULL,
  covered_lines INTEGER NOT NULL,
  uncovered TEXT NOT NULL,
  excluded TEXT NOT NULL,
  binary TEXT NOT NULL
);
