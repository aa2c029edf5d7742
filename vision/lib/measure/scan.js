// Goes over both pictures tile by tile, and finds the tiles that no movement nearby explains.

import { apart, distinct, grown, IN_PLACE, isInside, moved, nearest, nudged, topFirst } from './boxes.js'
import { contrast, sampleOf } from './colours.js'
import { compareInk, hasSlid } from './ink.js'
import { hasSameLines, isEqual, isSimilar, rangeOf } from './tiles.js'
import { REDRAWN, TILES } from './tolerances.js'

export const TILE = 8 // px
const PATCH = 4 * TILE // the tiles of one patch choose among the same offsets
const NEIGHBOURS = 5 // ways in which the content near a patch moved
const MOST_STEPS = 64 // between two of those
const MOST_OFFSETS = 200 // in all
// These bound the work for a tile: a sample of its pixels ranks the offsets, and only the best are tried in full.
const SEARCH = { flat: { samples: 4, tries: 2 }, detailed: { samples: 32, tries: 6 } }

/** @param {View} view @param {boolean} isInPlace set for a second scan, which allows no move @returns {Tile[]} */
export function differingTiles(view, isInPlace) {
  const { first, second, way } = view
  const matches = view.matches.filter(({ offset }) => !isInPlace || way.name === 'redrawn' || !offset.some(Boolean))
  /** @template {Placed} T @param {T} item @returns {T} as seen from the other picture */
  const turned = (item) => ({ ...item, box: moved(item.box, item.offset), offset: item.offset.map((step) => 0 - step) })
  const reversed = { ...view, first: second, second: first, matches: matches.map(turned).sort(topFirst) }
  const masks = [maskOf(first, matches), maskOf(second, reversed.matches)]
  return [
    ...(isInPlace ? [] : matches).flatMap((match) => tilesOfMatch(view, match)),
    ...unmatchedTiles(view, masks, isInPlace),
    ...unmatchedTiles(reversed, masks.toReversed(), isInPlace).map((tile) => ({ ...turned(tile), side: 1 })),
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

/** @param {View} view @param {Match} match a mark that was found, to compare at its own offset @returns {Tile[]} */
function tilesOfMatch(view, match) {
  if (isEqual(view, match)) return []
  const { offset } = match
  // Even one renderer draws a word anew when it slides by part of a pixel.
  const way = view.way.name !== 'redrawn' && hasSlid(view, match) ? { ...REDRAWN, floor: view.way.floor } : view.way
  const ink = way.name === 'redrawn' && match.isWord ? compareInk(view, match) : undefined
  const reach = [way.strayPx, match.isShape ? way.strayPx : way.liftPx] // hinting lifts only text
  const tries = nudged(offset).filter((each) => each.every((at, axis) => Math.abs(at - offset[axis]) <= reach[axis]))
  const isSame = (/** @type {Tile} */ tile) =>
    way.name === 'exact' || ink?.differs
      ? isEqual(view, tile)
      : tries.some((offset) => isSimilar(view, { ...tile, offset }, way))
  const tiles = tiled(match.box, TILE).map((box) => ({ box, offset, match, side: 0, colours: ink?.colours }))
  return tiles.filter((tile) => !isSame(tile))
}

/**
 * Everything else in one picture: backgrounds, borders, faint shapes, and the marks that were not found.
 * @param {View} whole @param {Uint8Array[]} masks of the matches in each @param {boolean} isInPlace
 */
function unmatchedTiles(whole, [mask, otherMask], isInPlace) {
  const { first, second, way } = whole
  const isRedrawn = way.name === 'redrawn'
  const steps = [1, -1, first.width, -first.width]
  /** @param {number} at */
  const isPlain = (at) => steps.every((step) => contrast(first.pixels[at], first.pixels[at + step]) <= way.floor)
  /** @type {View} */
  const view = { ...whole, skips: (at, other) => mask[at] === 1 || (otherMask[other] === 1 && isPlain(at)) }
  /** @param {Placed} placed */
  function isSame(placed) {
    if (way.name === 'exact') return isEqual(view, placed)
    const mayBeText = isInPlace && isRedrawn && rangeOf(first, grown(placed.box, 4)) > TILES.faintLevels
    return (mayBeText || isSimilar(view, placed)) && hasSameLines(view, placed, isInPlace)
  }
  /** @type {Tile[]} */
  const tiles = []
  let offset = IN_PLACE
  for (const patch of tiled([0, first.top, first.width, first.bottom - first.top], PATCH)) {
    if (isEqual(view, { box: patch, offset })) continue
    const offsets = isInPlace ? [IN_PLACE] : offsetsNear(view, patch)
    offset = offsets[0]
    const choices = isInPlace || (!isRedrawn && offsets.length === 1) ? [] : withThoseBetween(offsets)
    const distant = choices.filter((each) => apart(each, offsets[0]) > 2)
    for (const box of tiled(patch, TILE)) {
      if (isEqual(view, { box, offset }) || !isInside(moved(box, offset), second)) continue
      // Where only one picture has anything, the scan of that picture reports it.
      const isFlat = rangeOf(first, box) <= way.floor
      if (isFlat && rangeOf(second, moved(box, offset)) > 2 * way.floor) continue
      // A gap that grew may be narrower than a tile in the other picture.
      if (isFlat && distant.some((offset) => isEqual(whole, { box: [box[0], box[1], 2, 2], offset }))) continue
      if (isSame({ box, offset })) continue
      const others = closest(view, box, choices, isFlat ? SEARCH.flat : SEARCH.detailed)
      if (others.some((each) => apart(each, offset) > 0 && isSame({ box, offset: each }))) continue
      tiles.push({ box, offset, side: 0, isFlat })
    }
  }
  if (isInPlace || !isRedrawn) return tiles
  // If sharp edges are slightly off all down the page, a picture was resized, and they are no guide.
  const slight = new Set(tiles.filter((tile) => isSimilar(view, tile)))
  const rows = new Set([...slight].flatMap(({ box }) => (rangeOf(first, box) > TILES.faintLevels ? box[1] >> 5 : [])))
  return rows.size > 3 ? tiles.filter((tile) => !slight.has(tile)) : tiles
}

/** @param {View} view @param {Box} box @param {Offset[]} offsets @param {typeof SEARCH.flat} search */
function closest({ first, second, skips }, box, offsets, { samples, tries }) {
  const [own, others] = [first, second].map(({ width }) => sampleOf(box, width, samples))
  /** @type {{offset: Offset, cost: number}[]} */
  let best = []
  for (const offset of offsets) {
    const [step, most] = [offset[1] * second.width + offset[0], best[tries - 1]?.cost ?? Infinity]
    let cost = isInside(moved(box, offset), second) ? 0 : Infinity
    for (let i = 0; i < own.length && cost < most; i++) {
      if (!skips?.(own[i], others[i] + step)) cost += contrast(first.pixels[own[i]], second.pixels[others[i] + step])
    }
    if (cost < most) best = [...best, { offset, cost }].sort((a, b) => a.cost - b.cost).slice(0, tries)
  }
  return best.map(({ offset }) => offset)
}

/** @param {View} view @param {Box} box @returns the ways in which content near it moved, likeliest first */
function offsetsNear({ first, second, matches }, box) {
  const near = distinct(nearest(matches, box, Infinity).map(({ offset }) => offset))
  const offsets = near.filter((each) => near.find((other) => apart(other, each) <= 1) === each).slice(0, NEIGHBOURS)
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
  return distinct([...[from, ...others].flatMap(nudged), ...between]).slice(0, MOST_OFFSETS)
}
