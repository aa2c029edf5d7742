// What a measure call found: a list of differences between two images, or one image's main colours.
// Every number is in the pixels of the images as the person gave them, which DSH may have scaled for the chat model.
// The two images are called A and B, because "Image 1" in the vision model's answer is a close-up.

import { h, t } from './host.js'
import { figure, givenSize, map, outline, useImage, wholeImageId } from './images.js'
import { exactText, label } from './parts.js'
import { sizeText } from './words.js'

const SIDES = ['A', 'B']

/** @param {{evidence: Evidence, sessionId: string}} props */
export function Measurement({ evidence: { comparison, colours, legacy, images, model }, sessionId }) {
  const shares = colours?.map(({ colour, share }) => h('div', null, swatch(colour), ` ${(100 * share).toFixed(1)}%`))
  if (!comparison && !shares && !legacy?.measurement) return null
  return h(
    'section',
    { 'aria-label': t('measurement') },
    label(t(shares ? 'mainColours' : 'measurement')),
    comparison && h(Differences, { comparison, images, model, sessionId }),
    shares && h('div', { className: 'dpv-text' }, ...shares),
    exactText(legacy?.measurement),
  )
}

/** @param {{comparison: StoredComparison, images: EvidenceImage[], model: string, sessionId: string}} props */
function Differences({ comparison, images, model, sessionId }) {
  const { differences, givenScale } = comparison
  const { ref, src } = useImage(sessionId, wholeImageId(images[0]))
  const items = differences.map((stored) => {
    const difference = stored.asGiven ?? stored
    const { box, otherBox, repeats = [] } = difference
    const pair = [box, otherBox].map(([x, y], side) => {
      const marks = difference.by && stored.cutAt && shiftMarks(difference, stored.cutAt[side], side, givenScale)
      const closeUp = { shown: [stored.closeUps[side]], label: `x ${x}, y ${y}` }
      return figure(closeUp, nameOf(side, stored.shownAs), sessionId, marks)
    })
    const place = map('map', images[0], src, [box, ...repeats])
    return h('li', null, sentence(difference, givenScale), h('div', { className: 'dpv-pair' }, ...pair, place))
  })
  // Where there are no differences, the vision model gets the images themselves.
  const shownAs = model && items.length === 0 ? 1 : undefined
  const sources = images.map((image, side) => figure(image, nameOf(side, shownAs), sessionId))
  const areSmall = items.length > 0 && !images[0].region
  return h(
    'div',
    { ref, className: 'dpv-differences' },
    exactText(summary(comparison, images)),
    h('div', { className: areSmall ? 'dpv-sources' : 'dpv-images' }, ...sources),
    items.length > 0 && h('ol', null, ...items),
  )
}

/** @param {number} side @param {number | undefined} shownAs the vision model's number for the first of the pair */
function nameOf(side, shownAs) {
  return shownAs ? `${SIDES[side]} · ${t('image', { number: shownAs + side })}` : SIDES[side]
}

/** @param {StoredComparison} comparison @param {EvidenceImage[]} images */
function summary({ verdict, differences, total, approximate, givenScale }, images) {
  const [first, second] = images.map((image) => sizeText(givenSize(image)))
  const [larger, smaller] = givenScale > 1 ? SIDES.toReversed() : SIDES
  const factor = factorOf(givenScale)
  const sentences = [
    images[0].region && t('regionOnly'),
    t(verdict, { total }),
    total > differences.length && t('firstListed', { count: differences.length }),
    t('sizes', { first, second }),
    factor > 1 && verdict !== 'unaligned' && t('scales', { larger, smaller, factor }),
    total > 0 && t('lengthsInA'),
    approximate && t('approximate'),
  ]
  return sentences.filter(Boolean).join(' ')
}

/**
 * How many times the one image's scale is the other's, to two decimals.
 * @param {number} scale
 */
function factorOf(scale) {
  return Number(Math.max(scale, 1 / scale).toFixed(2))
}

/** @param {Difference} difference @param {number} scale */
function sentence({ kind, side = 0, width = 0, by, step, colours = [], repeats = [] }, scale) {
  const words = []
  if (kind !== 'shift') words.push(t(kind, { side: SIDES[side], narrower: lengthText('narrower', width, scale) }))
  if (by) words.push(t('shift', { moves: moveText(by, scale) }))
  if (step && String(step) !== String(by)) words.push(t('step', { moves: moveText(step, scale) }))
  if (repeats.length > 0) words.push(t(step ? 'stepRepeats' : 'repeats', { count: repeats.length }))
  const swatches = colours.map((colour, side) => h('span', null, `${SIDES[side]} `, swatch(colour)))
  return h('div', { className: 'dpv-sentence' }, h('span', null, words.join(' ')), ...swatches)
}

/** @param {Offset} offset @param {number} scale */
function moveText([right, down], scale) {
  const moves = []
  if (right !== 0) moves.push(lengthText(right > 0 ? 'right' : 'left', Math.abs(right), scale))
  if (down !== 0) moves.push(lengthText(down > 0 ? 'down' : 'up', Math.abs(down), scale))
  return moves.join(t('and'))
}

/**
 * Across scales a length is given for both images, since either may be the page.
 * @param {Word} word
 * @param {number} pixels of A
 * @param {number} scale
 */
function lengthText(word, pixels, scale) {
  const length = t(word, { pixels })
  return factorOf(scale) > 1 ? t('alsoInB', { length, pixels: Math.max(1, Math.round(pixels * scale)) }) : length
}

/**
 * A shift's close-ups are cut at one place. Each outlines the content, and B's also the place that it has in A.
 * @param {Difference} shift
 * @param {Box} cutAt
 * @param {number} side
 * @param {number} scale
 */
function shiftMarks({ box, otherBox }, cutAt, side, scale) {
  const inA = /** @type {Box} */ (box.map((length) => length * scale))
  const outlines = side === 0 ? [box] : [otherBox, inA]
  const props = { className: 'dpv-marks', viewBox: cutAt.join(' '), preserveAspectRatio: 'xMinYMin' }
  return h('svg', { ...props, 'aria-hidden': true }, ...outlines.map(outline))
}

/** @param {string} colour */
function swatch(colour) {
  return h('code', null, h('span', { className: 'dpv-swatch', style: { background: colour } }), colour)
}
