// Learns from what did match how much the two images differ where nothing changed.

import { heldInside } from './boxes.js'
import { colourAt, counted, ownColours, unlike } from './colours.js'
import { someWords } from './marks.js'
import { quantile, sum } from './numbers.js'
import { excess, TILE } from './tiles.js'

const SAMPLES = 120
const EDGES = [0.08, 0.11, 0.14, 0.17, 0.2]
const HEADROOM = 2
const REDRAWN_COST = 0.005
const SLIP_ACROSS = 0.6 // a browser places each letter by itself, to a quarter of a pixel
const SLIP_DOWN = 1.1 // and at each size it snaps a letter's strokes to other rows

/** @param {Alignment} alignment @returns {Noise} */
export function learnNoise({ first, second, marks, otherMarks, matches }) {
  const lossy = [isLossy(first, marks), isLossy(second, otherMarks)]
  const sample = someWords(matches, SAMPLES)
  const redrawn = quantile(sample, 0.5, ({ cost }) => cost) > REDRAWN_COST
  const compressed = lossy.includes(true)
  const known = { lossy, compressed, redrawn, floor: compressed ? 2 : 1, ring: compressed ? 0.03 : 0 }
  const needed = [EDGES[0]]
  for (const { box, offset } of sample) {
    const [x, y, w, h] = box
    const tile = { a: first, b: second, x: x + ((w - TILE) >> 1), y: y + ((h - TILE) >> 1), isText: true }
    const enough = EDGES.find((edge) => excess(tile, offset, { ...known, edge, slip: [SLIP_ACROSS, 0] }) === 0)
    needed.push(enough ?? Math.max(...EDGES))
  }
  return { ...known, edge: HEADROOM * quantile(needed, 0.8), slip: [SLIP_ACROSS, redrawn ? SLIP_DOWN : 0] }
}

/** Whether compression has speckled the ground between letters. @param {Plane} plane @param {Mark[]} marks */
function isLossy(plane, marks) {
  /** @type {number[]} */
  const speckle = []
  for (const { box } of someWords(marks, SAMPLES / 2)) {
    const [x, y, w, h] = heldInside(box, plane)
    const isGradient = unlike(colourAt(plane, x, y), colourAt(plane, x + w - 1, y + h - 1)) > 1
    if (isGradient) continue
    const [ground, ...others] = counted(ownColours(plane, box))
    speckle.push(sum(others, ({ colour, count }) => (unlike(colour, ground.colour) <= 6 ? count : 0)) / ground.count)
  }
  return quantile(speckle, 0.5) > 0.12
}
