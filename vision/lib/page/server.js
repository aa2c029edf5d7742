// The server side of the page: its modules, and two channels of DSH's own connection, behind the same checks.

import { readdirSync, readFileSync } from 'node:fs'
import { Failure } from '../host/failure.js'
import { listLooks, readLookImage } from './looks.js'
import { imageRoutes, pick, routeInUse } from './routes.js'

const ID = 'dsh-patcher-vision'
const BROWSER = new URL('browser/', import.meta.url)
// Read with this module: an upgrade removes this build's folder while DSH still runs it.
const FILES = readdirSync(BROWSER).map((name) => ({ name, content: readFileSync(new URL(name, BROWSER)) }))

/** In a profile with no web server this waits, and holds nothing up. @param {Context} ctx */
export function servePage(ctx) {
  ctx.inject(['connection', 'webServer'], (scope) => {
    const webServer = scope.get('webServer')
    for (const file of FILES) scope.effect(() => webServer.register(fileRoute(file)))

    // From 0.1.5 rpc.handle uses a web server that it has not injected, and throws unless its caller's context has one.
    const { rpc } = /** @type {any} */ (scope).extend({ webServer }).get('connection')
    // Releases with no login take settings from loopback only, and show conversations to every trusted host.
    rpc?.handle(`/${ID}`, channel(ctx, { chosen: routeInUse, routes: imageRoutes, pick }), { authority: 'loopback' })
    rpc?.handle(`/${ID}-looks`, channel(ctx, { list: listLooks, image: readLookImage }), { authority: 'trusted-host' })
  })
}

/** It is the plugin's own source, so it needs no login. @param {{name: string, content: Buffer}} file */
function fileRoute({ name, content }) {
  const type = name.endsWith('.css') ? 'text/css' : 'text/javascript'
  return {
    kind: 'exact',
    path: `/${ID}-browser/${name}`,
    /** @param {unknown} _ @param {import('node:http').ServerResponse} response */
    handler(_, response) {
      response.writeHead(200, { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-cache' })
      response.end(content)
    },
  }
}

/** @param {Context} ctx @param {Record<string, (ctx: Context, payload: any) => Promise<unknown>>} methods */
function channel(ctx, methods) {
  /** @param {string} method @param {unknown} payload */
  return async (method, payload) => {
    try {
      if (!Object.hasOwn(methods, method)) throw new Failure('NO_SUCH_METHOD', `There is no method ${method}.`)
      return { ok: true, value: await methods[method](ctx, payload ?? {}) }
    } catch (error) {
      // The oldest page accepts only DSH's own codes, so ours travels as the message. The page has the words for it.
      const message = error instanceof Failure ? error.code : 'FAILED'
      return { ok: false, error: { code: 'bad-request', message, details: { issues: [] } } }
    }
  }
}
