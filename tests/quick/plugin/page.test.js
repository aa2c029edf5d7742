import assert from 'node:assert/strict'
import { test } from 'node:test'
import { labelOf, storedCall } from '../../../vision/lib/host/formats.js'
import { answerIn } from '../../../vision/lib/model/reply.js'
import { readCall } from '../../../vision/lib/page/browser/call.js'
import { failureWord, stepWord } from '../../../vision/lib/page/browser/words-failures.js'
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

test('the menu never sends the user to the button that opens it', () => {
  assert.deepEqual([stepWord('NO_ROUTE', false), stepWord('NO_ROUTE', true)], ['choose', 'chooseHere'])
  assert.equal(stepWord('AUTH', true), 'checkKey')
})

test("an answer's first line keeps its indent, after whatever stood before it", () => {
  const code = '    if (a) {\n\t\tb()'
  for (const text of [code, `\n \n${code}\n`, `<think>Hm</think>\n\n${code}`, `Hm\n</think>\n${code}<|im_end|>`])
    assert.equal(answerIn(text).answer, code, text)
  assert.equal(answerIn(`<answer>\n${code}\n</answer>`).answer, code)
  assert.equal(answerIn(' 9 nine\n10 ten').answer, ' 9 nine\n10 ten')
  assert.deepEqual(answerIn('  <think>Hm</think> Yes.'), { answer: 'Yes.', thought: true })
  assert.deepEqual(answerIn(' \n\t'), { answer: '', thought: false })
})

test("an image's name is bounded, and holds no secret of a URL", () => {
  assert.equal(labelOf(`"data:image/png;base64,${'A'.repeat(9000)}"`), 'data URL')
  assert.equal(labelOf('https://ann:secret@example.test/a.png?token=secret'), 'https://example.test/a.png')
  assert.equal(labelOf('shots/why?#1.png'), 'shots/why?#1.png')
  assert.match(labelOf(`/home/${'a/'.repeat(9000)}end.png`), /^\/home\/.{144}….{143}end\.png$/)
})

test("format 2's measurement of a scaled paste is read whole, with its numbers at the pasted size too", () => {
  const [nominal, pasted] = [
    { width: 500, height: 2000 },
    { width: 1000, height: 4000 },
  ]
  const [one, other] = [{ attachmentId: 'one' }, { attachmentId: 'other' }]
  const shift = { kind: 'shift', box: [5, 700, 90, 10], otherBox: [10, 1425, 180, 20], closeUps: [one, other] }
  const comparison = { verdict: 'different', sizes: [nominal, pasted], scale: 1, approximate: false, total: 1 }
  const images = [
    { label: 'image.png', ...nominal, region: [0, 600, 500, 300] },
    { label: 'image.png', ...pasted },
  ]
  const kept = {
    task: 'measure',
    answer: 'Lower.',
    notes: [{ code: 'MEASURED_AS_PASTED', label: 'image.png', pasted, nominal, shifts: [{ number: 1, by: [0, 25] }] }],
  }
  const deepseekVision = {
    ...kept,
    format: 2,
    images: [
      { ...images[0], shown: [one] },
      { ...images[1], shown: [other] },
    ],
    comparison: { ...comparison, differences: [{ ...shift, by: [0, 13] }] },
  }
  const asGiven = { ...shift, box: [10, 1400, 180, 20], step: [0, 25] }
  assert.deepEqual(JSON.parse(JSON.stringify(storedCall({ meta: { deepseekVision } }))), {
    ...kept,
    format: 3,
    images: [
      { ...images[0], preview: one, given: pasted },
      { ...images[1], preview: other },
    ],
    comparison: { ...comparison, givenScale: 1, differences: [{ ...shift, step: [0, 13], asGiven }] },
  })
})
