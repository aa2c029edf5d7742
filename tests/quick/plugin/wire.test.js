import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { test } from 'node:test'
import { observeRequests } from '../../../vision/lib/model/wire.js'

test('requests that overlap each hear only their own reply, with Retry-After as seconds or as a date', async (t) => {
  const server = createServer(({ url, headers }, response) => {
    response.writeHead(Number(url.slice(1)), { 'retry-after': headers.wait, connection: 'close' }).end()
  }).listen(0, '127.0.0.1')
  t.after(() => server.close())
  await once(server, 'listening')
  const get = (status, wait) =>
    fetch(`http://127.0.0.1:${server.address().port}/${status}`, { headers: { wait, 'x-api-key': `key-${status}` } })
  const heard = (status, wait) => observeRequests('mine', (wire) => get(status, wait).then(() => wire))

  const inAnHour = new Date(Date.now() + 3_600_000).toUTCString()
  const [first, second] = await Promise.all([heard(429, '1.5'), heard(503, inAnHour), get(500, '9')])
  assert.deepEqual([first.status, first.retryAfterSeconds, first.secrets], [429, 1.5, ['key-429']])
  assert.deepEqual([second.status, Math.round(second.retryAfterSeconds / 600), second.secrets], [503, 6, ['key-503']])
})
