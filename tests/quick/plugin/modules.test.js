import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { after, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { pluginChecker } from '../../../vision/lib/status/restart/modules.js'

const folder = mkdtempSync(join(tmpdir(), 'modules-'))
after(() => rmSync(folder, { recursive: true }))
const RUNS = 'globalThis.pluginRan = true;'
const BAD = 'const a = 1, a = 2'
const COMMONJS = { 'package.json': '{"type": "commonjs"}' }

/** The first file is the plugin. */
async function check(errorOf, files) {
  const root = mkdtempSync(join(folder, 'plugin-'))
  for (const [name, code] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), name.endsWith('.json') ? code : code.replace(/^(#!.*\n)?/, `$1${RUNS}`))
  }
  const error = await errorOf(pathToFileURL(join(root, Object.keys(files)[0])).href, true)
  assert.equal(globalThis.pluginRan, undefined)
  return error
}

const errorOf = pluginChecker(false)

test('a syntax error is found in each kind of module, however it is reached', async () => {
  for (const files of [
    { 'a.mjs': BAD },
    { 'a.cjs': BAD },
    { 'a.js': BAD },
    { 'a.js': 'export function apply() {}', ...COMMONJS },
    { 'a.ts': 'const a: = 1' },
    { 'a.cts': 'const a: = 1' },
    { 'a.cts': 'const a: number = 1, a = 2' },
    { 'a.mjs': "import './b.cjs'", 'b.cjs': BAD },
    { 'a.mjs': "await import('./b.mjs')", 'b.mjs': BAD },
    { 'a.cjs': "require('./b')", 'b/index.js': 'require("../c.mjs")', 'c.mjs': BAD },
    { 'a.cjs': "require('mine')", 'node_modules/mine/index.js': BAD },
    { 'a.cjs': "require('./b.json')", 'b.json': '{"a": 1,}' },
  ]) {
    assert.match(String(await check(errorOf, files)), /SyntaxError/, JSON.stringify(files))
  }
  assert.match(await check(errorOf, { 'a.mjs': "import './b.cjs'", 'b.cjs': BAD }), /b\.cjs/)
})

test('sound modules pass, and a package that a call asks for may be missing', async () => {
  for (const files of [
    { 'a.cjs': '#!/usr/bin/env node\nwith (Math) exports.a = 010; return' },
    { 'a.js': 'await 1; export const a = 1' },
    { 'a.cts': 'const a: number = 1' },
    { 'a.cjs': "try { require('absent') } catch {} require('fs'); require('./b')", 'b.js': "require('./a.cjs')" },
    { 'a.cjs': "require('./b.json'); require('./b.node')", 'b.json': '\uFEFF{}', 'b.node': '\0' },
    { 'a.mjs': "export const later = () => import('./b.mjs')", 'b.mjs': "import 'absent'" },
  ]) {
    assert.equal(await check(errorOf, files), undefined, JSON.stringify(files))
  }
  assert.match(await check(errorOf, { 'a.mjs': "import 'absent'" }), /absent/)
})

test('where DSH has module hooks, only a syntax error in JavaScript counts', async () => {
  const underHooks = pluginChecker(true)
  assert.match(await check(underHooks, { 'a.cjs': BAD }), /SyntaxError/)
  assert.equal(await check(underHooks, { 'a.mjs': "import '@/alias'" }), undefined)
  assert.equal(await check(underHooks, { 'a.ts': 'enum A { B }' }), undefined)
})
