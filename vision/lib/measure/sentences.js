// Words the result for the model, in the first image's pixels.

import { heldInside, overlap, scaled } from './boxes.js'
import { hex } from './colours.js'

const MOST_LINES = 20
const MOST_REPEATS = 6

const KINDS = {
  fill: 'fill colour differs',
  ink: 'text, icon or line colour differs',
  shape: 'text or shape differs',
  corners: 'corners or edges differ',
  missing: 'only in image 1',
  added: 'only in image 2',
  removed: 'only in image 1; in image 2 other content has moved into its place',
  inserted: 'image 2 has more here, which pushes this aside',
  cutOff: 'only in image 1: image 2 ends before this',
  extra: 'image 2 goes on past this edge, with more content',
}

/** `factors` are each image's pixels to one of the planes'. @typedef {{images: Measurable[], factors: number[], region?: Box}} Frame */

/** @param {number[]} numbers */
const list = (numbers) => `[${numbers.join(', ')}]`

/** @param {Measurable[]} images */
const sizes = ([a, b]) => `Image 1 is ${a.width}x${a.height} and image 2 is ${b.width}x${b.height}.`

/** @param {Measurable[]} images */
export const identical = ([image]) => ({
  text: `The images are identical, pixel for pixel (${image.width}x${image.height}).`,
  differences: [],
})

/** @param {Measurable[]} images */
export function unaligned(images) {
  const advice = 'Check that they show the same page, in the same state and theme, at the same width.'
  return {
    text: `The images cannot be aligned: they have too little in common. ${sizes(images)} ${advice}`,
    differences: [],
  }
}

/** @param {(Change | Shift)[]} found in the planes' pixels @param {Noise} noise @param {Frame} frame */
export function report(found, noise, frame) {
  const { images, factors, region } = frame
  const placed = (/** @type {Box} */ box, side = 0) => heldInside(scaled(box, factors[side]), images[side])
  const wanted = ranked(
    found.filter((item) => !region || overlap(placed('by' in item ? item.extent : item.box), region)),
  )
  const shown = wanted.slice(0, MOST_LINES)
  const lines = shown.map(
    (item, index) => `${index + 1}. ${'by' in item ? shiftLine(item, factors[0], placed) : changeLine(item, placed)}`,
  )
  if (wanted.length > shown.length)
    lines.push('The rest are left out. Fix these and measure again, or measure one part with region.')
  return {
    text: [heading(wanted.length, frame), ...caveats(shown, noise, frame), ...lines].join('\n'),
    differences: shown.map(({ box, otherBox }) => ({ box: placed(box), otherBox: placed(otherBox, 1) })),
  }
}

/** Heaviest first, but one colour that is wrong in many places must not crowd out the rest. @param {(Change | Shift)[]} found */
function ranked(found) {
  const heaviest = found.toSorted((a, b) => b.weight - a.weight)
  const alike = Map.groupBy(heaviest, (item) => ('by' in item || !item.colours ? item : String(item.colours)))
  const repeats = new Set([...alike.values()].flatMap((items) => items.slice(2)))
  return [...heaviest.filter((item) => !repeats.has(item)), ...repeats]
}

/** @param {number} count @param {Frame} frame */
function heading(count, { images, region }) {
  const where = region ? ' in the region' : ''
  if (count === 0)
    return `No differences${where}, beyond anti-aliasing, compression and moves of a pixel. ${sizes(images)}`
  const what = count === 1 ? `1 difference${where}` : `${count} differences${where}, most important first`
  return `${what}. ${sizes(images)} Lengths are in image 1's pixels.`
}

/** @param {(Change | Shift)[]} shown @param {Noise} noise @param {Frame} frame */
function caveats(shown, noise, { images, factors }) {
  const notes = images.flatMap((_, side) =>
    factors[side] > 1 ? `Image ${side + 1} was compared at 1/${Number(factors[side].toFixed(2))} of its size.` : [],
  )
  if (noise.compressed && shown.some((item) => 'colours' in item && item.colours)) {
    notes.push('An image is compressed or grainy, so its colours are approximate.')
  }
  return notes
}

/** @param {Change} change @param {(box: Box) => Box} placed */
function changeLine({ box, kind, colours }, placed) {
  const which = colours ? `: ${hex(colours[0])} in image 1, ${hex(colours[1])} in image 2` : ''
  return `region=${list(placed(box))} ${KINDS[kind]}${which}`
}

/** @param {Shift} shift @param {number} factor @param {(box: Box) => Box} placed */
function shiftLine({ by, box, extent, repeats }, factor, placed) {
  const [dx, dy] = by.map((length) => Math.round(length * factor))
  const ways = []
  if (dx !== 0) ways.push(`${Math.abs(dx)} px further ${dx > 0 ? 'right' : 'left'}`)
  if (dy !== 0) ways.push(`${Math.abs(dy)} px ${dy > 0 ? 'lower' : 'higher'}`)
  const at = (/** @type {Box} */ place) => `x=${placed(place)[0]}, y=${placed(place)[1]}`
  const [left, top, width, height] = placed(extent)
  const line = `shift=${list([dx, dy])} at ${at(box)}: in image 2 the content from here to x=${left + width}, y=${top + height} is ${ways.join(' and ')}`
  if (repeats.length === 0) return line
  const more = repeats.length > MOST_REPEATS ? ` and ${repeats.length - MOST_REPEATS} more places` : ''
  return `${line}, and by as much again at ${repeats.slice(0, MOST_REPEATS).map(at).join('; ')}${more}`
}
