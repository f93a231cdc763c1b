// A lane for each agent, between its name and its spend: the axis, zooming, panning and pointing.

const lanes = {
  /** "time" or "order" once the reader has chosen. */
  axis: null,
  timed: false,
  /** Each row's place along the axis, which never runs backwards. */
  positions: [],
  shapes: shapesOf([], []),
  /** `{from, to}` when zoomed in; otherwise the whole run is in view, however it grows. */
  zoomed: null,
};

const axisEnd = () => Math.max(lanes.positions.at(-1) ?? 0, 1);
const laneView = () => lanes.zoomed ?? { from: 0, to: axisEnd() };
const plotWidth = () => Math.max(byId("plot").clientWidth - 2 * MARGIN, 1);

function positionAt(clientX) {
  const { from, to } = laneView();
  const share = (clientX - byId("plot").getBoundingClientRect().left - MARGIN) / plotWidth();
  return from + share * (to - from);
}

/** Time is the axis unless events lack it, come in one instant, or one wait would take up most of it. */
function placeRows() {
  const { rows } = store;
  const times = [];
  let [longestWait, untimed] = [0, 0];
  for (const row of rows) {
    const before = times.at(-1) ?? 0;
    times.push(Math.max(before, row.at ?? 0));
    longestWait = Math.max(longestWait, times.at(-1) - before);
    if (row.at == null) untimed++;
  }
  const span = times.at(-1) ?? 0;
  const suitsTime = untimed === 0 && span >= 1000 && longestWait < span / 2;
  // Under a reader who has zoomed in, the axis stays as it is.
  if (!lanes.zoomed) lanes.timed = span > 0 && (lanes.axis ? lanes.axis === "time" : suitsTime);
  lanes.positions = lanes.timed ? times : rows.map((row) => row.index);
  lanes.shapes = shapesOf(rows, lanes.positions);
  for (const button of byId("axis").children) {
    button.ariaPressed = (button.value === "time") === lanes.timed;
    button.disabled = span === 0;
  }
}

function setLaneView(from, span) {
  const end = axisEnd();
  const start = clamp(from, 0, end - span);
  lanes.zoomed = span < end ? { from: start, to: start + span } : null;
  repaintLanes();
}

function zoomLanes(factor, around) {
  const { from, to } = laneView();
  const selected = lanes.positions[events.selected?.index];
  const centre = around ?? (selected >= from && selected <= to ? selected : (from + to) / 2);
  const span = Math.max((to - from) / factor, 8);
  setLaneView(centre - ((centre - from) / (to - from)) * span, span);
}

function panLanes(share) {
  const { from, to } = laneView();
  setLaneView(from + share * (to - from), to - from);
}

function revealInLanes(row) {
  const { from, to } = laneView();
  const position = lanes.positions[row.index];
  if (position < from || position > to) setLaneView(position - (to - from) / 2, to - from);
  const [frame, lane] = [byId("lanes"), store.lanes.get(row.agent)];
  if (lane != null)
    frame.scrollTop = clamp(
      frame.scrollTop,
      AXIS + (lane + 1) * LANE - frame.clientHeight,
      lane * LANE,
    );
  placeCursor();
}

function laneScale() {
  const { from, to } = laneView();
  const scale = plotWidth() / (to - from);
  return (position) => MARGIN + (position - from) * scale;
}

function placeCursor() {
  const cursor = byId("cursor");
  cursor.hidden = !events.selected;
  if (events.selected)
    cursor.style.left = `${laneScale()(lanes.positions[events.selected.index])}px`;
}

/** The canvas takes its colours from the elements around it, so the style sheet alone sets the theme. */
function readInk() {
  const colour = (node) => getComputedStyle(node).color;
  const legend = [...byId("legend").querySelectorAll("i")].map((node) => [
    node.dataset.ink,
    colour(node),
  ]);
  const { borderTopColor, fontFamily } = getComputedStyle(byId("canvas"));
  const own = [...byId("lane-names").children].map(colour);
  return {
    ...Object.fromEntries(legend),
    line: borderTopColor,
    font: `11px ${fontFamily}`,
    lanes: own,
  };
}

const repaintLanes = oncePerFrame(() => {
  const canvas = byId("canvas");
  const { clientWidth: width, clientHeight: height } = canvas;
  if (width === 0) return;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const { shapes, timed } = lanes;
  const frame = { width, height, top: byId("lanes").scrollTop, ink: readInk() };
  paintLanes(pen, { ...frame, view: laneView(), shapes, timed, x: laneScale() });
  placeCursor();
});

/** The marked row nearest to the pointer, in the lane under it. */
function rowUnder({ clientX, clientY }) {
  const y = clientY - byId("plot").getBoundingClientRect().top + byId("lanes").scrollTop;
  const name = store.state?.agents[Math.floor((y - AXIS) / LANE)]?.name;
  const position = positionAt(clientX);
  const firstFrom = (least) =>
    firstWhere(lanes.positions.length, (index) => lanes.positions[index] >= least);
  const inLane = (row) => markOf(row) && (row.agent === name || row.to?.includes(name));
  const distance = (row) => Math.abs(lanes.positions[row.index] - position);
  const near = store.rows
    .slice(firstFrom(positionAt(clientX - 8)), firstFrom(positionAt(clientX + 8)))
    .filter(inLane);
  return near.reduce((best, row) => (distance(row) <= distance(best) ? row : best), near[0]);
}

function showTooltip(pointer) {
  const row = rowUnder(pointer);
  const tooltip = byId("tooltip");
  tooltip.hidden = !row;
  if (!row) return;
  fill(
    tooltip,
    el(
      "div.heading",
      agentName(row.agent),
      el("b", row.label),
      row.status && badge(row.status, row.tone),
    ),
    row.text,
  );
  tooltip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${pointer.clientY + 16}px`;
}

function drawLanes({ agents, change }) {
  const parts = Map.groupBy(change?.parts ?? [], (part) => part.agent);
  const partsOf = (name) => parts.get(name)?.length ?? 0;
  const nameView = ({ name, about }) => {
    const pressed = events.agent === name;
    const onclick = () => filterEvents({ agent: pressed ? null : name });
    const attributes = {
      type: "button",
      title: about,
      style: hueOf(name),
      "data-key": name,
      "aria-pressed": pressed,
      onclick,
    };
    return el(
      "button.hued",
      attributes,
      el("span.agent.clip", name),
      partsOf(name) > 1 && el("small", plural(partsOf(name), "part")),
    );
  };
  const dearest = agents.reduce((most, agent) => Math.max(most, agent.cost_usd ?? 0), 0);
  const spendView = ({ name, turns, tokens, cost_usd }) => {
    const cells = turns ? [count(turns), compact(tokens), dollars(cost_usd)] : ["", "", "–"];
    const share = turns > 0 && cost_usd != null && meter(cost_usd / dearest);
    return el(
      "div.hued",
      { style: hueOf(name) },
      cells.map((cell) => el("span", cell)),
      share,
    );
  };
  const heads = () =>
    el(
      "div",
      ["Turns", "Tokens", "Cost"].map((head) => el("span", head)),
    );
  const names = agents.map(({ name, about }) => [name, about, partsOf(name)]);
  panel("lane-names", [names, events.agent], () => agents.map(nameView));
  panel("lane-spend", agents, () => [heads(), agents.map(spendView)]);
  placeRows();
  repaintLanes();
}

function setUpLanes() {
  const [frame, plot] = [byId("lanes"), byId("plot")];
  frame.style.setProperty("--lane", `${LANE}px`);
  frame.style.setProperty("--axis", `${AXIS}px`);
  frame.addEventListener("scroll", repaintLanes);
  new ResizeObserver(repaintLanes).observe(plot);

  const zoomIn = () => zoomLanes(2);
  const keys = {
    "+": zoomIn,
    "=": zoomIn,
    "-": () => zoomLanes(0.5),
    0: () => setLaneView(0, Infinity),
    ArrowLeft: () => panLanes(-0.2),
    ArrowRight: () => panLanes(0.2),
  };
  onKeys(plot, keys);
  byId("zoom").addEventListener("click", ({ target }) => keys[target.value]?.());
  byId("axis").addEventListener("click", ({ target }) => {
    if (!target.value) return;
    Object.assign(lanes, { axis: target.value, zoomed: null });
    placeRows();
    repaintLanes();
  });

  // A plain wheel still scrolls the page. A pinch on a trackpad arrives as Ctrl and the wheel.
  const onWheel = (wheel) => {
    if (wheel.ctrlKey || wheel.metaKey)
      zoomLanes(Math.exp(clamp(-wheel.deltaY, -50, 50) / 100), positionAt(wheel.clientX));
    else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) panLanes(wheel.deltaX / plotWidth());
    else return;
    wheel.preventDefault();
  };
  plot.addEventListener("wheel", onWheel, { passive: false });

  let drag = null;
  plot.addEventListener("pointerdown", ({ clientX, pointerId }) => {
    drag = { x: clientX, moved: false };
    plot.setPointerCapture(pointerId);
  });
  plot.addEventListener("pointermove", (pointer) => {
    if (!drag) return showTooltip(pointer);
    if (!drag.moved && Math.abs(pointer.clientX - drag.x) < 4) return;
    panLanes((drag.x - pointer.clientX) / plotWidth());
    drag = { x: pointer.clientX, moved: true };
  });
  plot.addEventListener("pointerup", (pointer) => {
    const row = drag && !drag.moved && rowUnder(pointer);
    if (row) selectRow(row);
  });
  plot.addEventListener("lostpointercapture", () => (drag = null));
  plot.addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
}
