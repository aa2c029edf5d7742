import assert from 'node:assert/strict'
import { test } from 'node:test'
import { connected } from '../../../vision/lib/measure/boxes.js'
import { compare } from '../../../vision/lib/measure/index.js'
import { planeOf } from '../../../vision/lib/measure/planes.js'
import { report } from '../../../vision/lib/measure/sentences.js'
import { excess } from '../../../vision/lib/measure/tiles.js'

const CLEAN = {
  floor: 1,
  ring: 0,
  edge: 0.22,
  slip: [0.6, 0],
  lossy: [false, false],
  compressed: false,
  redrawn: false,
}
const FRAME = {
  images: [
    { width: 2000, height: 1000 },
    { width: 1000, height: 500 },
  ],
  factors: [2, 1],
}

const change = (x, weight, colours) => ({ box: [x, 10, 8, 8], otherBox: [x, 20, 8, 8], kind: 'fill', weight, colours })

/** Black upright strokes, one pixel wide, on white. A stroke between two pixels is grey in both. */
function strokes(...places) {
  const rgb = new Uint8Array(32 * 32 * 3).map((_, at) => {
    const x = Math.floor(at / 3) % 32
    return 255 * Math.min(1, ...places.map((place) => Math.abs(place - x)))
  })
  return planeOf(undefined, { width: 32, height: 32, rgb }, 1, () => {})
}

test('a stroke that is drawn between pixels, or snaps to the next, is the same; a further one is not', async () => {
  const a = await strokes(13, 18)
  const differs = async (...places) =>
    excess({ a, b: await strokes(...places), x: 12, y: 12, isText: true }, [0, 0], CLEAN) > 0
  assert.deepEqual(
    [await differs(13.5, 18.5), await differs(13, 19), await differs(13), await differs(13, 15.5, 18)],
    [false, false, true, true],
  )
})

test('cells at the two ends of neighbouring rows are not joined', () => {
  const grid = Uint8Array.of(0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0)
  assert.deepEqual([...connected(grid, 4, [1, 1])], [[3], [4, 8]])
})

test("a report is bounded, heaviest first, and in each image's own pixels", () => {
  const { text, differences } = report(
    Array.from({ length: 50 }, (_, index) => change(10 * index, index)),
    CLEAN,
    FRAME,
  )
  assert.match(text, /^50 differences[^]*\n1\. region=\[980, 20, 16, 16\][^]*\n20\. .*\nThe rest are left out/)
  assert.equal(differences.length, 20)
  assert.deepEqual(differences[0], { box: [980, 20, 16, 16], otherBox: [490, 20, 8, 8] })
})

test('one colour that is wrong in many places leaves room for a small change', () => {
  const many = Array.from({ length: 30 }, (_, index) =>
    change(10 * index, 1000, [
      [0, 0, 0],
      [255, 0, 0],
    ]),
  )
  assert.match(report([...many, change(900, 1)], CLEAN, FRAME).text, /\n3\. region=\[1800, /)
})

test('a region keeps only what touches it', () => {
  const found = [change(0, 1), change(100, 1)]
  assert.equal(report(found, CLEAN, { ...FRAME, region: [190, 0, 20, 30] }).differences.length, 1)
  assert.match(report(found, CLEAN, { ...FRAME, region: [500, 0, 20, 30] }).text, /^No differences in the region/)
})

test('a cancelled call opens no image', async () => {
  const image = { width: 9, height: 9, open: assert.fail }
  await assert.rejects(compare(undefined, image, image, { signal: AbortSignal.abort() }), { name: 'AbortError' })
})
