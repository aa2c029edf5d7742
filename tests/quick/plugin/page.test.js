import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readCall } from '../../../vision/lib/page/browser/call.js'
import { failureWord } from '../../../vision/lib/page/browser/words-failures.js'
import { asText, WORDS } from '../../../vision/lib/page/browser/words.js'
import { looksIn } from '../../../vision/lib/page/looks.js'

const failed = (text, more) =>
  readCall({ kind: 'tool-result', isError: true, content: [{ type: 'text', text: `Error: ${text}` }], ...more })
const stored = (code) => ({ meta: { deepseekVision: { format: 3, failure: { code, values: {} } } } })

test("a failure is read from the call's data, whatever its text says", () => {
  const { state, evidence } = failed('The call was cancelled.\n(code: ABORTED)', stored('AUTH'))
  assert.deepEqual([state, evidence.failure.code], ['failed', 'AUTH'])
})

test('a call is stopped, whether we, an earlier release or DSH says so', () => {
  const earlier = ['Any words.\n(code: ABORTED)', 'The call was cancelled.'].map((text) => failed(text))
  const byDsh = (code) => failed('', { error: { code } })
  for (const call of [failed('', stored('ABORTED')), ...earlier, byDsh('ABORTED_BEFORE_DISPATCH')])
    assert.equal(call.state, 'stopped')
  assert.equal(byDsh('TOOL_OUTCOME_UNKNOWN').state, 'interrupted')
})

test('arguments that are unfinished or of the wrong type give no question and no image', () => {
  for (const argsRaw of ['{"question": "Wh', 'null', '7', '{"question": {"a": 1}, "image_path": [2]}', undefined]) {
    const { evidence, names } = readCall({ argsRaw })
    assert.deepEqual([evidence.questions, names], [[], []])
  }
})

test("a failure's cause is worded where it has words, and its code otherwise", () => {
  const wordOf = (code, cause) => failureWord({ code, values: { cause } })
  assert.equal(wordOf('NO_ROUTE', 'NOT_CHOSEN'), 'NO_ROUTE_NOT_CHOSEN')
  assert.equal(wordOf('REJECTED', 'TOO_BIG'), 'REJECTED_TOO_BIG')
  assert.equal(wordOf('DOWNLOAD', 'TIMEOUT'), 'DOWNLOAD')
  assert.equal(wordOf('constructor'), 'INTERNAL')
})

test('both languages have every word, with the same blanks', () => {
  for (const [english, chinese] of Object.values(WORDS)) {
    assert.match(chinese, /\p{Script=Han}/u)
    assert.deepEqual(chinese.match(/\{\w+\}/g)?.sort(), english.match(/\{\w+\}/g)?.sort())
  }
})

test("a note's sizes become text", () => {
  assert.deepEqual(asText({ label: 'a.png', to: { width: 640, height: 480 } }), { label: 'a.png', to: '640×480' })
})

test('a log gives each call its own result, though ids repeat, results are pruned and turns are cut off', () => {
  const call = (name) => ({ type: 'tool/call', data: { callId: '0', name, arguments: '{}' } })
  const result = (text) => ({
    type: 'tool/result',
    data: { message: { source: { callId: '0' }, content: [{ text }] } },
  })
  const ours = call('deepseek_vision')
  const log = [ours, result('first'), result('pruned'), call('bash'), result('other'), ours, result('second')]
  const looks = looksIn([...log, ours, { type: 'turn/end', data: {} }, ours]).map(readCall)
  assert.deepEqual(
    looks.map(({ state, evidence }) => evidence.answer || state),
    ['first', 'second', 'interrupted', 'looking'],
  )
})
