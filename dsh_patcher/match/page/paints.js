// Ranks edits that only repaint. Layout says nothing of them, so each has to be drawn to be judged.

import { elementsNear, nearness, rectOf } from './elements.js'
import { landmarks, LEAVES } from './landmarks.js'
import { withValue } from './rules.js'
import { cheapest, RANK, valueAt } from './variations.js'

export const COLOUR_KINDS = ['background', 'fill', 'ink']
const PARTS = ['', '::before', '::after', '::placeholder']

/**
 * The edits that repaint an element at the difference, by how well they suit its kind and the element covers it.
 * @param {Variation[]} variations
 * @param {PageRect} rect
 * @param {DifferenceKind} kind
 */
export function bestPaints(variations, rect, kind) {
  const elements = elementsNear(rect, 10).filter((element) => nearness(rectOf(element), rect) > -4)
  const inked = elements.filter((each) => each.matches(LEAVES) || landmarks.some(({ owner }) => owner === each))
  // The text in a form control has no landmarks, so its size and place must be drawn too.
  const controls = elements.slice(0, 2).filter((each) => each.matches('input, select, textarea'))

  /** @param {string} property @returns the elements on which it would show */
  function paintedBy(property) {
    if (/^(font-size|letter|padding)/.test(property)) return controls
    if (kind === 'shift') return []
    if (/^(color|fill|font-weight)/.test(property)) return inked
    return /^(background|border|opacity)/.test(property) ? elements : []
  }

  const paints = variations.flatMap((variation) => {
    const { declaration, property, numbers, rank, rgb } = variation
    const painted = paintedBy(property)
    if (rank === RANK.stray || painted.length === 0) return []
    if (kind === 'missing' && /^(color|fill|opacity)/.test(property)) return [] // hiding content is no cure

    // A declaration that another overrides changes no element's computed style.
    const read = () => painted.map((element) => paintOf(element, property))
    const other = valueAt(variation, numbers.length - 1)
      .replace('<hex>', '#123456')
      .replace('<rgb>', '18, 52, 86')
    const [before, after] = [read(), withValue(declaration, other, read)]
    const nearest = painted.find((_, i) => before[i] !== after[i])
    if (!nearest) return []
    const isNewLine = property.startsWith('border') && !declaration.value
    const isColour = (!!rgb && !isNewLine) || /color|fill|background/.test(property)
    const suits = kind === 'corners' ? property.endsWith('radius') : isColour === COLOUR_KINDS.includes(kind)
    // A computed value is a second way to an edit that its custom property has already tried.
    const cost = elements.indexOf(nearest) + rank + (suits ? 0 : 3) + (rank === RANK.computed ? 3 : 0)
    return { ...variation, cost, stride: 4 * Math.ceil(numbers.length / 64) } // neighbours often draw the same
  })
  return cheapest(paints, variations[0]?.rank >= RANK.added ? 8 : 14)
}

/** @param {Element} element @param {string} property */
const paintOf = (element, property) =>
  PARTS.map((part) => getComputedStyle(element, part).getPropertyValue(property)).join()
