// Boxes, and how a picture is scaled or cut to fit a budget. Arithmetic only.
// A source has its own pixels, and nominal ones: those of the size that the chat model was told.

import { heldInside, whole } from '../measure/boxes.js'

export const MAX_TILES = 12
const TILE_OVERLAP = 100 // so that a line of text is whole in at least one tile
const SMALLEST_READABLE_SCALE = 0.6
const WIDEST_UNCUT_RATIO = 2
export const ENLARGED_SIDE = 1024
const MAX_ENLARGEMENT = 8

/** @param {Source} source @returns {Part} */
export function wholePart(source) {
  return { source, box: whole(source) }
}

/**
 * The part of a source that a box in nominal pixels covers.
 * @param {Source} source
 * @param {Box} zoomed
 * @returns {Part}
 */
export function zoomedPart(source, zoomed) {
  return { source, zoomed, box: heldInside(rescaled(zoomed, pixelRatio(source)), source) }
}

/** @param {Source} source @param {Box} box */
export function nominalBox(source, box) {
  return heldInside(rescaled(box, 1 / pixelRatio(source)), source.nominal)
}

/**
 * How many of a source's own pixels make one nominal pixel. The short side would give a coarser figure.
 * @param {Source} source
 */
export function pixelRatio({ width, height, nominal }) {
  return Math.max(width, height) / Math.max(nominal.width, nominal.height)
}

/**
 * Scales a box, with each edge at the nearest pixel, so that converting it back and forth does not grow it.
 * @param {Box} box
 * @param {number} factor
 * @returns {Box}
 */
export function rescaled([x, y, width, height], factor) {
  const [left, top, right, bottom] = [x, y, x + width, y + height].map((edge) => Math.round(edge * factor))
  return [left, top, Math.max(1, right - left), Math.max(1, bottom - top)]
}

/** @param {Part} part @returns {Size} */
export function wantedSize({ box: [, , width, height], zoomed }, side = ENLARGED_SIDE) {
  const factor = zoomed ? enlargement({ width, height }, side) : 1
  return { width: width * factor, height: height * factor }
}

/**
 * How many times a picture can be enlarged within `side`. It is a whole number, which keeps edges crisp.
 * @param {Size} size
 */
export function enlargement({ width, height }, side = ENLARGED_SIDE) {
  return Math.max(1, Math.min(MAX_ENLARGEMENT, Math.floor(side / Math.max(width, height))))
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
  let best = largestLayout(wanted, fits, 1)
  if (longSide(best) / long >= SMALLEST_READABLE_SCALE || long / short <= WIDEST_UNCUT_RATIO) return best
  // Any more, and the tiles would be thin strips.
  const most = Math.min(maxTiles, (WIDEST_UNCUT_RATIO * long) / short)
  for (let count = 2; count <= most && longSide(best) < long; count++) {
    const tried = largestLayout(wanted, fits, count)
    // One more tile must gain at least 1%, or reach the full size.
    if (longSide(tried) > longSide(best) * 1.01 || longSide(tried) === long) best = tried
  }
  return best
}

/** @param {Layout} layout */
const longSide = ({ size }) => Math.max(size.width, size.height)

/** @param {Size} wanted @param {Budget['fits']} fits @param {number} count */
function largestLayout(wanted, fits, count) {
  // Binary search, since a budget only answers yes or no.
  let [fitting, tooLong] = [1, Math.max(wanted.width, wanted.height) + 1]
  while (tooLong - fitting > 1) {
    const span = Math.floor((fitting + tooLong) / 2)
    if (cut(wanted, span, count).tiles.every(fits)) fitting = span
    else tooLong = span
  }
  return cut(wanted, fitting, count)
}

/**
 * Scales the long side to `span` pixels, and cuts it into `count` equal tiles that overlap.
 * @param {Size} wanted
 * @param {number} span
 * @param {number} count
 * @returns {Layout}
 */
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
