// What a restart learns from inside DSH: who is in a turn, and which rows run.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { turnFacts } from '../../../vision/lib/status/turns.js'
import { KEY, Mounted } from './mounted.js'

test('each conversation that is in a turn is reported as busy', async (t) => {
  const dsh = new Mounted(t)
  const agents = ['running', 'idle'].map((status) => ({ status, session: { id: status, header: { cwd: '/work' } } }))
  dsh.services.agents = { list: () => agents }
  assert.deepEqual((await turnFacts(dsh.ctx)).busy, { running: '/work' })
})

test("rows that run are told from those that wait or failed, and a row's error shows no key", async (t) => {
  const dsh = new Mounted(t)
  const row = (id, fiber, disabled) => ({ options: { id, name: `${id}-plugin` }, fiber, disabled })
  const rows = [row('runs', { state: 2 }), row('waits', { state: 0 }), row('throws', { state: 3, _error: `No ${KEY}` })]
  dsh.services.loader = { getTasks: () => [], entries: () => [...rows, row('gone'), row('off', undefined, true)] }
  const { running, waiting, failed, missing } = await turnFacts(dsh.ctx)
  assert.deepEqual([running, waiting], [{ runs: 'runs-plugin' }, ['waits']])
  assert.deepEqual(failed, { throws: 'No [hidden]', gone: 'cannot be imported' })
  assert.deepEqual(missing, ['agents', 'agentLoop', 'systemPrompt'])
})

test('the plugin hears when a turn begins, so that its report stays current', (t) => {
  const heard = []
  new Mounted(t, { beforeLoad: (ctx) => (ctx.on = (event) => heard.push(event)) })
  assert.ok(heard.includes('agent/status'))
})
