// A file's diff as a reviewer is sent it: `12 +added`, `12  unchanged`, `   -removed`, under `@@`.

const DIFF_LINE = /^(?:(\d+) ([+ ])| +(-))(.*)$/s;
const SIGN_CLASSES = { "+": "added", "-": "removed", " ": "same" };

/**
 * The lines, as `{number, sign, text, heading}`. A hunk's first has its heading. A remark, such as
 * that the last line has no ending, has no sign.
 */
function parseHunks(text) {
  const lines = [];
  let heading;
  for (const raw of text ? text.split("\n") : []) {
    if (raw.startsWith("@@")) {
      heading = raw.slice(2).trim();
      continue;
    }
    const [, number, sign, minus, code = raw] = DIFF_LINE.exec(raw) ?? [];
    lines.push({ number: number && Number(number), sign: sign ?? minus, text: code, heading });
    heading = undefined;
  }
  return lines;
}

const isChanged = ({ sign }) => sign === "+" || sign === "-";

/** `gutter` is drawn before the number, and `states` are further classes. */
function lineView({ number, sign, text }, { pattern, gutter, states = [] } = {}) {
  return el(
    ["div.line", SIGN_CLASSES[sign] ?? "remark", ...states].join("."),
    gutter,
    el("span.number", number),
    el("span.sign", sign),
    el("span.code", marked(text, pattern)),
  );
}
