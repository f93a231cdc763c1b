// Paints the lanes. A mark that would land on a pixel already painted is left out, so a frame
// costs about the same however many events are in view.

const LANE = 32;
const AXIS = 24;
/** The room beside the first and the last event. */
const MARGIN = 16;
const TIME_STEPS = [1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4, 3e5, 6e5, 9e5, 18e5, 36e5, 72e5, 216e5];

const laneMiddle = (lane) => AXIS + lane * LANE + LANE / 2;

/** The shape that stands for a row in its lane, if any does. */
function markOf(row) {
  const isSpoken = row.group === "message" || row.group === "work";
  if (isSpoken && row.tone === "bad") return "stop";
  if (isProblem(row)) return row.kind === "result" ? null : "problem";
  if (row.kind === "announce") return "diamond";
  if (isSpoken) return row.tone === "good" ? "go" : "dot";
  return row.group === "tool" && row.kind === "call" ? "tick" : null;
}

function polygon(pen, colour, points) {
  pen.fillStyle = colour;
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.fill();
}

function disc(pen, colour, x, y, radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function box(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x - width / 2, y - height / 2, width, height);
}

/** From the bottom layer up. `room` is how near two of a kind may be, in pixels. */
const MARKS = {
  tick: { room: 3, paint: (pen, x, y, ink, own) => box(pen, own, Math.round(x), y, 2, 10) },
  dot: { room: 6, paint: (pen, x, y, ink, own) => disc(pen, own, x, y, 3.5) },
  go: { room: 8, paint: (pen, x, y, ink) => disc(pen, ink.good, x, y, 5) },
  diamond: { room: 8, paint: (pen, x, y, ink) => polygon(pen, ink.announce, [[x, y - 6], [x + 6, y], [x, y + 6], [x - 6, y]]) },
  problem: { room: 8, paint: (pen, x, y, ink) => polygon(pen, ink.warn, [[x, y - 6], [x + 6, y + 5], [x - 6, y + 5]]) },
  stop: { room: 8, paint: (pen, x, y, ink) => box(pen, ink.bad, x, y, 10, 10) },
};

/**
 * `scene` has the canvas's `width` and `height`, how far the lanes are scrolled (`top`), the `ink`,
 * the `view` along the axis, `x(position)`, each row's `positions`, and the rows `first` to `last`.
 */
function paintLanes(pen, scene) {
  pen.save();
  pen.beginPath();
  pen.rect(0, AXIS, scene.width, scene.height);
  pen.clip();
  pen.translate(0, -scene.top);
  pen.fillStyle = scene.ink.line;
  for (const lane of store.lanes.values()) pen.fillRect(0, AXIS + lane * LANE, scene.width, 1);
  paintWakeUps(pen, scene);
  paintArrows(pen, scene);
  paintMarks(pen, scene);
  pen.restore();
  paintAxis(pen, scene);
}

function paintAxis(pen, { view, timed, width, height, ink, x }) {
  const least = ((view.to - view.from) * 90) / width;
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  const round = [1, 2, 5, 10].map((times) => times * power).find((step) => step >= least);
  const step = (timed && least > 500 && TIME_STEPS.find((step) => step >= least)) || round;
  const decimals = clamp(3 - Math.floor(Math.log10(step)), 0, 3);
  pen.font = ink.font;
  pen.textAlign = "center";
  for (let at = Math.ceil(view.from / step) * step; at <= view.to; at += step) {
    const label = timed ? clock(at, decimals) : `#${store.rows[at]?.seq ?? ""}`;
    const half = pen.measureText(label).width / 2;
    pen.fillStyle = ink.answer;
    pen.fillText(label, clamp(x(at), half, width - half), 16);
    pen.globalCompositeOperation = "destination-over";
    box(pen, ink.line, Math.round(x(at)) + 0.5, AXIS + height / 2, 1, height);
    pen.globalCompositeOperation = "source-over";
  }
}

/** A bar for as long as an agent was awake or a check ran. */
function paintWakeUps(pen, { positions, last, width, ink, x }) {
  const paintedTo = [];
  pen.globalAlpha = 0.2;
  for (let index = 0; index < last; index++) {
    const row = store.rows[index];
    if (row.kind !== "init" && row.kind !== "check") continue;
    const lane = store.lanes.get(row.agent);
    const start = Math.max(x(positions[index]), paintedTo[lane] ?? -MARGIN);
    const end = Math.min(x(positions[row.closedBy ?? positions.length - 1]), width + MARGIN);
    if (lane == null || end < start) continue;
    paintedTo[lane] = Math.max(end, start + 2);
    pen.fillStyle = ink.lanes[lane];
    pen.beginPath();
    pen.roundRect(start, laneMiddle(lane) - 8, paintedTo[lane] - start, 16, end - start > 8 ? 4 : 0);
    pen.fill();
  }
  pen.globalAlpha = 1;
}

function paintArrows(pen, { positions, first, last, width, ink, x }) {
  const arrows = new Map();
  for (let index = first; index < last; index++) {
    const row = store.rows[index];
    const from = row.to && store.lanes.get(row.agent);
    if (from == null) continue;
    const at = Math.round(x(positions[index]));
    for (const name of row.to) {
      const to = store.lanes.get(name);
      const key = ((at >> 2) * store.lanes.size + from) * store.lanes.size + to;
      if (to != null && to !== from) arrows.set(key, { row, at, from, to });
    }
  }
  const crowded = arrows.size > width / 4;
  pen.globalAlpha = crowded ? 0.15 : 1;
  for (const { row, at, from, to } of arrows.values()) {
    const colour = row.kind === "ask" ? ink.ask : (ink[row.tone] ?? ink.answer);
    const way = Math.sign(to - from);
    const [middle, tip] = [at + 0.5, laneMiddle(to) - way * 5];
    pen.strokeStyle = colour;
    pen.setLineDash(row.kind === "ask" || crowded ? [] : [3, 3]);
    pen.beginPath();
    pen.moveTo(middle, laneMiddle(from));
    pen.lineTo(middle, tip - way * 5);
    pen.stroke();
    if (!crowded) polygon(pen, colour, [[middle, tip], [middle - 3.5, tip - way * 7], [middle + 3.5, tip - way * 7]]);
  }
  pen.globalAlpha = 1;
}

function paintMarks(pen, { positions, first, last, ink, x }) {
  const layers = new Map(Object.keys(MARKS).map((name) => [name, { marks: [], latest: [] }]));
  for (let index = first; index < last; index++) {
    const row = store.rows[index];
    const name = markOf(row);
    const lane = name && store.lanes.get(row.agent);
    if (lane == null) continue;
    const { marks, latest } = layers.get(name);
    const at = x(positions[index]);
    if (at - (latest[lane] ?? -Infinity) < MARKS[name].room) continue;
    latest[lane] = at;
    marks.push([at, lane]);
  }
  for (const [name, { marks }] of layers) {
    for (const [at, lane] of marks) MARKS[name].paint(pen, at, laneMiddle(lane), ink, ink.lanes[lane]);
  }
}
