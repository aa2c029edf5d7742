import assert from 'node:assert/strict'
import { test } from 'node:test'
import { faultOf, withoutSecrets } from '../../../vision/lib/model/classify.js'
import { retuned } from '../../../vision/lib/model/tuning.js'

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.'

function fault(status, code, message, bailian = false) {
  const failure = { code: 'PI_AI_ERROR', message: `${status}: ${JSON.stringify({ code, message })}` }
  return faultOf({ answer: '', finish: { failure }, wire: { status, origins: [] } }, { bailian, secrets: [] })
}

for (const [expected, ...reply] of [
  ['QUOTA', 429, 'insufficient_quota', QUOTA],
  ['RATE_LIMIT', 429, 'insufficient_quota', QUOTA, true],
  ['QUOTA', 429, 'insufficient_quota', 'Free allocated quota exceeded.', true],
  ['QUOTA', 403, 'AllocationQuota.FreeTierOnly', 'The free tier of the model has been exhausted.', true],
  ['QUOTA', 429, 1113, '请充值'],
  ['RATE_LIMIT', 429, '1302', '您当前使用该API的并发数过高'],
  ['FORBIDDEN', 429, '1112', 'Your account has been locked'],
  ['QUOTA', 429, 429, 'Rate limit exceeded: free-models-per-day'],
  ['QUOTA', 402, 'invalid_request_error', 'Insufficient Balance'],
  ['AUTH', 403, null, 'Invalid API key'],
  ['AUTH', 400, 400, 'API key not valid. Please pass a valid API key.'],
  ['REJECTED', 403, 403, 'Your input was flagged by moderation'],
  ['QUOTA', 429, 'PostpaidBillOverdue', 'The postpaid bill is overdue.', true],
  ['QUOTA', 500, 1008, 'insufficient balance'],
  ['FORBIDDEN', 429, '1311', '当前订阅套餐暂未开放该模型权限'],
  ['REJECTED', 429, 'rate_limit_exceeded', 'Request too large for gpt-4o on tokens per min'],
  ['REJECTED', 500, 500, 'image input is not supported - hint: you may need to provide the mmproj'],
  ['REJECTED', 500, null, 'model requires more system memory (9 GiB) than is available (4 GiB)'],
  ['REJECTED', 503, 'model_not_found', 'No channel is available'],
  ['SERVER', 408, 408, 'Your request timed out'],
  ['SERVER', 529, null, 'Overloaded, request 401'],
  ['REJECTED', 501, null, 'Not implemented'],
  ['REJECTED', 200, null, 'Output data may contain inappropriate content.'],
]) {
  test(`${reply.join(' ')} is ${expected}`, () => {
    const { code, passing } = fault(...reply)
    assert.equal(code, expected)
    assert.equal(passing, ['RATE_LIMIT', 'SERVER'].includes(expected))
  })
}

test("under an adapter whose HTTP we cannot hear, DSH's own findings serve", () => {
  const failure = { code: 'RATE_LIMIT', message: 'Slow down', providerRetryAfterMs: 3000 }
  const found = faultOf({ finish: { failure }, wire: { origins: [] } }, { secrets: [] })
  assert.deepEqual(found, {
    code: 'RATE_LIMIT',
    passing: true,
    words: 'Slow down',
    said: 'Slow down',
    retryAfterMs: 3000,
  })
})

test('a key is hidden where the message is cut, too', () => {
  const key = 'abcdefghijklmnopqrstuvwxyz'
  assert.ok(withoutSecrets(`${' '.repeat(990)}${key} and more`, [key]).endsWith(' [hidden] a'))
})

for (const [words, maxTokens] of [
  ['max_tokens参数非法：限制数值范围[1,1024]', 1024],
  ['max_tokens is too large: 4000. This model supports at most 2,048 completion tokens.', 2048],
  ['max_completion_tokens for llava-1600 must be at most 512.', 512],
  ['max_tokens is too large', 1024],
  ['max_tokens is too large: 4000. The maximum context length is 4096 tokens and you have 300 input tokens', 3796],
  ['The context length is 4096 tokens. You requested 4300 (300 in the messages, 4000 in the completion)', 3796],
  ['max_tokens is too large: 4000. The context length is 4096 tokens and you have 4050 input tokens', undefined],
  ['The image is too large', undefined],
]) {
  test(`"${words}" gives a cap of ${maxTokens}`, () => {
    assert.equal(retuned({}, { maxTokens: 4000 }, words)?.maxTokens, maxTokens)
  })
}

test('effort rises one step for each refusal, and ends', () => {
  const route = { id: 'vl-thinking', reasoning: { efforts: [{ id: 'low' }, { id: 'high' }] } }
  assert.equal(retuned(route, {}, 'vl-thinking does not exist'), undefined)
  const after = (reasoningEffort) => retuned(route, { reasoningEffort }, 'enable_thinking is restricted to True')
  assert.deepEqual(
    [after(), after('low'), after('high')],
    [{ reasoningEffort: 'low' }, { reasoningEffort: 'high' }, undefined],
  )
})
