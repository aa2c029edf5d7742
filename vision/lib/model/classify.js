// Finds why a request failed. The HTTP status decides, but for the errors that providers send with a misleading one.

import { isLoopback, proxies } from '../consent/addresses.js'
import { withoutSecrets, WORD_IN_PROSE } from '../host/secrets.js'

const MAX_MESSAGE = 1000
const SIGNED_OUT = ['ACCOUNT_SIGN_IN_REQUIRED', 'ACCOUNT_TOKEN_INVALID']
/** A style or script element with its content, or any tag. */
const HTML_MARKUP = /<(style|script)\b[^]*?(<\/\1>|$)|<[^<>]*>/gi

// Errors whose status misleads. They are matched in order against "status address body".
/** @type {[code: PlainRequestCode | 'REJECTED', pattern: RegExp, cause?: string][]} */
const KNOWN_ERRORS = [
  ['QUOTA', /"code": ?"?(1113|1304|130[89]|1310|1314|131[6-9]|132[01])\b/], // Zhipu, as 429
  ['FORBIDDEN', /"code": ?"?(111[012]|1121|131[135])\b/], // Zhipu, as 429
  ['QUOTA', /Arrearage|BillOverdue|NotPurchased|FreeTierOnly|(free|hour|week|month) allocated quota/i], // Bailian
  ['RATE_LIMIT', /allocated quota|#token-limit|aliyuncs\.com .*insufficient_quota/is], // Bailian, for one minute
  ['QUOTA', /^429 .*(\blimit: 0\b|per.?day)/is], // Gemini, OpenRouter
  ['QUOTA', /insufficient_quota|credit balance is too low|Key limit exceeded/], // OpenAI, Anthropic, OpenRouter
  ['QUOTA', /insufficient balance|spending limit|SetLimitExceeded/], // MiniMax, xAI, Volcano Ark
  ['AUTH', /API key (not valid|expired)|invalid api.key/i], // Gemini, as 400; Bailian, as 403
  ['REJECTED', /Request too large for/, 'TOO_BIG'], // OpenAI, as 429
  ['REJECTED', /input is not supported|requires more system memory/], // llama.cpp and Ollama, as 500
  ['REJECTED', /model_not_found/], // the new-api gateway, as 5xx
  ['REJECTED', /input was flagged|sensitive_words_detected/, 'CONTENT'], // OpenRouter, as 403; new-api, as 5xx
  // Filters that end a stream. DSH has the code CONTENT_REFUSED for DeepSeek's from 0.2.2.
  ['REJECTED', /finish_reason: (content_filter|sensitive)|inappropriate content|stop reason refusal/, 'CONTENT'],
]
/** @type {Record<number, PlainRequestCode | 'REJECTED'>} */
const BY_STATUS = { 401: 'AUTH', 402: 'QUOTA', 403: 'FORBIDDEN', 408: 'SERVER', 429: 'RATE_LIMIT', 501: 'REJECTED' }
/** Refusals that no other image would change: an answer that is no model's, a wrong address, or an unknown model. */
const OF_THE_ROUTE = [200, 404, 405, 410, 501]
// The status that DSH's own code stands for, where we saw none.
/** @type {Record<string, number>} */
const STATUS_OF = { AUTH: 401, QUOTA: 402, RATE_LIMIT: 429, SERVER: 500, INVALID_REQUEST: 400, CONTENT_REFUSED: 400 }
/** What OpenAI and Anthropic call a server's error, inside a stream. */
const SERVER_ERRORS = ['server_error', 'api_error', 'overloaded_error']
const HUNG_UP = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET']

/** @typedef {{code: keyof ModelFailures, values: RequestFailure & {cause?: string, errorCode?: string}}} Finding */

/**
 * Whether a stream ended without an error, but also without saying that the answer was complete.
 * @param {Finish} finish
 */
export function lacksFinishReason({ failure }) {
  return failure?.code === 'STREAM_CLOSED' || /stream ended (before|without)/i.test(failure?.message ?? '')
}

/** @param {Finding} finding */
export function isTemporary({ code, values: { cause, errorCode = '' } }) {
  if (code === 'UNREACHABLE') return cause !== 'PROXY' && !/CERT|SIGNATURE/.test(errorCode)
  return code === 'RATE_LIMIT' || code === 'SERVER'
}

/**
 * Whether the same pictures might be taken if they were whole and smaller. Besides refusing, a strict server may say
 * so with a 500 or a 200, and a gateway may hang up in the middle of a large body.
 * @param {Finding} finding
 */
export function mayTakeSmaller({ code, values: { cause, status, errorCode = '', retryAfterSeconds } }) {
  if (code === 'UNREACHABLE') return HUNG_UP.includes(errorCode)
  if (code === 'SERVER') return status !== 503 && !retryAfterSeconds // those two say that it is only busy
  return cause === 'TOO_BIG' || cause === 'UNEXPLAINED' || (code === 'REJECTED' && !cause && status === 200)
}

/**
 * @param {ModelReply} reply one that gave no usable answer
 * @param {RequestFailure} target
 * @param {string[]} keys to be hidden along with those that were seen in the request
 * @returns {Finding}
 */
export function classify({ finish, wire }, target, keys = []) {
  const { code, message } = finish?.failure ?? { code: 'EMPTY_RESPONSE', message: '' }
  if (code === 'MISSING_CREDENTIAL' || code === 'INVALID_CREDENTIAL' || code === 'EMPTY_RESPONSE') {
    return { code, values: target }
  }
  if (SIGNED_OUT.includes(code)) return { code: 'MISSING_CREDENTIAL', values: { ...target, cause: 'SIGNED_OUT' } }
  const secrets = [...keys, ...wire.secrets]
  const body = Buffer.concat(wire.errorBody ?? []).toString()
  // At a wrong address, some servers answer 200 with an error or a web page.
  const refused = (wire.status ?? 0) >= 400 || /^\s*[{<]/.test(body)
  if (!refused && ['TIMEOUT', 'TRANSPORT', 'STREAM_CLOSED'].includes(code)) return unreachable(wire, target)
  const tooBig = wire.status === 413 || code === 'CONTEXT_WINDOW_EXCEEDED'
  // With no sign of a provider's reply, it was DSH that refused.
  if (!wire.status && !STATUS_OF[code] && !tooBig) {
    return { code: 'REJECTED', values: { ...target, cause: 'DSH', said: quoted(message, secrets) } }
  }

  const text = body || wire.errorEvent || message
  const { said, providerCode } = errorIn(text)
  /** @type {Finding['values']} */
  const values = { ...target, said: quoted(said, secrets) }
  if (refused) values.status = wire.status
  if (providerCode && providerCode !== String(wire.status)) values.providerCode = quoted(providerCode, secrets)
  if (wire.retryAfterSeconds) values.retryAfterSeconds = wire.retryAfterSeconds
  const status = values.status ?? statusInStream(code, wire, providerCode)
  const error = `${status} ${target.address} ${text}`
  const [known, , knownCause] = KNOWN_ERRORS.find(([, pattern]) => pattern.test(error)) ?? []
  const found = known ?? BY_STATUS[status] ?? (status >= 500 ? 'SERVER' : 'REJECTED')
  if (found !== 'REJECTED') return { code: found, values }
  if (tooBig) values.cause = 'TOO_BIG'
  else if (code === 'CONTENT_REFUSED') values.cause = 'CONTENT'
  else if (knownCause) values.cause = knownCause
  else if (!known && !OF_THE_ROUTE.includes(status)) values.cause = 'UNEXPLAINED'
  return { code: found, values }
}

/**
 * The status that a failure stands for, if it came without one. An unknown failure counts as a refusal.
 * @param {string} code DSH's
 * @param {Wire} wire
 */
function statusInStream(code, { errorEvent }, providerCode = '') {
  if (/^[45]\d\d$/.test(providerCode)) return Number(providerCode)
  if (SERVER_ERRORS.includes(providerCode)) return 500
  // DSH's adapter for DeepSeek takes each event that it does not know for a server's error.
  return errorEvent && code === 'SERVER' ? 400 : (STATUS_OF[code] ?? 400)
}

/** @param {Wire} wire @param {RequestFailure} target @returns {Finding} */
function unreachable({ origins, status, errorCode }, target) {
  const hosts = origins.flatMap((origin) => URL.parse(origin) ?? [])
  const usedProxy = proxies().some((proxy) => hosts.some(({ host }) => proxy.includes(host)))
  const neededProxy = proxies().length > 0 && hosts.some(({ hostname }) => !isLoopback(hostname))
  const values = { ...target, ...(errorCode && { errorCode }) }
  return { code: 'UNREACHABLE', values: !status && neededProxy && !usedProxy ? { ...values, cause: 'PROXY' } : values }
}

/**
 * The message and the code in an error's body: JSON in one of a few forms, a gateway's web page, or plain text.
 * @param {string} text
 */
function errorIn(text) {
  try {
    const body = JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1))
    const error = typeof body.error === 'object' ? (body.error ?? body) : body
    // OpenRouter keeps the message of the provider behind it in `metadata`.
    const parts = [error.message, error.msg, error.detail, error.error, error.metadata?.raw]
    const said = parts.filter((part) => typeof part === 'string').join(' ')
    return { said: said || text, providerCode: String(error.code ?? error.type ?? '') }
  } catch {
    return { said: text.trimStart().startsWith('<') ? text.replace(HTML_MARKUP, ' ') : text }
  }
}

/**
 * Makes a message one bounded line with no key in it.
 * @param {string} text
 * @param {string[]} secrets
 */
export function quoted(text, secrets) {
  const line = withoutSecrets(text.slice(0, 2 * MAX_MESSAGE), secrets, WORD_IN_PROSE)
    .replace(/\s+/g, ' ')
    .trim()
  return [...line].slice(0, MAX_MESSAGE).join('')
}
