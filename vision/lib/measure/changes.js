// Gathers the changed regions from both images, and joins those that are one change.

import { area, gapX, gapY, moved, overlap, topFirst, union } from './boxes.js'
import { unlike } from './colours.js'
import { describe } from './kinds.js'
import { recoloured } from './ink.js'
import { sum } from './numbers.js'
import { scan } from './scan.js'
import { TILE } from './tiles.js'

const MOST_REGIONS = 300
const CRUMB = 600 // in area
const LARGEST_CORNER = 64

/** @param {Alignment} alignment @param {Noise} noise @returns {Change[]} */
export function findChanges(alignment, noise) {
  const here = scan(alignment, noise)
  const there = scan(turnedRound(alignment), noise)
  const inks = recoloured(alignment, noise)
  const regions = [
    ...here,
    ...there.map((region) => ({ ...region, box: region.otherBox, otherBox: region.box, sides: [false, true] })),
    ...inks,
  ]
  const changes = []
  for (const region of joined(regions.sort((a, b) => b.weight - a.weight).slice(0, MOST_REGIONS), areOnePlace)) {
    const change = { ...region, ...describe(alignment, region, noise) }
    if (!noise.compressed || !isBlotch(change)) changes.push(change)
  }
  return withCornersJoined(joined(changes, areOneChange), alignment.first)
}

/** JPEG leaves small, faint stains beside strong colours. @param {Change} change */
const isBlotch = ({ box, colours }) => area(box) < CRUMB && colours && unlike(colours[0], colours[1]) <= 8

/** @param {Alignment} alignment @returns {Alignment} */
function turnedRound({ first, second, marks, otherMarks, matches }) {
  /** @type {Match[]} */
  const back = matches.map((match) => ({
    ...match,
    box: moved(match.box, match.offset),
    offset: [-match.offset[0], -match.offset[1]],
  }))
  return { first: second, second: first, marks: otherMarks, otherMarks: marks, matches: back.sort(topFirst) }
}

/** @template {Region} T @param {T[]} parts the main one first @returns {T} */
function merged(parts) {
  const [main] = parts
  const box = union(parts.map((part) => part.box))
  return {
    ...main,
    box,
    otherBox: moved(box, [main.otherBox[0] - main.box[0], main.otherBox[1] - main.box[1]]),
    weight: sum(parts, ({ weight }) => weight),
    inText: parts.some((part) => part.inText),
    sides: [0, 1].map((side) => parts.some((part) => part.sides[side])),
  }
}

/** @param {Region} a @param {Region} b */
function areOnePlace(a, b) {
  const [small, large] = [area(a.box), area(b.box)].sort((x, y) => x - y)
  if (a.isFill || b.isFill) return overlap(a.box, b.box) && small > large / 3
  return gapX(a.box, b.box) < (a.inText && b.inText ? 16 : 4) && gapY(a.box, b.box) < 2
}

/** @param {Change} large @param {Change} small */
function areOneChange(large, small) {
  if (large.kind === 'fill') return areOneFill(large, small)
  if (large.kind !== small.kind) return false
  if (large.kind === 'ink')
    return areAlike(large, small, 8) && gapY(large.box, small.box) < 16 && gapX(large.box, small.box) < 32
  if (large.kind === 'cutOff' || large.kind === 'extra') return true
  if (large.kind === 'removed' || large.kind === 'inserted') return gapY(large.box, small.box) < 8
  return overlap(large.box, small.box) && (large.kind === 'missing' || large.kind === 'added')
}

/** @param {Change} a @param {Change} b @param {number} levels */
const areAlike = (a, b, levels) =>
  [0, 1].every((side) => unlike(a.colours?.[side] ?? [], b.colours?.[side] ?? []) <= levels)

/** Words split a fill, and its edge leaves crumbs. @param {Change} large @param {Change} small */
function areOneFill(large, small) {
  if (small.kind !== 'fill') return !small.inText && area(small.box) < CRUMB && overlap(large.box, small.box)
  return areAlike(large, small, 3) && gapY(large.box, small.box) < 0 && gapX(large.box, small.box) < 240
}

/** @template {Region} T @param {T[]} regions @param {(large: T, small: T) => boolean} areOne @returns {T[]} */
function joined(regions, areOne) {
  /** @type {T[]} */
  let result = []
  for (const region of regions.sort((a, b) => area(b.box) - area(a.box))) {
    const close = result.filter((other) => areOne(other, region))
    result = [...result.filter((other) => !close.includes(other)), merged([...close, region])]
  }
  return result.length < regions.length ? joined(result, areOne) : result
}

/** A changed radius shows in four places that are level with each other. @param {Change[]} changes @param {Plane} plane @returns {Change[]} */
function withCornersJoined(changes, plane) {
  const isCorner = (/** @type {Change} */ { box, kind, inText }) =>
    (kind === 'shape' || kind === 'fill') && !inText && Math.max(box[2], box[3]) <= LARGEST_CORNER
  const sides = paired(changes.filter(isCorner), 0, () => true)
  const boxes = paired(sides, 1, (upper, lower) => sideRunsBetween(plane, upper, lower))
  return [...changes.filter((change) => !isCorner(change)), ...boxes]
}

/** Or else they are the corners of two boxes, one above the other. @param {Plane} plane @param {Box} upper @param {Box} lower */
function sideRunsBetween({ soft, width }, [x, y, , height], lower) {
  for (let row = y + height; row < lower[1]; row++) {
    const across = soft.subarray(row * width + Math.max(0, x - TILE), row * width + x + 2 * TILE)
    if (Math.max(...across) - Math.min(...across) < 2) return false
  }
  return true
}

/** Joins each change to the next one in line with it. @param {Change[]} changes @param {number} axis @param {(one: Box, next: Box) => boolean} belong */
function paired(changes, axis, belong) {
  const waiting = changes.toSorted((a, b) => a.box[axis] - b.box[axis])
  /** @param {Change} change */
  const ends = ({ box }) => [box[1 - axis], box[1 - axis] + box[3 - axis]]
  /** @type {Change[]} */
  const result = []
  while (waiting.length > 0) {
    const [change] = waiting.splice(0, 1)
    const [from, to] = ends(change)
    const isLevel = (/** @type {Change} */ other) =>
      Math.max(Math.abs(ends(other)[0] - from), Math.abs(ends(other)[1] - to)) <= 12
    const isAsHeavy = (/** @type {Change} */ other) => Math.abs(Math.log(other.weight / change.weight)) < 2
    const next = waiting.findIndex((other) => isLevel(other) && isAsHeavy(other) && belong(change.box, other.box))
    result.push(
      next < 0 ? change : { ...merged([change, ...waiting.splice(next, 1)]), kind: 'corners', colours: undefined },
    )
  }
  return result
}
