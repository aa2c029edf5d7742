// Finds marks, the things that can be recognised in another picture: phrases, icons, corners and pieces of photos.

import { connected, grown, heldInside, scaled, topFirst } from './boxes.js'
import { quantile, sampleOf } from './colours.js'

const CELL = 2
const LEAST_DETAIL = 14
const TALLEST_LINE = 96
const PIECE = 64

/** @param {Plane} plane @returns {Mark[]} sorted by `topFirst` */
export function findMarks(plane) {
  const columns = Math.ceil(plane.width / CELL)
  const marks = []
  for (const cells of connected(detailOf(plane, columns), columns, [2, 1])) {
    const whole = boundsOf(cells, columns)
    const isLine = whole[3] <= TALLEST_LINE
    for (const piece of isLine ? [whole] : piecesOf(cells, columns, whole)) {
      const box = heldInside(grown(piece, 1), plane)
      marks.push({ box, isWord: isLine && isWord(plane, box) })
    }
  }
  return marks.sort(topFirst)
}

/**
 * A grid of the cells where the mixed derivative is large. It is zero on flat colour, on gradients and along
 * straight borders, so a card's border does not tie together what is in it.
 * @param {Plane} plane
 * @param {number} columns
 */
function detailOf({ width, blurred, top, bottom }, columns) {
  const grid = new Uint8Array(columns * Math.ceil(bottom / CELL))
  for (let y = top + 1; y < bottom - 1; y++) {
    const row = Math.floor(y / CELL) * columns
    for (let x = 1, at = y * width + 1; x < width - 1; x++, at++) {
      const detail =
        blurred[at - width - 1] - blurred[at - width + 1] - blurred[at + width - 1] + blurred[at + width + 1]
      if (detail >= LEAST_DETAIL || detail <= -LEAST_DETAIL) grid[row + Math.floor(x / CELL)] = 1
    }
  }
  return grid
}

/** @param {number[]} cells @param {number} columns @returns {Box} in pixels */
function boundsOf(cells, columns) {
  let [left, right, first, last] = [columns, 0, Infinity, 0]
  for (const cell of cells) {
    left = Math.min(left, cell % columns)
    right = Math.max(right, cell % columns)
    first = Math.min(first, cell)
    last = Math.max(last, cell)
  }
  const top = Math.floor(first / columns)
  return scaled([left, top, right + 1 - left, Math.floor(last / columns) + 1 - top], CELL)
}

/** @param {number[]} cells @param {number} columns @param {Box} whole */
function piecesOf(cells, columns, [left, top]) {
  const pieces = Map.groupBy(cells, (cell) => {
    const column = Math.floor(((cell % columns) * CELL - left) / PIECE)
    return Math.floor((Math.floor(cell / columns) * CELL - top) / PIECE) * columns + column
  })
  return [...pieces.values()].map((piece) => boundsOf(piece, columns))
}

/**
 * A word or an icon stands on a plain background, unlike a corner or a piece of a photo.
 * @param {Plane} plane
 * @param {Box} box
 */
function isWord(plane, box) {
  const [x, y, w, h] = heldInside(grown(box, 1), plane)
  const levels = (/** @type {Box} */ part) => sampleOf(part, plane.width, 24).map((at) => plane.blurred[at])
  const rim = [...levels([x, y, w, 1]), ...levels([x, y + h - 1, w, 1])]
  const inside = levels(box)
  return h > 10 && 8 * (quantile(rim, 0.9) - quantile(rim, 0.1)) < Math.max(...inside) - Math.min(...inside)
}
