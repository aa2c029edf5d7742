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
 * @param {PageRect} focus the part of it that differs most
 * @param {DifferenceKind} kind
 * @param {boolean} isOneOfMany whether the page has so many differences that a page-wide style may be the cause
 */
export function propose(rect, focus, kind, isOneOfMany) {
  const isPaint = ['background', 'fill', 'ink', 'corners'].includes(kind)
  const moves = (/** @type {Variation[]} */ variations) => bestMoves(variations, rect)
  const paints = (/** @type {Variation[]} */ variations) => bestPaints(variations, focus, kind)
  const rankers = kind === 'shift' ? [moves] : isPaint ? [paints, moves] : [moves, paints]
  const nearest = (/** @type {number} */ count) => [...elementsNear(focus, 4), ...elementsNear(rect, count)]

  // Lazy, as the first is often right. Trying a page-wide style restyles every element, so those wait.
  function* proposals() {
    const seen = new Set()
    const { first = [], later = [] } = Object.groupBy(ofDeclared(nearest(30), seen), ({ declaration, rank }) =>
      isOneOfMany || (rank !== RANK.computed && !isPageWide(declaration.block)) ? 'first' : 'later',
    )
    for (const best of rankers) for (const group of [first, later]) yield* best(group)
    yield* moves(ofDeclared(nearest(150), seen))
    const added = ofAdded(nearest(6))
    for (const best of rankers) yield* best(added)
  }
  pending = proposals()
}

export function nextProposal() {
  const { value, done } = pending.next()
  return done ? null : { ...value, declaration: declarations.indexOf(value.declaration) }
}
