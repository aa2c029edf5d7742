// Estimates how well a layout fits the design without drawing it: each landmark's pixels, from the last screenshot,
// are compared with the design's pixels at the landmark's new place. That takes 2 ms, where a capture takes 70.

import { isVisible, pageHeight, rectOf } from './elements.js'

const REACH = 300 // how far up and down a landmark is looked for
export const LEAVES = 'svg, select, textarea, :empty' // what is drawn inside these has no nodes to follow
const FITS = 0.1 // a landmark that costs less is in its place

/** Brightness, one byte to a CSS pixel. */
const pictures = { design: new Uint8Array(), page: new Uint8Array() }
export let landmarks = /** @type {PageLandmark[]} */ ([])

/** @param {'design' | 'page'} name @param {string} base64 */
export async function setPicture(name, base64) {
  const packed = await (await fetch(`data:;base64,${base64}`)).blob()
  const unpacked = new Response(packed.stream().pipeThrough(new DecompressionStream('deflate')))
  pictures[name] = new Uint8Array(await unpacked.arrayBuffer())
  if (name === 'design') return
  landmarks = landmarksIn(document.body ?? document.documentElement)
  findTargets()
  const target = pictures.design.length / innerWidth
  const locate = () => [0, pageHeight(), innerWidth, 0]
  landmarks.push({ target, locate, cost: ([, y], offset) => Number(y + offset !== target) })
}

/** Finds how far down the design has each landmark, by looking straight up and down from where the last word led. */
function findTargets() {
  let led = 0
  const found = landmarks.flatMap((each) => {
    const rect = each.locate()
    let best = { offset: led, cost: each.cost(rect, led) }
    for (let step = -REACH, isLost = best.cost > FITS / 50; isLost && step <= REACH; step++) {
      const cost = each.cost(rect, led + step) + (FITS * Math.abs(step)) / REACH
      if (cost < best.cost) best = { offset: led + step, cost }
    }
    if (best.cost > FITS) return []
    if (each.owner) led = best.offset
    return { each, top: Math.round(rect[1]), offset: best.offset }
  })
  // One that moved alone has probably matched by chance.
  for (const [i, { each, top, offset }] of found.entries()) {
    if ([found[i - 1], found[i + 1]].some((next) => Math.abs(next?.offset - offset) <= 1)) each.target = top + offset
  }
}

/**
 * About how many things are wrong with a layout. A wrong gap counts once, however much it moves, so the edit that
 * mends it scores the same whatever other defects the page has.
 */
export function misfit(some = landmarks, rects = some.map((each) => each.locate())) {
  let [offset, gaps] = [0, 0]
  const costs = /** @type {number[]} */ ([])
  for (let i = 0; i < some.length; i++) {
    const { cost, target } = some[i]
    costs[i] = cost(rects[i], offset)
    const step = costs[i] && target !== undefined ? target - Math.round(rects[i][1]) - offset : 0
    if (step && cost(rects[i], offset + step) < costs[i] - FITS / 5) {
      offset += step
      gaps += Math.abs(step) > 1 ? 1 + Math.abs(step) ** 0.5 / 4 : 0.1 // one pixel may be rounding
      // The gap may have opened before the landmarks that have just failed to fit.
      for (let j = i; costs[j] > FITS / 2; j--) costs[j] = Math.min(costs[j], some[j].cost(rects[j], offset))
    }
    if (offset) gaps += 0.3 / some.length
  }
  return costs.reduce((sum, cost) => sum + cost, gaps)
}

/**
 * In reading order.
 * @param {Element} element
 * @returns {PageLandmark[]}
 */
function landmarksIn(element) {
  const style = getComputedStyle(element)
  if (style.opacity === '0' || (!isVisible(element) && style.display !== 'contents')) return []
  const isLeaf = element.matches(LEAVES)
  const inside = isLeaf ? landmark(() => rectOf(element)) : [...element.childNodes].flatMap(childLandmarks)
  const isPainted = isLeaf || !style.background.startsWith('rgba(0, 0, 0, 0) none') || style.borderWidth !== '0px'
  return isPainted ? [...edges(element, 0), ...inside, ...edges(element, 1)] : inside
}

/**
 * A text's landmarks are its first, middle and last words, and its last letter, which letter spacing moves but does
 * not distort.
 * @param {Node} node
 */
function childLandmarks(node) {
  if (node instanceof Element) return landmarksIn(node)
  const text = node instanceof Text ? node.data : ''
  const words = [...text.matchAll(/\S{1,12}/g)]
  const chosen = words.filter((_, index) => [0, words.length >> 1, words.length - 1].includes(index))
  return [...chosen, ...text.matchAll(/\w(?=\W*$)/g)].flatMap(({ index, 0: word }) => {
    const range = new Range()
    range.setStart(node, index)
    range.setEnd(node, index + word.length)
    const letter = (rect = rectOf(range)) => rect.with(2, rect[3] / 2)
    return landmark(word[1] ? () => rectOf(range) : letter, node.parentElement ?? undefined)
  })
}

/**
 * Small squares across the top and left edges, or with `end` 1, the others.
 * @param {Element} element
 * @param {number} end
 */
function edges(element, end) {
  const square = (/** @type {number} */ axis) => {
    const rect = rectOf(element)
    const inward = [0, 1].map((i) => (i === axis ? 0 : Math.min(rect[i + 2] / 2, 24) * (end ? -1 : 1)))
    return [...inward.map((by, i) => rect[i] + end * rect[i + 2] + by - 5), 10, 10]
  }
  return [1, 0].flatMap((axis) => landmark(() => square(axis)))
}

/**
 * A landmark costs 0 where the design has its pixels, and 1 where it has others. A flat patch makes none.
 * @param {() => PageRect} locate
 * @param {Element} [owner]
 * @returns {PageLandmark[]}
 */
function landmark(locate, owner) {
  const drawn = locate().map(Math.round)
  const [columns, rows, stride] = [Math.min(drawn[2], 20), Math.min(drawn[3], 10), innerWidth]
  const own = new Uint8Array(columns * rows)

  /**
   * The variance of a picture less `own`, on a grid.
   * @param {Uint8Array} picture
   * @param {PageRect} rect
   */
  function variance(picture, [x, y, width, height], keep = false) {
    let [sum, squares] = [0, 0]
    for (let row = 0, i = 0; row < rows; row++) {
      const start = (y + Math.floor(((row + 0.5) * height) / rows)) * stride + x
      for (let column = 0; column < columns; column++, i++) {
        const level = (picture[start + Math.floor(((column + 0.5) * width) / columns)] ?? 0) - own[i]
        if (keep) own[i] = level
        sum += level
        squares += level * level
      }
    }
    return squares / own.length - (sum / own.length) ** 2
  }

  const contrast = variance(pictures.page, drawn, true)
  const costs = new Map()
  /** @param {PageRect} rect @param {number} offset */
  function cost(rect, offset) {
    const [x, y, width, height] = [
      Math.round(rect[0]),
      Math.round(rect[1]) + offset,
      Math.round(rect[2]),
      Math.round(rect[3]),
    ]
    const key = ((x * 65536 + y) * 4096 + width) * 4096 + height
    let known = costs.get(key)
    // It is squared to forgive a JPEG's noise, and the blur of a word that has been resized.
    if (known === undefined)
      costs.set(key, (known = Math.min(1, variance(pictures.design, [x, y, width, height]) / contrast) ** 2))
    return known
  }
  return contrast > 0.5 ? [{ locate, owner, cost }] : []
}
