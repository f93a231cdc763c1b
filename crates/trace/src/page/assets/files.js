// The changed files, each with its findings, who was sent it, and its diff. A trace holds a diff
// only in the reviewers' prompts, so a file's lines are put together from those.

/**
 * A file has what the `change` event says of it, and:
 * - `findings`: those in it, as `state.findings` lists them;
 * - `sends`: `{agent, part, start, end, nth, prompt, answer}` for each part that has lines of it.
 *   `part` is its number if the reviewer has several, and `nth` the file's place in it;
 * - `covered`: the ranges of its changed lines that are covered, or null if none is missing.
 */
const changed = { files: [], byPath: new Map(), fingerprint: null };

function indexChange({ change, findings }) {
  const event = store.rows[change?.row]?.change;
  const fingerprint = JSON.stringify([event?.hash, change, findings]);
  if (changed.fingerprint === fingerprint) return;

  const files = (event?.files ?? []).map((file) => {
    return { added: 0, removed: 0, ...file, findings: [], sends: [], covered: null };
  });
  const byPath = new Map(files.map((file) => [file.path, file]));
  for (const finding of findings.listed) byPath.get(finding.claims[0].file)?.findings.push(finding);
  for (const [index, ranges] of change?.coverage?.uncovered ?? []) files[index].covered = ranges;
  const parts = (event?.parts ?? []).map((part, place) => ({ ...part, ...change.parts[place] }));
  for (const own of Map.groupBy(parts, ({ agent }) => agent).values()) {
    for (const [place, { agent, spans, prompt, answer }] of own.entries()) {
      const part = own.length > 1 ? place + 1 : null;
      for (const [nth, { file, start, end }] of spans.entries())
        files[file]?.sends.push({ agent, part, start, end, nth, prompt, answer });
    }
  }
  Object.assign(changed, { files, byPath, fingerprint });
}

const changedLines = (file) => file.added + file.removed;
const isCovered = ({ covered }, line) =>
  !covered || covered.some(([start, end]) => start <= line && line < end);

const HAS_CHANGED_LINE = /^(?:\d+ \+| +-)/m;
const CONTINUATION = /^\[continued at byte (\d+)\] /;

/** What a prompt holds of one file. Only the files with a changed line are counted by `nth`. */
function sentText({ prompt, nth }) {
  const row = store.rows[prompt];
  if (!row) return undefined;
  row.diffs ??= row.parts.filter(
    ({ form, text }) => form === "hunks" && HAS_CHANGED_LINE.test(text),
  );
  return row.diffs[nth];
}

/** Such as `run.sh (modified, mode 100644 to 100755)`. No send lists a file with no changed line. */
function sentTitle(file) {
  const inPrompt = ({ prompt }) => store.rows[prompt]?.parts ?? [];
  const titled = file.sends.length
    ? file.sends.map(sentText)
    : store.state.change.parts.flatMap(inPrompt);
  return titled.find((part) => part?.label?.startsWith(`${file.path} (`))?.label;
}

/**
 * The lines of one send. Each gains `index`, its own among the file's changed lines or else that of
 * the next one, and `order`, which is the same in every prompt that has the line.
 */
function sentLines(send) {
  const lines = parseHunks(sentText(send)?.text);
  // A very long line comes in pieces. Counting them first keeps code from passing for one.
  let pieces = lines.filter(isChanged).length - (send.end - send.start);
  let [next, before] = [send.start, null];
  for (const line of lines) {
    const byte = Number(CONTINUATION.exec(line.text)?.[1] ?? 0);
    if (!line.sign) {
      line.index = before?.index ?? next;
      line.order = (before?.order ?? [next, 0, 0]).with(2, Number.MAX_SAFE_INTEGER);
    } else if (isChanged(line)) {
      const goesOn = byte > 0 && before?.sign === line.sign && before.number === line.number;
      line.index = goesOn && pieces-- > 0 ? before.index : next++;
      line.order = [line.index, Number.MAX_SAFE_INTEGER, byte];
    } else {
      line.index = next;
      line.order = [next, line.number, byte];
    }
    before = line;
  }
  return lines;
}

/** Every line of the file that some reviewer was sent, once and in order. */
function linesOf(file) {
  const byOrder = ({ order: a }, { order: b }) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
  file.lines ??= file.sends
    .flatMap(sentLines)
    .sort(byOrder)
    .filter((line, place, all) => place === 0 || byOrder(all[place - 1], line) !== 0);
  return file.lines;
}

/** The first and the last place in `linesOf(file)` of a finding's code, if it is there. */
function placesOf(file, { line, end_line, deleted, outdated, code = "" }) {
  if (line == null || outdated) return null;
  const [lines, last] = [linesOf(file), end_line ?? line];
  if (deleted) return placesAmongRemoved(lines, line, last, code);
  const isWithin = ({ number }) => number >= line && number <= last;
  const first = lines.findIndex(isWithin);
  return first < 0 ? null : [first, lines.findLastIndex(isWithin)];
}

/** Removed lines are sent with no number, so the code is found by its text, nearest to `line`. */
function placesAmongRemoved(lines, line, last, code) {
  const opening = code.split("\n")[0].trim();
  let [lastNumber, shift, best] = [0, 0, null];
  for (const [place, { number, sign, text }] of lines.entries()) {
    lastNumber = number ?? lastNumber;
    shift += { "-": 1, "+": -1 }[sign] ?? 0;
    if (sign !== "-" || text.trim() !== opening) continue;
    const distance = Math.abs(lastNumber + shift - line);
    if (!best || distance < best.distance) best = { place, distance };
  }
  return best && [best.place, Math.min(best.place + last - line, lines.length - 1)];
}
