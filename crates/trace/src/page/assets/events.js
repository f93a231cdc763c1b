// The list of events and the one that is open.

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
  /** How many rows the search and the agent leave, of any kind. */
  matches: 0,
  /** The address of a link that leads to no event. */
  missing: null,
};

function searchPattern(words) {
  const literal = words.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return literal ? new RegExp(`(${literal})`, "i") : null;
}

function mentions(row, pattern) {
  if (!row) return false;
  if ([row.text, row.label, row.agent, row.status].some((text) => text && pattern.test(text)))
    return true;
  const isInPart = ({ label = "", text }) => pattern.test(text) || pattern.test(label);
  return row.parts?.some(isInPart) || mentions(resultOf(row), pattern);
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
  events.matches = found.length;
  const totals = Object.entries(FILTERS).map(([name, passes]) => [
    name,
    found.reduce((sum, row) => sum + passes(row), 0),
  ]);
  drawFilters("filters", totals, filter, (name) => filterEvents({ filter: name }));
  resetList(byId("list"), events.shown.length);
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
  if ("pattern" in change) scrollToMatch();
}

const scrollToRow = (row) => scrollToPlace(byId("list"), placeOf(row));
const scrollToMatch = () => scrollWithin(byId("detail"), byId("detail").querySelector("mark"));

/** Opens a row, and lifts whichever filters hide it. */
function selectRow(target, { link = true } = {}) {
  const row = listedRow(target);
  Object.assign(events, { selected: row, missing: null });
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
  scrollToMatch();
  if (link) showInAddress(anchorOf(row));
}

/** `missing` is the address of a link that leads to no event, if that is why. */
function selectNothing(missing = null) {
  Object.assign(events, { selected: null, missing });
  drawEvents();
  placeCursor();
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

function rowView(row) {
  const standing = resultOf(row)?.status ? resultOf(row) : row;
  return el(
    "div.row",
    { "data-group": row.group },
    el("span.number", row.seq),
    el("span.number", row.at != null && clock(row.at, row.at < 3_600_000 ? 1 : 0)),
    agentName(row.agent),
    el("span.label.clip", { "data-tone": row.problem ? row.tone : null }, row.label),
    el(
      "span.words.clip",
      row.part && el("span.muted", `part ${row.part} · `),
      row.to && el("span.muted", `→ ${recipients(row)}  `),
      marked(row.text, events.pattern),
    ),
    standing.status && badge(standing.status, standing.tone),
  );
}

function noMatchView() {
  const { matches, filter } = events;
  if (!matches) return "No event matches.";
  const showAll = () => filterEvents({ filter: "Everything" });
  return [`No match in ${filter}. `, button("", `Show ${count(matches)} in Everything`, showAll)];
}

const drawList = () =>
  drawListRows(byId("list"), events.shown, events.selected, rowView, noMatchView);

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
  const { selected, pattern, agent, missing } = events;
  const names = [...store.lanes.keys()];
  panel("agent-filter", names, () => ["All agents", ...names].map((name) => el("option", name)));
  byId("agent-filter").selectedIndex = names.indexOf(agent) + 1;
  panel("detail", [selected, pattern?.source, missing], () => {
    if (selected) return detailView(selected);
    if (missing) return flagView(`This trace has no event at ${missing}.`);
    return el("p.muted", "Pick an event to read it in full.");
  });
  drawList();
}

/** Takes in new rows. A list that was at its end stays there. */
function growEvents({ follow }) {
  const list = byId("list");
  const atEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - ROW;
  list.style.setProperty("--digits", String(store.rows.at(-1)?.seq).length);
  sift();
  if (follow && atEnd) list.scrollTop = list.scrollHeight;
  drawEvents();
}

function setUpEvents() {
  const [list, search] = [byId("list"), byId("search")];
  setUpList(list, {
    draw: drawList,
    pick: (place) => selectRow(events.shown[place]),
    step: stepSelection,
    pane: byId("detail"),
  });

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
