import assert from 'node:assert/strict'
import { test } from 'node:test'
import { classify, isTemporary, mayTakeSmaller, quoted } from '../../../vision/lib/model/classify.js'
import { answerIn, parseReading } from '../../../vision/lib/model/reply.js'
import { tuningAfterRefusal } from '../../../vision/lib/model/tuning.js'

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.'
const BAILIAN = 'https://dashscope.aliyuncs.com'

function classified(status, body, address = 'https://api.example') {
  const finish = { failure: { code: 'PI_AI_ERROR', message: `${status} status code (no body)` } }
  const wire = { status, origins: [], secrets: [], errorBody: [Buffer.from(JSON.stringify(body, null, 1))] }
  return classify({ finish, wire }, { address })
}

for (const [expected, status, code, message, address] of [
  ['QUOTA', 429, 'insufficient_quota', QUOTA],
  ['RATE_LIMIT', 429, 'insufficient_quota', QUOTA, BAILIAN],
  ['RATE_LIMIT', 429, 'insufficient_quota', 'Allocated quota exceeded, please increase your quota limit.'],
  ['QUOTA', 429, 'insufficient_quota', 'Free allocated quota exceeded.', BAILIAN],
  ['QUOTA', 429, 'throttling', 'hour allocated quota exceeded', BAILIAN],
  ['QUOTA', 403, 'AllocationQuota.FreeTierOnly', 'The free tier of the model has been exhausted.', BAILIAN],
  ['QUOTA', 429, 'PostpaidBillOverdue', 'The postpaid bill is overdue.', BAILIAN],
  ['QUOTA', 429, 1113, '请充值'],
  ['QUOTA', 429, '1314', '您的企业套餐已失效，请联系企业管理员。'],
  ['QUOTA', 429, '1316', '已达到 5 小时使用上限。'],
  ['FORBIDDEN', 429, '1112', 'Your account has been locked'],
  ['FORBIDDEN', 429, '1311', '当前订阅套餐暂未开放该模型权限'],
  ['FORBIDDEN', 429, '1313', '您的账户当前使用模式不符合公平使用策略'],
  ['FORBIDDEN', 429, '1315', '该 API Key 仅限企业编程套餐场景使用'],
  ['RATE_LIMIT', 429, '1302', '您当前使用该API的并发数过高'],
  ['RATE_LIMIT', 429, '1312', 'Busy; request 1313'],
  ['QUOTA', 429, 429, 'Rate limit exceeded: free-models-per-day'],
  ['QUOTA', 402, 'invalid_request_error', 'Insufficient Balance'],
  ['QUOTA', 500, 'api_error', 'insufficient balance (1008)'],
  ['QUOTA', 403, 403, 'Key limit exceeded'],
  ['AUTH', 403, null, 'invalid api-key'],
  ['AUTH', 400, 400, 'API key not valid. Please pass a valid API key.'],
  ['AUTH', 401, null, 'Unknown key. Free keys get 50 requests per day.'],
  ['REJECTED', 400, null, 'Too many images, limit: 0 per day'],
  ['REJECTED', 403, 403, 'Your input was flagged by moderation'],
  ['REJECTED', 429, 'rate_limit_exceeded', 'Request too large for gpt-4o on tokens per min'],
  ['REJECTED', 500, 500, 'image input is not supported - hint: you may need to provide the mmproj'],
  ['REJECTED', 500, null, 'model requires more system memory (9 GiB) than is available (4 GiB)'],
  ['REJECTED', 503, 'model_not_found', 'No channel is available'],
  ['SERVER', 408, 408, 'Your request timed out'],
  ['SERVER', 529, null, 'Overloaded, request 401'],
  ['REJECTED', 501, null, 'Not implemented'],
  ['REJECTED', 200, null, 'Unexpected endpoint'],
]) {
  test(`${status} ${code} ${message} is ${expected}`, () => {
    const found = classified(status, { error: { code, message } }, address)
    assert.deepEqual([found.code, found.values.said, found.values.status], [expected, message, status])
    assert.equal(isTemporary(found), ['RATE_LIMIT', 'SERVER'].includes(expected))
  })
}

test("Gemini's quota passes only if it is a minute's, and is not 0", () => {
  function gemini(limit, quotaId) {
    const message = `${QUOTA}\n* Quota exceeded for metric: requests, limit: ${limit}\nPlease retry in 5.2s.`
    return classified(429, [{ error: { code: 429, message, details: [{ violations: [{ quotaId }] }] } }]).code
  }
  assert.equal(gemini(10, 'GenerateRequestsPerMinutePerProjectPerModel-FreeTier'), 'RATE_LIMIT')
  assert.equal(gemini(0, 'GenerateRequestsPerMinutePerProjectPerModel-FreeTier'), 'QUOTA')
  assert.equal(gemini(20, 'GenerateRequestsPerDayPerProjectPerModel-FreeTier'), 'QUOTA')
})

test("under an adapter whose HTTP we cannot observe, DSH's own code serves", () => {
  const finish = { failure: { code: 'RATE_LIMIT', message: 'Slow down' } }
  const found = classify({ finish, wire: { origins: [], secrets: [] } }, {})
  assert.deepEqual(found, { code: 'RATE_LIMIT', values: { said: 'Slow down' } })
})

test('a stream that fails is retried only if the failure is known to pass', () => {
  const event = (error) => JSON.stringify({ error })
  for (const [expected, code, message, errorEvent] of [
    ['REJECTED CONTENT', 'MALFORMED_RESPONSE', 'DeepSeek Messages stream: unsupported stop reason refusal'],
    ['REJECTED CONTENT', 'CONTENT_REFUSED', 'In any words'],
    ['REJECTED CONTENT', 'PI_AI_ERROR', 'Provider finish_reason: content_filter'],
    ['REJECTED UNEXPLAINED', 'PI_AI_ERROR', 'Provider finish_reason: recitation'],
    ['REJECTED UNEXPLAINED', 'A_LATER_CODE', 'No'],
    ['REJECTED UNEXPLAINED', 'SERVER', 'No', event({ type: 'risk_error', message: 'No' })],
    ['REJECTED TOO_BIG', 'CONTEXT_WINDOW_EXCEEDED', 'Too long'],
    ['SERVER', 'SERVER', 'Busy', event({ type: 'overloaded_error', message: 'Busy' })],
    ['SERVER', 'PI_AI_ERROR', 'Hung up', event({ code: 502, message: 'Hung up' })],
    ['RATE_LIMIT', 'RATE_LIMIT', 'Slow', event({ type: 'rate_limit_error', message: 'Slow' })],
  ]) {
    const wire = { status: 200, origins: [], secrets: [], errorEvent }
    const found = classify({ finish: { failure: { code, message } }, wire }, {})
    assert.equal([found.code, found.values.cause].join(' ').trim(), expected, message)
    assert.equal(isTemporary(found), !expected.startsWith('REJECTED'))
  }
})

test('smaller pictures are tried only after a refusal that they could be the cause of', () => {
  const tried = (status, message) => mayTakeSmaller(classified(status, { error: { message } }))
  assert.ok([200, 400, 413, 422, 500].every((status) => tried(status, 'In any words')))
  assert.ok(![401, 403, 404, 429, 503].some((status) => tried(status, 'In any words')))
  assert.ok(!tried(400, 'Input data may contain inappropriate content') && !tried(500, 'image input is not supported'))
})

test('a key is hidden where the message is cut, too', () => {
  const key = 'abcdefghijklmnopqrstuvwxyz'
  assert.ok(quoted(`${'-'.repeat(990)}${key} and more`, [key]).endsWith('-[hidden] a'))
})

const retuned = (route, tuning, message, status = 400) =>
  tuningAfterRefusal(route, tuning, classified(status, { error: { message } }))

test('a refused output limit is lowered once, to 1024, whatever numbers the message holds', () => {
  for (const [status, message] of [
    [400, 'Error code: 400 - max_tokens is too large'],
    [400, 'max_tokens参数非法：限制数值范围[1,2048]'],
    [500, 'max_tokens must be <= 2048'],
  ]) {
    assert.deepEqual(retuned({}, { maxTokens: 4000 }, message, status), { maxTokens: 1024 })
    assert.equal(retuned({}, { maxTokens: 1024 }, message, status), undefined)
  }
  assert.equal(retuned({}, { maxTokens: 4000 }, 'The image is too large'), undefined)
  assert.equal(retuned({}, { maxTokens: 4000 }, 'Too many output tokens a minute', 429), undefined)
})

test('effort rises one step for each refusal, and ends', () => {
  const route = { id: 'vl-thinking', reasoning: { efforts: [{ id: 'low' }, { id: 'high' }] } }
  assert.equal(retuned(route, {}, 'vl-thinking does not exist'), undefined)
  assert.equal(retuned(route, {}, 'The reasoning backend is down', 503), undefined)
  const after = (reasoningEffort) => retuned(route, { reasoningEffort }, 'enable_thinking is restricted to True')
  assert.deepEqual(
    [after(), after('low'), after('high')],
    [{ reasoningEffort: 'low' }, { reasoningEffort: 'high' }, undefined],
  )
})

test('reasoning and control tokens are not the answer', () => {
  for (const text of [
    '\n<think>Is it 41?\nNo.</think>\n\n42',
    '◁think▷Hm◁/think▷42',
    'The template opened it.\n</think>\n\n42',
    '<think></think><answer><|begin_of_box|>42<|end_of_box|></answer><|user|>',
    '42<|im_end|>\n<|endoftext|>\n',
    '42<｜end▁of▁sentence｜>',
    '42 <end_of_turn>',
    '<thought>Hm</thought>42<eos>',
    '<thinking>Hm</thinking>\n<think>Again</think>42',
    '[THINK]Hm[/THINK]42</s>',
    '<|channel>thought\nHm<channel|>42<turn|>',
    '<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>42<|return|>',
    '<|im_start|>assistant\n42<|im_end|>',
    '<｜Assistant｜>42',
    '<|begin_of_box|>42',
  ]) {
    assert.equal(answerIn(text).answer, '42', text)
  }
  assert.equal(answerIn('It shows `<|eot_id|>` twice.<|im_end|>').answer, 'It shows `<|eot_id|>` twice.')
  assert.deepEqual(answerIn('<think>Never finished'), { answer: '', thought: true })
})

test('the same marks stay where the image shows them', () => {
  for (const text of [
    'The code has <think>a</think> in it.',
    'It reads:\n<think>\na\n</think>\nb',
    '```\n</think>\n```',
    'The template is `<|im_start|>user<|im_end|>`.',
    'a <|> b |> c',
    '<|im_start|>user\nHi<|im_end|>',
    'It reads:\n<|im_start|>assistant\nHello<|im_end|>',
    'The last word is <|im_end|>',
    'The log has `<|begin_of_box|>7<|end_of_box|>` in it.',
    'The first token is <|begin_of_box|>, in red.',
    '<|endoftext|> is the only word.',
    '<think> is the first word of the heading.',
    'The old price is <s>$20</s>',
  ]) {
    assert.deepEqual(answerIn(text), { answer: text, thought: false })
  }
})

test('a structured answer stands under a question only if it must be that one', () => {
  const read = (answers, questions) => parseReading(JSON.stringify({ summary: 's', answers }), questions)
  assert.deepEqual(read(['a', 'b'], 2).answers, ['a', 'b'])
  assert.deepEqual(read(['a', 'b'], 1).answers, ['a\nb'])
  assert.deepEqual(read(['a', 'b', 'c'], 2), { summary: 's\na\nb\nc', answers: [], text: '', uncertainties: [] })
})

test('a DeepSeek account whose login has expired is told to sign in, and not to enter a key', () => {
  const finish = { failure: { code: 'ACCOUNT_TOKEN_INVALID', message: 'Unauthorized' } }
  const found = classify({ finish, wire: { status: 401, origins: [], secrets: [] } }, {})
  assert.deepEqual(found, { code: 'MISSING_CREDENTIAL', values: { cause: 'SIGNED_OUT' } })
})
