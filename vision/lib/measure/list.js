// Makes the list of differences: causes that cover the page first, and each change once.

import { IN_PLACE } from './align.js'
import { area, gapX, gapY, grown, misalignment, overlap, scaled, union } from './boxes.js'
import { isOtherFont } from './causes.js'
import { coloursIn, contrast, palette } from './colours.js'
import { areSameColours, findRegions } from './regions.js'
import { differingTiles } from './scan.js'
import { findShifts } from './shifts.js'

/**
 * @param {Alignment} alignment
 * @param {Noise} noise
 * @param {{clear: (Box | undefined)[], bars: number[], wanted?: Box}} facts
 * @returns {Region[]}
 */
export function listDifferences(alignment, noise, { clear, bars, wanted }) {
  const { first, second, factors, matches } = alignment
  /** @type {Box} */
  const page = [0, 0, first.width, first.height]
  const tiles = differingTiles(alignment, noise)
  const changed = new Set(tiles.map(({ match }) => match))
  const intact = matches.filter((match) => !changed.has(match))
  let found = findRegions(alignment, tiles, noise, wanted)
  let shifts = findShifts(intact, noise, 2)
  if (noise.isExact && tiles.length + shifts.length === 0) shifts = findShifts(intact, noise, 1)
  shifts = shifts.filter((shift) => !found.some((region) => absorbs(region, shift)))
  found.push(...shifts.map((shift) => toPageEnd(shift, alignment)), ...overhangs(alignment))

  /** @type {Region[]} */
  const causes = []
  const side = clear.findIndex(Boolean)
  const part = clear[side]
  if (part && (!clear[1 - side] || (noise.isExact && found.length === 0))) {
    causes.push({ ...regionAt('transparency', scaled(part, 1 / factors[side])), side })
  }
  if (bars.filter(Boolean).length === 1) {
    const side = bars.findIndex(Boolean)
    const width = bars[side] / factors[side]
    const box = /** @type {Box} */ ([
      [first, second][side].width - Math.round(width),
      0,
      Math.round(width),
      first.height,
    ])
    causes.push({ ...regionAt('scrollbar', box), side, width })
    // A narrower page moves content sideways, and resizes boxes and photos.
    found = found.filter(
      ({ by, colours, hasText, box: own }) =>
        (colours || hasText) && own[0] < box[0] - 8 && !(by?.[1] === 0 && Math.abs(by[0]) <= width + 1),
    )
  }
  if (isOtherFont(alignment)) {
    causes.push(regionAt('font', page))
    found = found.filter(({ kind }) => kind === 'fill')
  }
  const list = folded(found.filter(({ box, extent }) => !wanted || overlap(extent ?? box, wanted)))
  const background = list.find(({ kind, colours, box, repeats = [] }) => {
    if (kind !== 'fill' || !colours || area(union([box, ...repeats])) < area(page) / 2) return false
    return palette(coloursIn(first, page))
      .slice(0, 2)
      .some(({ colour }) => contrast(colour, colours[0]) <= noise.floor)
  })
  if (background)
    causes.push({
      ...background,
      kind: 'background',
      box: union([background.box, ...(background.repeats ?? [])]),
      repeats: undefined,
    })
  return [
    ...causes.filter(({ box }) => !wanted || overlap(box, wanted)),
    ...list.filter((region) => region !== background),
  ]
}

/** @param {DifferenceKind} kind @param {Box} box @returns {Region} */
const regionAt = (kind, box, offset = IN_PLACE) => ({ kind, box, offset, weight: area(box), hasText: false })

/**
 * Takes a shift into a region if it is part of that change: the rest of a line after a changed word, or a piece of a resized photo.
 * @param {Region} region
 * @param {Region} shift
 */
function absorbs(region, { extent = [0, 0, 0, 0], by = IN_PLACE }) {
  if (region.colours) return false
  const both = union([region.box, extent])
  const isOnItsLines = by[1] === 0 && gapX(region.box, extent) < 32 && both[3] < region.box[3] + 16
  const isWithin = overlap(grown(region.box, 16), extent) && area(both) < 1.5 * area(grown(region.box, 16))
  if (isOnItsLines || isWithin) region.box = both
  return isOnItsLines || isWithin
}

/**
 * The equal rows at the bottom were not scanned, but moved too.
 * @param {Region} shift
 * @param {Alignment} alignment
 * @returns {Region}
 */
function toPageEnd(shift, { first, second }) {
  if (
    !shift.extent ||
    !shift.by?.[1] ||
    first.bottom === first.height ||
    shift.offset[1] !== second.height - first.height
  )
    return shift
  return { ...shift, extent: union([shift.extent, [0, first.bottom, first.width, first.height - first.bottom]]) }
}

/**
 * The strips by which one picture is taller or wider, where no shift accounts for that.
 * @param {Alignment} alignment
 */
function overhangs({ first, second, matches }) {
  return [0, 1].flatMap((axis) => {
    const [own, other] = [first, second].map(({ width, height }) => (axis === 0 ? width : height))
    const offsets = matches.map(({ offset }) => offset[axis])
    const shares = axis === 0 ? [0.5, 1] : [1] // centred content moves by half
    if (
      Math.abs(other - own) < 2 ||
      offsets.some((offset) => shares.some((share) => Math.abs(offset - share * (other - own)) < 2))
    )
      return []
    const last = axis === 0 ? 0 : (offsets.at(-1) ?? 0)
    const [from, to] = [own, other - last].sort((a, b) => a - b)
    /** @type {Box} */
    const box = axis === 0 ? [from, 0, to - from, first.height] : [0, from, first.width, to - from]
    return regionAt(own > other - last ? 'cutOff' : 'extra', box, axis === 0 ? IN_PLACE : [0, last])
  })
}

/** @param {Region} a @param {Region} b */
function areAlike(a, b) {
  if (a.kind !== b.kind) return false
  if (a.by) return String(a.by) === String(b.by)
  return a.colours ? areSameColours(a, b) : misalignment(a.box, b.box) <= 8 && Math.abs(a.box[3] - b.box[3]) <= 8
}

/**
 * Lists once what is repeated: one colour for another, one step down a list, or changes down a column. Heaviest first.
 * @param {Region[]} regions
 */
function folded(regions) {
  /** @type {Region[][]} */
  const groups = []
  for (const region of regions) {
    const group = groups.findLast(([other]) => areAlike(other, region))
    if (group) group.push(region)
    else groups.push([region])
  }
  return groups
    .flatMap((group) => {
      const [main, ...rest] = group
      if (group.length < (main.kind === 'fill' ? 2 : main.by || main.colours ? 3 : 5)) return group
      const weight = group.reduce((total, region) => total + region.weight, 0)
      const extent = main.extent && union(group.map((region) => region.extent ?? region.box))
      return { ...main, weight, extent, repeats: rest.map(({ box }) => box) }
    })
    .sort((a, b) => b.weight - a.weight)
}
