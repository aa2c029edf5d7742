// The whole plugin, on as much of DSH's services as it touches. They record what a provider would be sent.

import { createHash, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { apply } from '../../../vision/lib/index.js'

const SHARP = fileURLToPath(new URL('../../../.cache/sharp/node_modules/sharp', import.meta.url)) // test_plugin.py fetches it
export const sharp = createRequire(import.meta.url)(SHARP)
export const KEY = 'f3a9c1d07b5e42869d1c'
export const ANSWER = 'It shows a red square.'
/** Each has the models `blind` and `sees`. No request is made to these addresses. */
const ROUTES = {
  chat: { baseURL: 'https://chat.example/v1', headers: { Authorization: 'none' } },
  chosen: { baseURL: `https://chosen.example/${KEY}/v1`, apiKeyEnv: 'CHOSEN' },
  other: { baseURL: 'https://other.example/v1', headers: { Authorization: 'none' } },
  local: { baseURL: 'http://127.0.0.1:9/v1', headers: { Authorization: 'none' } },
}
const PROVIDERS = [...Object.keys(ROUTES), 'deepseek-official']

class Llm {
  adapters = new Map()
  listProviders = () => PROVIDERS.map((id) => ({ id }))
  listModels = (provider) => Promise.all(['blind', 'sees'].map((id) => this.describe(provider, id)))
  listConfigurableProviders = () =>
    Object.keys(ROUTES).map((id) => ({ provider: id, settingsNs: 'routes', settingsPath: ['providers', id] }))
  providerRetryPolicy = () => ({ maxRetries: 2, initialDelayMs: 0, maxDelayMs: 0 })
  registerAdapter([provider], adapter) {
    this.adapters.set(provider, { adapter })
    return () => this.adapters.delete(provider)
  }
  async describe(provider, id) {
    if (!/^(blind|sees|dsh-patcher.*)$/.test(id)) throw new Error('unknown model')
    return { provider, id, inputModalities: id === 'sees' ? ['text', 'image'] : ['text'] }
  }
  resolveModelInfo(provider, id) {
    return this.describe(provider, id)
  }
  stream(request) {
    return this.adapterStream(request)
  }
  adapterStream(request) {
    return this.adapters.get(request.provider).adapter.stream(request)
  }
}

/** Like DSH's store before 0.1.1, it keeps an image as it comes. */
class Attachments {
  stored = new Map()
  imageLimits = { maxImageBytes: 3_500_000, maxImageDimension: 2000 }
  ctx = { fiber: {} }
  imageHostPath = (ref) => `/home/ann/${ref.attachmentId}`
  async saveImage({ data, mediaType, name }) {
    const { width, height } = await sharp(data).metadata()
    const attachmentId = `sha256:${createHash('sha256').update(data).digest('hex')}`
    this.stored.set(attachmentId, data)
    return { attachmentId, mediaType, bytes: data.length, width, height, ...(name && { name }) }
  }
  async readImage({ attachmentId }) {
    return { data: this.stored.get(attachmentId) }
  }
}

const blocksIn = (content) => content.flatMap((block) => [block, ...blocksIn(block.content ?? [])])
export const said = (text, source = { kind: 'user' }) => ({ source, content: [{ type: 'text', text }] })

export function put(file, content) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content)
  return file
}

export function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  return paths.filter((path) => statSync(path).isFile())
}

export function picture(background = 'red', width = 40, height = 40) {
  return sharp({ create: { width, height, channels: 3, background } })
}

export async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  t.after(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return server.address().port
}

export class Mounted {
  requests = []
  /** What the vision model does with its next requests: an answer, or a failure. */
  replies = []
  asked = []
  approval = 'rejected'
  sessions = new Map()
  tools = new Map()
  undo = []

  /** `choices` are added to those that `install` would store. With null there is no such file. */
  constructor(t, { choices = {}, chat = 'chat/blind', beforeLoad = () => {} } = {}) {
    this.folder = mkdtempSync(join(tmpdir(), 'mounted-'))
    this.home = join(this.folder, 'home')
    mkdirSync(join(this.folder, 'home/profiles/web'), { recursive: true })
    put(join(this.folder, 'node_modules/@deepseek-ai/dsh-attachment-local/package.json'), '{}')
    symlinkSync(SHARP, join(this.folder, 'node_modules/sharp'))
    t.after(() => {
      this.unload()
      rmSync(this.folder, { recursive: true })
    })
    if (choices) this.choose(choices)
    const [provider, model] = chat.split('/')
    this.chat = { provider, model }
    this.session = this.newSession()
    this.ctx = this.context()
    for (const each of PROVIDERS) this.ctx.llm.registerAdapter([each], this.adapter())
    beforeLoad(this.ctx)
    apply(this.ctx)
  }

  context() {
    const register = (tool) => {
      if (this.tools.has(tool.name)) throw new Error(`${tool.name} is taken`)
      this.tools.set(tool.name, tool)
      return () => this.tools.delete(tool.name)
    }
    this.services = {
      llm: new Llm(),
      attachments: new Attachments(),
      tools: { register, get: (name) => this.tools.get(name) },
      sessions: this.sessions,
      settings: { describe: () => [{ ns: 'routes', value: { providers: ROUTES } }] },
      credentials: { resolve: async () => ({ value: KEY, source: 'file' }) },
      approval: { request: async ({ reason }) => this.asked.push(reason) && this.approval },
      fs: {
        resolve: async (path, { cwd }) => resolve(cwd, path),
        stat: (path) => stat(path).catch(() => undefined),
        listDir: async () => [],
        readBytes: (path) => readFile(path),
      },
    }
    const ctx = {
      ...this.services,
      baseUrl: pathToFileURL(join(this.home, 'profiles/web/')).href,
      registry: new Set(),
      get: (name) => this.services[name],
      inject: (names, start) => names.every(ctx.get) && start(ctx),
      effect: (start) => this.undo.push(start()),
      on() {},
    }
    return ctx
  }

  /** As DSH's adapters do, it asks where each image is stored, and tries to upload it. */
  adapter() {
    const files = { ensureUploaded: async () => 'a file id' }
    const { attachments } = this.services
    const { requests, replies } = this
    async function* stream(request) {
      const refs = request.messages.flatMap(({ content }) => blocksIn(content).flatMap((it) => it.attachment ?? []))
      requests.push({
        request,
        to: `${request.provider}/${request.model}`,
        text: JSON.stringify(request),
        images: refs.map((ref) => attachments.stored.get(ref.attachmentId)),
        paths: refs.flatMap((ref) => attachments.imageHostPath(ref) ?? []),
        isUploaded: await files.ensureUploaded().then(Boolean, () => false),
      })
      const reply = (refs.length > 0 && replies.shift()) || ANSWER
      if (typeof reply === 'string') yield { type: 'text-delta', text: reply }
      yield { type: 'finish', reason: typeof reply === 'string' ? { kind: 'stop' } : { kind: 'error', failure: reply } }
    }
    return { files, stream }
  }

  unload() {
    for (const step of this.undo.splice(0).reverse()) step?.()
  }

  choose(choices) {
    const stored = { format: 1, provider: 'chosen', model: 'sees', patches: true, ...choices }
    put(join(this.home, 'dsh-patcher/web.choices.json'), JSON.stringify(stored))
  }

  newSession(header = {}, events = []) {
    const session = {
      id: `session-${randomUUID()}`,
      header: { cwd: this.folder, ...header },
      events,
      requestHeader: () => ({ config: this.chat }),
      deriveMessages: () => events.filter(({ type }) => type === 'user/message').map(({ data }) => data),
    }
    this.sessions.set(session.id, session)
    return session
  }

  add(message, session = this.session) {
    session.events.push({ type: 'user/message', data: { id: randomUUID(), role: 'user', ...message } })
  }

  async paste(data, name = 'shot.png') {
    const attachment = await this.ctx.attachments.saveImage({ data: await data, mediaType: 'image/png', name })
    this.add({ source: { kind: 'user' }, content: [{ type: 'image', attachment }] })
    return attachment
  }

  /** Sends the conversation to the chat model, and returns what that got. */
  async turn() {
    const request = { ...this.chat, sessionId: this.session.id, messages: this.session.deriveMessages() }
    await Array.fromAsync(this.ctx.llm.stream(request))
    return this.requests.at(-1)
  }

  /** Calls the tool, and returns the text that the chat model gets. */
  async call(args, session = this.session) {
    const tool = this.tools.get('deepseek_vision')
    const exec = { name: tool.name, agent: { session }, signal: new AbortController().signal }
    try {
      const value = await tool.execute(args, exec)
      session.events.push({ type: 'tool/result', data: { meta: tool.output.presentationMeta(args, value) } })
      return tool.output.render(args, value)[0].text
    } catch (error) {
      return error.message
    }
  }

  /** Where images have gone. */
  get recipients() {
    return this.requests.filter(({ images }) => images.length > 0).map(({ to }) => to)
  }
}
