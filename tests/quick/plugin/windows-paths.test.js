import assert from 'node:assert/strict'
import { test } from 'node:test'
import { allowWindowsPath } from '../../../vision/lib/consent/consent.js'

function allowed(path, { typed = 'Look at this', cwd = 'C:\\work' } = {}) {
  const message = { type: 'user/message', data: { source: { kind: 'user' }, content: [{ type: 'text', text: typed }] } }
  const exec = { agent: { session: { header: {}, events: [message] } }, signal: new AbortController().signal }
  return allowWindowsPath({ get() {} }, exec, path, cwd).then(
    () => true,
    (error) => (error.code === 'NOT_APPROVED' ? false : Promise.reject(error)),
  )
}

test('a path on a drive, or on the computer of the workspace, needs no word', async () => {
  for (const path of ['a.png', 'D:/a.png', '\\\\?\\C:\\a.png']) assert.equal(await allowed(path), true, path)
  assert.equal(await allowed('..\\a.png', { cwd: '\\\\nas\\work\\site' }), true)
})

test("a path on another computer needs the user's word, however it is spelt", async () => {
  for (const path of ['\\\\nas\\s\\a.png', '//NAS/s/a.png', '\\\\?\\UNC\\nas\\s\\a.png']) {
    assert.equal(await allowed(path), false, path)
    assert.equal(await allowed(path, { typed: 'See \\\\nas2\\s or http://nas/' }), false, path)
    assert.equal(await allowed(path, { typed: 'See "\\\\nas\\s\\b.png"' }), true, path)
  }
})
