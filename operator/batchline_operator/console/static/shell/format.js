// Formats durations, numbers and sizes.

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  for (const [size, unit, partSize, part] of /** @type {const} */ ([[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]])) {
    if (seconds >= size) return `${Math.floor(seconds / size)}${unit} ${Math.floor((seconds % size) / partSize)}${part}`;
  }
  return `${seconds}s`;
}

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return power ? `${(size / 1000 ** power).toFixed(1)} ${"kMG"[power - 1]}B` : `${size} B`;
}
