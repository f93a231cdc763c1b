export function pageCount(items, perPage) {
  if (!(perPage > 0)) throw new RangeError("perPage must be above 0");
  return Math.floor(items / perPage);
}
