// Numbers as people read them.

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

const count = (number) => WHOLE.format(number);
const compact = (number) => COMPACT.format(number);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** An unknown price is never shown as zero, nor a small one rounded to it. */
function dollars(usd) {
  if (usd == null) return "unknown";
  if (usd > 0 && usd < 0.0005) return "<$0.001";
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`;
}

function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const pair = (large, unit, small, subunit) =>
    `${large}${unit}${small ? ` ${small}${subunit}` : ""}`;
  if (minutes < 60) return pair(minutes, "m", seconds % 60, "s");
  return pair(Math.floor(minutes / 60), "h", minutes % 60, "m");
}

/** `m:ss`, or `h:mm:ss`, with `decimals` places of a second. */
function clock(ms, decimals = 0) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = Math.floor(ms / 60_000);
  const large = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`;
  const fraction = String(Math.floor(ms % 1000))
    .padStart(3, "0")
    .slice(0, decimals);
  return `${large}:${two((ms / 1000) % 60)}${decimals ? `.${fraction}` : ""}`;
}
