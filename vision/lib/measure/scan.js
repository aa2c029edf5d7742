// Goes over both pictures tile by tile, and finds the tiles that no movement nearby explains.

import { apart, around, distance, distinct, IN_PLACE, isInside, moved, nudged, topFirst } from './boxes.js'
import { contrast } from './colours.js'
import { compareInk, hasSlid, isEqual, isSimilar, rangeOf } from './tiles.js'

export const TILE = 8
const PATCH = 4 * TILE // the tiles of one patch try the same offsets
const MOST_OFFSETS = 5
const MOST_STEPS = 64

/** @param {Alignment} alignment @param {Noise} noise @returns {Tile[]} */
export function differingTiles({ first, second, matches }, noise) {
  /** @template {{box: Box, offset: Offset}} T @param {T} item @returns {T} as seen from the other picture */
  const turned = (item) => ({ ...item, box: moved(item.box, item.offset), offset: item.offset.map((step) => 0 - step) })
  const reversed = matches.map(turned).sort(topFirst)
  const masks = [maskOf(first, matches), maskOf(second, reversed)]
  const backward = unmatchedTiles({ first: second, second: first }, masks.toReversed(), reversed, noise)
  return [
    ...matches.flatMap((match) => tilesOfMatch({ first, second }, match, noise)),
    ...unmatchedTiles({ first, second }, masks, matches, noise),
    ...backward.map((tile) => ({ ...turned(tile), side: 1 })),
  ]
}

/** @param {Plane} plane @param {Match[]} matches */
function maskOf({ width, height }, matches) {
  const mask = new Uint8Array(width * height)
  for (const { box } of matches) {
    for (let y = box[1]; y < box[1] + box[3]; y++) mask.fill(1, y * width + box[0], y * width + box[0] + box[2])
  }
  return mask
}

/** @param {Box} box @param {number} size */
function tiled([left, top, width, height], size) {
  /** @type {Box[]} */
  const tiles = []
  for (let y = top; y < top + height; y += size) {
    for (let x = left; x < left + width; x += size) {
      tiles.push([x, y, Math.min(size, left + width - x), Math.min(size, top + height - y)])
    }
  }
  return tiles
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
  const { offset } = match
  if (isEqual(view, match.box, offset, floor)) return []
  const ink = !isExact && match.isWord ? compareInk(view, match, noise) : undefined
  const isStrict = isExact ? !hasSlid(view, match) : ink?.differs
  const offsets = isExact ? [offset] : nudged(offset)
  /** @param {Box} box */
  const isSame = (box) =>
    isStrict ? isEqual(view, box, offset, floor) : offsets.some((each) => isSimilar(view, box, each, floor, match))
  const boxes = tiled(match.box, TILE).filter((box) => !isSame(box))
  return boxes.map((box) => ({ box, offset, match, side: 0, colours: ink?.colours }))
}

/**
 * Everything else in one picture: backgrounds, borders, faint shapes, and the marks that were not found.
 * @param {View} planes
 * @param {Uint8Array[]} masks of the matches in each
 * @param {Match[]} matches
 * @param {Noise} noise
 */
function unmatchedTiles(planes, [mask, otherMask], matches, { isExact, floor }) {
  const { first, second } = planes
  const steps = [1, -1, first.width, -first.width]
  /** @param {number} at */
  const isPlain = (at) => steps.every((step) => contrast(first.pixels[at], first.pixels[at + step]) <= floor)
  /** @type {View} */
  const view = { first, second, skips: (at, other) => mask[at] === 1 || (otherMask[other] === 1 && isPlain(at)) }
  const isSame = isExact ? isEqual : isSimilar
  /** @type {Tile[]} */
  const tiles = []
  let offset = IN_PLACE
  for (const patch of tiled([0, first.top, first.width, first.bottom - first.top], PATCH)) {
    if (isEqual(view, patch, offset, floor)) continue
    const offsets = offsetsNear(patch, matches, view)
    const tries = isExact && offsets.length === 1 ? [] : withThoseBetween(offsets)
    offset = offsets[0]
    for (const box of tiled(patch, TILE)) {
      if (isEqual(view, box, offset, floor) || !isInside(moved(box, offset), second)) continue
      // Where only one picture has anything, the scan of that picture reports it.
      const isFlat = rangeOf(first, box) <= floor
      if (isFlat && rangeOf(second, moved(box, offset)) > 2 * floor) continue
      // A gap that grew may be narrower than a tile in the other picture.
      if (isFlat && offsets.length > 1 && tries.some((each) => isEqual(planes, [box[0], box[1], 2, 2], each, floor)))
        continue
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
function offsetsNear(box, matches, { first, second }) {
  const near = around(matches, box).map(({ box: other, offset }) => ({ offset, away: distance(other, box) }))
  /** @type {Offset[]} */
  const offsets = []
  for (let left = near; left.length > 0 && offsets.length < MOST_OFFSETS;) {
    const { offset } = left.reduce((best, each) => (each.away < best.away ? each : best))
    offsets.push(offset)
    left = left.filter((each) => apart(each.offset, offset) > 1)
  }
  // The edge of a box may keep to a side or the bottom of the page, while what is in the box moves.
  const [dx, dy] = offsets[0] ?? IN_PLACE
  const [wider, taller] = [second.width - first.width, second.height - first.height]
  return distinct([...offsets, [0, dy], [dx, 0], IN_PLACE, [wider, dy], [dx, taller]])
}

/**
 * Edges are rounded to a pixel, and what lies in a gap that grew has moved by part of the step.
 * @param {Offset[]} offsets
 */
function withThoseBetween(offsets) {
  const [from, ...others] = offsets
  const all = offsets.flatMap(nudged)
  for (const to of others) {
    const steps = Math.min(MOST_STEPS, apart(from, to))
    for (let step = 1; step < steps; step++)
      all.push(from.map((start, axis) => Math.round(start + ((to[axis] - start) * step) / steps)))
  }
  return all
}
