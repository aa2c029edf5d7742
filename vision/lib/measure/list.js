// Makes the list of differences: causes that cover the page first, and each change once.

import { area, gapX, grown, heldInside, IN_PLACE, misalignment, overlap, topFirst, union, whole } from './boxes.js'
import { isOtherFont, scrollbarOf } from './causes.js'
import { areSameColours, findRegions, withPartsJoined } from './regions.js'
import { findShifts } from './shifts.js'

const MOST_GROUPS = 300 // the latest, among which a repeat is looked for

/** @param {View} view @param {Box} wanted the part to list @returns {Region[]} */
export function listDifferences(view, wanted) {
  const page = whole(view.first)
  if (isOtherFont(view)) return [regionAt('font', page)]
  let found = [...changesAndShifts(view, wanted), ...overhangs(view)]
  const bar = scrollbarOf(view)
  if (bar) {
    // A narrower page moves content sideways, and resizes boxes and photos.
    found = found.filter(({ box, colours, hasText }) => (colours || hasText) && box[0] < bar.box[0] - 8)
    found = found.filter(({ step }) => step?.[1] !== 0 || Math.abs(step[0]) > bar.width + 1)
    found.push({ ...regionAt('scrollbar', bar.box), ...bar, weight: Infinity })
  }
  const list = folded(found.filter(({ box, extent }) => overlap(heldInside(extent ?? box, view.first), wanted)))
  // A fill is the page's background if it spreads over most of the page, and out to a side.
  for (const fill of list.filter(({ kind, weight }) => kind === 'fill' && weight > area(page) / 10)) {
    const box = union([fill.box, ...(fill.repeats ?? [])])
    const isBackground = area(box) > area(page) / 2 && (box[0] === 0 || box[0] + box[2] >= page[2])
    if (isBackground) Object.assign(fill, { kind: 'background', box, repeats: [], weight: Infinity })
  }
  return list.sort((a, b) => b.weight - a.weight)
}

/** @param {DifferenceKind} kind @param {Box} box @returns {Region} */
export const regionAt = (kind, box, offset = IN_PLACE) => ({ kind, box, offset, weight: area(box), hasText: false })

/** @param {View} view @param {Box} wanted */
function changesAndShifts(view, wanted) {
  const regions = findRegions(view, wanted)
  // A change that spreads over the page, such as its background, says nothing of what moved on it.
  const reshaped = regions.filter(({ box, colours }) => !colours && area(box) < area(whole(view.first)) / 2)
  // Text that is drawn anew often lies a pixel higher or lower, which is no move.
  const isLift = (/** @type {Match} */ { offset }) => Math.abs(offset[1]) <= view.way.liftPx
  const steady = view.matches.map((match) => (isLift(match) ? { ...match, offset: [match.offset[0], 0] } : match))
  const matches = [...steady, ...view.ends].sort(topFirst)
  const shifts = findShifts(matches, view.way, 2).filter((shift) => !reshaped.some((region) => absorb(region, shift)))
  if (regions.length + shifts.length > 0 || view.way.strayPx > 0) return [...withPartsJoined(regions), ...shifts]
  // Before pictures are called the same, look for a move of one pixel, and then allow no move at all.
  // What lies below an edge that moved has moved too, so only the first place is listed.
  const slight = findShifts(matches, view.way, 1)
  if (slight.length > 0) return slight
  return findRegions(view, wanted, true).sort(topFirst).slice(0, 1)
}

/**
 * Grows a region over a shift that is part of its change: the rest of a line after a changed word,
 * or a piece of a resized photo.
 * @param {Region} region @param {Region} shift
 */
function absorb(region, { box, extent = box, step }) {
  const [near, both] = [grown(region.box, 16), union([region.box, extent])]
  const isOnItsLines = step?.[1] === 0 && gapX(near, extent) < 16 && both[3] < region.box[3] + 16
  const isPart = isOnItsLines || (overlap(near, extent) && area(both) < 1.5 * area(near))
  if (isPart) region.box = both
  return isPart
}

/** @param {View} view @returns the strips by which one picture is wider or taller, if no shift accounts for that */
function overhangs({ first, second, matches }) {
  const [wider, taller] = [second.width - first.width, second.height - first.height]
  const strips = []
  if (Math.abs(wider) > 1 && matches.every(({ offset }) => Math.abs(offset[0]) < 2)) {
    const left = first.width + Math.min(0, wider)
    strips.push(regionAt(wider > 0 ? 'extra' : 'cutOff', [left, 0, Math.abs(wider), first.height]))
  }
  if (Math.abs(taller) > 1 && matches.every(({ offset }) => Math.abs(offset[1] - taller) > 1)) {
    const last = matches.at(-1)?.offset ?? IN_PLACE
    const rest = taller - last[1]
    const top = first.height + Math.min(0, rest)
    strips.push(regionAt(rest > 0 ? 'extra' : 'cutOff', [0, top, first.width, Math.abs(rest)], last))
  }
  return strips
}

/** @param {Region} a @param {Region} b */
function areAlike(a, b) {
  if (a.kind !== b.kind) return false
  if (a.step) return String(a.step) === String(b.step)
  return a.colours ? areSameColours(a, b) : misalignment(a.box, b.box) <= 8 && Math.abs(a.box[3] - b.box[3]) <= 8
}

/**
 * Lists once what is repeated: one colour for another, one step down a list, or changes down a column.
 * @param {Region[]} regions
 */
function folded(regions) {
  /** @type {Region[][]} */
  const groups = []
  for (const region of regions) {
    const group = groups.slice(-MOST_GROUPS).findLast(([other]) => areAlike(other, region))
    if (group) group.push(region)
    else groups.push([region])
  }
  return groups.flatMap((group) => {
    const [main, ...rest] = group
    const fewest = main.step || main.colours ? 3 : 5
    if (group.length < fewest && main.kind !== 'fill') return group // one fill often shows in several pieces
    const weight = group.reduce((total, region) => total + region.weight, 0)
    return { ...main, weight, repeats: rest.map(({ box }) => box) }
  })
}
