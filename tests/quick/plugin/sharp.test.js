import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { hostSharp } from '../../../vision/lib/images/sharp.js'

test("DSH's link to sharp is followed just after a pipe was looked at", { skip: process.platform === 'win32' }, (t) => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sharp-')))
  t.after(() => rmSync(root, { recursive: true }))
  for (const folder of ['store/sharp', 'profiles/node_modules', 'profiles/web']) {
    mkdirSync(join(root, folder), { recursive: true })
  }
  writeFileSync(join(root, 'store/sharp/index.js'), 'module.exports = __dirname')
  symlinkSync(join(root, 'store/sharp'), join(root, 'profiles/node_modules/sharp'))
  const baseUrl = `${pathToFileURL(join(root, 'profiles/web'))}/`
  writeFileSync(join(root, 'profiles/web/earlier.js'), '')
  createRequire(baseUrl)('./earlier.js') // which puts the folders above the link in Node's cache
  execFileSync('mkfifo', [join(root, 'pipe')])
  statSync(join(root, 'pipe'))
  assert.equal(hostSharp({ baseUrl }), join(root, 'store/sharp'))
})
