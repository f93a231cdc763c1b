// What the page knows. It draws no conclusions: rows and state are folded in Rust, and arrive as
// updates, from the file itself or from the dashboard's server.

const store = {
  /** In the trace's order. Each gains `index`, and `closedBy` and `answeredBy` from later rows. */
  rows: [],
  bySeq: new Map(),
  state: null,
  /** An agent's place in `state.agents`, by name. */
  lanes: new Map(),
};

/** Takes in `{from, rows, state?}`. An update from 0 starts afresh. */
function applyUpdate({ from, rows, state }) {
  if (from === 0) Object.assign(store, { rows: [], bySeq: new Map() });
  for (const row of rows) {
    row.index = store.rows.length;
    store.rows.push(row);
    if (!store.bySeq.has(row.seq)) store.bySeq.set(row.seq, []);
    store.bySeq.get(row.seq).push(row);
    for (const opening of row.closes ?? []) store.rows[opening].closedBy = row.index;
    const ask = store.rows[row.answers];
    if (ask) (ask.answeredBy ??= []).push(row.index);
  }
  if (!state) return;
  store.state = state;
  store.lanes = new Map(state.agents.map((agent, lane) => [agent.name, lane]));
}

/** A tool's result is listed with its call, and not as a row of its own. */
const listedRow = (row) => (row.kind === "result" && store.rows[row.closes?.[0]]) || row;
const resultOf = (row) => (row.kind === "call" ? store.rows[row.closedBy] : undefined);
const isProblem = (row) => Boolean(row.problem || resultOf(row)?.problem);

/** Of the rows that one event makes, the one that its plain link opens. */
const mainRow = (rows) => rows.find((row) => row.group !== "runtime") ?? rows[0];

/** `#seq-12`, or `#seq-12.2` for the second row of an event that makes several. */
function anchorOf(row) {
  const rows = store.bySeq.get(row.seq);
  return `#seq-${row.seq}${row === mainRow(rows) ? "" : `.${rows.indexOf(row) + 1}`}`;
}

function rowAt(anchor) {
  const [, seq, nth] = /^#seq-(\d+)(?:\.(\d+))?$/.exec(anchor) ?? [];
  const rows = store.bySeq.get(Number(seq)) ?? [];
  return rows[nth - 1] ?? mainRow(rows);
}

/** The colours that a profile can name. */
const NAMED_HUES = new Map(
  Object.entries({ red: 25, orange: 55, yellow: 90, green: 150, cyan: 205, blue: 260, purple: 305, pink: 350 }),
);
/** For the rest. Red and green are left to the votes. */
const HUES = [260, 305, 205, 55, 350, 110, 180, 280];

function hueOf(name) {
  const lane = store.lanes.get(name);
  if (lane == null) return { "--hue": 260, "--chroma": 0.01 };
  const named = NAMED_HUES.get(store.state.agents[lane].color);
  return { "--hue": named ?? HUES[lane % HUES.length], "--chroma": 0.14 };
}

const agentName = (name) => el("span.agent.hued.clip", { style: hueOf(name), title: name }, name);
