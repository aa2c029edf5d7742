import assert from 'node:assert/strict'
import { existsSync, mkdtempSync, rmSync, truncateSync, utimesSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { readArguments } from '../../../vision/lib/tool/arguments.js'
import { layout } from '../../../vision/lib/images/geometry.js'
import { keepOriginal, readOriginal } from '../../../vision/lib/images/originals.js'
import { queued } from '../../../vision/lib/images/queue.js'
import { parseReading } from '../../../vision/lib/model/prompt.js'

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
  for (const [args, advice] of refusals) assert.throws(() => readArguments({ image_path: 'a', ...args }), advice)
})

test('a reading survives small slips, and loses nothing', () => {
  const reading = { summary: 'A, ]', answers: ['3'], text: 'a\nb', uncertainties: [] }
  const replies = [
    'Sure! {"summary": "A, ]", "answers": [3], "text": ["a", "b"]} Anything else?',
    '<think>{hm}</think>{"Summary": "A, ]", "answer": "3", "text": "a\nb", "uncertainties": null,}',
    '```json\n[{"summary": "A, ]", "answers": ["3",], "text": "a\\nb", "uncertainties": ""}]\n```',
  ]
  for (const reply of replies) assert.deepEqual(parseReading(reply), reading)
  const { summary, answers } = parseReading('{"summary": "A", "answers": [{"colour": "red"}], "extra": [1, 2]}')
  assert.deepEqual([summary, answers], ['A\nextra: 1, 2', ['colour: red']])
  for (const reply of ['No JSON', '{"summary": 3}', '{"summary": "cut', '{}'])
    assert.equal(parseReading(reply), undefined)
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

test('large work takes turns, smallest first, and holds up no small work', async () => {
  const [started, first, cancel] = [[], Promise.withResolvers(), new AbortController()]
  const job = (millions, signal, work = () => {}) =>
    queued([{ width: millions * 1000, height: 1000 }], signal, async () => {
      started.push(millions)
      await work()
    })
  const failing = job(100, undefined, () => first.promise)
  const [cancelled, ...waiting] = [job(20, cancel.signal), job(90), job(12)]
  await job(1)
  cancel.abort()
  await assert.rejects(cancelled, { name: 'AbortError' })
  await setImmediate()
  assert.deepEqual(started, [100, 1])

  first.reject(new Error('damaged'))
  await assert.rejects(failing, /damaged/)
  await Promise.all(waiting)
  assert.deepEqual(started, [100, 1, 12, 90])
})

test('a drawing that never ends can be cancelled, and holds up no photograph', async () => {
  const [size, cancel] = [{ width: 64, height: 64 }, new AbortController()]
  const endless = queued([{ ...size, format: 'svg' }], cancel.signal, () => new Promise(() => {}))
  assert.equal(await queued([size], undefined, async () => 'done'), 'done')
  cancel.abort()
  await assert.rejects(endless, { name: 'AbortError' })
})

test('only the newest originals are kept, up to their limit', async (t) => {
  const home = mkdtempSync(join(tmpdir(), 'originals-'))
  t.after(() => rmSync(home, { recursive: true }))
  const ctx = { baseUrl: pathToFileURL(join(home, 'profiles/web/')).href }
  const [old, fresh] = [{ attachmentId: 'sha256:0' }, { attachmentId: 'sha256:1' }]
  keepOriginal(ctx, old, Buffer.from('old'))
  const file = join(home, 'dsh-patcher/originals/sha256-0')
  truncateSync(file, 500_000_000)
  utimesSync(file, 0, 0)
  keepOriginal(ctx, fresh, Buffer.from('fresh'))
  assert.deepEqual([existsSync(file), String(await readOriginal(ctx, fresh))], [false, 'fresh'])
})
