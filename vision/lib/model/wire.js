// Observes our own requests through Node's diagnostics channels, since DSH's adapters drop the HTTP status,
// Retry-After and the cause of a lost connection.

import { AsyncLocalStorage } from 'node:async_hooks'
import { subscribe } from 'node:diagnostics_channel'

const SECRET_HEADER = /authorization|key|token|secret|cookie/i
const MAX_BODY_CHUNKS = 16
/** An event with which a provider ends a stream that began well. */
const ERROR_EVENT = /^data: ?(\{.*"error": ?[{"].*)$/m

/** @type {AsyncLocalStorage<Wire>} */
const current = new AsyncLocalStorage()
// Each of undici's requests, and its Wire if it is one of ours.
/** @type {WeakMap<object, Wire | undefined>} */
const wires = new WeakMap()

// What to do at each event of undici, the HTTP client behind fetch.
/** @type {Record<string, (wire: Wire, event: any) => void>} */
const OBSERVERS = {
  create(wire, { request }) {
    wire.origins.push(String(request.origin))
    for (const [name, value] of headersOf(request.headers)) {
      if (SECRET_HEADER.test(name)) wire.secrets.push(value.replace(/^(Bearer|Basic) /i, ''))
    }
    // fetch would drop a request after 300 s of silence, whatever the look's limit.
    Object.assign(request, { headersTimeout: 0, bodyTimeout: 0 })
    // An error's body reaches us before fetch decompresses it, so ask for none.
    const encoding = request.headers.indexOf('accept-encoding')
    if (encoding >= 0) request.headers[encoding + 1] = 'identity'
  },
  headers(wire, { response }) {
    const headers = headersOf(response.headers)
    const retryAfter = headers.get('retry-after') ?? ''
    const seconds = Number(retryAfter) || (Date.parse(retryAfter) - Date.now()) / 1000
    const isError = response.statusCode >= 400 || /json|html/.test(headers.get('content-type') ?? '')
    wire.status = response.statusCode
    wire.retryAfterSeconds = seconds > 0 ? seconds : undefined
    wire.errorBody = isError && !headers.has('content-encoding') ? [] : undefined
  },
  bodyChunkReceived(wire, { chunk }) {
    const { errorBody } = wire
    if (!errorBody) wire.errorEvent ??= ERROR_EVENT.exec(Buffer.from(chunk).toString())?.[1]
    if (errorBody && errorBody.length < MAX_BODY_CHUNKS) errorBody.push(Buffer.from(chunk))
  },
  error(wire, { error }) {
    if (typeof error.code === 'string') wire.errorCode ??= error.code
  },
}

for (const [name, observe] of Object.entries(OBSERVERS)) {
  subscribe(`undici:request:${name}`, (/** @type {any} */ event) => {
    try {
      if (name === 'create') wires.set(event.request, current.getStore())
      const wire = wires.get(event.request)
      if (wire) observe(wire, event)
    } catch {
      // An error in a listener would end DSH, and a later Node may change these events.
    }
  })
}

/** The provider of the look that this code runs inside, if any. */
export function providerOfLook() {
  return current.getStore()?.provider
}

/**
 * Runs work with a Wire that records what its own fetches send and get.
 * @template T
 * @param {string} provider
 * @param {(wire: Wire) => Promise<T>} work
 */
export function observeRequests(provider, work) {
  const wire = { provider, origins: [], secrets: [] }
  return current.run(wire, work, wire)
}

/**
 * undici gives headers as an object, or as one list in which names and values alternate.
 * @param {unknown[] | object} raw
 */
function headersOf(raw) {
  const flat = (Array.isArray(raw) ? raw : Object.entries(raw).flat()).map(String)
  return new Map(flat.flatMap((name, index) => (index % 2 === 0 ? [[name.toLowerCase(), flat[index + 1]]] : [])))
}
