// The `region` argument: one box in the first image's pixels, and the same part of each other image.

import { Failure } from '../host/failure.js'
import { heldInside } from '../measure/boxes.js'
import { boxText, clipped, detailOf, rescaled, sizeText, whole } from '../images/geometry.js'

const SCROLLBAR_SHARE = 0.02

/**
 * @param {Source[]} sources
 * @param {Box | undefined} region
 * @returns {{parts: Part[], notes: string[]}}
 */
export function partsOf(sources, region) {
  if (!region) return { parts: sources.map((source) => ({ source, box: whole(source) })), notes: [] }
  const parts = []
  const notes = []
  for (const source of sources) {
    const { label, named } = source
    const wanted = rescaled(region, scaleBetween(sources[0], source))
    const inside = clipped(wanted, named)
    const image = `${label} (${sizeText(named)})`
    if (!inside) {
      const advice = 'Give [x, y, width, height] in pixels, from the top left corner.'
      throw new Failure('BAD_ARGUMENTS', `The region ${boxText(wanted)} lies outside ${image}. ${advice}`)
    }
    if (boxText(inside) !== boxText(wanted))
      notes.push(`The region runs over the edge of ${image}, and was clipped to ${boxText(inside)}.`)
    else if (boxText(inside) !== boxText(region)) notes.push(`In ${image} the same part is ${boxText(inside)}.`)
    parts.push(zoomedPart(source, inside))
  }
  return { parts, notes }
}

/** @param {Source} source @param {Box} zoomed in its named pixels @returns {Part} */
export function zoomedPart(source, zoomed) {
  return { source, zoomed, box: heldInside(rescaled(zoomed, detailOf(source)), source) }
}

/**
 * Images of different widths are taken for one page at different scales, such as a 2x design and its screenshot.
 * @param {Source} first
 * @param {Source} other
 * @returns {number} the other's named pixels to one of the first's
 */
function scaleBetween(first, other) {
  const ratio = other.width / first.width
  const round = ratio >= 1 ? Math.round(ratio) : 1 / Math.round(1 / ratio)
  const scale = Math.abs(ratio / round - 1) < SCROLLBAR_SHARE ? round : ratio
  return (scale * detailOf(first)) / detailOf(other)
}
