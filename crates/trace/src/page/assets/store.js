// What the page knows. It draws no conclusions: rows and state are folded in Rust, and arrive as
// updates, from the file itself or from the dashboard's server.

const store = {
  /** In the trace's order. Each gains `index`, and `closedBy` and `answeredBy` from later rows. */
  rows: [],
  bySeq: new Map(),
  state: null,
  /** Whether the dashboard has lost its server, so that `state` may be out of date. */
  isCutOff: false,
  /** An agent's place in `state.agents`, by name. */
  lanes: new Map(),
  hues: [],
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
  store.hues = dealHues(state.agents);
}

/** The state as far as the page knows it: without its server, it cannot say what a live run does. */
function knownState() {
  const { state, isCutOff } = store;
  if (!isCutOff || !state.alive) return state;
  const summary =
    "The page has lost contact with the run, which may have ended or may still be going. " +
    "What follows is the last that it heard.";
  const next = [`convene status ${state.trace}`];
  return { ...state, outcome: "unknown", alive: false, summary, next, busy: [] };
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
  return nth ? rows[nth - 1] : mainRow(rows);
}

/** The colours that a profile can name. */
const NAMED_HUES = new Map(
  Object.entries({
    red: 25,
    orange: 55,
    yellow: 90,
    green: 150,
    cyan: 205,
    blue: 260,
    purple: 305,
    pink: 350,
  }),
);
/** For the rest. Red and green are left to the votes. */
const HUES = [260, 305, 205, 55, 350, 110, 180, 280];

/** An agent has its profile's colour, or else one that no profile has taken. Checks stay grey. */
function dealHues(agents) {
  const taken = new Set(agents.map(({ color }) => NAMED_HUES.get(color)));
  const free = HUES.filter((hue) => !taken.has(hue));
  let dealt = 0;
  return agents.map(
    ({ color, check }) => NAMED_HUES.get(color) ?? (check ? null : free[dealt++ % free.length]),
  );
}

function hueOf(name) {
  const hue = store.hues[store.lanes.get(name)];
  return { "--hue": hue ?? 260, "--chroma": hue == null ? 0.02 : 0.14 };
}

const agentName = (name) => el("span.agent.hued.clip", { style: hueOf(name), title: name }, name);
