// Says what kind of change a region holds, and between which colours.

import { area, around, grown, heldInside, moved, overlap } from './boxes.js'
import { between, colourAt, counted, middle, pixelsIn, strongest, unlike } from './colours.js'
import { inkMasses } from './ink.js'
import { clamp, highest, quantile, sum } from './numbers.js'
import { brightness } from './planes.js'

const SAME_SHAPE = 0.8 // a correlation
const LEAST_FILL = 0.3 // of a region's flat pixels

/** @param {Alignment} alignment @param {Region} region @param {Noise} noise @returns {Pick<Change, 'kind' | 'colours'>} */
export function describe({ first, second, matches }, region, noise) {
  const { box, otherBox, sides, inText, isFill } = region
  if (isBeyond(otherBox, second)) return { kind: 'cutOff' }
  if (isBeyond(box, first)) return { kind: 'extra' }
  // What now stands in its place came from elsewhere.
  const near = around(matches, box).filter((match) => match.kind === 'word')
  const goesThere = (/** @type {Match} */ match) => overlap(moved(grown(match.box, -3), match.offset), otherBox)
  const isHere = (/** @type {Match} */ match) => overlap(grown(match.box, -3), box)
  if (!sides[1] && near.some((match) => goesThere(match) && !isHere(match))) return { kind: 'removed' }
  if (!sides[0] && near.some((match) => isHere(match) && !goesThere(match))) return { kind: 'inserted' }
  const [blank, otherBlank] = [isBlank(first, box, noise), isBlank(second, otherBox, noise)]
  const pairs = pixelPairs(first, second, region)
  const fill = fillColours(pairs, isFill ? 0 : LEAST_FILL, noise)
  const isLarge = inText || Math.max(box[2], box[3]) > 64
  if (otherBlank && !blank) return { kind: 'missing', colours: fill }
  if (blank && !otherBlank) return { kind: 'added', colours: fill }
  const alike = correlation(pairs)
  if (fill && (isFill || alike > (isLarge ? 0.5 : 0.97))) return { kind: 'fill', colours: fill }
  const line = solidChange(pairs)
  const ground = middle(pairs.map(({ a }) => a))
  if (line?.every((colour) => unlike(colour, ground) > 8) && alike > SAME_SHAPE) return { kind: 'ink', colours: line }
  const inks = inkColours(first, second, region, pairs, noise)
  const least = alike > 0.995 && !noise.compressed ? 3 * noise.floor : 24
  const isOnPlainGround = sum(pairs, ({ isFlat }) => Number(isFlat)) > pairs.length / 10 || inText
  if (isLarge && isOnPlainGround && unlike(inks[0], inks[1]) > least && alike > SAME_SHAPE)
    return { kind: 'ink', colours: inks }
  if (!sides[1] && alike < 0.5) return { kind: 'missing' }
  if (!sides[0] && alike < 0.5) return { kind: 'added' }
  if (!inText) return { kind: 'shape', colours: line }
  const peaks = [strongest(first, box), strongest(second, otherBox)]
  return { kind: 'shape', colours: unlike(peaks[0], peaks[1]) > 64 ? peaks : undefined }
}

/** @param {Box} box @param {Plane} plane */
const isBeyond = (box, plane) => 2 * area(heldInside(box, plane)) <= area(box)

/** @param {Plane} plane @param {Box} box @param {Noise} noise */
function isBlank(plane, box, { floor }) {
  const levels = pixelsIn(heldInside(grown(box, 1), plane)).map(([x, y]) => plane.soft[y * plane.width + x])
  return quantile(levels, 0.99) - quantile(levels, 0.01) <= 2 * floor
}

/** @typedef {{a: Rgb, b: Rgb, levels: number[], isFlat: boolean}} Pair */

/** @param {Plane} first @param {Plane} second @param {Place} place @returns {Pair[]} */
function pixelPairs(first, second, { box, otherBox }) {
  /** @param {Plane} plane @param {number} x @param {number} y */
  function look(plane, x, y) {
    const left = clamp(x, 0, plane.width - 1)
    const top = clamp(y, 0, plane.height - 1)
    const at = top * plane.width + left
    const slope =
      Math.abs(plane.soft[at - 1] - plane.soft[at + 1]) +
      Math.abs(plane.soft[at - plane.width] - plane.soft[at + plane.width])
    const scale = plane.own.width / plane.width
    return {
      colour: colourAt(plane.own, Math.floor(left * scale), Math.min(Math.floor(top * scale), plane.own.height - 1)),
      level: plane.soft[at],
      isFlat: slope <= 3 && Math.abs(brightness(plane.rgb, at * 3) - plane.soft[at]) <= 1,
    }
  }
  return pixelsIn(box).map(([x, y]) => {
    const [a, b] = [look(first, x, y), look(second, x + otherBox[0] - box[0], y + otherBox[1] - box[1])]
    return { a: a.colour, b: b.colour, levels: [a.level, b.level], isFlat: a.isFlat && b.isFlat }
  })
}

/** Of brightness, whichever way round. @param {Pair[]} pairs */
function correlation(pairs) {
  const [a, b] = [0, 1].map((side) => {
    const mean = sum(pairs, ({ levels }) => levels[side]) / pairs.length
    return pairs.map(({ levels }) => levels[side] - mean)
  })
  const dot = (/** @type {number[]} */ u, /** @type {number[]} */ v) => sum(u, (value, i) => value * v[i]) + 1
  return Math.abs(dot(a, b)) / Math.sqrt(dot(a, a) * dot(b, b))
}

/** The commonest change among flat pixels, if enough of them changed. @param {Pair[]} pairs @param {number} share @param {Noise} noise @returns {Rgb[] | undefined} */
function fillColours(pairs, share, { floor, compressed }) {
  const flat = pairs.filter((pair) => pair.isFlat)
  const changed = flat.filter(({ a, b }) => unlike(a, b) > (compressed && share > 0 ? 10 : 2 * floor))
  if (changed.length < Math.max(12, share * flat.length, (share * pairs.length) / 3)) return undefined
  const [{ colour }] = counted(changed.map(({ a }) => a))
  return [colour, counted(changed.filter(({ a }) => unlike(a, colour) === 0).map(({ b }) => b))[0].colour]
}

/** A border or a bar has no flat pixels, but most of its change is from one colour to one other. @param {Pair[]} pairs @returns {Rgb[] | undefined} */
function solidChange(pairs) {
  const changed = pairs.filter(({ a, b }) => unlike(a, b) > 3)
  const alike = [...Map.groupBy(changed, ({ a, b }) => String([a, b])).values()]
  const most = alike.find((group) => group.length > Math.max(12, changed.length / 2))
  return most && [most[0].a, most[0].b]
}

/** @param {Plane} first @param {Plane} second @param {Place} place @param {Pair[]} pairs @param {Noise} noise @returns {Rgb[]} */
function inkColours(first, second, { box, otherBox }, pairs, noise) {
  const { lossy, compressed, redrawn } = noise
  if (!redrawn && !compressed) {
    // The changed pixel that is furthest from the ground in both images is one that a stroke covers fully.
    const ground = middle(pairs.map(({ a }) => a))
    const cover = (/** @type {Pair} */ { a, b }) =>
      unlike(a, b) > 3 ? Math.min(between(a, ground), between(b, ground)) : 0
    const { a, b } = highest(pairs, cover)
    return [a, b]
  }
  const inks = [strongest(first, box), strongest(second, otherBox)]
  if (lossy[0] === lossy[1]) return inks
  // JPEG washes the colour out of a thin stroke, but keeps its sum. So it is worked out from the sharp image's.
  const [blurry, clean] = lossy[0] ? [0, 1] : [1, 0]
  const { ground, each } = inkMasses(first, second, { box, otherBox }, noise)
  const coverage = Math.hypot(...each[clean]) / between(inks[clean], ground)
  inks[blurry] = ground.map((level, i) => level + each[blurry][i] / coverage)
  return inks
}
