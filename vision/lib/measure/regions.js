// Gathers differing tiles into regions, one for each change.

import { area, around, boxAround, connected, gapX, gapY, grown, nudged, overlap, totalArea, union } from './boxes.js'
import { contrast } from './colours.js'
import { kindOf } from './kinds.js'
import { differingTiles, TILE } from './scan.js'
import { isEqual, isSimilar, isTextured, rangeOf } from './tiles.js'
import { CURVES, REDRAWN } from './tolerances.js'

const SHORT_PHRASE = 160 // px
const LARGEST_CORNER = 64 // px
const MOST_JOINED = 1000 // regions. The lighter ones after these stay apart, since each is tried with every other.

/** @param {View} view @param {Box} wanted the part to report on @param {boolean} isInPlace to allow no move */
export function findRegions(view, wanted, isInPlace = false) {
  const { first, marks, way } = view
  const isExact = way.name === 'exact'
  /** @type {Region[]} */
  const regions = []
  /** @param {Tile[]} tiles @param {boolean} isOnFill */
  function add(tiles, isOnFill) {
    const shown = tiles.filter(({ box }) => overlap(box, wanted))
    if (shown.length === 0) return
    const { kind, colours } = kindOf(view, tiles)
    if (isExact && !colours && tiles.every((tile) => isRounding(view, tile))) return
    // A changed digit is shown with its number.
    const own = boxAround(shown)
    const words = around(marks[0], own).filter((mark) => mark.isWord && overlap(mark.box, grown(own, -1)))
    const box = boxAround([{ box: own }, ...words.filter((word) => kind !== 'fill' && word.box[2] < SHORT_PHRASE)])
    const weight = totalArea(shown) / 2 // each picture's scan finds a tile
    regions.push({ kind, colours, box, offset: shown[0].offset, weight, hasText: words.length > 0 })
    if (kind !== 'fill' || !colours || isOnFill) return
    // A new fill must not hide what else changed on it.
    const onFill = { ...REDRAWN, floor: way.floor + contrast(colours[0], colours[1]) }
    const rest = tiles.filter((tile) => !(isExact ? isEqual(view, tile, onFill.floor) : isSimilar(view, tile, onFill)))
    for (const group of clusters(rest, first)) add(group, true)
  }
  for (const group of clusters(differingTiles(view, isInPlace), first)) add(withOneOffsetIfFill(view, group), false)
  const all = withCornersJoined(withPartsJoined(regions), first)
  if (isExact || view.matches.length === 0) return all
  // Rescaling and compression leave lone tiles, which in a photo can look like a change of fill.
  return all.filter((one) => area(one.box) > TILE ** 2 || (one.kind === 'changed' ? one.hasText : one.kind !== 'fill'))
}

/**
 * A recoloured box moves as one, though the tiles at its edge may have taken the offset of the content beside it.
 * @param {View} view @param {Tile[]} tiles
 */
function withOneOffsetIfFill(view, tiles) {
  const byOffset = [...Map.groupBy(tiles, ({ offset }) => String(offset)).values()].sort((a, b) => b.length - a.length)
  if (byOffset.length === 1 || view.way.name !== 'exact') return tiles // noise could pass for a fill elsewhere
  const asOne = tiles.map((tile) => (tile.match ? tile : { ...tile, offset: byOffset[0][0].offset }))
  return kindOf(view, asOne).kind === 'fill' ? asOne : tiles
}

/**
 * Even one renderer smooths a curve a little differently from run to run, and more so once it has moved.
 * A photo that has moved is sampled anew.
 * @param {View} view @param {Tile} tile
 */
function isRounding(view, { box, offset, match, isFlat }) {
  const isOnPlain = match?.isWord && !isTextured(view.first, [match.box[0], match.box[1], match.box[2], 1])
  if (isOnPlain || isFlat) return false
  const range = rangeOf(view.first, grown(box, 2))
  if (!offset.some(Boolean)) return isEqual(view, { box, offset }, Math.min(CURVES.mostLevels, CURVES.share * range))
  const places = nudged(offset).map((offset) => ({ box, offset, match }))
  if (isTextured(view.first, grown(box, 4))) return places.some((place) => isSimilar(view, place, REDRAWN))
  return places.some((place) => isEqual(view, place, CURVES.movedShare * range))
}

/** @param {Tile[]} tiles @param {Size} size */
function clusters(tiles, { width, height }) {
  const columns = Math.ceil(width / TILE)
  const byCell = Map.groupBy(tiles, ({ box }) => Math.floor(box[1] / TILE) * columns + Math.floor(box[0] / TILE))
  const grid = new Uint8Array(columns * Math.ceil(height / TILE))
  for (const cell of byCell.keys()) grid[cell] = 1
  return [...connected(grid, columns)].map((cells) => cells.flatMap((cell) => byCell.get(cell) ?? []))
}

/** @param {Region} a @param {Region} b */
export const areSameColours = ({ colours: a }, { colours: b }) =>
  Boolean(a && b && contrast(a[0], b[0]) <= 6 && contrast(a[1], b[1]) <= 6)

/** @param {Region[]} regions */
export function withPartsJoined(regions) {
  const heaviestFirst = regions.toSorted((a, b) => b.weight - a.weight)
  return joined(heaviestFirst, areOneChange)
}

/** @param {Region} a @param {Region} b */
function areOneChange(a, b) {
  const [across, down] = [gapX(a.box, b.box), gapY(a.box, b.box)]
  if (a.colours || b.colours) return areSameColours(a, b) && across < 32 && down < 24
  if (a.kind === 'corners' && b.kind === 'corners') return false
  // A row that came or went has gaps between its cells.
  if (a.kind === b.kind && a.kind !== 'changed' && down < 0) return true
  const reach = Math.min(48, 8 + Math.sqrt(Math.max(area(a.box), area(b.box))) / 8)
  return across < 2 * reach && down < reach
}

/**
 * @param {Region[]} regions heaviest first
 * @param {(a: Region, b: Region) => boolean} areOne @param {DifferenceKind} [kindOfBoth] @returns {Region[]}
 */
function joined(regions, areOne, kindOfBoth) {
  /** @type {Region[]} */
  const result = []
  for (const part of regions) {
    const main = result.length < MOST_JOINED && result.find((other) => areOne(other, part))
    if (!main) result.push(part)
    else {
      main.kind = kindOfBoth ?? (main.kind === part.kind || main.colours ? main.kind : 'changed')
      main.box = union([main.box, part.box])
      main.weight += part.weight
      main.hasText ||= part.hasText
    }
  }
  return result.length < regions.length ? joined(result, areOne, kindOfBoth) : result
}

/**
 * A changed radius shows in small regions that are level, with the edge of a box running between them.
 * @param {Region[]} regions @param {Plane} plane
 */
function withCornersJoined(regions, plane) {
  /** @param {number} axis @returns {(a: Region, b: Region) => boolean} */
  const areEndsOfEdge = (axis) => (one, other) => {
    const [a, b] = [one.box, other.box].sort((a, b) => a[axis] - b[axis])
    if (Math.abs(a[1 - axis] - b[1 - axis]) > TILE || Math.abs(a[3 - axis] - b[3 - axis]) > TILE) return false
    for (let at = a[axis] + a[axis + 2]; at < b[axis]; at += 4) {
      if (rangeOf(plane, axis === 0 ? [at, a[1] - 2, 1, a[3] + 4] : [a[0] - 2, at, TILE + 4, 1]) < 2) return false
    }
    return true
  }
  const isCorner = (/** @type {Region} */ { box, colours, hasText }) =>
    !colours && !hasText && box[2] <= LARGEST_CORNER && box[3] <= 2 * LARGEST_CORNER
  const others = regions.filter((region) => !isCorner(region))
  const sides = joined(regions.filter(isCorner), areEndsOfEdge(0), 'corners')
  const boxes = joined(sides, areEndsOfEdge(1), 'corners')
  // The two ends of one thin edge may as well be a border that changed.
  for (const each of boxes)
    if (each.kind === 'corners' && Math.min(each.box[2], each.box[3]) < 3 * TILE) each.kind = 'changed'
  return [...others, ...boxes]
}
