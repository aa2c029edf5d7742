import assert from 'node:assert/strict'
import { once } from 'node:events'
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { earlierCalls } from '../../../vision/lib/host/conversation.js'
import { storedCall } from '../../../vision/lib/host/formats.js'
import { layout } from '../../../vision/lib/images/geometry.js'
import { queued } from '../../../vision/lib/images/sharp.js'
import { promptFor } from '../../../vision/lib/model/prompt.js'
import { readArguments } from '../../../vision/lib/tool/arguments.js'
import { evidenceInWords } from '../../../vision/lib/tool/sentences.js'

const NOTHING = { format: 3, task: 'look', images: [], questions: [], model: '', answer: '', notes: [] }

test('arguments are forgiven their form', () => {
  for (const region of [[1, 2, 3, 4], '[1, 2, 3, 4]', '1,2,3,4', ['1', '2', '3', '4'], [1.2, 2, 3, 3.9]])
    assert.deepEqual(readArguments({ image_path: 'a', region }).region, [1, 2, 3, 4])
  const call = readArguments({ image_path: 'a', region: [], compare_with: '', question: null, measure: 'True' })
  assert.deepEqual([call.names, call.region, call.questions, call.measure], [['a'], undefined, [], true])
})

test('an argument that cannot be honoured is refused', () => {
  const refusals = [
    [{ crop: [0, 0, 9, 9] }, /no argument crop/],
    [{ image_path: undefined }, /must name an image/],
    [{ question: Array(13).fill('?') }, /at most 12 questions/],
    [{ question: '?'.repeat(8001) }, /8,000 characters/],
    [{ compare_with: Array(20).fill('a') }, /at most 20 images/],
    [{ measure: 'colours' }, /true or false/],
    [{ as_file: true, region: [0, 0, 9, 9] }, /whole image/],
    ...[[1, 2, 3], [0.1, 0.1, 0.5, 0.5], [0, 0, -5, 5], [0, 0, 1e300, 1], [1, null, 3, 4], { x: 1 }, 'top'].map(
      (region) => [{ region }, /region must be/],
    ),
  ]
  for (const [args, advice] of refusals) {
    const isWorded = (failure) => advice.test(evidenceInWords({}, { ...NOTHING, failure }).answer)
    assert.throws(() => readArguments({ image_path: 'a', ...args }), isWorded)
  }
})

test('a list inside one answer is not taken for the next answers', () => {
  const reading = { summary: '', answers: ['Steps:\n1. Open\n2. Save', 'Blue'], text: '', uncertainties: [] }
  assert.deepEqual(evidenceInWords({}, { ...NOTHING, reading }).answer.match(/^\d\. .*/gm), ['1. Steps:', '2. Blue'])
})

// These literals are what 0.1.0 and 0.2.0 stored. They never change.
const IMAGES = [{ id: 'sha256:0a', label: 'a.png', attached: false }]
const OLD = { images: IMAGES, question: '1. Who?\n2. Why?', model: 'p/m', answer: 'Ann.', notes: ['It was scaled.'] }

test('a call of an earlier release is read whole, and serves a follow-up', () => {
  const meta = { deepseekVision: OLD }
  assert.deepEqual(storedCall({ meta, args: { question: ['Who?', 'Why?'] } }), {
    ...NOTHING,
    images: IMAGES,
    questions: ['Who?', 'Why?'],
    model: 'p/m',
    answer: 'Ann.',
    notes: [{ code: 'TEXT', text: 'It was scaled.' }],
  })
  const earlier = earlierCalls({ events: [{ type: 'tool/result', data: { meta } }] }, IMAGES)
  assert.match(promptFor({ earlier }), /asked: 1\. Who\?\n2\. Why\?\nYou answered: Ann\./)
})

test('a measurement and a failure of an earlier release are taken apart', () => {
  const differences = [{ box: [1, 2, 3, 4], otherBox: [1, 2, 3, 4] }]
  const answer = '1 difference.\n\nThe vision model says:\nRed.'
  const measured = storedCall({ meta: { deepseekVision: { ...OLD, measured: true, differences, answer } } })
  assert.deepEqual([measured.answer, measured.legacy], ['Red.', { measurement: '1 difference.', boxes: differences }])

  const text =
    'Error: The question was not answered, but the measurement stands:\n1 difference.\n\n' +
    'It refused the key.\nThe provider said: Bad key\n(code: AUTH)'
  assert.deepEqual(storedCall({ text, isError: true }).legacy, {
    measurement: '1 difference.',
    failure: { code: 'AUTH', text: 'It refused the key.', said: 'Bad key' },
  })
  assert.equal(storedCall({ text: 'Error: The call was cancelled.', isError: true }).failure.code, 'ABORTED')
})

test('tiles fit the budget, overlap, and cover the whole picture', () => {
  const sides = [1, 15, 333, 1280, 2001, 5000, 40_000]
  for (const pixels of [90_000, 640_000, Infinity]) {
    const fits = ({ width, height }) => Math.max(width, height) <= 2000 && width * height <= pixels
    for (const wanted of sides.flatMap((width) => sides.map((height) => ({ width, height })))) {
      const { size, tiles } = layout(wanted, fits, 12)
      assert.ok(tiles.length <= 12 && tiles.every(fits) && size.width <= wanted.width)
      if (fits(wanted)) assert.deepEqual([size, tiles.length], [wanted, 1])
      const [start, length] = wanted.height > wanted.width ? ['top', 'height'] : ['left', 'width']
      const ends = tiles.map((tile) => tile[start] + tile[length])
      assert.deepEqual([tiles[0][start], ends.at(-1)], [0, size[length]])
      assert.ok(tiles.slice(1).every((tile, index) => tile[start] < ends[index]))
    }
  }
})

test('a queue runs one job at a time, survives a failure and a cancel, and holds up no other queue', async () => {
  const [started, first, cancel] = [[], Promise.withResolvers(), new AbortController()]
  const job = (queue, name, signal, result) =>
    queued(queue, signal, async () => {
      started.push(name)
      return result
    })
  const failing = job('large', 'failing', undefined, first.promise)
  const [cancelled, last] = [job('large', 'cancelled', cancel.signal), job('large', 'last')]
  await job('small', 'tiny')
  cancel.abort()
  await assert.rejects(cancelled, { name: 'AbortError' })
  await setImmediate()
  assert.deepEqual(started, ['failing', 'tiny'])

  first.reject(new Error('damaged'))
  await assert.rejects(failing, /damaged/)
  await last
  assert.deepEqual(started, ['failing', 'tiny', 'last'])
})

const WHITE = { width: 40, height: 40, data: new Uint8Array(40 * 40 * 4).fill(255) }
const DECODED = { pictures: [WHITE, WHITE], background: { shade: 255 } }

/** Loads a copy of the plugin, and then removes its folder, as an upgrade does. */
async function removedBuild(measure) {
  const folder = mkdtempSync(join(tmpdir(), 'build-'))
  cpSync(new URL('../../../vision', import.meta.url), folder, { recursive: true })
  if (measure) writeFileSync(join(folder, 'lib/measure/index.js'), measure)
  const worker = await import(pathToFileURL(join(folder, 'lib/images/worker.js')))
  rmSync(folder, { recursive: true })
  return worker
}

test('measure runs after an upgrade has removed its folder', async () => {
  const { inWorker } = await removedBuild()
  assert.equal((await inWorker('compare', DECODED, undefined, new AbortController().signal)).verdict, 'identical')
})

test('a worker serves the next measure too, but never two at once, and not after an error', async () => {
  const counting = `export const MAX_PIXELS = 1; let calls = 0
    export function compare({ width }) { if (!width) throw new Error('no picture'); return ++calls }`
  const { inWorker } = await removedBuild(counting)
  const count = (decoded = DECODED) => inWorker('compare', decoded, undefined, new AbortController().signal)
  assert.equal(await count(), 1)
  await assert.rejects(count({ ...DECODED, pictures: [{}] }), /no picture/)
  assert.equal(await count(), 1)
  assert.deepEqual(await Promise.all([count(), count()]), [2, 1])
})

test('a cancel ends a measure that would never end', async () => {
  const endless =
    'export const MAX_PIXELS = 1; export function compare({ data }) { for (;;) Atomics.store(data, 0, 1) }'
  const { inWorker } = await removedBuild(endless)
  const [data, cancel] = [new Uint8Array(new SharedArrayBuffer(1)), new AbortController()]
  const started = once(process, 'worker')
  const measuring = inWorker('compare', { ...DECODED, pictures: [{ data }] }, undefined, cancel.signal)
  const exited = once((await started)[0], 'exit')
  while (Atomics.load(data, 0) === 0) await setImmediate()
  cancel.abort()
  await assert.rejects(measuring, { name: 'AbortError' })
  await exited
})
