// Gives the edits that are worth drawing for a difference, likeliest first.

import { elementsNear } from './elements.js'
import { bestMoves } from './moves.js'
import { bestPaints } from './paints.js'
import { declarations } from './rules.js'
import { isPageWide, ofAdded, ofDeclared, RANK } from './variations.js'

let pending = /** @type {Iterator<Variation>} */ ([].values())

/**
 * Starts the proposals for a difference, which `nextProposal` then gives one at a time.
 * @param {PageRect} rect
 * @param {DifferenceKind} kind
 * @param {boolean} isOneOfMany whether the page has so many differences that a page-wide style may be the cause
 */
export function propose(rect, kind, isOneOfMany) {
  const isPaint = ['background', 'fill', 'ink', 'corners'].includes(kind)
  const rankers = kind === 'shift' ? [bestMoves] : isPaint ? [bestPaints, bestMoves] : [bestMoves, bestPaints]

  // Lazy, as the first is often right. Trying a page-wide style restyles every element, so those wait.
  function* proposals() {
    const seen = new Set()
    const { first = [], later = [] } = Object.groupBy(
      ofDeclared(elementsNear(rect, 30), seen),
      ({ declaration, rank }) =>
        isOneOfMany || (rank !== RANK.computed && !isPageWide(declaration.block)) ? 'first' : 'later',
    )
    for (const best of rankers) for (const group of [first, later]) yield* best(group, rect, kind)
    yield* bestMoves(ofDeclared(elementsNear(rect, 150), seen), rect)
    const added = ofAdded(elementsNear(rect, 6))
    for (const best of rankers) yield* best(added, rect, kind)
  }
  pending = proposals()
}

export function nextProposal() {
  const { value, done } = pending.next()
  return done ? null : { ...value, declaration: declarations.indexOf(value.declaration) }
}
