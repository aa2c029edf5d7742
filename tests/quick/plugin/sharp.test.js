import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { hostSharp } from '../../../vision/lib/images/sharp.js'

const STORE = '@deepseek-ai/dsh-attachment-local'
const skip = process.platform === 'win32'

test("sharp is that of DSH's store, whatever the profile holds, even just after a stat of a pipe", { skip }, (t) => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sharp-')))
  t.after(() => rmSync(root, { recursive: true }))
  const files = {
    [`dsh/node_modules/${STORE}/package.json`]: '{}',
    'dsh/node_modules/sharp/index.js': 'module.exports = __dirname',
    'profiles/web/node_modules/sharp/index.js': 'module.exports = __dirname',
    'profiles/web/earlier.js': '',
    'profiles/node_modules/@deepseek-ai/other.js': '',
  }
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), content)
  }
  symlinkSync(join(root, 'dsh/node_modules', STORE), join(root, 'profiles/node_modules', STORE))
  const baseUrl = `${pathToFileURL(join(root, 'profiles/web'))}/`
  createRequire(baseUrl)('./earlier.js') // which puts the folders above the link in Node's cache
  execFileSync('mkfifo', [join(root, 'pipe')])
  statSync(join(root, 'pipe'))
  assert.equal(hostSharp({ baseUrl }), join(root, 'dsh/node_modules/sharp'))
})
