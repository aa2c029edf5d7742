// Finds what can be recognised in another image: words, icons, corners and pieces of photos.

import { bounds, connected, grown, heldInside, scaled, topFirst, union } from './boxes.js'
import { quantile } from './numbers.js'

const CELL = 2
const LEAST_DETAIL = 14
const LARGEST_CORNER = 48
const PIECE = [64, 40] // short enough that letters drawn by another renderer do not drift within one

/** @param {Plane} plane @returns {Mark[]} */
export function findMarks(plane) {
  const columns = Math.ceil(plane.width / CELL)
  const grid = new Uint8Array(columns * Math.ceil(plane.height / CELL))
  for (let y = 1; y < plane.height - 1; y++) {
    noteDetail(plane, y, grid.subarray(Math.floor(y / CELL) * columns))
  }
  /** @type {Mark[]} */
  const marks = []
  for (const cells of connected(grid, columns, [2, 1])) {
    const pieces = piecesOf(cells, columns)
    const whole = union(pieces)
    const kind = kindOf(plane, whole)
    for (const piece of pieces) marks.push({ box: heldInside(grown(piece, 1), plane), whole, kind })
  }
  return marks.sort(topFirst)
}

/**
 * The mixed derivative is zero on flat colour, on gradients and along straight borders. So a card's border does not
 * tie together what is in it.
 * @param {Plane} plane @param {number} y @param {Uint8Array} cells
 */
function noteDetail({ width, soft }, y, cells) {
  for (let x = 1, at = y * width + 1; x < width - 1; x++, at++) {
    const detail = soft[at - width - 1] - soft[at - width + 1] - soft[at + width - 1] + soft[at + width + 1]
    if (Math.abs(detail) >= LEAST_DETAIL) cells[Math.floor(x / CELL)] = 1
  }
}

/** @param {Plane} plane @param {Box} box @returns {Mark['kind']} */
function kindOf(plane, box) {
  if (isCorner(plane, box)) return 'corner'
  const [x, y, w, h] = heldInside(grown(box, 2), plane)
  const row = (/** @type {number} */ down) => [...plane.soft.subarray((y + down) * plane.width + x).subarray(0, w)]
  const variety = (/** @type {number[]} */ levels, /** @type {number} */ share) =>
    quantile(levels, 1 - share) - quantile(levels, share)
  const ground = Math.min(variety(row(0), 0.2), variety(row(h - 1), 0.2))
  return Math.min(w, h) > 10 && h < 160 && 12 * ground < variety(row(h >> 1), 0.02) ? 'word' : 'picture'
}

/** Whether a straight border runs on from a box, to its left or right. @param {Plane} plane @param {Box} box */
function isCorner({ soft, width }, [x, y, w, h]) {
  if (w > LARGEST_CORNER || h > 2 * LARGEST_CORNER) return false
  for (let row = y - 1; row <= y + h; row++) {
    for (const start of [x - 18, x + w + 6]) {
      let [least, most] = [255, -255]
      for (let at = row * width + start; at < row * width + start + 12; at++) {
        least = Math.min(least, soft[at + width] - soft[at - width])
        most = Math.max(most, soft[at + width] - soft[at - width])
      }
      if (Math.abs(least + most) >= LEAST_DETAIL && most - least < Math.abs(least + most) / 8) return true
    }
  }
  return false
}

/**
 * Some words from all over an image, leaving out photos where it has anything else.
 * @template {Mark} T @param {T[]} marks @param {number} count
 */
export function someWords(marks, count) {
  const words = marks.filter(({ kind, whole }) => kind === 'word' && whole[2] > 12)
  const pool = words.length > 0 ? words : marks
  return pool.filter((_, index) => index % Math.ceil(pool.length / count) === 0)
}

/** Cuts a group of cells evenly. @param {number[]} cells @param {number} columns @returns {Box[]} */
function piecesOf(cells, columns) {
  const [left, top, width, height] = bounds(cells, columns)
  const across = Math.ceil((width * CELL) / PIECE[0])
  const down = Math.ceil((height * CELL) / PIECE[1])
  const pieces = Map.groupBy(cells, (cell) => {
    const column = Math.floor((((cell % columns) - left) * across) / width)
    return Math.floor(((Math.floor(cell / columns) - top) * down) / height) * across + column
  })
  return [...pieces.values()].map((piece) => scaled(bounds(piece, columns), CELL))
}
