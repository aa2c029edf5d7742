// Words a measurement for the chat model. Boxes and lengths are printed as they are given.

/** The differences after these are counted, but not listed. */
export const MOST_LINES = 20
const MOST_REPEATS = 6
const APPROXIMATE =
  'The images differ in compression, scale or smoothing, so colours are approximate, and a slight change of colour, border or radius can be missed.'

/** @type {Record<DifferenceKind, (difference: Difference) => string>} */
const SENTENCES = {
  transparency: ({ side = 0 }) => `image ${side + 1} is transparent here, and image ${2 - side} is not`,
  background: () => "the page's background colour differs",
  font: () => 'most of the text differs, as in another font or font size. Fix that first: it hides other differences',
  scrollbar: ({ side = 0, width }) =>
    `image ${side + 1} has a scrollbar, so its page is ${width} px narrower. Capture it again without one`,
  shift: shiftSentence,
  fill: () => 'fill colour differs',
  ink: () => 'text, icon or line colour differs',
  corners: () => 'corners differ',
  missing: () => 'only in image 1',
  added: () => 'only in image 2',
  cutOff: () => 'only in image 1: image 2 ends before this',
  extra: () => 'image 2 goes on past this edge',
  changed: () => 'text or shape differs',
}

/** @param {number[]} numbers */
export const list = (numbers) => `[${numbers.join(', ')}]`

/** @param {Size} size */
export const sizeText = ({ width, height }) => `${width}x${height}`

/** @param {Box} box */
const corner = ([x, y]) => `x=${x}, y=${y}`

/**
 * @param {Comparison & {total?: number}} comparison `total` counts the differences, if the list was cut
 * @param {Box} [region] the one that it was limited to
 */
export function comparisonText(
  { verdict, sizes, scale, approximate, differences, total = differences.length },
  region,
) {
  if (verdict === 'identical') return `The images are identical, pixel for pixel (${sizeText(sizes[0])}).`
  const both = `Image 1 is ${sizeText(sizes[0])} and image 2 is ${sizeText(sizes[1])}.`
  if (verdict === 'unaligned') {
    const advice = 'Check that they show the same page, in the same state and theme, at the same width.'
    return `The images cannot be aligned: they have too little in common. ${both} ${advice}`
  }

  const lines = [`${heading(total, region ? ' in the region' : '')} ${both}`]
  if (differences.length > 0) lines[0] += " Lengths are in image 1's pixels."
  const reduction = Number(Math.max(scale, 1 / scale).toFixed(2))
  if (reduction > 1) lines.push(`Image ${scale > 1 ? 2 : 1} was compared at 1/${reduction} of its size.`)
  const shown = differences.slice(0, MOST_LINES)
  if (approximate) lines.push(APPROXIMATE)
  lines.push(...shown.map((difference, index) => `${index + 1}. ${differenceText(difference)}`))
  if (total > shown.length) {
    lines.push('The rest are left out. Fix these and measure again, or measure one part with region.')
  }
  return lines.join('\n')
}

/** @param {number} count @param {string} where */
function heading(count, where) {
  if (count === 0) return `No differences${where}, beyond anti-aliasing, compression and moves of a pixel.`
  return count === 1 ? `1 difference${where}.` : `${count} differences${where}, most important first.`
}

/** @param {Difference} difference */
function differenceText(difference) {
  const { kind, box, by, step, colours, repeats = [] } = difference
  let text = `${by ? `shift=${list(by)}` : `region=${list(box)}`} ${SENTENCES[kind](difference)}`
  if (colours) text += `: ${colours[0]} in image 1, ${colours[1]} in image 2`
  if (repeats.length === 0) return text
  const places = repeats.slice(0, MOST_REPEATS).map(corner).join('; ')
  text += `, and ${step ? `the same step (${moveText(step)}) occurs again` : 'likewise'} at ${places}`
  return repeats.length > MOST_REPEATS ? `${text} and ${repeats.length - MOST_REPEATS} more places` : text
}

/** @param {Difference} shift */
function shiftSentence({ box, by = [0, 0], step = by, extent: [left, top, width, height] = box }) {
  const end = `x=${left + width}, y=${top + height}`
  const text = `at ${corner(box)}: in image 2 the content from here to ${end} is ${moveText(by)}`
  return list(step) === list(by) ? text : `${text} (${moveText(step)} relative to the content before it)`
}

/** @param {Offset} offset */
function moveText([dx, dy]) {
  const ways = []
  if (dx !== 0) ways.push(`${Math.abs(dx)} px further ${dx > 0 ? 'right' : 'left'}`)
  if (dy !== 0) ways.push(`${Math.abs(dy)} px ${dy > 0 ? 'lower' : 'higher'}`)
  return ways.join(' and ')
}

/** @param {MainColour[]} colours @param {Size} size @param {Box} [region] */
export function coloursText(colours, size, region) {
  const place = region ? `region=${list(region)}` : `the image (${sizeText(size)})`
  const lines = colours.map(({ colour, share }, index) => `${index + 1}. ${colour} ${(100 * share).toFixed(1)}%`)
  return [`The main colours of ${place}, with the share that each and its near shades cover:`, ...lines].join('\n')
}
