// DSH's adapters drop the status, Retry-After and the cause of a lost connection. Node publishes them for every fetch.

import { AsyncLocalStorage } from 'node:async_hooks'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'

const SECRET_HEADER = /authorization|key|token|secret|cookie/i
const MAX_BODY_CHUNKS = 16

/** @type {AsyncLocalStorage<Wire>} */
const current = new AsyncLocalStorage()

/** Whether the code that is running was called for a request of ours. */
export function insideOurRequest() {
  return current.getStore() !== undefined
}

/**
 * Notes what the work's own fetches meet. It only listens.
 * @template T
 * @param {(wire: Wire) => Promise<T>} work
 */
export async function watched(work) {
  /** @type {Wire} */
  const wire = { origins: [], secrets: [] }
  const ours = new WeakSet()
  /** @type {Record<string, (event: any) => void>} */
  const notes = {
    create({ request }) {
      wire.origins.push(String(request.origin))
      for (const [name, value] of headersOf(request.headers)) {
        if (SECRET_HEADER.test(name)) wire.secrets.push(value.replace(/^(Bearer|Basic) /i, ''))
      }
    },
    headers({ response }) {
      const headers = headersOf(response.headers)
      wire.status = response.statusCode
      wire.retryAfterMs = retryAfterMs(headers.get('retry-after'))
      const isNoStream = response.statusCode >= 400 || /json|html/.test(headers.get('content-type') ?? '')
      wire.errorBody = isNoStream && !headers.has('content-encoding') ? [] : undefined
    },
    bodyChunkReceived({ chunk }) {
      if (wire.errorBody && wire.errorBody.length < MAX_BODY_CHUNKS) wire.errorBody.push(Buffer.from(chunk))
    },
    error({ error }) {
      if (typeof error.code === 'string') wire.connectionError ??= error.code
    },
  }
  const listeners = Object.entries(notes).map(([name, note]) => ({
    channel: `undici:request:${name}`,
    /** @param {any} event */
    listener(event) {
      try {
        if (name === 'create' && current.getStore() === wire) ours.add(event.request)
        if (ours.has(event.request)) note(event)
      } catch {
        // Node would end DSH over an error here, such as from an event whose form has changed.
      }
    },
  }))
  for (const { channel, listener } of listeners) subscribe(channel, listener)
  try {
    return await current.run(wire, work, wire)
  } finally {
    for (const { channel, listener } of listeners) unsubscribe(channel, listener)
  }
}

/** @param {unknown[] | object} raw names and values by turns, or an object */
function headersOf(raw) {
  const flat = Array.isArray(raw) ? raw : Object.entries(raw).flat()
  /** @type {Map<string, string>} */
  const headers = new Map()
  for (let index = 0; index < flat.length; index += 2) {
    headers.set(String(flat[index]).toLowerCase(), String(flat[index + 1]))
  }
  return headers
}

/** @param {string} header seconds, or a date */
function retryAfterMs(header = '') {
  const wait = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()
  return wait > 0 ? wait : undefined
}
