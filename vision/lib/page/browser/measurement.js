// What a measure call found: a list of differences between two images, or one image's main colours.
// The two images are called A and B, because "Image 1" in the vision model's answer is a close-up.

import { h, t } from './host.js'
import { figure, useImage } from './images.js'
import { exactText, label } from './parts.js'

const SIDES = ['A', 'B']

/** @param {{evidence: Evidence, sessionId: string}} props */
export function Measurement({ evidence: { comparison, colours, legacy, images }, sessionId }) {
  const shares = colours?.map(({ colour, share }) => h('div', null, swatch(colour), ` ${(100 * share).toFixed(1)}%`))
  if (!comparison && !shares && !legacy?.measurement) return null
  return h(
    'section',
    { 'aria-label': t('measurement') },
    label(t(shares ? 'mainColours' : 'measurement')),
    comparison && h(Differences, { comparison, images, sessionId }),
    shares && h('div', { className: 'dpv-text' }, ...shares),
    exactText(legacy?.measurement),
  )
}

/** @param {{comparison: StoredComparison, images: EvidenceImage[], sessionId: string}} props */
function Differences({ comparison: { verdict, differences, total, approximate }, images, sessionId }) {
  const { ref, src } = useImage(sessionId, images[0].shown?.[0]?.attachmentId)
  const summary = [t(verdict, { total })]
  if (images[0].region) summary.unshift(t('regionOnly'))
  if (total > differences.length) summary.push(t('firstListed', { count: differences.length }))
  if (approximate) summary.push(t('approximate'))
  if (differences.length === 0) return exactText(summary.join(' '))

  const items = differences.map((difference) => {
    const { closeUps, shownAs, box } = difference
    const pair = closeUps.map((closeUp, side) => {
      const name = shownAs ? `${SIDES[side]} · ${t('image', { number: shownAs + side })}` : SIDES[side]
      return figure({ shown: [closeUp] }, name, sessionId)
    })
    const map = h('div', null, locationMap(difference, images[0], src), label(`x ${box[0]}, y ${box[1]}`))
    return h('li', null, sentence(difference), h('div', { className: 'dpv-pair' }, ...pair, map))
  })
  const sources = images.map((image, side) => figure(image, SIDES[side], sessionId))
  return h(
    'div',
    { ref, className: 'dpv-differences' },
    exactText(summary.join(' ')),
    h('div', { className: 'dpv-sources' }, ...sources),
    h('ol', null, ...items),
  )
}

/** @param {Difference} difference */
function sentence({ kind, side = 0, width, by: [right, down] = [0, 0], colours = [], repeats = [] }) {
  const moves = []
  if (right !== 0) moves.push(t(right > 0 ? 'right' : 'left', { pixels: Math.abs(right) }))
  if (down !== 0) moves.push(t(down > 0 ? 'down' : 'up', { pixels: Math.abs(down) }))
  const words = [t(kind, { side: SIDES[side], width, moves: moves.join(t('and')) })]
  if (repeats.length > 0) words.push(t('repeats', { count: repeats.length }))
  const swatches = colours.map((colour, side) => h('span', null, `${SIDES[side]} `, swatch(colour)))
  return h('div', { className: 'dpv-sentence' }, h('span', null, words.join(' ')), ...swatches)
}

/** @param {string} colour */
function swatch(colour) {
  return h('code', null, h('span', { className: 'dpv-swatch', style: { background: colour } }), colour)
}

/**
 * Marks a difference and its repeats on the first image. The stylesheet squeezes a long page to a readable shape.
 * @param {Difference} difference
 * @param {EvidenceImage} image
 * @param {string | undefined} href the image's preview
 */
function locationMap({ box, repeats = [] }, { width, height }, href) {
  const whole = { width, height, preserveAspectRatio: 'none' }
  const marks = [box, ...repeats].map(([x, y, width, height]) => h('rect', { x, y, width, height }))
  const props = { className: 'dpv-map', role: 'img', 'aria-label': t('map'), viewBox: `0 0 ${width} ${height}` }
  return h('svg', { ...props, preserveAspectRatio: 'none' }, h('image', { href, ...whole }), ...marks)
}
