// The list of events and the one that is open. Only the rows in view are in the document.

const ROW = 28;
const SPARE_ROWS = 8;

const FILTERS = {
  Story: (row) => row.group !== "runtime" || isProblem(row),
  Messages: (row) => row.group === "message",
  Tools: (row) => row.group === "tool",
  Reasoning: (row) => row.group === "thought",
  Problems: isProblem,
  Everything: () => true,
};

const events = {
  filter: "Story",
  agent: null,
  /** The search, as a pattern with one group around all of it. */
  pattern: null,
  /** The rows that pass all three, in order. */
  shown: [],
  selected: null,
  /** The elements of the rows in view, which scrolling leaves as they are. */
  drawn: new Map(),
};

function searchPattern(words) {
  const literal = words.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return literal ? new RegExp(`(${literal})`, "i") : null;
}

function mentions(row, pattern) {
  if (!row) return false;
  if ([row.text, row.label, row.agent, row.status].some((text) => text && pattern.test(text)))
    return true;
  return row.parts?.some((part) => pattern.test(part.text)) || mentions(resultOf(row), pattern);
}

function sift() {
  const { agent, pattern, filter } = events;
  const found = store.rows.filter(
    (row) =>
      listedRow(row) === row &&
      (agent == null || row.agent === agent || row.to?.includes(agent)) &&
      (!pattern || mentions(row, pattern)),
  );
  events.shown = found.filter(FILTERS[filter]);
  events.drawn.clear();
  const totals = Object.entries(FILTERS).map(([name, passes]) => [
    name,
    found.reduce((sum, row) => sum + passes(row), 0),
  ]);
  const button = ([name, total]) => {
    const onclick = () => filterEvents({ filter: name });
    return el(
      "button",
      { type: "button", "data-key": name, "aria-pressed": name === filter, onclick },
      name,
      el("small", count(total)),
    );
  };
  panel("filters", [totals, filter], () => totals.map(button));
  byId("list-rows").style.height = `${events.shown.length * ROW}px`;
}

/** Where a row is in the list, or would be. */
const placeOf = (row) =>
  firstWhere(events.shown.length, (place) => events.shown[place].index >= row.index);
const isShown = (row) => events.shown[placeOf(row)] === row;

function filterEvents(change) {
  Object.assign(events, change);
  sift();
  byId("list").scrollTop = 0;
  if (events.selected && isShown(events.selected)) scrollToRow(events.selected);
  if ("agent" in change) drawLanes(store.state);
  drawEvents();
}

function scrollToRow(row) {
  const list = byId("list");
  const top = placeOf(row) * ROW;
  const near =
    Math.abs(top - list.scrollTop - list.clientHeight / 2) < list.clientHeight / 2 + 2 * ROW;
  list.scrollTop = near
    ? clamp(list.scrollTop, top + ROW - list.clientHeight, top)
    : top - list.clientHeight / 2;
}

/** Opens a row, and lifts whichever filters hide it. */
function selectRow(target, { link = true } = {}) {
  const row = listedRow(target);
  events.selected = row;
  if (!isShown(row)) {
    byId("search").value = "";
    filterEvents({
      filter: FILTERS.Story(row) ? "Story" : "Everything",
      agent: null,
      pattern: null,
    });
  }
  scrollToRow(row);
  revealInLanes(row);
  drawEvents();
  byId("detail").scrollTop = 0;
  if (link) linkSelection();
}

let linking;
/** Waits for a held key's release, since browsers limit how often the address may change. */
function linkSelection() {
  clearTimeout(linking);
  linking = setTimeout(
    () => events.selected && history.replaceState(null, "", anchorOf(events.selected)),
    100,
  );
}

function stepSelection(steps) {
  const { shown, selected } = events;
  let place = selected ? placeOf(selected) : 0;
  if (steps > 0 && !(selected && isShown(selected))) place--;
  if (shown.length) selectRow(shown[clamp(place + steps, 0, shown.length - 1)]);
}

function selectNextProblem() {
  const problems = store.rows.filter((row) => listedRow(row) === row && isProblem(row));
  const next = problems.find((row) => row.index > (events.selected?.index ?? -1)) ?? problems[0];
  if (next) selectRow(next);
}

function rowView(row, place) {
  const standing = resultOf(row)?.status ? resultOf(row) : row;
  const attributes = {
    id: `row-${row.index}`,
    role: "option",
    "aria-posinset": place + 1,
    "aria-setsize": events.shown.length,
    "data-group": row.group,
    "data-index": row.index,
    style: { top: `${place * ROW}px` },
  };
  return el(
    "div.row",
    attributes,
    el("span.number", row.seq),
    el("span.number", row.at != null && clock(row.at, row.at < 3_600_000 ? 1 : 0)),
    agentName(row.agent),
    el("span.label.clip", { "data-tone": row.problem ? row.tone : null }, row.label),
    el(
      "span.words.clip",
      row.to && el("span.muted", `→ ${recipients(row)}  `),
      marked(row.text, events.pattern),
    ),
    standing.status && badge(standing.status, standing.tone),
  );
}

function drawList() {
  const list = byId("list");
  const first = Math.max(Math.floor(list.scrollTop / ROW) - SPARE_ROWS, 0);
  const rows = events.shown.slice(
    first,
    first + Math.ceil(list.clientHeight / ROW) + 2 * SPARE_ROWS,
  );
  events.drawn = new Map(
    rows.map((row, offset) => [row, events.drawn.get(row) ?? rowView(row, first + offset)]),
  );
  for (const [row, node] of events.drawn) node.ariaSelected = row === events.selected;
  arrange(
    byId("list-rows"),
    rows.length ? [...events.drawn.values()] : [el("p.empty", "No event matches.")],
  );
  if (rows.includes(events.selected))
    list.setAttribute("aria-activedescendant", `row-${events.selected.index}`);
  else list.removeAttribute("aria-activedescendant");
}

/** An event with what belongs to it: a call's result, an Ask's answers, an answer's Ask. */
function detailView(row) {
  const related = [row.answers, resultOf(row)?.index, ...(row.answeredBy ?? [])].filter(
    (index) => index != null,
  );
  return el(
    "div.flow",
    [row, ...related.map((index) => store.rows[index])].map((each) =>
      documentView(each, events.pattern),
    ),
    row.kind === "call" &&
      !resultOf(row) &&
      el("p.muted", "The trace holds no result for this call."),
  );
}

function drawEvents() {
  const { selected, pattern, agent } = events;
  const names = [...store.lanes.keys()];
  panel("agent-filter", names, () => ["All agents", ...names].map((name) => el("option", name)));
  byId("agent-filter").selectedIndex = names.indexOf(agent) + 1;
  panel("detail", [selected, pattern?.source], () =>
    selected ? detailView(selected) : el("p.muted", "Pick an event to read it in full."),
  );
  drawList();
}

/** Takes in new rows. A list that was at its end stays there. */
function growEvents({ follow }) {
  const list = byId("list");
  const atEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - ROW;
  sift();
  if (follow && atEnd) list.scrollTop = list.scrollHeight;
  drawEvents();
}

function setUpEvents() {
  const [list, search] = [byId("list"), byId("search")];
  const page = () => Math.floor(list.clientHeight / ROW) - 1;
  list.style.setProperty("--row", `${ROW}px`);
  list.addEventListener("scroll", drawList);
  new ResizeObserver(drawList).observe(list);
  // On the press, because a live run may replace the row before the release.
  list.addEventListener("mousedown", ({ target }) => {
    const row = store.rows[target.closest(".row")?.dataset.index];
    if (!row) return;
    list.focus({ preventScroll: true });
    selectRow(row);
  });
  onKeys(list, {
    ArrowDown: () => stepSelection(1),
    ArrowUp: () => stepSelection(-1),
    PageDown: () => stepSelection(page()),
    PageUp: () => stepSelection(-page()),
    End: () => stepSelection(Infinity),
    Home: () => stepSelection(-Infinity),
    Enter: () => byId("detail").focus(),
  });
  onKeys(byId("detail"), { Escape: () => list.focus() });

  const runSearch = () => filterEvents({ pattern: searchPattern(search.value) });
  search.addEventListener("input", oncePerFrame(runSearch));
  onKeys(search, {
    Enter: () => {
      runSearch();
      list.focus();
      if (events.shown.length) selectRow(events.shown[0]);
    },
  });
  byId("agent-filter").addEventListener("change", ({ target }) =>
    filterEvents({ agent: store.state.agents[target.selectedIndex - 1]?.name ?? null }),
  );

  const inList = (action) => () => {
    list.focus();
    action();
  };
  const shortcuts = {
    "/": () => search.focus(),
    j: inList(() => stepSelection(1)),
    k: inList(() => stepSelection(-1)),
    e: inList(selectNextProblem),
  };
  onKeys(document, shortcuts, ({ target }) => !target.matches("input, textarea, select"));
}
