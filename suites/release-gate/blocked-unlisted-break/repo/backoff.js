export function delays({ attempts, baseSeconds = 1 }) {
  return Array.from({ length: attempts }, (_, n) => baseSeconds * 1000 * 2 ** n);
}
