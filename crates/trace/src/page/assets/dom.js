// Building blocks. The scripts of this folder are joined into one module, in the order that
// ../html.rs lists them. Trace text enters the page only as text nodes, made here.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** Control characters and bidirectional overrides would make text read as what it is not. */
// eslint-disable-next-line no-control-regex
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function printable(text) {
  const escape = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return String(text).replaceAll("\r\n", "\n").replace(UNPRINTABLE, escape);
}

/** Replaces a node's children. Lists are flattened, and false, null and undefined left out. */
function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child != null && child !== false) fragment.append(printable(child));
  }
  node.replaceChildren(fragment);
  return node;
}

/** `el("a.quiet", {href, onclick, style: {"--hue": 30}}, children)`; the attributes are optional. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style")
      for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else node.setAttribute(name, printable(value));
  }
  return fill(node, children);
}

/** Makes `nodes` the children of `parent`, and does not touch those that already are. */
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  for (const [place, node] of nodes.entries()) {
    if (parent.children[place] !== node) parent.insertBefore(node, parent.children[place]);
  }
}

const keptIn = new Map();

/** Gives `parent` a child for each item. One whose key is unchanged keeps its element as it is. */
function keep(parent, items, keyOf, view) {
  const before = keptIn.get(parent);
  const entry = (item, place) => [keyOf(item), before?.get(keyOf(item)) ?? view(item, place)];
  const kept = new Map(items.map(entry));
  keptIn.set(parent, kept);
  arrange(parent, [...kept.values()]);
  return kept;
}

/** Scrolls `frame`, and each box between it and `node`, to show `node`. The page stays still. */
function scrollWithin(frame, node) {
  for (let box = node?.parentElement; frame.contains(box); box = box.parentElement) {
    const [outer, inner] = [box, node].map((each) => each.getBoundingClientRect());
    const depth = inner.top - outer.top;
    const isTooLow = inner.bottom > outer.bottom && depth > box.clientHeight / 2;
    if (depth < 0 || isTooLow) box.scrollTop += depth - box.clientHeight / 3;
  }
}

/** Reads or writes the browser's storage, which a browser may refuse to a file or a frame. */
function withStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

const button = (style, label, onclick) => el(`button${style}`, { type: "button", onclick }, label);
const commandView = (command) => el("code.command", command);
const flagView = (...words) => el("p.flag", "▲ ", words);
const badge = (text, tone) => el("span.badge", { "data-tone": tone ?? "" }, text);
const meter = (share) => el("div.meter", { style: { "--share": clamp(share || 0, 0, 1) } });

/** What the reader has unfolded, by key, so that it stays so when a live run redraws it. */
const unfolded = new Map();

/** A `<details>` whose body is built only once it is opened. Only the reader closes it again. */
function foldable(selector, key, summary, body, openAtFirst = false) {
  const head = el("summary", { "data-key": key }, summary);
  const node = el(selector, head);
  const build = () => node.childElementCount === 1 && node.append(body());
  head.addEventListener("click", () => {
    unfolded.set(key, !node.open);
    build();
  });
  node.open = unfolded.get(key) ?? openAtFirst;
  if (node.open) {
    unfolded.set(key, true);
    build();
  }
  return node;
}

const drawnFrom = new Map();

function forgetPanels() {
  for (const memory of [drawnFrom, keptIn, unfolded]) memory.clear();
}

/**
 * Redraws a panel if `data` has changed, and hides it when `draw` gives nothing. Focus and scroll
 * positions are carried over between elements of the same `data-key`.
 */
function panel(id, data, draw) {
  const node = byId(id);
  const fingerprint = JSON.stringify(data);
  if (drawnFrom.get(node) === fingerprint) return;
  drawnFrom.set(node, fingerprint);

  const keyed = () => [...node.querySelectorAll("[data-key]")];
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolled = new Map(
    keyed().map((old) => [old.dataset.key, [old.scrollLeft, old.scrollTop]]),
  );
  node.hidden = !fill(node, draw()).hasChildNodes();
  for (const fresh of keyed()) {
    const [left, top] = scrolled.get(fresh.dataset.key) ?? [];
    if (left || top) fresh.scrollTo(left, top);
    if (fresh.dataset.key === focused) fresh.focus({ preventScroll: true });
  }
}

/** Wraps `work` so that any number of calls within a frame run it once. */
function oncePerFrame(work) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      work();
    });
  };
}

/** The first of `length` places at which `reached` holds, or `length`. */
function firstWhere(length, reached) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Runs `actions[key]` for a key pressed on `target`, and leaves the browser its own shortcuts. */
function onKeys(target, actions, applies = () => true) {
  target.addEventListener("keydown", (press) => {
    if (press.ctrlKey || press.metaKey || press.altKey || !applies(press)) return;
    if (!Object.hasOwn(actions, press.key)) return;
    press.preventDefault();
    actions[press.key]();
  });
}
