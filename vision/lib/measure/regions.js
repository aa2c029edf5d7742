// Gathers differing tiles into regions, one for each change.

import { area, around, boxAround, connected, gapX, gapY, grown, overlap, union } from './boxes.js'
import { contrast } from './colours.js'
import { kindOf } from './kinds.js'
import { nudged, TILE } from './scan.js'
import { isEqual, isSimilar, rangeOf } from './tiles.js'

const SHORT_PHRASE = 160
const LARGEST_CORNER = 64
const SPECK = 200 // in area
const MOST_TO_JOIN = 500

/**
 * @param {Alignment} alignment
 * @param {Tile[]} tiles
 * @param {Noise} noise
 * @param {Box} [wanted] leaves out the regions with no tile in this box
 * @returns {Region[]}
 */
export function findRegions(alignment, tiles, noise, wanted) {
  const view = { here: alignment.first, there: alignment.second }
  const isSame = noise.isExact ? isEqual : isSimilar
  const regions = []
  const groups = clusters(tiles, alignment.first).map((group) => ({ group, isOnFill: false }))
  for (const { group, isOnFill } of groups) {
    const shown = group.filter(({ box }) => !wanted || overlap(box, wanted))
    if (shown.length === 0) continue
    const finding = kindOf(alignment, group, noise)
    if (noise.isExact && !finding.colours && group.every((tile) => isRounding(view, tile))) continue
    regions.push(regionOf(alignment, shown, finding))
    if (finding.kind !== 'fill' || !finding.colours || isOnFill) continue
    // A new fill must not hide what else changed on it.
    const floor = noise.floor + contrast(finding.colours[0], finding.colours[1])
    const rest = group.filter(({ box, offset, match }) => !isSame(view, box, offset, floor, match))
    groups.push(...clusters(rest, alignment.first).map((group) => ({ group, isOnFill: true })))
  }
  regions.sort((a, b) => b.weight - a.weight)
  const whole = joined(regions.slice(0, MOST_TO_JOIN), areOneChange)
  const all = [...withCornersJoined(whole, alignment), ...regions.slice(MOST_TO_JOIN)]
  return all.filter(({ box, hasText }) => noise.isExact || hasText || area(box) > SPECK)
}

/**
 * Even one renderer draws a curve or a photo a little differently from run to run, and more so once it has moved.
 * @param {View} view
 * @param {Tile} tile
 */
function isRounding(view, { box, offset, match, isFlat }) {
  if (match?.isWord || isFlat) return false
  if (offset[0] !== 0 || offset[1] !== 0) return nudged(offset).some((each) => isSimilar(view, box, each, 1, match))
  return isEqual(view, box, offset, Math.min(12, rangeOf(view.here, box) / 2))
}

/** @param {Tile[]} tiles @param {Size} size */
function clusters(tiles, { width }) {
  const columns = Math.ceil(width / TILE)
  const byCell = Map.groupBy(tiles, ({ box }) => Math.floor(box[1] / TILE) * columns + Math.floor(box[0] / TILE))
  const grid = new Uint8Array(
    tiles.reduce((most, { box }) => Math.max(most, 1 + Math.floor(box[1] / TILE)), 0) * columns,
  )
  for (const cell of byCell.keys()) grid[cell] = 1
  return [...connected(grid, columns, [2, 1])].map((cells) => cells.flatMap((cell) => byCell.get(cell) ?? []))
}

/** @param {Alignment} alignment @param {Tile[]} tiles @param {Pick<Region, 'kind' | 'colours'>} finding @returns {Region} */
function regionOf({ first, second, marks }, tiles, finding) {
  let box = boxAround(tiles)
  let weight = 0
  for (const {
    box: [x, y, w, h],
    offset,
  } of tiles) {
    const centre = [x + (w >> 1), y + (h >> 1)]
    const other = second.pixels[(centre[1] + offset[1]) * second.width + centre[0] + offset[0]]
    weight += w * h * Math.sqrt(16 + contrast(first.pixels[centre[1] * first.width + centre[0]], other))
  }
  // A changed digit is shown with its number.
  const words = around(marks[0], box).filter((mark) => mark.isWord && overlap(mark.box, grown(box, -1)))
  if (finding.kind !== 'fill')
    box = union([box, ...words.map((word) => word.box).filter((word) => word[2] < SHORT_PHRASE)])
  return { ...finding, box, offset: tiles[0].offset, weight, hasText: words.length > 0 }
}

/** @param {Region} a @param {Region} b */
export function areSameColours({ colours: a }, { colours: b }) {
  return Boolean(a && b && contrast(a[0], b[0]) <= 6 && contrast(a[1], b[1]) <= 6)
}

/** @param {Region} a @param {Region} b */
function areOneChange(a, b) {
  const [across, down] = [gapX(a.box, b.box), gapY(a.box, b.box)]
  if (b.kind === 'ink' && !a.colours) return across < 0 && down < 0 && area(b.box) < SPECK
  if (a.colours || b.colours) return areSameColours(a, b) && across < 32 && down < 24
  // A row that came or went has gaps between its cells.
  if (a.kind === b.kind && a.kind !== 'changed' && down < 0) return true
  const large = Math.max(area(a.box), area(b.box))
  const reach = Math.min(48, 8 + Math.sqrt(large) / 8)
  return across < 2 * reach && down < reach
}

/** @param {Region} main @param {Region} part @returns {Region} */
export function merged(main, part) {
  const kind = main.kind === part.kind || main.colours || main.weight > 8 * part.weight ? main.kind : 'changed'
  const weight = main.weight + part.weight
  return { ...main, kind, box: union([main.box, part.box]), weight, hasText: main.hasText || part.hasText }
}

/** @param {Region[]} regions @param {(a: Region, b: Region) => boolean} areOne @returns {Region[]} */
function joined(regions, areOne) {
  /** @type {Region[]} */
  const result = []
  for (const region of regions) {
    const at = result.findIndex((other) => areOne(other, region))
    if (at < 0) result.push(region)
    else result[at] = merged(result[at], region)
  }
  return result.length < regions.length ? joined(result, areOne) : result
}

/**
 * A changed radius shows at the corners of a box: in small regions that are level, with an edge between them.
 * @param {Region[]} regions
 * @param {Alignment} alignment
 */
function withCornersJoined(regions, { first }) {
  /** @param {number} axis @returns {(a: Region, b: Region) => boolean} */
  const areEndsOfEdge = (axis) => (one, other) => {
    const [a, b] = [one.box, other.box].sort((a, b) => a[axis] - b[axis])
    if (Math.abs(a[1 - axis] - b[1 - axis]) > TILE || Math.abs(a[3 - axis] - b[3 - axis]) > TILE) return false
    for (let at = a[axis] + a[axis + 2]; at < b[axis]; at += 4) {
      /** @type {Box} */
      const across = axis === 0 ? [at, a[1] - 2, 1, a[3] + 4] : [a[0] - 2, at, TILE + 4, 1]
      if (rangeOf(first, across) < 2) return false
    }
    return true
  }
  const corners = regions.filter(
    ({ box, colours, hasText }) => !colours && !hasText && Math.max(box[2], box[3]) <= LARGEST_CORNER,
  )
  const boxes = joined(joined(corners, areEndsOfEdge(0)), areEndsOfEdge(1))
  const named = boxes.map((region) =>
    corners.includes(region) ? region : { ...region, kind: /** @type {const} */ ('corners') },
  )
  return [...regions.filter((region) => !corners.includes(region)), ...named]
}
