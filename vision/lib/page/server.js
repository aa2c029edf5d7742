// Serves the page's modules, and answers its calls on two channels of DSH's connection, behind DSH's own checks.

import { readdirSync, readFileSync } from 'node:fs'
import { endOfBoot } from '../host/boot.js'
import { messageOf } from '../host/failure.js'
import { defaultChat } from '../host/route.js'
import { readUnfinished } from '../tool/unfinished.js'
import { listLooks, readLookImage } from './looks.js'
import { imageRoutes, pick, pickerStatus, test } from './routes.js'

const ID = 'dsh-patcher-vision'
const BOOT_TIMEOUT_MS = 15_000 // another plugin may never finish starting
const LIB = new URL('../', import.meta.url)
const PATHS = [...readdirSync(new URL('page/browser', LIB)).map((name) => `page/browser/${name}`), 'host/formats.js']
// Read at load, because an upgrade removes this build's folder while DSH still runs it.
const FILES = PATHS.map((path) => ({ path, content: readFileSync(new URL(path, LIB)) }))

/**
 * In a profile with no web server, this does nothing.
 * @param {Context} ctx
 * @param {CheckPaste} checkPaste
 */
export function servePage(ctx, checkPaste) {
  // DSH serves its page before its providers have loaded, and the picker would keep a list without them.
  const booted = endOfBoot(ctx, BOOT_TIMEOUT_MS).catch(() => {}) // an unhandled rejection would stop DSH
  // Settings has no conversation, and so no `chat`.
  const picker = channel({
    chosen: ({ chat = defaultChat(ctx) }) => pickerStatus(ctx, chat, checkPaste),
    routes: () => imageRoutes(ctx),
    pick: ({ chat = defaultChat(ctx), ...route }) => pick(ctx, chat, route),
    test: ({ chat = defaultChat(ctx) }, signal) => test(ctx, chat, signal),
  })
  /** @type {typeof picker} */
  const afterBoot = (...call) => booted.then(() => picker(...call))
  const looks = channel({
    list: ({ sessionId = '' }) => listLooks(ctx, sessionId),
    image: ({ sessionId = '', id }) => readLookImage(ctx, sessionId, id),
    unfinished: async (call) => ({ evidence: readUnfinished(ctx, call) }),
  })
  ctx.inject(['connection', 'webServer'], (scope) => {
    const webServer = /** @type {Services['webServer']} */ (scope.get('webServer'))
    for (const file of FILES) scope.effect(() => webServer.register(fileRoute(file)))

    // From 0.1.5 rpc.handle uses a web server that it has not injected, and throws unless its caller's context has one.
    const rpc = scope.extend({ webServer }).get('connection')?.rpc
    // Releases with no login take settings from loopback only, and show conversations to every trusted host.
    rpc?.handle(`/${ID}`, afterBoot, { authority: 'loopback' })
    rpc?.handle(`/${ID}-looks`, looks, { authority: 'trusted-host' })
  })
}

/** @param {{path: string, content: Buffer}} file */
function fileRoute({ path, content }) {
  const type = path.endsWith('.css') ? 'text/css' : 'text/javascript'
  return {
    kind: 'exact',
    path: `/${ID}-browser/${path}`,
    // This is the plugin's public source. From 0.2.2 a route needs a login unless it says so; earlier releases ignore it.
    auth: 'anonymous',
    /** @param {unknown} _ @param {import('node:http').ServerResponse} response */
    handler(_, response) {
      response.writeHead(200, { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-cache' })
      response.end(content)
    },
  }
}

/** @param {{[M in keyof PageMethods]?: (payload: PagePayload, signal?: AbortSignal) => Promise<PageMethods[M]>}} methods */
function channel(methods) {
  const byName = new Map(Object.entries(methods))
  /** @param {string} name @param {PagePayload | null} payload @param {AbortSignal} [signal] */
  return async (name, payload, signal) => {
    try {
      const method = byName.get(name)
      if (!method) throw new Error(`There is no method ${name}.`)
      return { ok: true, value: await method(payload ?? {}, signal) }
    } catch (error) {
      // The oldest page accepts only DSH's own error codes.
      return { ok: false, error: { code: 'bad-request', message: messageOf(error), details: { issues: [] } } }
    }
  }
}
