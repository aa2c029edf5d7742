import assert from 'node:assert/strict'
import { test } from 'node:test'
import { routeKey, routeProblem } from '../../../vision/lib/host/route.js'

class Llm {
  listProviders = () => [{ id: 'mine' }, { id: 'keyless' }]
  listConfigurableProviders = () => [{ provider: 'mine', settingsNs: 'routes', settingsPath: ['providers', 'mine'] }]
  async resolveModelInfo(provider, id) {
    if (id === 'gone') throw new Error('unknown model')
    return { provider, id, inputModalities: id === 'sees' ? ['text', 'image'] : ['text'] }
  }
}

function context(keys) {
  const services = {
    settings: { describe: () => [{ ns: 'routes', value: { providers: { mine: { apiKeyEnv: 'MY_KEY' } } } }] },
    credentials: { resolve: async (name) => keys[name] && { value: keys[name], source: 'file' } },
  }
  return { llm: new Llm(), get: (name) => services[name] }
}

for (const [provider, model, keys, problem] of [
  ['mine', 'sees', { MY_KEY: 'secret' }, undefined],
  ['keyless', 'sees', {}, undefined],
  ['mine', 'sees', { OTHER_KEY: 'secret' }, 'NO_KEY'],
  ['mine', 'blind', {}, 'NO_IMAGE_INPUT'],
  ['mine', 'gone', {}, 'NO_MODEL'],
  ['deleted', 'sees', {}, 'NO_PROVIDER'],
]) {
  test(`${provider}/${model} has the problem ${problem}`, async () => {
    assert.equal(await routeProblem(context(keys), { provider, model }), problem)
  })
}

test('a key comes with the source that DSH took it from', async () => {
  const key = await routeKey(context({ MY_KEY: 'secret' }), 'mine')
  assert.deepEqual(key, { variable: 'MY_KEY', source: 'file', value: 'secret' })
})
