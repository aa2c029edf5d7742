// Goes over one image tile by tile, and finds the regions that no nearby movement explains in the other.

import { apart, distinct } from './align.js'
import { around, bounds, connected, distance, gapY, grown, heldInside, moved, overlap, scaled, union } from './boxes.js'
import { sum } from './numbers.js'
import { bestBetween, excess, isFlat, plainlySame, solidDifference, TILE } from './tiles.js'

const UNDER = { corner: 0, picture: 1, word: 2 } // a corner is judged as strictly as bare ground
const PATCH = 4 * TILE // the tiles of one patch try the same offsets
const OFFSETS = 6
const SPECK = 4 // levels, summed over a region
const REDRAWN_SPECK = 8 // and over a tile of text

/**
 * @param {Alignment} alignment @param {Noise} noise
 * @returns {Region[]} what the first image has and the second has not
 */
export function scan(alignment, noise) {
  const { first, marks } = alignment
  const { columns, weights, differing, flat, reshaped, under } = judgeTiles(alignment, noise)
  /** @type {Region[]} */
  const regions = []
  /** @param {number[]} cells @param {boolean} isFill */
  function add(cells, isFill) {
    const weight = sum(cells, (cell) => weights[cell])
    if (weight < SPECK) return
    const tiles = scaled(bounds(cells, columns), TILE)
    const inText = cells.some((cell) => under[cell] === UNDER.word)
    const box = heldInside(inText && !isFill ? withWholeWords(tiles, marks) : tiles, first)
    const otherBox = moved(box, offsetsAt(box, alignment)[0])
    regions.push({ box, otherBox, weight, isFill, inText, sides: [true, false] })
  }
  // A new background must not hide a changed word on it.
  const onFills = new Uint8Array(differing.length)
  for (const cells of connected(differing, columns, [2, 1])) {
    const words = cells.filter((cell) => reshaped[cell])
    const isFill = sum(cells, (cell) => flat[cell]) > 2 * words.length
    add(cells, isFill)
    if (isFill) for (const cell of words) onFills[cell] = 1
  }
  for (const cells of connected(onFills, columns, [2, 1])) {
    add(cells, false)
  }
  return regions
}

/** Grids that say of each tile whether and how it differs. @param {Alignment} alignment @param {Noise} noise */
function judgeTiles(alignment, noise) {
  const { first: a, second: b, marks, matches } = alignment
  const columns = Math.ceil(a.width / TILE)
  const under = kindsOfTiles(marks, columns, Math.ceil(a.height / TILE))
  const weights = new Float32Array(under.length)
  const [differing, flat, reshaped] = [0, 1, 2].map(() => new Uint8Array(under.length))
  /** @type {Offset} */
  let latest = [0, 0]
  /** @param {number} left @param {number} top */
  function judgePatch(left, top) {
    let offsets
    for (let y = top; y < Math.min(top + PATCH, a.height); y += TILE) {
      for (let x = left; x < Math.min(left + PATCH, a.width); x += TILE) {
        const cell = (y / TILE) * columns + x / TILE
        /** @type {Tile} */
        const tile = { a, b, x, y, isText: under[cell] !== UNDER.corner }
        if (!tile.isText && plainlySame(tile, latest, noise)) continue // most of a page is ground
        offsets ??= offsetsAt([left, top, PATCH, PATCH], alignment)
        latest = offsets[0]
        if (plainlySame(tile, latest, noise)) continue
        weights[cell] = leastExcess(tile, offsets, noise)
        const least = tile.isText && noise.redrawn ? REDRAWN_SPECK : 0
        if (weights[cell] <= least || (tile.isText && isOnSeam(tile, matches))) continue
        differing[cell] = 1
        if (isFlat(tile, latest)) flat[cell] = 1
        else if (tile.isText && excess(tile, latest, noise, { shapeOnly: true }) > SPECK) reshaped[cell] = 1
      }
    }
  }
  for (let top = 0; top < a.height; top += PATCH) {
    latest = offsetsAt([0, top, PATCH, PATCH], alignment)[0]
    for (let left = 0; left < a.width; left += PATCH) {
      judgePatch(left, top)
    }
  }
  return { columns, weights, differing, flat, reshaped, under }
}

/** @param {Mark[]} marks @param {number} columns @param {number} rows */
function kindsOfTiles(marks, columns, rows) {
  const tiles = new Uint8Array(columns * rows)
  for (const { box, kind } of marks) {
    const [x, y, w, h] = scaled(box, 1 / TILE)
    for (let row = y; row < y + h; row++) {
      for (let cell = row * columns + x; cell < row * columns + x + w; cell++)
        tiles[cell] = Math.max(tiles[cell], UNDER[kind])
    }
  }
  return tiles
}

/** The ways in which content near a box moved, likeliest first. @param {Box} box @param {Alignment} alignment @returns {Offset[]} */
function offsetsAt(box, { first, second, matches }) {
  /** @type {{offset: Offset, away: number}[]} */
  const near = []
  const level = around(matches, box)
  for (const match of level) {
    const away = distance(match.box, box)
    const known = near.find(({ offset }) => offset[0] === match.offset[0] && offset[1] === match.offset[1])
    if (known) known.away = Math.min(known.away, away)
    else near.push({ offset: match.offset, away })
  }
  /** @type {Offset[]} */
  const offsets = []
  for (const { offset } of near.sort((a, b) => a.away - b.away)) {
    const slack = offsets.length < 2 ? 0 : 1
    if (offsets.length < OFFSETS && offsets.every((known) => apart(known, offset) > slack)) offsets.push(offset)
  }
  const below = level.find((match) => match.box[1] > box[1])
  if (below) offsets.splice(2, 0, below.offset)
  // The edge of a box may keep to the side or the bottom of the page, while what is in the box moves.
  const [[dx, dy] = [0, 0]] = offsets
  const [wider, taller] = [second.width - first.width, second.height - first.height]
  return distinct([...offsets, [0, dy], [dx, 0], [0, 0], [wider, dy], [dx, taller]])
}

/** @param {Tile} tile @param {Offset[]} offsets @param {Noise} noise */
function leastExcess(tile, offsets, noise) {
  for (const offset of offsets) if (plainlySame(tile, offset, noise)) return 0
  if (isPushedOut(tile, offsets[0])) return 0
  // A widened gap, or a line across it, lies somewhere between what is before it and what is after it.
  const between = tile.isText ? [] : offsets.slice(1, 4).map((other) => bestBetween(tile, offsets[0], other))
  for (const offset of between) if (plainlySame(tile, offset, noise)) return 0
  const solid = solidDifference(tile, offsets[0])
  if (solid > 3 * noise.floor) return solid * TILE ** 2
  let least = Infinity
  for (const offset of distinct([...offsets, ...between])) {
    least = Math.min(least, excess(tile, offset, noise))
    if (least === 0) break
  }
  return least
}

/** Whether a tile holds parts of two words that moved apart, which no one offset fits. @param {Tile} tile @param {Match[]} matches */
function isOnSeam({ x, y }, matches) {
  const box = grown([x, y, TILE, TILE], 2)
  const [one, ...others] = around(matches, box).filter((match) => match.kind === 'word' && overlap(match.box, box))
  return others.some(
    (other) => apart(other.offset, one.offset) > 1 && (other.whole !== one.whole || gapY(other.box, one.box) > -TILE),
  )
}

/** Whether a shift took a tile over the edge of the other image. @param {Tile} tile @param {Offset} offset */
function isPushedOut({ b, x, y }, [dx, dy]) {
  const overSide = dx !== 0 && (x + dx < 0 || (x < b.width && x + dx + TILE > b.width))
  const overEnd = dy !== 0 && (y + dy < 0 || (y < b.height && y + dy + TILE > b.height))
  return overSide || overEnd
}

/** A changed digit is shown with its number. @param {Box} box @param {Mark[]} marks */
function withWholeWords(box, marks) {
  const touched = around(marks, box).filter((mark) => overlap(mark.box, grown(box, -2)) && mark.whole[3] < 80)
  return union([box, ...touched.map((mark) => (mark.whole[2] < 160 ? mark.whole : mark.box))])
}
