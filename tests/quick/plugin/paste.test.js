import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { enablePaste } from '../../../vision/lib/paste/paste.js'

const ADMISSION_PATCHED = Symbol.for('dsh-patcher.admission')

/** As much of a model service as the plugin touches. */
class Llm {
  registerAdapter(_, adapter) {
    this.adapter = adapter
    return () => {}
  }
  async resolveModelInfo(provider, id) {
    return { provider, id, inputModalities: ['text'] }
  }
  stream(request) {
    return this.adapterStream(request)
  }
  adapterStream(request) {
    return this.adapter.stream(request)
  }
}

function load(t, { llm = new Llm(), paste = true, plugins = [] } = {}) {
  const home = mkdtempSync(join(tmpdir(), 'paste-'))
  mkdirSync(join(home, 'dsh-patcher'))
  if (paste !== null)
    writeFileSync(join(home, 'dsh-patcher/web.choices.json'), JSON.stringify({ paste, patches: true }))
  const undo = []
  const unload = () => undo.splice(0).forEach((step) => step())
  t.after(() => {
    unload()
    rmSync(home, { recursive: true })
    delete globalThis[ADMISSION_PATCHED]
  })
  const checkPaste = enablePaste({
    llm,
    baseUrl: pathToFileURL(join(home, 'profiles/web/')).href,
    registry: new Set(plugins),
    effect: (start) => undo.push(start()),
    on() {},
  })
  const modalities = async () => (await llm.resolveModelInfo('p', 'm')).inputModalities
  return { checkPaste, modalities, unload }
}

test('a stock gate is opened at run time, until the plugin unloads', async (t) => {
  const { checkPaste, modalities, unload } = load(t)
  assert.deepEqual(await checkPaste(true), {
    on: true,
    offered: true,
    patched: false,
    modelGets: 'pointer',
    admitted: true,
  })
  assert.equal(await modalities(), undefined)
  unload()
  assert.deepEqual(await modalities(), ['text'])
})

test('behind a patched gate, every caller still sees the truth about a model', async (t) => {
  globalThis[ADMISSION_PATCHED] = true
  const { checkPaste, modalities } = load(t)
  assert.deepEqual(await checkPaste(true), {
    on: true,
    offered: true,
    patched: true,
    modelGets: 'pointer',
    admitted: true,
  })
  assert.deepEqual(await modalities(), ['text'])
})

test("a stock ACP gate is opened although the page's gate is patched", async (t) => {
  globalThis[ADMISSION_PATCHED] = true
  assert.deepEqual(await load(t, { plugins: [{ name: 'acp' }] }).modalities(), ['text', 'image'])
})

test('the plugin alone admits a paste only where the conversation would outlive the plugin', async (t) => {
  class SwappingImages extends Llm {
    adapterStream(request) {
      const swap = (block) => (block.type === 'image' ? { type: 'text', text: '[image omitted]' } : block)
      return this.adapter.stream({ messages: request.messages.map(({ content }) => ({ content: content.map(swap) })) })
    }
  }
  const admits = async (llm) => (await load(t, { llm, paste: null }).checkPaste(true)).admitted
  assert.deepEqual([await admits(new SwappingImages()), await admits(new Llm())], [true, false])
})

test('nothing is admitted after a revert', async (t) => {
  assert.equal((await load(t, { paste: false }).checkPaste(true)).admitted, false)
})

test('nothing is admitted when an image would reach a text-only adapter', async (t) => {
  class Bypassing extends Llm {
    stream = (request) => this.adapter.stream(request)
  }
  const { admitted, modelGets } = await load(t, { llm: new Bypassing() }).checkPaste(true)
  assert.deepEqual([admitted, modelGets], [false, 'image'])
})
