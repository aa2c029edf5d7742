import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { getsImages } from '../../../vision/lib/consent/recipients.js'
import { choicesFile } from '../../../vision/lib/host/choices.js'
import { enablePaste } from '../../../vision/lib/paste/paste.js'
import { callersOwnWay } from '../../../vision/lib/tool/callers.js'

const DEEPSEEK = 'deepseek-official'
const ROUTES = {
  ollama: { baseURL: 'http://localhost:11434/v1' },
  llama: { baseURL: 'http://[::1]:8080/v1' },
  cloud: { baseURL: 'https://cloud.test/v1' },
  lan: { baseURL: 'http://192.168.1.5/v1' },
  typo: { baseURL: 'localhost:11434' },
  openai: {},
}
const CATALOG = ['openai', 'unconfigured']
const IMAGE = { type: 'image', attachment: { attachmentId: 'sha256:ab', width: 1, height: 1 } }
const homes = mkdtempSync(join(tmpdir(), 'recipients-'))
after(() => rmSync(homes, { recursive: true }))

class Llm {
  listConfigurableProviders = () =>
    [...Object.keys(ROUTES), ...CATALOG].map((provider) => ({
      provider,
      settingsNs: 'routes',
      settingsPath: [provider],
      declared: !CATALOG.includes(provider),
    }))
  async resolveModelInfo(provider, id) {
    return { provider, id, inputModalities: { blind: ['text'], sees: ['text', 'image'] }[id] }
  }
  async *adapterStream(request) {
    yield request
  }
}

/** `choice` is the vision provider, or the text of a damaged file. */
function context(choice, row = 'a-bundle') {
  const home = mkdtempSync(join(homes, 'home-'))
  const ctx = {
    baseUrl: `${pathToFileURL(join(home, 'profiles/web'))}/`,
    fiber: { entry: { options: { id: row } } },
    llm: new Llm(),
    tools: { get() {} },
    registry: new Set(),
    get: (name) => (name === 'settings' ? { describe: () => [{ ns: 'routes', value: ROUTES }] } : undefined),
    effect: (start) => start(),
    on() {},
  }
  mkdirSync(join(home, 'dsh-patcher'))
  if (choice) writeFileSync(choicesFile(ctx), choice === '{' ? choice : JSON.stringify({ provider: choice }))
  return ctx
}

for (const [name, ctx, provider, expected] of [
  ['a local choice, a chat on DeepSeek', context('ollama'), DEEPSEEK, false],
  ['a local choice, a hosted chat', context('ollama'), 'cloud', false],
  ['a local choice, a chat on the local network', context('ollama'), 'lan', false],
  ['a local choice, a chat whose address is unknown', context('ollama'), 'another-plugins', false],
  ['a local choice, a local chat', context('ollama'), 'llama', true],
  ['a hosted choice', context('cloud'), DEEPSEEK, true],
  ["a choice from pi-ai's catalog", context('openai'), DEEPSEEK, true],
  ['DeepSeek as the choice', context(DEEPSEEK), 'cloud', true],
  ['no choice, with the plugin alone', context(), DEEPSEEK, true],
  ['a choice that install stored and is gone', context('', 'dsh-patcher-vision'), DEEPSEEK, false],
  ['a damaged choice', context('{'), DEEPSEEK, false],
  ['a choice whose address is malformed', context('typo'), DEEPSEEK, false],
  ["a deleted choice with a name from pi-ai's catalog", context('unconfigured'), DEEPSEEK, false],
  ['a choice whose address is unknown', context('another-plugins'), DEEPSEEK, false],
  ["a chat on the choice's own provider", context('another-plugins'), 'another-plugins', true],
]) {
  test(`the swap and the tool agree on ${name}`, async () => {
    const chat = { provider, model: 'sees' }
    assert.equal(await getsImages(ctx, chat), expected)

    enablePaste(ctx)
    const messages = [{ content: [IMAGE] }, { content: [{ type: 'tool-result', content: [IMAGE] }] }]
    const { value: sent } = await ctx.llm.adapterStream({ ...chat, messages }).next()
    assert.equal(JSON.stringify(sent).match(/"type":"image"/g)?.length ?? 0, expected ? 2 : 0)

    const session = { requestHeader: () => ({ config: chat }), deriveMessages: () => messages, events: [] }
    const ownWay = await callersOwnWay(ctx, { agent: { session } }, [{ id: IMAGE.attachment.attachmentId }])
    assert.equal(Boolean(ownWay), expected)
  })
}

test('a model that declares nothing gets images as one that sees, and a text-only one never', async () => {
  const gets = (choice, model) => getsImages(context(choice), { provider: 'cloud', model })
  assert.deepEqual(
    [await gets('ollama', 'undeclared'), await gets('cloud', 'undeclared'), await gets('cloud', 'blind')],
    [false, true, false],
  )
})
