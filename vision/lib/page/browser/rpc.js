// Calls from the page to lib/page/server.js.

import { ID, page, React } from './host.js'

export const RETRY_MS = 1000
const LOOK_METHODS = ['list', 'image', 'unfinished']

/**
 * Never throws. While DSH restarts it answers as it does once the plugin is removed, so both are NO_CONNECTION.
 * @template {keyof PageMethods} Method
 * @param {Method} method
 * @param {object} payload
 * @returns {Promise<ServerReply<Method>>}
 */
export async function callServer(method, payload = {}) {
  const channel = LOOK_METHODS.includes(method) ? `/${ID}-looks` : `/${ID}`
  try {
    const result = await page.get('connection').rpc.call(channel, method, payload)
    if (result.ok) return { value: /** @type {PageMethods[Method]} */ (result.value) }
    return { failure: { code: 'INTERNAL', values: { detail: result.error.message } } }
  } catch {
    return { failure: { code: 'NO_CONNECTION' } }
  }
}

/**
 * Calls the server whenever the payload or `revision` changes, and every second with `poll` or while it is unreachable.
 * A failure keeps the last value.
 * @template {keyof PageMethods} Method
 * @param {Method} method
 * @param {object} payload
 * @param {{enabled?: boolean, poll?: boolean, revision?: unknown}} options
 */
export function useServer(method, payload, { enabled = true, poll = false, revision } = {}) {
  const [reply, setReply] = React.useState(/** @type {ServerReply<Method>} */ ({}))
  React.useEffect(() => {
    let active = enabled
    async function refresh() {
      if (!active) return
      const { value, failure } = await callServer(method, payload)
      if (!active) return
      setReply((last) => ({ value: value ?? last.value, failure }))
      if (poll || failure?.code === 'NO_CONNECTION') setTimeout(refresh, RETRY_MS)
    }
    refresh()
    return () => {
      active = false
    }
  }, [JSON.stringify(payload), enabled, poll, revision])
  return reply
}
