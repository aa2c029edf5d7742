// Goes over both pictures tile by tile, and finds the tiles that no movement nearby explains.

import { apart, distinct, grown, IN_PLACE, isInside, moved, nearest, nudged, topFirst } from './boxes.js'
import { contrast } from './colours.js'
import { compareInk, hasSlid } from './ink.js'
import { hasSameLines } from './lines.js'
import { FAINT, isEqual, isSimilar, rangeOf } from './tiles.js'

export const TILE = 8
const PATCH = 4 * TILE // the tiles of one patch try the same offsets
const MOST_OFFSETS = 5
const MOST_STEPS = 64

/** @param {View} view @returns {Tile[]} */
export function differingTiles(view) {
  const { first, second, isInPlace, isRedrawn } = view
  const matches = view.matches.filter(({ offset }) => !isInPlace || isRedrawn || !offset.some(Boolean))
  /** @template {{box: Box, offset: Offset}} T @param {T} item @returns {T} as seen from the other picture */
  const turned = (item) => ({ ...item, box: moved(item.box, item.offset), offset: item.offset.map((step) => 0 - step) })
  const reversed = matches.map(turned).sort(topFirst)
  const masks = [maskOf(first, matches), maskOf(second, reversed)]
  const backward = unmatchedTiles({ ...view, first: second, second: first, matches: reversed }, masks.toReversed())
  return [
    ...(isInPlace ? [] : matches).flatMap((match) => tilesOfMatch(view, match)),
    ...unmatchedTiles(view, masks),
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
 * @param {View} whole
 * @param {Match} match
 * @returns {Tile[]}
 */
function tilesOfMatch(whole, match) {
  const { offset } = match
  if (isEqual(whole, match.box, offset)) return []
  const view = whole.isRedrawn || !hasSlid(whole, match) ? whole : { ...whole, isExact: false, isRedrawn: true }
  const ink = view.isRedrawn && match.isWord ? compareInk(view, match) : undefined
  // In one layout nothing strays sideways, and only hinting moves a stroke up or down.
  const upright = view.isRedrawn && !match.isShape ? [0, -1, 1] : [0]
  const tries = view.isOneLayout ? upright.map((dy) => [offset[0], offset[1] + dy]) : nudged(offset)
  const isSame = (/** @type {Box} */ box) =>
    view.isExact || ink?.differs ? isEqual(view, box, offset) : tries.some((each) => isSimilar(view, box, each, match))
  const boxes = tiled(match.box, TILE).filter((box) => !isSame(box))
  return boxes.map((box) => ({ box, offset, match, side: 0, colours: ink?.colours }))
}

/**
 * Everything else in one picture: backgrounds, borders, faint shapes, and the marks that were not found.
 * @param {View} whole
 * @param {Uint8Array[]} masks of the matches in each
 */
function unmatchedTiles(whole, [mask, otherMask]) {
  const { first, second, isExact, isInPlace, floor } = whole
  const steps = [1, -1, first.width, -first.width]
  /** @param {number} at */
  const isPlain = (at) => steps.every((step) => contrast(first.pixels[at], first.pixels[at + step]) <= floor)
  /** @type {View} */
  const view = { ...whole, skips: (at, other) => mask[at] === 1 || (otherMask[other] === 1 && isPlain(at)) }
  /** @param {Box} box @param {Offset} offset */
  function isSame(box, offset) {
    if (isExact) return isEqual(view, box, offset)
    const mayBeText = isInPlace && view.isRedrawn && rangeOf(first, grown(box, 4)) > FAINT
    return (mayBeText || isSimilar(view, box, offset)) && hasSameLines(view, box, offset)
  }
  /** @type {Tile[]} */
  const tiles = []
  let offset = IN_PLACE
  for (const patch of tiled([0, first.top, first.width, first.bottom - first.top], PATCH)) {
    if (isEqual(view, patch, offset)) continue
    const offsets = isInPlace ? [IN_PLACE] : offsetsNear(view, patch)
    const tries = isInPlace || (!view.isRedrawn && offsets.length === 1) ? offsets : withThoseBetween(offsets)
    offset = offsets[0]
    const distant = tries.filter((each) => apart(each, offsets[0]) > 2)
    for (const box of tiled(patch, TILE)) {
      if (isEqual(view, box, offset) || !isInside(moved(box, offset), second)) continue
      // Where only one picture has anything, the scan of that picture reports it.
      const isFlat = rangeOf(first, box) <= floor
      if (isFlat && rangeOf(second, moved(box, offset)) > 2 * floor) continue
      // A gap that grew may be narrower than a tile in the other picture.
      if (isFlat && distant.some((each) => isEqual(whole, [box[0], box[1], 2, 2], each))) continue
      if (!tries.some((each) => isSame(box, each))) tiles.push({ box, offset, side: 0, isFlat })
    }
  }
  if (isInPlace || !view.isRedrawn) return tiles
  // If sharp edges are slightly off all down the page, a picture was resized, and they are no guide.
  const slight = new Set(tiles.filter(({ box, offset }) => isSimilar(view, box, offset)))
  const rows = new Set([...slight].flatMap(({ box }) => (rangeOf(first, box) > FAINT ? box[1] >> 5 : [])))
  return rows.size > 3 ? tiles.filter((tile) => !slight.has(tile)) : tiles
}

/** @param {View} view @param {Box} box @returns the ways in which content near it moved, likeliest first */
function offsetsNear({ first, second, matches }, box) {
  const near = distinct(nearest(matches, box, Infinity).map(({ offset }) => offset))
  const offsets = near.filter((each) => near.find((other) => apart(other, each) <= 1) === each).slice(0, MOST_OFFSETS)
  // The edge of a box may keep to a side or the bottom of the page, while what is in the box moves.
  const [dx, dy] = offsets[0] ?? IN_PLACE
  const [wider, taller] = [second.width - first.width, second.height - first.height]
  return distinct([...offsets, [0, dy], [dx, 0], IN_PLACE, [wider, dy], [dx, taller]])
}

/** @param {Offset[]} offsets @returns also those a pixel away, for rounded edges, and those between, for gaps */
function withThoseBetween([from, ...others]) {
  const between = others.flatMap((to) => {
    const length = Math.min(MOST_STEPS, apart(from, to))
    const shares = Array.from({ length }, (_, i) => i / length)
    return shares.map((share) => from.map((start, axis) => Math.round(start + (to[axis] - start) * share)))
  })
  return distinct([...[from, ...others].flatMap(nudged), ...between])
}
