// Finds marks, the things that can be recognised in another picture: phrases, icons, corners and pieces of photos.

import { area, connected, grown, heldInside, topFirst, union } from './boxes.js'
import { quantile, sampleOf } from './colours.js'

const CELL = 2 // px
const LEAST_DETAIL = 14 // levels
const TALLEST_LINE = 96 // px
const LARGEST_CORNER = 400 // in area
const PIECE = 64 // px: the side of a piece of a photo

/** @param {Plane} plane @returns {Mark[]} sorted by `topFirst` */
export function findMarks(plane) {
  const columns = Math.ceil(plane.width / CELL)
  const marks = []
  for (const group of connected(detailOf(plane, columns), columns)) {
    /** @type {Box[]} */
    const cells = group.map((cell) => [(cell % columns) * CELL, Math.floor(cell / columns) * CELL, CELL, CELL])
    const whole = union(cells)
    const isLine = whole[3] <= TALLEST_LINE
    const pieceOf = (/** @type {Box} */ [x, y]) =>
      Math.floor((y - whole[1]) / PIECE) * 1e6 + Math.floor((x - whole[0]) / PIECE)
    for (const piece of isLine ? [cells] : Map.groupBy(cells, pieceOf).values()) {
      const box = heldInside(grown(union(piece), 1), plane)
      const isText = isLine && isWord(plane, box)
      marks.push({ box, isWord: isText, isShape: !isLine || (!isText && area(box) < LARGEST_CORNER) })
    }
  }
  return marks.sort(topFirst)
}

/**
 * A grid of the cells where the mixed derivative is large. It is zero on flat colour, on gradients and along
 * straight borders, so a card's border does not tie together what is in it.
 * @param {Plane} plane @param {number} columns
 */
function detailOf({ width, blurred, isRepeat, top, bottom }, columns) {
  const grid = new Uint8Array(columns * Math.ceil(bottom / CELL))
  for (let y = top + 1; y < bottom - 1; y++) {
    if (isRepeat[y]) continue
    const row = Math.floor(y / CELL) * columns
    for (let x = 0, at = y * width, left = 0, middle = 0; x < width; x++, at++) {
      const right = blurred[at - width] - blurred[at + width]
      if (Math.abs(right - left) >= LEAST_DETAIL && x > 1) grid[row + Math.floor((x - 1) / CELL)] = 1
      left = middle
      middle = right
    }
  }
  return grid
}

/**
 * A word or an icon stands on a plain background, unlike a corner or a piece of a photo.
 * @param {Plane} plane @param {Box} box
 */
function isWord(plane, box) {
  const [x, y, w, h] = heldInside(grown(box, 1), plane)
  const levels = (/** @type {Box} */ part) => sampleOf(part, plane.width, 24).map((at) => plane.blurred[at])
  const rim = [...levels([x, y, w, 1]), ...levels([x, y + h - 1, w, 1])]
  const inside = levels(box)
  return h > 10 && 8 * (quantile(rim, 0.9) - quantile(rim, 0.1)) < Math.max(...inside) - Math.min(...inside)
}
