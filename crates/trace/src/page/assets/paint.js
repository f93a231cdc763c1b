// Paints the lanes. A mark that would land on a pixel already painted is left out, so a frame
// costs about the same however many events are in view.

const LANE = 28;
const AXIS = 24;
/** The room beside the first and the last event. */
const MARGIN = 16;
const TIME_STEPS = [
  1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4, 3e5, 6e5, 9e5, 18e5, 36e5, 72e5, 216e5,
];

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

/** What there is to paint, in order. It is worked out when rows arrive, and not for each frame. */
function shapesOf(rows, positions) {
  const shapes = {
    bars: [],
    arrows: [],
    marks: new Map(Object.keys(MARKS).map((name) => [name, []])),
  };
  for (const row of rows) {
    const [lane, at] = [store.lanes.get(row.agent), positions[row.index]];
    if (lane == null) continue;
    if (row.kind === "init" || row.kind === "check")
      shapes.bars.push({ lane, at, until: positions[row.closedBy ?? rows.length - 1] });
    for (const name of row.to ?? []) {
      const to = store.lanes.get(name) ?? lane;
      if (to !== lane) shapes.arrows.push({ lane, at, to, row });
    }
    shapes.marks.get(markOf(row))?.push({ lane, at });
  }
  return shapes;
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
  tick: { room: 4, paint: (pen, x, y, ink, own) => box(pen, own, Math.round(x), y, 2, 10) },
  dot: { room: 9, paint: (pen, x, y, ink, own) => disc(pen, own, x, y, 3.5) },
  go: { room: 12, paint: (pen, x, y, ink) => disc(pen, ink.good, x, y, 5) },
  diamond: {
    room: 12,
    paint: (pen, x, y, ink) =>
      polygon(pen, ink.announce, [
        [x, y - 6],
        [x + 6, y],
        [x, y + 6],
        [x - 6, y],
      ]),
  },
  problem: {
    room: 12,
    paint: (pen, x, y, ink) =>
      polygon(pen, ink.warn, [
        [x, y - 6],
        [x + 6, y + 5],
        [x - 6, y + 5],
      ]),
  },
  stop: { room: 12, paint: (pen, x, y, ink) => box(pen, ink.bad, x, y, 10, 10) },
};

/**
 * `scene` has the canvas's `width` and `height`, how far the lanes are scrolled (`top`), the `ink`,
 * the `view` along the axis, whether that is `timed`, `x(position)`, and the `shapes`.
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
function paintWakeUps(pen, { shapes, width, ink, x }) {
  const paintedTo = [];
  pen.globalAlpha = 0.2;
  for (const { lane, at, until } of shapes.bars) {
    const start = Math.max(x(at), paintedTo[lane] ?? -MARGIN);
    const end = Math.min(x(until), width + MARGIN);
    if (end < start) continue;
    paintedTo[lane] = Math.max(end, start + 2);
    pen.fillStyle = ink.lanes[lane];
    if (end - start < 8) {
      pen.fillRect(start, laneMiddle(lane) - 8, paintedTo[lane] - start, 16);
    } else {
      pen.beginPath();
      pen.roundRect(start, laneMiddle(lane) - 8, end - start, 16, 4);
      pen.fill();
    }
  }
  pen.globalAlpha = 1;
}

/** Those of `shapes` that are in view, and at least `room` pixels from the last with the same key. */
function spaced(shapes, room, keyOf, { width, x }) {
  const [kept, latest] = [[], new Map()];
  const first = firstWhere(shapes.length, (place) => x(shapes[place].at) >= -MARGIN);
  for (let place = first; place < shapes.length; place++) {
    const shape = shapes[place];
    const at = x(shape.at);
    if (at > width + MARGIN) break;
    if (at - (latest.get(keyOf(shape)) ?? -Infinity) < room) continue;
    latest.set(keyOf(shape), at);
    kept.push(shape);
  }
  return kept;
}

/** Too many to tell apart become faint lines, which show only where the talk was. */
function paintArrows(pen, scene) {
  const { shapes, width, ink, x } = scene;
  const arrows = spaced(shapes.arrows, 4, ({ lane, to }) => lane * store.lanes.size + to, scene);
  const crowded = new Set(arrows.map(({ at }) => x(at) >> 1)).size > width / 8;
  pen.globalAlpha = crowded ? 0.1 : 1;
  for (const { row, at, lane, to } of crowded ? spaced(arrows, 4, ({ to }) => to, scene) : arrows) {
    const colour = row.kind === "ask" ? ink.ask : (ink[row.tone] ?? ink.answer);
    const way = Math.sign(to - lane);
    const [middle, tail, tip] = [
      Math.round(x(at)) + 0.5,
      laneMiddle(lane),
      laneMiddle(to) - way * 5,
    ];
    if (crowded) {
      box(pen, ink.answer, middle, (tail + tip) / 2, 1, tip - tail);
      continue;
    }
    pen.strokeStyle = colour;
    pen.setLineDash(row.kind === "ask" ? [] : [3, 3]);
    pen.beginPath();
    pen.moveTo(middle, tail);
    pen.lineTo(middle, tip - way * 5);
    pen.stroke();
    polygon(pen, colour, [
      [middle, tip],
      [middle - 3.5, tip - way * 7],
      [middle + 3.5, tip - way * 7],
    ]);
  }
  pen.globalAlpha = 1;
}

function paintMarks(pen, scene) {
  const { shapes, ink, x } = scene;
  for (const [name, marks] of shapes.marks) {
    const { room, paint } = MARKS[name];
    for (const { at, lane } of spaced(marks, room, (mark) => mark.lane, scene)) {
      paint(pen, x(at), laneMiddle(lane), ink, ink.lanes[lane]);
    }
  }
}
