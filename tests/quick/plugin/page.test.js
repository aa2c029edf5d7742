import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { readCall, withoutImages, withPricesKept } from '../../../vision/lib/page/browser/read.js'
import { WORDS } from '../../../vision/lib/page/browser/words.js'
import { Failure } from '../../../vision/lib/host/failure.js'
import { looksIn } from '../../../vision/lib/page/looks.js'

const failed = (text, error) =>
  readCall({ kind: 'tool-result', isError: true, error, content: [{ type: 'text', text: `Error: ${text}` }] })

test("a failure is read back into its code, its advice and the provider's words", () => {
  const { message } = new Failure('AUTH', 'One.\nTwo.', { said: 'No.\n(code: ABORTED)' })
  const { state, code, text, said } = failed(message)
  assert.deepEqual([state, code, text, said], ['failed', 'AUTH', 'One.\nTwo.', 'No. (code: ABORTED)'])
})

test('a failure that the first release stored keeps its text', () => {
  const { state, code, text } = failed('The vision model a/b timed out.')
  assert.deepEqual([state, code, text], ['failed', undefined, 'The vision model a/b timed out.'])
})

test('a call is stopped, whoever says so', () => {
  const byUs = [new Failure('ABORTED', 'Any words.').message, 'The call was cancelled.'].map((text) => failed(text))
  const byDsh = ['ABORTED_BEFORE_DISPATCH', 'TOOL_OUTCOME_UNKNOWN'].map((code) => failed('Any words.', { code }))
  for (const call of [...byUs, ...byDsh]) assert.equal(call.state, 'stopped')
})

test('arguments that are unfinished or no object give no question', () => {
  for (const argsRaw of ['{"question": "Wh', 'null', '7', '{"question": {"a": 1}}', undefined])
    assert.equal(readCall({ argsRaw }).question, '')
})

test('no form of image is left in Markdown, and code without an address is unchanged', () => {
  for (const image of [
    '![a](http://x)',
    '!![a][b]\n\n[b]: http://x',
    '![b]\n\n> [b]:\nhttp://x',
    '[![a](http://x)](y)',
  ])
    assert.doesNotMatch(withoutImages(image), /!\[/)
  assert.equal(withoutImages('`vec![1]`'), '`vec![1]`')
})

test('prices are escaped, and formulas and code are not', () => {
  assert.equal(withPricesKept('$5 or $7, $1-$2'), String.raw`\$5 or \$7, \$1-\$2`)
  for (const kept of ['$x$ and $2 + y$', '$$\na = 1\n$$', '`$HOME $PATH`', '```\n$ ls `a`\n$ cd\n```', String.raw`\$5`])
    assert.equal(withPricesKept(kept), kept)
})

test('each code that the plugin fails with has words, with the same blanks in both languages', () => {
  const lib = new URL('../../../vision/lib/', import.meta.url)
  const files = readdirSync(lib, { recursive: true }).filter((name) => name.endsWith('.js'))
  const source = files.map((name) => readFileSync(new URL(name, lib), 'utf8')).join('\n')
  const codes = new Set([...source.matchAll(/new Failure\(\s*'(\w+)'/g)].map(([, code]) => code))
  assert.deepEqual([...codes].filter((code) => !WORDS[code]).sort(), ['ABORTED', 'NO_SUCH_METHOD'])
  for (const [english, chinese] of Object.values(WORDS)) {
    assert.match(chinese, /\p{Script=Han}/u)
    assert.deepEqual(chinese.match(/\{\w+\}/g)?.sort(), english.match(/\{\w+\}/g)?.sort())
  }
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
    looks.map(({ state, text }) => text || state),
    ['first', 'second', 'stopped', 'looking'],
  )
})
