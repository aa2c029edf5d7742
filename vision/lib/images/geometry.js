// Boxes, and how a picture is scaled or cut to fit a budget. Arithmetic only.

import { heldInside } from '../measure/boxes.js'

export const MAX_TILES = 12
const TILE_OVERLAP = 100 // so that a line of text is whole in at least one tile
const SMALLEST_READABLE_SCALE = 0.6
const WIDEST_UNCUT_RATIO = 2
export const ENLARGED_SIDE = 1024
const MOST_ENLARGEMENT = 8

/** @param {Source} source @returns {Part} */
export function wholePart(source) {
  return { source, box: [0, 0, source.width, source.height] }
}

/** @param {Source} source @param {Box} zoomed in its named pixels @returns {Part} */
export function zoomedPart(source, zoomed) {
  return { source, zoomed, box: heldInside(rescaled(zoomed, detailOf(source)), source) }
}

/** @param {Source} source @param {Box} box in its own pixels */
export function namedBox(source, box) {
  return heldInside(rescaled(box, 1 / detailOf(source)), source.named)
}

/** @param {Source} source @returns {number} its own pixels to one of its named ones, by the long side's finer ratio */
export function detailOf({ width, height, named }) {
  return Math.max(width, height) / Math.max(named.width, named.height)
}

/** @param {Box} box @param {number} factor @returns {Box} */
export function rescaled([x, y, width, height], factor) {
  const [left, top, right, bottom] = [x, y, x + width, y + height].map((edge) => Math.round(edge * factor))
  return [left, top, Math.max(1, right - left), Math.max(1, bottom - top)]
}

/** @param {Box} box @param {Size} size @returns {Box | undefined} nothing if the box lies wholly outside */
export function clipped([x, y, width, height], size) {
  const [left, top] = [Math.max(0, x), Math.max(0, y)]
  const [right, bottom] = [Math.min(size.width, x + width), Math.min(size.height, y + height)]
  return right > left && bottom > top ? [left, top, right - left, bottom - top] : undefined
}

/** @param {Size} size @returns {number} a whole factor, which keeps edges crisp */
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
const longSide = ({ size }) => Math.max(size.width, size.height)

/** @param {Size} wanted @param {Budget['fits']} fits @param {number} count of tiles */
function largest(wanted, fits, count) {
  // Binary search, since a budget only answers yes or no.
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
