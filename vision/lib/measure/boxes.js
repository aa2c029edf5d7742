// Geometry on [x, y, width, height], and grouping by place.

const WINDOW = 150 // items each way

export const IN_PLACE = [0, 0]

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value))

/** @param {Box[]} boxes @returns {Box} */
export const union = (boxes) =>
  boxes.reduce((a, b) => {
    const left = Math.min(a[0], b[0])
    const top = Math.min(a[1], b[1])
    return [left, top, Math.max(a[0] + a[2], b[0] + b[2]) - left, Math.max(a[1] + a[3], b[1] + b[3]) - top]
  })

/** @param {Size} size @returns {Box} */
export const whole = ({ width, height }) => [0, 0, width, height]

/** @param {{box: Box}[]} items */
export const boxAround = (items) => union(items.map(({ box }) => box))

/** @param {Box} box @param {Offset} offset @returns {Box} */
export const moved = (box, offset) => [box[0] + offset[0], box[1] + offset[1], box[2], box[3]]

/** @param {Box} box @param {number} by @returns {Box} */
export const grown = (box, by) => [box[0] - by, box[1] - by, box[2] + 2 * by, box[3] + 2 * by]

/** @param {Box} box */
export const area = (box) => box[2] * box[3]

/** @param {{box: Box}[]} items */
export const totalArea = (items) => items.reduce((total, { box }) => total + area(box), 0)

/** @param {Box} a @param {Box} b @returns the space between them, negative where they overlap */
export const gapX = (a, b) => Math.max(a[0] - b[0] - b[2], b[0] - a[0] - a[2])

/** @param {Box} a @param {Box} b */
export const gapY = (a, b) => Math.max(a[1] - b[1] - b[3], b[1] - a[1] - a[3])

/** @param {Box} a @param {Box} b */
export const overlap = (a, b) => gapX(a, b) < 0 && gapY(a, b) < 0

/** @param {Box} box @param {Size} size */
export const isInside = (box, size) =>
  box[0] >= 0 && box[1] >= 0 && box[0] + box[2] <= size.width && box[1] + box[3] <= size.height

/** @param {Box} box @param {Size} size @returns {Box} the part inside a picture, or else the nearest pixel */
export function heldInside([x, y, w, h], { width, height }) {
  const [left, top] = [clamp(x, 0, width - 1), clamp(y, 0, height - 1)]
  return [left, top, clamp(x + w, left + 1, width) - left, clamp(y + h, top + 1, height) - top]
}

/** @param {Box} box @param {number} factor @returns {Box} */
export function scaled([x, y, w, h], factor) {
  const [left, top] = [Math.floor(x * factor), Math.floor(y * factor)]
  return [left, top, Math.ceil((x + w) * factor) - left, Math.ceil((y + h) * factor) - top]
}

/** @param {Offset} a @param {Offset} b */
export const apart = (a, b) => Math.max(Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1]))

/** @param {Offset} offset @returns it, and the four that are a pixel away */
export function nudged(offset) {
  return [offset, ...[-1, 1].flatMap((step) => offset.map((length, axis) => offset.with(axis, length + step)))]
}

/** @param {Offset[]} offsets */
export const distinct = (offsets) => [...new Map(offsets.map((each) => [each[0] * 1e6 + each[1], each])).values()]

/** @param {Box} a @param {Box} b @returns a gap in which sideways counts less, since a row tends to move as one */
export const distance = (a, b) => Math.max(0, gapX(a, b)) / 3 + Math.max(0, gapY(a, b))

/** @param {Box} a @param {Box} b @returns how far they are from being flush left, centred or flush right */
export const misalignment = (a, b) =>
  Math.min(...[0, 0.5, 1].map((share) => Math.abs(a[0] - b[0] + share * (a[2] - b[2]))))

/** @param {{box: Box}} a @param {{box: Box}} b */
export const topFirst = (a, b) => a.box[1] - b.box[1] || a.box[0] - b.box[0]

/**
 * The items that start at about the height of a box, so that a search costs no more on a long page.
 * @template {{box: Box}} T
 * @param {T[]} items sorted by `topFirst` @param {Box} box
 */
export function around(items, box, count = WINDOW) {
  let [low, high] = [0, items.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (items[middle].box[1] < box[1]) low = middle + 1
    else high = middle
  }
  return items.slice(Math.max(0, low - count), low + count)
}

/** @template {{box: Box}} T @param {T[]} items sorted by `topFirst` @param {Box} box @param {number} count */
export function nearest(items, box, count) {
  const near = around(items, box, WINDOW / 3).map((item) => ({ item, away: distance(item.box, box) }))
  return near
    .sort((a, b) => a.away - b.away)
    .slice(0, count)
    .map(({ item }) => item)
}

/**
 * Splits the set cells of a grid into connected groups, and clears them. Sideways, a gap of one cell is bridged.
 * @param {Uint8Array} grid @param {number} columns
 */
export function* connected(grid, columns) {
  for (let start = grid.indexOf(1); start >= 0; start = grid.indexOf(1, start)) {
    const cells = [start]
    grid[start] = 0
    for (const cell of cells) {
      const [from, to] = [Math.max(-2, -(cell % columns)), Math.min(2, columns - 1 - (cell % columns))]
      for (let row = cell - columns; row <= cell + columns; row += columns) {
        for (let next = Math.max(0, row + from); next <= row + to && next < grid.length; next++) {
          if (grid[next] === 0) continue
          grid[next] = 0
          cells.push(next)
        }
      }
    }
    yield cells
  }
}
