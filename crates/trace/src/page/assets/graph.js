// The task graph: a column for each depth, and under it the picked task's reports and diffs.

const NODE = { width: 232, height: 58, across: 44, down: 12 };
const TASK_TONES = {
  running: "busy",
  unfinished: "warn",
  proposed: "warn",
  completed: "good",
  blocked: "bad",
};

/** Where each task goes, by id: one column to the right of the last thing it depends on. */
function placeTasks(tasks) {
  const nodes = new Map(tasks.map((task) => [task.id, { depth: 0, waits: 0, dependants: [] }]));
  for (const { id, depends_on = [] } of tasks) {
    for (const needed of depends_on.filter((other) => nodes.has(other))) {
      nodes.get(needed).dependants.push(nodes.get(id));
      nodes.get(id).waits++;
    }
  }
  const ready = [...nodes.values()].filter((node) => node.waits === 0);
  for (const node of ready) {
    for (const dependant of node.dependants) {
      dependant.depth = Math.max(dependant.depth, node.depth + 1);
      if (--dependant.waits === 0) ready.push(dependant);
    }
  }
  const filled = [];
  for (const node of nodes.values()) {
    const place = filled[node.depth] ?? 0;
    filled[node.depth] = place + 1;
    node.x = node.depth * (NODE.width + NODE.across);
    node.y = place * (NODE.height + NODE.down);
  }
  return nodes;
}

/** An edge that skips a column runs in the gap under the boxes, so that it cannot seem to end at one. */
function edgePath(from, to) {
  const [x1, y1] = [from.x + NODE.width, from.y + NODE.height / 2];
  const [x2, y2] = [to.x, to.y + NODE.height / 2];
  const bend = (xa, ya, xb, yb) => `C${(xa + xb) / 2} ${ya} ${(xa + xb) / 2} ${yb} ${xb} ${yb}`;
  const gap = from.y + NODE.height + NODE.down / 2;
  const route =
    to.depth - from.depth > 1
      ? `${bend(x1, y1, x1 + NODE.across, gap)}H${x2 - NODE.across}${bend(x2 - NODE.across, gap, x2, y2)}`
      : bend(x1, y1, x2, y2);
  return `M${x1} ${y1}${route}m-5 -4l5 4l-5 4`;
}

function edgesView(nodes) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const path = create("path");
  path.setAttribute(
    "d",
    nodes.flatMap((node) => node.dependants.map((to) => edgePath(node, to))).join(""),
  );
  return fill(create("svg"), path);
}

function taskView(task, { x, y }, alive) {
  const { id, title, owner, forced, depends_on = [] } = task;
  const state = task.state === "running" && !alive ? "unfinished" : task.state;
  const attributes = {
    type: "button",
    title: depends_on.length ? `${title}\nAfter ${depends_on.join(", ")}` : title,
    "data-key": `task-${id}`,
    "data-tone": TASK_TONES[state] ?? "",
    "aria-pressed": picked.task === id,
    style: { left: `${x}px`, top: `${y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` },
    onclick: () => pick("task", picked.task === id ? null : id),
  };
  const standing = badge(forced ? `${state} (forced)` : state, TASK_TONES[state]);
  return el(
    "button.task",
    attributes,
    el("span.clip", el("span.muted", `${id} `), title),
    el("span.heading", agentName(owner), el("span.push"), standing),
  );
}

function tasksView(tasks, alive) {
  const places = placeTasks(tasks);
  const nodes = [...places.values()];
  const farthest = (axis) => nodes.reduce((most, node) => Math.max(most, node[axis]), 0);
  const size = {
    width: `${farthest("x") + NODE.width}px`,
    height: `${farthest("y") + NODE.height + NODE.down}px`,
  };
  const completed = tasks.filter((task) => task.state === "completed").length;
  const open = tasks.find((task) => task.id === picked.task);
  return el(
    "div.flow",
    el(
      "div.heading",
      el("h2", "Tasks"),
      el("span.muted", `${count(completed)} of ${count(tasks.length)} completed`),
      el("span.push.small.muted", "Pick a task for its report and diff"),
    ),
    el(
      "div.graph-frame",
      { "data-key": "graph" },
      el(
        "div.graph",
        { style: size },
        edgesView(nodes),
        tasks.map((task) => taskView(task, places.get(task.id), alive)),
      ),
    ),
    open && [
      el("h2", `${open.id}: ${open.title}`),
      open.detail && el("p.prose", open.detail),
      open.rows.length
        ? documentsView(open.rows)
        : el("p.muted", "Nothing has been reported on it."),
    ],
  );
}
