// Fetches a URL into memory. Node's fetch ignores the proxy variables; its http agents do not.

import dns from 'node:dns'
import http from 'node:http'
import https from 'node:https'
import { isLoopback, isPublic, proxies } from '../consent/addresses.js'
import { allowAddress } from '../consent/consent.js'
import { unlessCancelled } from '../host/cancel.js'
import { Failure } from '../host/failure.js'

export const MAX_BYTES = 20_000_000
const MAX_REDIRECTS = 5
const TIMEOUT_SECONDS = 30

/** @param {string} label */
export const tooLarge = (label) => new Failure('TOO_LARGE', { cause: 'BYTES', label, limit: MAX_BYTES })

/** @param {Context} ctx @param {Execution} exec @param {string} address */
export async function download(ctx, exec, address) {
  let deadline = AbortSignal.timeout(TIMEOUT_SECONDS * 1000)
  try {
    let url = new URL(address)
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (!/^https?:$/.test(url.protocol)) throw new Failure('DOWNLOAD', { cause: 'NOT_HTTP' })
      const answers = await unlessCancelled(lookUp(url), AbortSignal.any([exec.signal, deadline]))
      const addresses = answers.map((answer) => answer.address)
      if (!isPublic(url.hostname, addresses)) {
        await allowAddress(ctx, exec, url)
        deadline = AbortSignal.timeout(TIMEOUT_SECONDS * 1000) // the user may have taken long to answer
      }
      const response = await get(url, answers, AbortSignal.any([exec.signal, deadline]))
      try {
        const { statusCode = 0, headers } = response
        if (statusCode < 300 || statusCode >= 400 || !headers.location) return await readBody(response)
        url = new URL(headers.location, url)
      } finally {
        response.destroy()
      }
    }
    throw new Failure('DOWNLOAD', { cause: 'REDIRECTS', detail: MAX_REDIRECTS })
  } catch (error) {
    exec.signal.throwIfAborted()
    if (error instanceof Failure) throw error
    if (deadline.aborted) throw new Failure('DOWNLOAD', { cause: 'TIMEOUT', detail: TIMEOUT_SECONDS })
    throw new Failure('DOWNLOAD', { cause: 'NETWORK', detail: /** @type {NodeJS.ErrnoException} */ (error).code })
  }
}

/**
 * No addresses for a name that is unknown here, since a proxy may still know it.
 * @param {URL} url
 * @returns {Promise<dns.LookupAddress[]>}
 */
function lookUp(url) {
  const withoutBrackets = url.hostname.replace(/^\[|\]$/g, '')
  return dns.promises.lookup(withoutBrackets, { all: true }).catch(() => [])
}

/** @param {URL} url @param {dns.LookupAddress[]} answers @param {AbortSignal} signal @returns {Promise<http.IncomingMessage>} */
function get(url, answers, signal) {
  const mayUseProxy = proxies().length > 0 && !isLoopback(url.hostname)
  if (mayUseProxy && !process.allowedNodeEnvironmentFlags.has('--use-env-proxy'))
    throw new Failure('DOWNLOAD', { cause: 'PROXY', detail: process.version })
  const client = url.protocol === 'https:' ? https : http
  const options = {
    agent: new client.Agent(mayUseProxy ? { proxyEnv: process.env } : {}),
    lookup: pinnedLookup(url.hostname, answers),
    signal,
    headers: { 'user-agent': 'dsh-patcher-vision' },
  }
  return new Promise((resolve, reject) => client.get(url, options, resolve).on('error', reject))
}

/**
 * A DNS lookup that gives the addresses that were checked. Asked again, DNS could give others.
 * @param {string} checkedName
 * @param {dns.LookupAddress[]} answers
 * @returns {import('node:net').LookupFunction}
 */
function pinnedLookup(checkedName, answers) {
  return (name, options, done) => {
    const isProxy = name !== checkedName
    if (isProxy) dns.lookup(name, options, done)
    else if (answers.length === 0) setImmediate(done, Object.assign(new Error(name), { code: 'ENOTFOUND' }), [])
    else if (options.all) setImmediate(done, null, answers)
    else setImmediate(done, null, answers[0].address, answers[0].family)
  }
}

/** @param {http.IncomingMessage} response */
async function readBody(response) {
  const status = response.statusCode
  if (status === 401 || status === 403) throw new Failure('DOWNLOAD_DENIED', { status })
  if (status !== 200) throw new Failure('DOWNLOAD', { cause: 'STATUS', detail: status })
  if (Number(response.headers['content-length']) > MAX_BYTES) throw tooLarge('URL')
  const chunks = []
  let size = 0
  for await (const chunk of response) {
    size += chunk.length
    if (size > MAX_BYTES) throw tooLarge('URL')
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
