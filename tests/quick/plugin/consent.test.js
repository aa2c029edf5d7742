import assert from 'node:assert/strict'
import { test } from 'node:test'
import { isLoopback, isPublic } from '../../../vision/lib/consent/addresses.js'
import { namesOrigin, userWords } from '../../../vision/lib/consent/consent.js'

const each = (words) => words.trim().split(/\s+/)

test('reserved addresses are not public, written out or as an answer from DNS', () => {
  for (const address of each(`
    0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.168.1.1 224.0.0.1
    192.0.0.1 192.0.2.1 192.31.196.1 192.52.193.1 192.88.99.1 192.175.48.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1
    255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::ffff:7f00:1 ::a00:1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fc00::1 fe80::1 ff02::1`)) {
    assert.equal(isPublic(address.includes(':') ? `[${address}]` : address, []), false, address)
    assert.equal(isPublic('site.example', ['1.1.1.1', address]), false, address)
  }
})

test('other addresses are public', () => {
  for (const address of each('1.1.1.1 100.128.0.1 172.32.0.1 198.20.0.1 223.255.255.255 2606:4700::1 ::ffff:101:101')) {
    assert.equal(isPublic('site.example', [address]), true, address)
    assert.equal(isPublic(address, []), true, address)
  }
})

test("a proxy's stand-in is public only as the answer for a name that could be public", () => {
  assert.equal(isPublic('site.example', ['198.19.255.1']), true)
  for (const host of each('198.18.0.1 nas nas. printer.local a.localhost db.internal router.lan nas.home.arpa')) {
    assert.equal(isPublic(host, ['198.18.0.1']), false, host)
  }
})

test('loopback is told from the rest', () => {
  assert.ok(each('localhost a.localhost. 127.0.0.2 [::1] [::ffff:7f00:1]').every(isLoopback))
  assert.ok(!each('notlocalhost localhost.example 10.0.0.1 [::2]').some(isLoopback))
})

for (const [url, named, notNamed] of [
  [
    'http://localhost:3000/a',
    'localhost:3000/b.png http://LOCALHOST:3000. 打开localhost:3000看看 (http://me:pw@localhost:3000) ...localhost:3000',
    'localhost localhost:30000 localhost:300 my.localhost:3000 https://localhost:3000 http://localhost:3000@a.example',
  ],
  [
    'http://localhost/a',
    'localhost/b.png localhost:80 http://localhost',
    'localhost:3000 localhost.example a/localhost',
  ],
  ['http://10.0.0.1/a', '10.0.0.1, http://10.0.0.1/', '10.0.0.11 110.0.0.1 10.0.0.1.example 10.1 10a0b0c1'],
  ['https://router/a', 'https://router/b router:443', 'router http://router router/index.js'],
  ['http://localhosting/a', 'http://localhosting', 'localhosting'],
  ['http://[::1]:81/a', '[::1]:81/b', '[::1] [::1]:810'],
]) {
  test(`the origin of ${url} is named only as a whole`, () => {
    for (const words of each(named)) assert.equal(namesOrigin(words, new URL(url)), true, words)
    for (const words of each(notNamed)) assert.equal(namesOrigin(words, new URL(url)), false, words)
  })
}

test("in a fork of a subagent's conversation, the prompt is still not the user's", () => {
  const message = (text, source) => ({ type: 'user/message', data: { source, content: [{ type: 'text', text }] } })
  const events = [message('prompt', { kind: 'user' }), message('typed', { kind: 'user', rpcId: '1' })]
  assert.equal(userWords({}, { header: {}, events }).trim(), 'prompt\ntyped')
  assert.equal(userWords({}, { header: {}, events: [{ type: 'subagent/descriptor' }, ...events] }).trim(), 'typed')
})
