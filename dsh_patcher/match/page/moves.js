// Ranks edits that move things by layout alone, and finds where such an edit opens or closes space.

import { nearness, rectOf } from './elements.js'
import { landmarks, misfit } from './landmarks.js'
import { declarations, withValue } from './rules.js'
import { cheapest, RANK, valueAt } from './variations.js'

/**
 * The landmarks round a difference, in reading order.
 * @param {PageRect} rect
 */
function landmarksNear(rect) {
  const gaps = landmarks.map((each) => ({ each, cost: Math.max(0, -nearness(each.locate(), rect)) }))
  const nearest = new Set(cheapest(gaps, 32).map(({ each }) => each))
  return landmarks.filter((each) => nearest.has(each))
}

const USUAL_WEIGHTS = [400, 700] // a font that has only these draws 500 and 600 just like them

/** @param {number} number @returns a tie-breaker, lower for a number that a person would sooner write */
function oddness(number) {
  if (USUAL_WEIGHTS.includes(number)) return 0
  return (String(number).length + (number < 0 ? 10 : 0)) / 1000
}

/** @param {Variation} variation @param {number} index @returns a tie-breaker, lower for a change that is a smaller share */
function boldness({ numbers, start }, index) {
  const [from, to] = [numbers[start], numbers[index]]
  return Math.abs(to - from) / (Math.abs(to) + Math.abs(from) || 1) / 200
}

/**
 * The edits whose layout fits the design best. A group is laid out only if the ones before it leave a misfit.
 * @param {(() => Variation[])[]} groups
 * @param {PageRect} rect
 */
export function bestMoves(groups, rect) {
  const near = landmarksNear(rect)
  const locate = () => near.map((each) => each.locate())
  const [from, nearBefore, before] = [locate(), misfit(near), misfit()]
  const usefulCost = nearBefore - 0.1

  /**
   * Which of its numbers to lay out. Most layout is linear, so one step each way predicts all the others.
   * @param {Variation} variation
   */
  function likelyIndexes(variation) {
    const { declaration, property, numbers, start } = variation
    if (numbers.length <= 10) return [...numbers.keys()]
    const isText = /^(font|letter)/.test(property) // it grows in jumps, so a prediction is rough
    return [-1, 1].flatMap((way) => {
      const index = Math.max(
        0,
        Math.min(numbers.length - 1, start + way * Math.ceil(numbers.length / (isText ? 12 : 40))),
      )
      const to = withValue(declaration, valueAt(variation, index), locate)
      if (String(to) === String(from)) return []
      const predicted = numbers.flatMap((number, at) => {
        const share = (number - numbers[start]) / (numbers[index] - numbers[start])
        const rects = share > 0 && from.map((each, i) => each.map((side, j) => side + share * (to[i][j] - side)))
        return rects ? { at, cost: misfit(near, rects) + oddness(number) } : []
      })
      const best = isText ? cheapest(predicted, 10) : cheapest(predicted, 3).filter(({ cost }) => cost < usefulCost)
      return best.map(({ at }) => at)
    })
  }

  /** @param {Variation} variation */
  function bestValues(variation) {
    if (variation.rgb || /color|fill|background|radius|opacity/.test(variation.property)) return []
    const laidOut = likelyIndexes(variation).map((start) => {
      const value = valueAt(variation, start)
      const left = withValue(variation.declaration, value, () => misfit(near))
      const penalty = variation.rank / 4 + oddness(variation.numbers[start]) + boldness(variation, start)
      return { ...variation, start, stride: 2, left, penalty, cost: left + penalty }
    })
    return cheapest(laidOut, 2).filter(({ left }) => left < usefulCost)
  }

  const finalists = []
  for (const group of usefulCost > 0 ? groups : []) {
    // Many edits fit equally near the difference. The rest of the page tells them apart.
    for (const each of cheapest(group().flatMap(bestValues), 24)) {
      const gain = before - withValue(each.declaration, valueAt(each), misfit)
      // A stray attribute has one value to try and not hundreds, so it seldom fits by chance.
      const cost = each.penalty - gain * (each.rank === RANK.strayAttribute ? 1.5 : 1)
      if (gain > -0.2) finalists.push({ ...each, cost, gain: Math.min(gain, nearBefore - each.left) })
    }
    const [first] = cheapest(finalists, 1)
    if (first?.left < Math.max(0.3, 0.2 * nearBefore) || (first?.rank < RANK.written && first.gain > 1.1)) break
  }
  const best = cheapest(finalists, 6).filter(({ cost }, _, [first]) => cost < first.cost + 0.5)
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
  const near = new Set(landmarksNear(rect))
  const locateAll = () => landmarks.map((each) => each.locate())
  const before = withValue(declarations[id], declarations[id].written, locateAll)
  const moves = locateAll().map((now, i) => now.map((side, j) => side - before[i][j]))
  return landmarks.slice(1).flatMap((next, i) => {
    const step = moves[i + 1].map((move, j) => Math.abs(move - moves[i][j]))
    const isBetweenRows = step[1] >= 0.5
    if (Math.max(...step) < 0.5 || (isBetweenRows && !near.has(next) && !near.has(landmarks[i]))) return []
    const pair = [landmarks[i], next].map(({ owner, locate }) => (owner ? rectOf(owner) : locate()))
    const [left, top] = [0, 1].map((axis) => Math.min(...pair.map((each) => each[axis])))
    const [right, bottom] = [0, 1].map((axis) => Math.max(...pair.map((each) => each[axis] + each[axis + 2])))
    return [isBetweenRows ? [0, top, innerWidth, bottom - top] : [left, top, right - left, bottom - top]]
  })
}
