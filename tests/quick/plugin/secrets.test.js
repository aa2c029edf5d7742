import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { routeSecrets, withoutSecrets } from '../../../vision/lib/host/secrets.js'

const TABLES = JSON.parse(readFileSync(new URL('../../fixtures/both-languages.json', import.meta.url), 'utf8'))

test('keys are hidden as the command hides them', () => {
  for (const { secret, text, shown = text } of TABLES.secrets) assert.equal(withoutSecrets(text, [secret]), shown)
})

test("stored credentials, and a route's key and headers, are secrets, whatever they are called", async () => {
  const providers = { mine: { apiKeyEnv: 'ZHIPU_SK', headers: { 'X-Mine': 'Bearer in-a-header' } }, empty: null }
  const stored = { ZHIPU_SK: 'of-a-route', DS: 'of-deepseek' }
  const services = {
    settings: { describe: () => [{ value: { providers } }, { value: { apiKeyEnv: 'DS' } }, {}] },
    credentials: { resolve: async (name) => ({ value: stored[name] }), values: new Map([['OTHER', 'of-no-route']]) },
  }
  assert.deepEqual(await routeSecrets({ get: (name) => services[name] }), [
    'of-a-route',
    'of-deepseek',
    'of-no-route',
    'in-a-header',
  ])
})
