// Whose words open a private address, and what a site learns. Every server here is the test's own, on loopback.

import assert from 'node:assert/strict'
import dns from 'node:dns'
import { test } from 'node:test'
import { ANSWER, Mounted, picture, said, serve } from './mounted.js'

const PNG = await picture().png().toBuffer()

/** A site that gives an image, or redirects to what follows `/to?`. Names under .test have no other address. */
async function setUp(t) {
  const fetched = []
  const port = await serve(t, ({ url, headers }, response) => {
    fetched.push({ url, headers })
    const location = url.split('/to?')[1]
    if (location) response.writeHead(302, { location: location === 'itself' ? url : location })
    response.end(PNG)
  })
  const answers = (name) => (name === 'public.test' ? [] : [{ address: '127.0.0.1', family: 4 }])
  t.mock.method(dns.promises, 'lookup', async (name) => answers(name))
  t.mock.method(dns, 'lookup', (name, _, done) => done(new Error(`${name} was looked up again`)))
  t.mock.property(process, 'env', {})
  const dsh = new Mounted(t)
  const opens = async (image_path, session) => {
    const result = await dsh.call({ image_path }, session)
    assert.ok(result === ANSWER || result.endsWith('(code: NOT_APPROVED)'), result)
    return result === ANSWER
  }
  return { dsh, fetched, opens, port, url: `http://127.0.0.1:${port}/a.png` }
}

const event = (type, data) => ({ type, data })
const command = (args, kind) => event('command/run', { source: { kind }, args })
for (const [source, eventWith, counts] of [
  ['a message', (url) => event('user/message', said(url)), true],
  ['a slash command', (url) => command(url, 'user'), true],
  ["a plugin's slash command", (url) => command(url, 'plugin'), false],
  ["a plugin's note", (url) => event('user/message', said(url, { kind: 'plugin', rpcId: '1' })), false],
  ['a summary', (url) => event('user/message', said(url, { kind: 'compaction' })), false],
  ['a message of no known source', (url) => event('user/message', { content: said(url).content }), false],
  ['a tool result', (url) => event('tool/result', { ...said(url), args: url }), false],
  ["the model's reply", (url) => event('assistant/message', said(url, { kind: 'model' })), false],
  [
    'a file that came with a message',
    (url) => event('user/message', { ...said(''), content: [{ type: 'file', text: url }] }),
    false,
  ],
]) {
  test(`an address in ${source} is ${counts ? '' : 'not '}the user's`, async (t) => {
    const { dsh, fetched, opens, url } = await setUp(t)
    assert.equal(await opens(url, dsh.newSession({}, [event('turn/start'), eventWith(url)])), counts)
    assert.deepEqual([fetched.length, dsh.asked.length], counts ? [1, 0] : [0, 1])
  })
}

test("a subagent goes by the user's words and not by its prompt, and no other conversation does", async (t) => {
  const { dsh, opens, url } = await setUp(t)
  const parentSession = dsh.session.id
  const subagent = dsh.newSession({ origin: 'subagent', parentSession })
  dsh.add(said(url), subagent)
  assert.equal(await opens(url, subagent), false)
  dsh.add(said(url))
  assert.equal(await opens(url, subagent), true)
  assert.equal(await opens(url, dsh.newSession({ parentSession })), false) // a fork that was made earlier
})

test('a private address is not contacted however it is written, and another port is another address', async (t) => {
  const { dsh, fetched, opens, port } = await setUp(t)
  dsh.add(said(`See 127.0.0.1:${port + 1} and localhost`))
  for (const host of ['127.0.0.1', 'LOCALHOST.', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'inward.test', 'nas']) {
    assert.equal(await opens(`http://${host}:${port}/a.png`), false, host)
  }
  assert.equal(await opens(`localhost:${port}/a.png`), false)
  assert.deepEqual(fetched, [])
})

test('a yes holds for one address in one call, and the connection goes to the address that was checked', async (t) => {
  const { dsh, opens, port, url } = await setUp(t)
  dsh.approval = 'allowed-once'
  assert.equal(await opens(`http://inward.test:${port}/to?/a.png`), true)
  assert.equal(await opens(`http://inward.test:${port}/to?${url}`), true)
  const asked = dsh.asked.map((question) => new URL(/http\S+/.exec(question)).hostname)
  assert.deepEqual(asked, ['inward.test', 'inward.test', '127.0.0.1'])
})

test('a site gets no cookie or key, and the vision provider and the log get no secret of the URL', async (t) => {
  const { dsh, fetched, opens, url } = await setUp(t)
  dsh.add(said(url))
  assert.equal(await opens(`${url}?signature=hush`), true)
  const { host, connection, ...headers } = fetched[0].headers
  assert.deepEqual(headers, { 'user-agent': 'dsh-patcher-vision' }, `besides ${host} and ${connection}`)
  assert.doesNotMatch(dsh.requests[0].text, /127\.0\.0\.1|a\.png/)
  assert.equal(await opens(url.replace('//', '//ann:hush@')), true)
  assert.doesNotMatch(JSON.stringify(dsh.session.events), /hush/)
})

test('a public address is fetched unasked through the proxy, and loopback never goes through it', async (t) => {
  const { dsh, fetched, opens, port, url } = await setUp(t)
  process.env.HTTP_PROXY = `http://127.0.0.1:${port}`
  dsh.add(said(url))
  assert.deepEqual([await opens('http://public.test/a.png'), await opens(url), dsh.asked], [true, true, []])
  const paths = fetched.map((request) => request.url)
  assert.deepEqual(paths, ['http://public.test/a.png', '/a.png'])
})

test('a redirect leads to no file, and not on for ever', async (t) => {
  const { dsh, fetched, port, url } = await setUp(t)
  dsh.add(said(url))
  assert.match(await dsh.call({ image_path: `http://127.0.0.1:${port}/to?file://${dsh.folder}/a` }), /not http\(s\)/)
  assert.match(await dsh.call({ image_path: `http://127.0.0.1:${port}/to?itself` }), /redirects more than 5/)
  assert.deepEqual([fetched.length, dsh.requests], [7, []])
})

test('a mistyped path does not become a request', async (t) => {
  const { dsh } = await setUp(t)
  assert.match(await dsh.call({ image_path: 'shots.test/a.png' }), /code: UNREADABLE/)
  assert.equal(dns.promises.lookup.mock.callCount(), 0)
})

test("a file is read only through DSH's own service, and on Windows another computer's only with a yes", async (t) => {
  const dsh = new Mounted(t)
  const touched = []
  dsh.services.fs = { resolve: async (path) => touched.push(path) && Promise.reject(new Error('outside the sandbox')) }
  assert.match(await dsh.call({ image_path: import.meta.filename }), /outside the sandbox/)
  t.mock.property(process, 'platform', 'win32')
  assert.match(await dsh.call({ image_path: '\\\\nas\\photos\\a.png' }), /NOT_APPROVED/)
  assert.deepEqual(touched, [import.meta.filename])
})

test('a URL that gives no image is explained, and nothing is sent on', async (t) => {
  const dsh = new Mounted(t)
  const port = await serve(t, ({ url }, response) => {
    if (url === '/announced') return response.writeHead(200, { 'content-length': 20_000_001 }).write('.')
    response.writeHead(Number(url.slice(1)) || 200).end(url === '/huge' ? Buffer.alloc(20_000_001) : '<html>')
  })
  dsh.add(said(`127.0.0.1:${port}`))
  const tooLarge = { huge: 'TOO_LARGE', announced: 'TOO_LARGE' }
  const codes = {
    page: 'NOT_AN_IMAGE',
    302: 'DOWNLOAD',
    401: 'DOWNLOAD_DENIED',
    403: 'DOWNLOAD_DENIED',
    404: 'DOWNLOAD',
  }
  for (const [name, code] of Object.entries({ ...codes, ...tooLarge })) {
    assert.ok((await dsh.call({ image_path: `http://127.0.0.1:${port}/${name}` })).endsWith(`(code: ${code})`), name)
  }
  assert.deepEqual(dsh.requests, [])
})
