// Picks the few edits that are worth drawing for a difference.

import { elementsNear, nearness, rectOf } from './elements.js'
import { landmarks, misfit } from './landmarks.js'
import { declarations, withValue } from './rules.js'
import { isPageWide, ofAdded, ofDeclared, RANK } from './variations.js'

/** The properties that each kind of repainting points to. @type {Partial<Record<DifferenceKind, RegExp>>} */
const SUITED = { corners: /radius/, background: /background/, fill: /background/, ink: /color|fill|border(?!.*radius)/ }

const NEVER_MOVES = /color|fill|background|radius|opacity/
let pending = /** @type {Iterator<Variation>} */ ([].values())

/**
 * Starts the proposals for a difference, which `nextProposal` then gives one at a time.
 * @param {PageRect} rect
 * @param {DifferenceKind} kind
 * @param {boolean} isOneOfMany whether the page has so many differences that a page-wide style may be the cause
 */
export function propose(rect, kind, isOneOfMany) {
  pending = proposals(rect, kind, isOneOfMany)
}

export function nextProposal() {
  const { value, done } = pending.next()
  return done ? null : { ...value, declaration: declarations.indexOf(value.declaration) }
}

/**
 * Likeliest first, and lazily, as the first is often right. Trying a page-wide style restyles every element, so it waits.
 * @param {PageRect} rect
 * @param {DifferenceKind} kind
 * @param {boolean} isOneOfMany
 */
function* proposals(rect, kind, isOneOfMany) {
  const declared = ofDeclared(elementsNear(rect, 30))
  const { first = [], later = [] } = Object.groupBy(declared, ({ declaration, rank }) =>
    isOneOfMany || (rank !== RANK.computed && !isPageWide(declaration.block)) ? 'first' : 'later',
  )
  const ways = kind === 'shift' ? [bestMoves] : SUITED[kind] ? [bestPaints, bestMoves] : [bestMoves, bestPaints]
  for (const best of ways) for (const group of [first, later]) yield* best(group, rect, kind)
  const added = ofAdded(elementsNear(rect, 6))
  for (const best of ways) yield* best(added, rect, kind)
}

/** @param {Variation} variation */
const valueOf = ({ template, numbers, start }, index = start) => template.replace('<number>', String(numbers[index]))

/** In reading order. The nearest weigh most, since a second defect may have moved the others. @param {PageRect} rect */
function landmarksNear(rect) {
  const all = landmarks.map((each) => ({ ...each, weight: 1 / (1 + Math.max(0, -nearness(each.locate(), rect)) / 40) }))
  const nearest = all.toSorted((a, b) => b.weight - a.weight).slice(0, 32)
  return all.filter((each) => nearest.includes(each))
}

/** The edits whose layout brings the landmarks to their places in the design. @param {Variation[]} variations @param {PageRect} rect */
function bestMoves(variations, rect) {
  const near = landmarksNear(rect)
  const locate = () => near.map((each) => each.locate())
  const costOf = (rects = locate()) => near.reduce((sum, { cost, weight }, i) => sum + weight * cost(rects[i]), 0)
  const from = locate()
  const useful = costOf() - 0.2

  /** Most layout is linear, so one step each way predicts every other value. @param {Variation} variation */
  function likelyIndexes(variation) {
    const { declaration, property, numbers, start } = variation
    if (numbers.length === 1) return [0]
    const isText = /^(font|letter)/.test(property) // it grows in jumps, so a prediction is rough
    return [-1, 1].flatMap((way) => {
      const index = Math.max(0, Math.min(numbers.length - 1, start + way * Math.ceil(numbers.length / 12)))
      const to = withValue(declaration, valueOf(variation, index), locate)
      if (String(to) === String(from)) return []
      const predicted = numbers.flatMap((number, at) => {
        const share = (number - numbers[start]) / (numbers[index] - numbers[start])
        const rects = share > 0 && from.map((each, i) => each.map((side, j) => side + share * (to[i][j] - side)))
        return rects ? { at, cost: costOf(rects) + String(number).length / 1e4 } : []
      })
      const best = predicted.filter(({ cost }) => isText || cost < useful).sort((a, b) => a.cost - b.cost)
      return best.slice(0, isText ? 10 : 3).map(({ at }) => at)
    })
  }

  /** Between equals, the likelier kind of edit, and then the rounder number. @param {Variation} each */
  const judged = (each) => ({
    ...each,
    stride: 2, isEstimate: true,
    cost: withValue(each.declaration, valueOf(each), costOf) + each.rank / 200 + valueOf(each).length / 1e4,
  })
  const lengths = variations.filter(({ rgb, property }) => !rgb && !NEVER_MOVES.test(property))
  const options = lengths.flatMap((each) => cheapest(likelyIndexes(each).map((start) => judged({ ...each, start })), 2))
  // Many edits fit equally near the difference. The rest of the page tells them apart.
  const finalists = cheapest(options, 16).filter(({ cost }) => cost < useful)
  for (const each of finalists) each.cost += withValue(each.declaration, valueOf(each), misfit) / landmarks.length
  return cheapest(finalists, 6).filter((each, i, all) => all.findIndex(({ numbers }) => numbers === each.numbers) === i)
}

/** @template {{cost: number}} T @param {T[]} options @param {number} count */
const cheapest = (options, count) => options.sort((a, b) => a.cost - b.cost).slice(0, count)

/**
 * The edits that repaint an element at the difference, by how well they suit its kind and the element covers it.
 * @param {Variation[]} variations
 * @param {PageRect} rect
 * @param {DifferenceKind} kind
 */
function bestPaints(variations, rect, kind) {
  const elements = elementsNear(rect, 10).filter((element) => nearness(rectOf(element), rect) > -4)
  const paints = variations.flatMap((variation) => {
    const { declaration, property, numbers, rank } = variation
    const isInk = /^(color|fill|font-weight)/.test(property)
    if (!isInk && !/^(background|border|opacity)/.test(property)) return []
    if (kind === 'missing' && /^(color|fill|opacity)/.test(property)) return [] // hiding content is no cure
    const painted = elements.filter(
      (each) => !isInk || each.matches('svg, :empty') || landmarks.some(({ owner }) => owner === each),
    )
    const read = () =>
      painted.map((each) =>
        ['', '::before', '::after', '::placeholder']
          .map((part) => getComputedStyle(each, part).getPropertyValue(property))
          .join(),
      )
    const other = valueOf(variation, numbers.length - 1)
      .replace('<hex>', '#123456')
      .replace('<rgb>', '18, 52, 86')
    const [before, after] = [read(), withValue(declaration, other, read)]
    const first = elements.indexOf(painted.filter((_, i) => before[i] !== after[i])[0])
    const stride = property.endsWith('radius') ? 4 * Math.ceil(numbers.length / 64) : property.startsWith('border') ? 1 : 3
    const suits = (SUITED[kind] ?? (kind === 'changed' ? /border|weight/ : /border(?!.*radius)|background/)).test(property)
    return first < 0
      ? []
      : { ...variation, stride, cost: first + rank + (suits ? 0 : 6) }
  })
  return cheapest(paints, 6)
}

/**
 * The places near a difference where an edit opens or closes space, each with the content on both sides.
 * @param {number} id
 * @param {PageRect} rect
 */
export function seams(id, rect) {
  const near = landmarksNear(rect)
  const locate = () => near.map((each) => each.locate())
  const before = withValue(declarations[id], declarations[id].written, locate)
  const moves = locate().map((now, i) => now.map((side, j) => side - before[i][j]))
  return near.slice(1).flatMap((next, i) => {
    const step = moves[i + 1].map((move, j) => Math.abs(move - moves[i][j]))
    const pair = [near[i], next].map(({ owner, locate }) => (owner ? rectOf(owner) : locate()))
    const [left, top] = [0, 1].map((axis) => Math.min(...pair.map((each) => each[axis])))
    const [right, bottom] = [0, 1].map((axis) => Math.max(...pair.map((each) => each[axis] + each[axis + 2])))
    if (Math.max(...step) < 0.5) return []
    return [step[1] < 0.5 ? [left, top, right - left, bottom - top] : [0, top, innerWidth, bottom - top]]
  })
}
