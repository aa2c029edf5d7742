// Goes over both pictures tile by tile, and finds the tiles that no movement nearby explains.

import { IN_PLACE } from './align.js'
import { apart, around, distance, distinct, grown, heldInside, isInside, moved, topFirst } from './boxes.js'
import { contrast } from './colours.js'
import { hasSameInk, hasSlid, isEqual, isSimilar, rangeOf } from './tiles.js'

export const TILE = 8
const PATCH = 4 * TILE // the tiles of one patch try the same offsets
const MOST_OFFSETS = 5
const MOST_STEPS = 64

/** @param {Alignment} alignment @param {Noise} noise @returns {Tile[]} */
export function differingTiles({ first, second, matches }, noise) {
  /** @type {Match[]} */
  const reversed = matches
    .map((match) => ({ ...match, box: moved(match.box, match.offset), offset: opposite(match.offset) }))
    .sort(topFirst)
  const [mask, otherMask] = [maskOf(first, matches), maskOf(second, reversed)]
  const forward = unmatchedTiles({ here: first, there: second }, [mask, otherMask], matches, noise)
  const backward = unmatchedTiles({ here: second, there: first }, [otherMask, mask], reversed, noise)
  return [
    ...matches.flatMap((match) => tilesOfMatch({ here: first, there: second }, match, noise)),
    ...forward,
    ...backward.map((tile) => ({ ...tile, box: moved(tile.box, tile.offset), offset: opposite(tile.offset), side: 1 })),
  ]
}

/** @param {Offset} offset @returns {Offset} */
const opposite = ([x, y]) => [0 - x, 0 - y]

/** @param {Offset} offset @returns {Offset[]} */
export const nudged = ([x, y]) => [
  [x, y],
  [x - 1, y],
  [x + 1, y],
  [x, y - 1],
  [x, y + 1],
]

/** @param {Plane} plane @param {Match[]} matches */
function maskOf({ width, height }, matches) {
  const mask = new Uint8Array(width * height)
  for (const { box } of matches) {
    for (let y = box[1]; y < box[1] + box[3]; y++) mask.fill(1, y * width + box[0], y * width + box[0] + box[2])
  }
  return mask
}

/** @param {Box} box @param {number} size @returns {Generator<Box>} */
function* tiled([left, top, width, height], size) {
  for (let y = top; y < top + height; y += size) {
    for (let x = left; x < left + width; x += size) {
      yield [x, y, Math.min(size, left + width - x), Math.min(size, top + height - y)]
    }
  }
}

/**
 * A mark that was found is compared at its own offset.
 * @param {View} view
 * @param {Match} match
 * @param {Noise} noise
 * @returns {Tile[]}
 */
function tilesOfMatch(view, match, noise) {
  const { isExact, floor } = noise
  const { offset, isWord } = match
  if (isEqual(view, match.box, offset, floor)) return []
  const isStrict = isExact && !hasSlid(view, match)
  const isRecoloured = !isExact && isWord && !hasSameInk(view, match, noise)
  const offsets = isExact ? [offset] : nudged(offset)
  /** @param {Box} box */
  function differs(box) {
    if (isStrict || isRecoloured) return !isEqual(view, box, offset, floor)
    return !offsets.some((each) => isSimilar(view, box, each, floor, match))
  }
  return [...tiled(match.box, TILE)].filter(differs).map((box) => ({ box, offset, match, side: 0, isFlat: false }))
}

/**
 * Everything else in one picture: backgrounds, borders, faint shapes, and the marks that were not found.
 * @param {View} planes
 * @param {Uint8Array[]} masks of the matches in each
 * @param {Match[]} matches
 * @param {Noise} noise
 */
function unmatchedTiles({ here, there }, [mask, otherMask], matches, { isExact, floor }) {
  /** @param {number} at */
  const isPlain = (at) =>
    [1, -1, here.width, -here.width].every((step) => contrast(here.pixels[at], here.pixels[at + step]) <= floor)
  /** @type {View} */
  const view = { here, there, skips: (at, other) => mask[at] === 1 || (otherMask[other] === 1 && isPlain(at)) }
  const isSame = isExact ? isEqual : isSimilar
  /** @type {Tile[]} */
  const tiles = []
  let latest = IN_PLACE
  for (const patch of tiled([0, here.top, here.width, here.bottom - here.top], PATCH)) {
    if (patch[0] === 0) latest = offsetsNear(patch, matches, view)[0]
    if (isEqual({ here, there }, patch, latest, floor) && rangeOf(here, patch) <= floor) continue
    const offsets = offsetsNear(patch, matches, view)
    const offset = (latest = offsets[0])
    for (const box of tiled(patch, TILE)) {
      if (isEqual(view, box, offset, floor) || !isInside(moved(box, offset), there)) continue
      // Where only one picture has anything, the scan of that picture reports it.
      const isFlat = rangeOf(here, box) <= floor
      if (isFlat && rangeOf(there, moved(box, offset)) > 2 * floor) continue
      const tries = movesFor(offsets, isExact)
      if (!tries.some((each) => isSame(view, box, each, floor))) tiles.push({ box, offset, side: 0, isFlat })
    }
  }
  return tiles
}

/**
 * The ways in which content near a box moved, likeliest first.
 * @param {Box} box
 * @param {Match[]} matches
 * @param {View} view
 */
function offsetsNear(box, matches, { here, there }) {
  /** @type {{offset: Offset, away: number}[]} */
  const near = []
  for (const match of around(matches, box)) {
    const away = distance(match.box, box)
    const known = near.find(({ offset }) => apart(offset, match.offset) === 0)
    if (known) known.away = Math.min(known.away, away)
    else near.push({ offset: match.offset, away })
  }
  /** @type {Offset[]} */
  const offsets = []
  for (const { offset } of near.sort((a, b) => a.away - b.away)) {
    if (offsets.length < MOST_OFFSETS && offsets.every((known) => apart(known, offset) > 1)) offsets.push(offset)
  }
  // The edge of a box may keep to a side or the bottom of the page, while what is in the box moves.
  const [dx, dy] = offsets[0] ?? IN_PLACE
  const [wider, taller] = [there.width - here.width, there.height - here.height]
  return distinct([...offsets, [0, dy], [dx, 0], IN_PLACE, [wider, dy], [dx, taller]])
}

/** @type {WeakMap<Offset[], Offset[]>} */
const moves = new WeakMap()

/**
 * Those offsets, and the ones between them: what lies in a gap that grew has moved by part of the step.
 * Edges are rounded to whole pixels, so they may lie a pixel off, unless nothing was moved or rescaled.
 * @param {Offset[]} offsets
 * @param {boolean} isExact
 */
function movesFor(offsets, isExact) {
  if (isExact && offsets.length === 1) return offsets
  const known = moves.get(offsets)
  if (known) return known
  const [from] = offsets
  const all = offsets.flatMap(nudged)
  for (const to of offsets.slice(1)) {
    const steps = Math.min(MOST_STEPS, apart(from, to))
    for (let step = 1; step < steps; step++) {
      all.push([
        Math.round(from[0] + ((to[0] - from[0]) * step) / steps),
        Math.round(from[1] + ((to[1] - from[1]) * step) / steps),
      ])
    }
  }
  moves.set(offsets, all)
  return all
}
