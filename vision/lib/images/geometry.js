// Boxes, and how a picture is scaled or cut to fit a budget. Arithmetic only.

export const MAX_TILES = 12
const TILE_OVERLAP = 100 // so that a line of text is whole in at least one tile
const SMALLEST_READABLE_SCALE = 0.6
const WIDEST_UNCUT_RATIO = 2
export const ENLARGED_SIDE = 1024
const MOST_ENLARGEMENT = 8

/** @param {Size} size @returns {Box} */
export function whole({ width, height }) {
  return [0, 0, width, height]
}

/** @param {Size} size */
export function sizeText({ width, height }) {
  return `${width}x${height}`
}

/** @param {Box} box */
export function boxText(box) {
  return `[${box.join(', ')}]`
}

/** The same part of an image that is `factor` times as large. @param {Box} box @param {number} factor @returns {Box} */
export function rescaled([x, y, width, height], factor) {
  const [left, top] = [Math.round(x * factor), Math.round(y * factor)]
  const [right, bottom] = [Math.round((x + width) * factor), Math.round((y + height) * factor)]
  return [left, top, Math.max(1, right - left), Math.max(1, bottom - top)]
}

/** How many of a source's own pixels make one of its named ones. The short side would be too coarsely rounded. @param {Source} source */
export function detailOf({ width, height, named }) {
  return Math.max(width, height) / Math.max(named.width, named.height)
}

/** Nothing when the box lies wholly outside. @param {Box} box @param {Size} size @returns {Box | undefined} */
export function clipped([x, y, width, height], size) {
  const [left, top] = [Math.max(0, x), Math.max(0, y)]
  const [right, bottom] = [Math.min(size.width, x + width), Math.min(size.height, y + height)]
  return right > left && bottom > top ? [left, top, right - left, bottom - top] : undefined
}

/** A whole number, which keeps edges crisp. @param {Size} size */
export function enlargement({ width, height }, side = ENLARGED_SIDE) {
  return Math.max(1, Math.min(MOST_ENLARGEMENT, Math.floor(side / Math.max(width, height))))
}

/**
 * Scales where that stays readable, and otherwise cuts along the long side into as few tiles as will do.
 * @param {Size} wanted
 * @param {Budget['fits']} fits
 * @param {number} maxTiles
 * @returns {Layout}
 */
export function layout(wanted, fits, maxTiles) {
  const [short, long] = [Math.min(wanted.width, wanted.height), Math.max(wanted.width, wanted.height)]
  let best = largest(wanted, fits, 1)
  if (longSide(best) / long >= SMALLEST_READABLE_SCALE || long / short <= WIDEST_UNCUT_RATIO) return best
  // Any more, and the tiles would be thin strips.
  const most = Math.min(maxTiles, (WIDEST_UNCUT_RATIO * long) / short)
  for (let count = 2; count <= most && longSide(best) < long; count++) {
    const tried = largest(wanted, fits, count)
    if (longSide(tried) > longSide(best) * 1.01 || longSide(tried) === long) best = tried
  }
  return best
}

/** @param {Layout} layout */
function longSide({ size }) {
  return Math.max(size.width, size.height)
}

/** By bisection, since a budget can only be asked yes or no. @param {Size} wanted @param {Budget['fits']} fits @param {number} count */
function largest(wanted, fits, count) {
  let [fitting, tooLong] = [1, Math.max(wanted.width, wanted.height) + 1]
  while (tooLong - fitting > 1) {
    const span = Math.floor((fitting + tooLong) / 2)
    if (cut(wanted, span, count).tiles.every(fits)) fitting = span
    else tooLong = span
  }
  return cut(wanted, fitting, count)
}

/** @param {Size} wanted @param {number} span of the long side, once scaled @param {number} count @returns {Layout} */
function cut({ width, height }, span, count) {
  const scale = span / Math.max(width, height)
  const size = { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) }
  const overlap = Math.min(TILE_OVERLAP, Math.floor(span / count))
  const length = Math.ceil((span + (count - 1) * overlap) / count)
  const tiles = Array.from({ length: count }, (_, index) => {
    const at = Math.min(index * (length - overlap), span - length)
    return height > width ? { ...size, left: 0, top: at, height: length } : { ...size, left: at, top: 0, width: length }
  })
  return { size, tiles }
}
