// What the plugin does with a failure that it cannot explain, a key that is short, and work that does not end.

import assert from 'node:assert/strict'
import { existsSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { lastFailure } from '../../../vision/lib/host/last-look.js'
import { mayTakeSmaller, quoted } from '../../../vision/lib/model/classify.js'
import { pluginChecker } from '../../../vision/lib/status/restart/modules.js'
import { ANSWER, Mounted, picture, put } from './mounted.js'

const png = (colour) => picture(colour).png().toBuffer()

test('one refusal with no known cause leaves a doubt, which another picture or an answer settles', async (t) => {
  const dsh = new Mounted(t)
  const refusal = { code: 'INVALID_REQUEST', message: 'sees is not a valid model ID' }
  for (const [colour, reply, remembered] of [
    ['red', refusal, 'IN_DOUBT'],
    ['red', refusal, 'IN_DOUBT'],
    ['blue', ANSWER, undefined],
    ['green', refusal, 'IN_DOUBT'],
    ['black', refusal, 'REJECTED'],
    ['black', refusal, 'REJECTED'],
  ]) {
    dsh.replies.push(reply)
    await dsh.call({ image_path: (await dsh.paste(png(colour))).attachmentId })
    assert.equal(await lastFailure(dsh.ctx, { provider: 'chosen', model: 'sees' }), remembered, colour)
  }
})

test('a request that fails to the last retry in a way that its size may explain is sent once more, smaller', async (t) => {
  const dsh = new Mounted(t)
  const { attachmentId } = await dsh.paste(picture('red', 1900, 1900).png().toBuffer())
  dsh.replies.push(...Array(3).fill({ code: 'SERVER', message: 'One image only' }))
  assert.match(await dsh.call({ image_path: attachmentId }), /whole and smaller[^]*red square/)
  const tried = (code, values) => mayTakeSmaller({ code, values })
  assert.ok(tried('UNREACHABLE', { errorCode: 'EPIPE' }) && tried('REJECTED', { status: 200 }))
  assert.ok(!tried('UNREACHABLE', { errorCode: 'ECONNREFUSED' }) && !tried('SERVER', { retryAfterSeconds: 500 }))
})

test("a short key is hidden in a provider's message, unless it is a short word or number", () => {
  for (const key of ['hunter2', 'abc123', '123456', 'swordfish', 'my-pass']) {
    assert.equal(quoted(`Unauthorized: ${key} is wrong`, [key]), 'Unauthorized: [hidden] is wrong')
  }
  const advice = 'try `ollama pull` on port 4000'
  assert.equal(quoted(advice, ['ollama', '4000']), advice)
})

test('a zoom that cannot be aligned in time cuts both pictures at the same position', async (t) => {
  const dsh = new Mounted(t)
  const { attachmentId } = await dsh.paste(png('red'))
  const zoom = { image_path: attachmentId, compare_with: [put(join(dsh.folder, 'b.png'), await png('red'))] }
  const call = () => dsh.call({ ...zoom, region: [0, 0, 20, 20] })
  assert.doesNotMatch(await call(), /same position/)
  t.mock.method(AbortSignal, 'timeout').mock.mockImplementationOnce(() => AbortSignal.abort())
  assert.match(await call(), /cut at the same position[^]*red square/)
})

test('the oldest records of calls that were cut off make way for new ones', async (t) => {
  const dsh = new Mounted(t)
  const files = [1, 2].map((age) => {
    const file = put(join(dsh.home, `dsh-patcher/unfinished/${age}.json`), ' '.repeat(300_000))
    utimesSync(file, 100 - age, 100 - age)
    return file
  })
  await dsh.call({})
  assert.deepEqual(files.map(existsSync), [true, false])
})

test('a syntax error names its file, however deep it is imported', async (t) => {
  const { folder } = new Mounted(t)
  const errorOf = pluginChecker(false)
  for (const [index, [name, code]] of [
    ['bad.mjs', 'const a = 1, a = 2'],
    ['bad.mts', 'const a: = 1'],
    ['bad.mts', 'const a: number = 1, a = 2'],
    ['bad.json', '{"a": 1,}'],
  ].entries()) {
    const file = (name, code) => put(join(folder, String(index), name), code)
    const bad = file(name, code)
    file('b.mjs', `import './${name}' ${name.endsWith('json') ? 'with { type: "json" }' : ''}`)
    file('c.mjs', 'globalThis.pluginRan = true')
    const error = await errorOf(pathToFileURL(file('a.mjs', "import './c.mjs'; import './b.mjs'")).href, true)
    assert.ok(error.includes(bad), error)
  }
  assert.equal(globalThis.pluginRan, undefined)
})
