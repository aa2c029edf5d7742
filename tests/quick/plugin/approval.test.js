// The two places that must ask the user, through the functions that the tool calls.

import assert from 'node:assert/strict'
import dns from 'node:dns'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { adviceFor } from '../../../vision/lib/model/advice.js'
import { visionRoute } from '../../../vision/lib/model/destination.js'
import { download } from '../../../vision/lib/tool/download.js'

const MODELS = {
  mine: ['vl', 'spare', 'common', 'blind'],
  other: ['gpt-4o', 'common', 'foreign'],
  third: ['eyes', 'foreign'],
  'deepseek-official': ['flash'],
}

class Llm {
  listProviders = () => Object.keys(MODELS).map((id) => ({ id }))
  listModels = async (provider) =>
    MODELS[provider].map((id) => ({ provider, id, inputModalities: [id === 'blind' ? 'text' : 'image'] }))
  async resolveModelInfo(provider, model) {
    return (await this.listModels(provider)).find(({ id }) => id === model) ?? Promise.reject(new Error('unknown'))
  }
}

/** A call in a home of its own. The user has typed `typed`, and gives `answer` to each prompt. */
function callWith(t, { choices = { provider: 'mine', model: 'vl' }, typed = '', answer = 'rejected', chat = 'mine' }) {
  const home = mkdtempSync(join(tmpdir(), 'approval-'))
  t.after(() => rmSync(home, { recursive: true }))
  mkdirSync(join(home, 'dsh-patcher'))
  if (choices) writeFileSync(join(home, 'dsh-patcher/web.choices.json'), JSON.stringify({ format: 1, ...choices }))
  const asked = []
  const services = { approval: { request: async ({ reason }) => asked.push(reason) && answer } }
  const ctx = {
    baseUrl: pathToFileURL(join(home, 'profiles/web/')).href,
    llm: new Llm(),
    get: (name) => services[name],
  }
  const message = { type: 'user/message', data: { source: { kind: 'user' }, content: [{ type: 'text', text: typed }] } }
  const session = { header: {}, events: [message], requestHeader: () => ({ config: { provider: chat } }) }
  const exec = { agent: { session }, signal: new AbortController().signal }
  const providerFor = (model) =>
    visionRoute(ctx, model, exec).then(
      (info) => info.provider,
      (error) => error.code,
    )
  return { ctx, exec, asked, providerFor }
}

test('another provider is refused without a yes, whatever the messages hold', async (t) => {
  for (const answer of ['rejected', 'unavailable', 'cancelled']) {
    const { asked, providerFor } = callWith(t, { answer, typed: 'Never use gpt-4o. model="other/gpt-4o"' })
    for (const model of ['gpt-4o', 'other/gpt-4o']) assert.equal(await providerFor(model), 'NOT_APPROVED')
    for (const model of [undefined, 'spare', 'mine/spare']) assert.equal(await providerFor(model), 'mine')
    assert.equal(asked.length, 2)
  }
})

test('a yes opens the provider that the prompt named', async (t) => {
  const { asked, providerFor } = callWith(t, { answer: 'allowed-once' })
  assert.equal(await providerFor('gpt-4o'), 'other')
  assert.match(asked.join(), /other\/gpt-4o/)
})

test('a stored choice opens that provider unasked, and no other', async (t) => {
  const { asked, providerFor } = callWith(t, { choices: { provider: 'mine', model: 'vl', allow: ['other'] } })
  assert.equal(await providerFor('other/gpt-4o'), 'other')
  assert.deepEqual(asked, [])
  assert.equal(await providerFor('third/eyes'), 'NOT_APPROVED')
})

test('with no stored choice, only a chat on DeepSeek has a route, and the advice names no command', async (t) => {
  assert.equal(await callWith(t, { choices: null, chat: 'deepseek-official' }).providerFor(), 'deepseek-official')
  const { ctx, exec, providerFor } = callWith(t, { choices: null, chat: 'other', answer: 'allowed-once' })
  assert.equal(await providerFor('deepseek-official/flash'), 'NO_ROUTE')
  const advice = adviceFor(ctx, await visionRoute(ctx, undefined, exec).catch((error) => error))
  assert.match(advice, /eye button/)
  assert.doesNotMatch(advice, /dsh-patcher/)
})

async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  t.after(() => server.close())
  await once(server, 'listening')
  return server.address().port
}

test('a redirect to a private address needs approval, as the first address does', async (t) => {
  const fetched = []
  const inner = await serve(t, (request, response) => fetched.push(request.url) && response.end('image'))
  // The public site is reached through this proxy. Its name has no address, so nothing can leave loopback.
  const proxy = await serve(t, ({ url }, response) => response.writeHead(302, { location: url.split('?')[1] }).end())
  t.mock.method(dns.promises, 'lookup', async (name) =>
    name === 'site.test' ? [] : [{ address: '127.0.0.1', family: 4 }],
  )
  t.mock.property(process, 'env', { HTTP_PROXY: `http://127.0.0.1:${proxy}`, NO_PROXY: 'inward.test' })

  const targets = [`http://127.0.0.1:${inner}`, `http://inward.test:${inner}`]
  for (const target of targets) {
    for (const start of ['site.test', `127.0.0.1:${proxy}`]) {
      const { ctx, exec } = callWith(t, { typed: `127.0.0.1:${proxy}` })
      const refusal = { code: 'NOT_APPROVED', values: { cause: 'ADDRESS', target } }
      await assert.rejects(download(ctx, exec, `http://${start}/?${target}/a.png`), refusal)
    }
  }
  assert.deepEqual(fetched, [])

  const { ctx, exec } = callWith(t, { answer: 'allowed-once' })
  assert.equal(String(await download(ctx, exec, `http://site.test/?${targets[1]}/a.png`)), 'image')
})

test("a model's bare id means the chosen provider's, and is refused if only several others have it", async (t) => {
  const { asked, providerFor } = callWith(t, { answer: 'allowed-once' })
  assert.deepEqual([await providerFor('common'), await providerFor('foreign'), asked], ['mine', 'NO_ROUTE', []])
})

test('a model that takes no images, or that does not exist, is sent none, and no other takes its place', async (t) => {
  for (const model of ['blind', 'gone']) {
    assert.equal(await callWith(t, {}).providerFor(model), 'NO_ROUTE')
    assert.equal(await callWith(t, { choices: { provider: 'mine', model } }).providerFor(), 'NO_ROUTE')
  }
})

test('a yes that comes after a cancel opens nothing, and a cancel ends a download', async (t) => {
  const [duringPrompt, duringDownload] = [new AbortController(), new AbortController()]
  const { ctx, exec } = callWith(t, {})
  const approval = { request: async () => duringPrompt.abort() ?? 'allowed-once' }
  const approving = { ...ctx, get: (name) => ({ approval })[name] }
  const cancelled = { name: 'AbortError' }
  await assert.rejects(visionRoute(approving, 'gpt-4o', { ...exec, signal: duringPrompt.signal }), cancelled)

  const url = `http://127.0.0.1:${await serve(t, () => duringDownload.abort())}/a.png`
  const call = callWith(t, { typed: url })
  await assert.rejects(download(call.ctx, { ...call.exec, signal: duringDownload.signal }, url), cancelled)
})
