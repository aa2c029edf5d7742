// Ranks edits that move things by layout alone, and finds where such an edit opens or closes space.

import { nearness, rectOf } from './elements.js'
import { landmarks, misfit } from './landmarks.js'
import { declarations, withValue } from './rules.js'
import { cheapest, valueAt } from './variations.js'

/**
 * The landmarks round a difference, in reading order. The nearest weigh most: a second defect may have moved the others.
 * @param {PageRect} rect
 */
function surroundings(rect) {
  const all = landmarks.map((each) => ({ ...each, weight: 40 / (40 + Math.max(0, -nearness(each.locate(), rect))) }))
  const nearest = all.toSorted((a, b) => b.weight - a.weight).slice(0, 32)
  const near = all.filter((each) => nearest.includes(each))
  const locate = () => near.map((each) => each.locate())
  const costOf = (rects = locate()) => near.reduce((sum, { cost, weight }, i) => sum + weight * cost(rects[i]), 0)
  return { near, locate, costOf }
}

/**
 * The edits whose layout brings the landmarks to their places in the design.
 * @param {Variation[]} variations
 * @param {PageRect} rect
 */
export function bestMoves(variations, rect) {
  const { locate, costOf } = surroundings(rect)
  const from = locate()
  const usefulCost = costOf() - 0.2

  /**
   * Which of its numbers to lay out. Most layout is linear, so one step each way predicts all the others.
   * @param {Variation} variation
   */
  function likelyIndexes(variation) {
    const { declaration, property, numbers, start } = variation
    if (numbers.length === 1) return [0]
    const isText = /^(font|letter)/.test(property) // it grows in jumps, so a prediction is rough
    return [-1, 1].flatMap((way) => {
      const index = Math.max(0, Math.min(numbers.length - 1, start + way * Math.ceil(numbers.length / 12)))
      const to = withValue(declaration, valueAt(variation, index), locate)
      if (String(to) === String(from)) return []
      const predicted = numbers.flatMap((number, at) => {
        const share = (number - numbers[start]) / (numbers[index] - numbers[start])
        const rects = share > 0 && from.map((each, i) => each.map((side, j) => side + share * (to[i][j] - side)))
        return rects ? { at, cost: costOf(rects) + String(number).length / 1e4 } : []
      })
      const best = isText ? cheapest(predicted, 10) : cheapest(predicted, 3).filter(({ cost }) => cost < usefulCost)
      return best.map(({ at }) => at)
    })
  }

  /** @param {Variation} variation */
  function bestValues(variation) {
    const laidOut = likelyIndexes(variation).map((start) => {
      const value = valueAt(variation, start)
      const tieBreak = variation.rank / 200 + value.length / 1e4 // the likelier kind of edit, then the rounder number
      const cost = withValue(variation.declaration, value, costOf) + tieBreak
      return { ...variation, start, cost, stride: 2, isEstimate: true }
    })
    return cheapest(laidOut, 2)
  }

  const lengths = variations.filter(
    ({ rgb, property }) => !rgb && !/color|fill|background|radius|opacity/.test(property),
  )
  const above = landmarks.filter((each) => each.locate()[1] < rect[1])
  const allowedAbove = misfit(above) + 1.5
  const finalists = cheapest(lengths.flatMap(bestValues), 16).filter(
    (each) => each.cost < usefulCost && withValue(each.declaration, valueAt(each), () => misfit(above)) < allowedAbove,
  )
  // Many edits fit equally near the difference. The rest of the page tells them apart.
  for (const each of finalists) each.cost += withValue(each.declaration, valueAt(each), misfit) / landmarks.length
  const best = cheapest(finalists, 6)
  return best.filter((each) => each === best.find(({ numbers }) => numbers === each.numbers))
}

/**
 * The places where an edit opens or closes space, each with the content on both sides. Space between rows counts only
 * near the difference, and takes the page's width, as any column can set a row's height. Space between columns counts
 * anywhere, as any row can set a column's width.
 * @param {number} id
 * @param {PageRect} rect
 */
export function changedGaps(id, rect) {
  const near = new Set(surroundings(rect).near.map(({ locate }) => locate))
  const locateAll = () => landmarks.map((each) => each.locate())
  const before = withValue(declarations[id], declarations[id].written, locateAll)
  const moves = locateAll().map((now, i) => now.map((side, j) => side - before[i][j]))
  return landmarks.slice(1).flatMap((next, i) => {
    const step = moves[i + 1].map((move, j) => Math.abs(move - moves[i][j]))
    const isBetweenRows = step[1] >= 0.5
    if (Math.max(...step) < 0.5 || (isBetweenRows && !near.has(next.locate) && !near.has(landmarks[i].locate)))
      return []
    const pair = [landmarks[i], next].map(({ owner, locate }) => (owner ? rectOf(owner) : locate()))
    const [left, top] = [0, 1].map((axis) => Math.min(...pair.map((each) => each[axis])))
    const [right, bottom] = [0, 1].map((axis) => Math.max(...pair.map((each) => each[axis] + each[axis + 2])))
    return [isBetweenRows ? [0, top, innerWidth, bottom - top] : [left, top, right - left, bottom - top]]
  })
}
