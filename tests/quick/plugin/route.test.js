import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { isLoopback } from '../../../vision/lib/consent/addresses.js'
import { choicesFile, readChoices, saveRoute } from '../../../vision/lib/host/choices.js'
import { failuresFile, lastFailure, recordLook, recordReading } from '../../../vision/lib/host/last-look.js'
import { chosenRoute, routeKey, routeProblem } from '../../../vision/lib/host/route.js'

// The command's test_route_rules.py reads the same tables.
const TABLES = JSON.parse(readFileSync(new URL('../../fixtures/both-languages.json', import.meta.url), 'utf8'))
const [KEY, ACCOUNT] = ['deepseek-official', 'deepseek-account']
const ROUTES = { mine: { apiKeyEnv: 'MY_KEY' }, keyless: { headers: { Authorization: 'none' } }, blank: {} }
const homes = mkdtempSync(join(tmpdir(), 'routes-'))
after(() => rmSync(homes, { recursive: true }))

class Llm {
  constructor(unlisted) {
    this.unlisted = unlisted
  }
  listProviders = () => [...Object.keys(ROUTES), KEY, ACCOUNT].map((id) => ({ id }))
  listConfigurableProviders = () =>
    Object.keys(ROUTES).map((provider) => ({
      provider,
      settingsNs: 'routes',
      settingsPath: [provider],
      declared: true,
    }))
  async listModels(provider) {
    const ids = this.unlisted.includes(provider) ? [] : ['blind', 'sees', 'sees-too']
    return Promise.all(ids.map((id) => this.resolveModelInfo(provider, id)))
  }
  async resolveModelInfo(provider, id) {
    if (id === 'gone') throw new Error('unknown model')
    return { provider, id, inputModalities: id === 'blind' ? ['text'] : ['text', 'image'] }
  }
}

function context({ keys = {}, choices, unlisted = [], row = 'a-bundle' } = {}) {
  const home = mkdtempSync(join(homes, 'home-'))
  const services = {
    settings: { describe: () => [{ ns: 'routes', value: ROUTES }] },
    credentials: { resolve: async (name) => keys[name] && { value: keys[name], source: 'file' } },
  }
  const ctx = {
    baseUrl: `${pathToFileURL(join(home, 'profiles/web'))}/`,
    fiber: { entry: { options: { id: row } } },
    llm: new Llm(unlisted),
    get: (name) => services[name],
  }
  mkdirSync(join(home, 'dsh-patcher'))
  if (choices !== undefined)
    writeFileSync(choicesFile(ctx), typeof choices === 'string' ? choices : JSON.stringify(choices))
  return ctx
}

const byInstall = { provider: KEY, model: '', named: false }
for (const [name, setUp, chat, expected] of [
  ['no choice, a chat by key', {}, KEY, `${KEY}/sees`],
  ['no choice, a chat by account', {}, ACCOUNT, `${ACCOUNT}/sees`],
  ['no choice, a chat elsewhere', {}, 'mine', '/'],
  ['no choice, an unknown chat', {}, undefined, '/'],
  ['a choice that install stored and is gone', { row: 'dsh-patcher-vision' }, KEY, '/'],
  ['damaged choices', { choices: '{' }, KEY, '/'],
  ["install's default, a chat elsewhere", { choices: byInstall }, 'mine', `${KEY}/sees`],
  ["install's default, a chat by account", { choices: byInstall }, ACCOUNT, `${ACCOUNT}/sees`],
  ["install's default, an account and no key", { choices: byInstall, unlisted: [KEY] }, 'mine', `${ACCOUNT}/sees`],
  ['a stored model', { choices: { provider: 'mine', model: 'sees-too', named: false } }, KEY, 'mine/sees-too'],
  ['a dropped model', { choices: { provider: 'mine', model: 'gone', named: false } }, KEY, 'mine/sees'],
  ['a dropped model that was named', { choices: { provider: 'mine', model: 'gone' } }, KEY, 'mine/gone'],
  ['a provider with no models', { choices: { provider: 'mine', named: false }, unlisted: ['mine'] }, KEY, 'mine/'],
]) {
  test(`the route with ${name}`, async () => {
    const { provider, model } = await chosenRoute(context(setUp), chat && { provider: chat })
    assert.equal(`${provider}/${model}`, expected)
  })
}

for (const [provider, model, setUp, problem] of [
  ['mine', 'sees', { keys: { MY_KEY: 'secret' } }, undefined],
  ['keyless', 'sees', {}, undefined],
  ['blank', 'sees', {}, 'NO_KEY'],
  ['mine', 'sees', { keys: { OTHER_KEY: 'secret' } }, 'NO_KEY'],
  ['mine', '', {}, 'NO_KEY'],
  ['mine', 'blind', {}, 'NO_IMAGE_INPUT'],
  ['mine', 'gone', {}, 'NO_MODEL'],
  ['deleted', 'sees', {}, 'NO_PROVIDER'],
  [ACCOUNT, 'sees', { unlisted: [ACCOUNT] }, 'SIGNED_OUT'],
  ['', '', {}, 'NOT_CHOSEN'],
  ['', '', { choices: '{' }, 'CHOICES_DAMAGED'],
]) {
  test(`${provider}/${model} has the problem ${problem}`, async () => {
    assert.equal(await routeProblem(context(setUp), { provider, model }), problem)
  })
}

test('a key comes with the source that DSH took it from', async () => {
  const key = await routeKey(context({ keys: { MY_KEY: 'secret' } }), 'mine')
  assert.deepEqual(key, { variable: 'MY_KEY', source: 'file', value: 'secret' })
})

test('a failure stands until the key changes or a look on that route succeeds', async () => {
  const keys = { MY_KEY: 'secret' }
  const [ctx, route] = [context({ keys }), { provider: 'mine', model: 'sees' }]
  await recordLook(ctx, route, { code: 'AUTH' })
  await recordLook(ctx, { provider: 'keyless', model: 'sees' })
  assert.equal(await lastFailure(ctx, route), 'AUTH')
  assert.doesNotMatch(readFileSync(failuresFile(ctx), 'utf8'), /secret/)
  keys.MY_KEY = 'another'
  assert.equal(await lastFailure(ctx, route), undefined)
  await recordLook(ctx, route, { code: 'QUOTA' })
  await recordLook(ctx, route)
  assert.equal(await lastFailure(ctx, route), undefined)
})

test('a wrong reading outlasts answers that nobody checked, until a test is read correctly', async () => {
  const [ctx, route] = [context(), { provider: 'keyless', model: 'sees' }]
  await recordReading(ctx, route, false)
  await recordLook(ctx, route, { code: 'RATE_LIMIT' })
  await recordLook(ctx, route)
  assert.equal(await lastFailure(ctx, route), 'MISREAD')
  assert.equal(await lastFailure(ctx, { ...route, model: 'sees-too' }), undefined)
  await recordReading(ctx, route, true)
  assert.equal(await lastFailure(ctx, route), undefined)
})

test('a pick keeps the other choices, and never overwrites a damaged file', () => {
  const route = { provider: 'mine', model: 'sees' }
  const [sound, damaged] = [context({ choices: { format: 1, patches: false } }), context({ choices: '{' })]
  assert.deepEqual([saveRoute(sound, route), saveRoute(damaged, route)], [undefined, 'CHOICES_DAMAGED'])
  assert.deepEqual(JSON.parse(readFileSync(choicesFile(sound), 'utf8')), {
    format: 1,
    patches: false,
    ...route,
    named: true,
  })
  assert.equal(readFileSync(choicesFile(damaged), 'utf8'), '{')
})

test('the same choices files are sound as for the command', () => {
  for (const [choices, isSound] of Object.entries(TABLES.choices)) {
    assert.equal(!readChoices(context({ choices })).damaged, isSound, choices)
  }
})

test('the same hosts are this machine as for the command', () => {
  for (const [host, expected] of Object.entries(TABLES.loopback)) {
    assert.equal(isLoopback(new URL(`http://${host}`).hostname), expected, host)
  }
})
