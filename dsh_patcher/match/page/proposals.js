// Gives the edits that are worth drawing for a difference, likeliest first.

import { elementsNear } from './elements.js'
import { bestMoves } from './moves.js'
import { bestPaints, COLOUR_KINDS } from './paints.js'
import { declarations, pageUrl } from './rules.js'
import { isPageWide, ofAdded, ofDeclared, RANK } from './variations.js'

let steps = /** @type {(() => Variation[])[]} */ ([])

/**
 * Starts the proposals for a difference, which `nextProposals` then gives in steps, as the first is often right.
 * @param {PageRect} rect
 * @param {DifferenceKind} kind
 * @param {boolean} mayAdd whether to try new declarations, which takes half of the time
 */
export function propose(rect, kind, mayAdd) {
  const seen = new Set()
  const declared = ofDeclared(elementsNear(rect, 30), seen)
  const mayStartFar = kind === 'shift' || rect[2] > innerWidth / 2 // any column can set a row's height
  const far = () => (mayStartFar ? ofDeclared(elementsNear([0, rect[1], innerWidth, rect[3]], 150), seen) : [])
  const added = () => (mayAdd ? ofAdded(elementsNear(rect, 6)) : [])

  // Trying a page-wide style restyles every element, so those wait.
  const { first = [], later = [] } = Object.groupBy(declared, ({ declaration, rank }) =>
    rank === RANK.computed || isPageWide(declaration.block) ? 'later' : 'first',
  )
  const moves = () => bestMoves([() => first, () => [...later, ...far()], added], rect)
  const paints = [() => bestPaints(declared, rect, kind), () => bestPaints(added(), rect, kind)]
  if ([...COLOUR_KINDS, 'corners', 'added'].includes(kind)) steps = [...paints, moves]
  else steps = kind === 'shift' ? [moves, paints[0]] : [moves, ...paints]
  // The page's own overrides are few and likely, so the nearest are drawn without ranking.
  const strays = declared.filter(({ declaration, rank }) => rank < RANK.written && declaration.block.url === pageUrl)
  // An earlier edit may be one step out, which is better mended than made up for. More would undo what it cured.
  const edited = declared
    .filter(({ declaration, numbers }) => declaration.value !== declaration.written && numbers.length > 1)
    .map(({ numbers, start, ...variation }) => {
      const neighbours = numbers.slice(Math.max(0, start - 1), start + 2)
      return { ...variation, numbers: neighbours, start: neighbours.indexOf(numbers[start]), stride: 1 }
    })
  steps.unshift(() => [...edited, ...strays.slice(-4).reverse()])
}

export function nextProposals() {
  const variations = steps.shift()?.()
  return variations?.map((each) => ({ ...each, declaration: declarations.indexOf(each.declaration) }))
}
