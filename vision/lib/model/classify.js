// Why a request failed. DSH's own code is a guess from the text, and a provider's status alone can mislead.

import { isLoopback, proxies } from '../consent/addresses.js'

const MAX_WORDS = 1000
const SHORTEST_SECRET = 4
const TELLING_PART_OF_A_SECRET = 12
const NO_MONEY =
  /arrear|overdue|NotPurchased|SetLimitExceeded|spending limit|insufficient[ _](user_)?(balance|credit)|balance is (too low|insufficient)|FreeTierOnly|free (allocated quota|tier.*exhausted)|key limit exceeded|per.?day|余额不足|欠费/i
const NO_QUOTA = /quota|usage limit/i
// Bailian and Gemini speak of quota when they mean the tokens of one minute.
const QUOTA_OF_A_MINUTE = /#token-limit|throttling|allocated quota|per.?min|retry in|rate.?limit/i
const BAD_KEY =
  /(invalid|incorrect|expired|wrong)[ _](api[ _-]?)?(key|token)\b|api[ _-]?key (is )?(not valid|invalid|expired)/i
const FILTERED = /content.?filter|inappropriate|sensitive|safety|refus|敏感/i
// What no wait mends, though gateways and local servers give it as 403, 429 or 5xx.
const WILL_NEVER_WORK =
  /request too large|input is not supported|model_not_found|requires more system memory|sensitive_words|input was flagged/i
// Zhipu answers 429 to all of these.
const ZHIPU_NO_QUOTA = ['1113', '1304', '1308', '1309', '1310']
const ZHIPU_LOCKED = ['1110', '1111', '1112', '1121', '1311']
/** For a failure that came with no status, as in the middle of a stream. @type {Record<string, number>} */
const STATUS_OF = {
  AUTH: 401,
  QUOTA: 402,
  RATE_LIMIT: 429,
  SERVER: 500,
  INVALID_REQUEST: 400,
  CONTEXT_WINDOW_EXCEEDED: 400,
}

/** @param {Outcome} outcome @param {{bailian: boolean, secrets: string[]}} route @returns {Fault | undefined} */
export function faultOf({ answer, finish, wire }, { bailian, secrets }) {
  if (finish?.kind === 'max-tokens') return { code: 'TRUNCATED' }
  if (!finish?.failure) return answer ? undefined : { code: 'EMPTY_RESPONSE' }
  const { code, message } = finish.failure
  if (['MISSING_CREDENTIAL', 'INVALID_CREDENTIAL', 'EMPTY_RESPONSE'].includes(code)) return { code }

  const body = Buffer.concat(wire.errorBody ?? []).toString()
  // At a wrong address, some servers answer 200 with an error or a page.
  const refused = (wire.status ?? 0) >= 400 || /^\s*[{<]/.test(body)
  if (!refused) {
    if (code === 'TIMEOUT' && (wire.status || !wire.connectionError)) return { code, passing: true }
    if (['TIMEOUT', 'TRANSPORT', 'STREAM_CLOSED'].includes(code)) return unreachable(wire)
    if (!wire.status && !STATUS_OF[code]) return { code: 'REJECTED', cause: withoutSecrets(message, secrets) }
  }

  const error = errorIn(body || message)
  const stated = refused ? wire.status : Number(/^[45]\d\d\b/.exec(message)?.[0])
  const status = stated || STATUS_OF[code] || (FILTERED.test(message) ? 400 : 500)
  const labels = [stated && `HTTP ${stated}`, error.code].filter(Boolean).join(', ')
  const retryAfterMs = wire.retryAfterMs ?? Reflect.get(finish.failure, 'providerRetryAfterMs')
  const found = codeFor(status, error, bailian || retryAfterMs !== undefined)
  return {
    code: found,
    passing: found === 'RATE_LIMIT' || found === 'SERVER',
    words: withoutSecrets(error.words, secrets),
    said: withoutSecrets(labels ? `${error.words} (${labels})` : error.words, secrets),
    retryAfterMs,
  }
}

/** @param {number} status @param {{code: string, words: string}} error @param {boolean} quotaRefills */
function codeFor(status, { code, words }, quotaRefills) {
  const text = `${code} ${words}`
  if (NO_MONEY.test(text) || ZHIPU_NO_QUOTA.includes(code)) return 'QUOTA'
  if (WILL_NEVER_WORK.test(text)) return 'REJECTED'
  if (status === 408 || (status >= 500 && status !== 501)) return 'SERVER'
  if (ZHIPU_LOCKED.includes(code)) return 'FORBIDDEN'
  if (status === 401 || (status !== 429 && BAD_KEY.test(text))) return 'AUTH'
  if (status === 403) return NO_QUOTA.test(text) ? 'QUOTA' : 'FORBIDDEN'
  if (status !== 402 && status !== 429) return 'REJECTED'
  if (QUOTA_OF_A_MINUTE.test(text) || (status === 429 && quotaRefills)) return 'RATE_LIMIT'
  return status === 402 || NO_QUOTA.test(text) ? 'QUOTA' : 'RATE_LIMIT'
}

/** @param {Wire} wire @returns {Fault} */
function unreachable({ origins, status, connectionError = 'the connection was lost' }) {
  const hosts = origins.flatMap((origin) => URL.parse(origin) ?? [])
  const usedProxy = proxies().some((proxy) => hosts.some(({ host }) => proxy.includes(host)))
  const wentDirect = !status && !usedProxy && hosts.some(({ hostname }) => !isLoopback(hostname))
  const bypassedProxy = wentDirect && proxies().length > 0
  const badCertificate = /CERT|SIGNATURE/.test(connectionError)
  return { code: 'UNREACHABLE', cause: connectionError, bypassedProxy, passing: !bypassedProxy && !badCertificate }
}

/** Most providers answer with JSON in one of a few forms, and their gateways with a page. @param {string} text */
function errorIn(text) {
  try {
    const body = JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1))
    const error = typeof body.error === 'object' ? (body.error ?? body) : body
    // OpenRouter keeps the words of the provider behind it in metadata.
    const parts = [error.message, error.msg, error.detail, error.error, error.metadata?.raw]
    const words = parts.filter((part) => typeof part === 'string').join(' ')
    return { code: String(error.code ?? error.type ?? ''), words: words || text }
  } catch {
    return {
      code: '',
      words: /^\s*</.test(text) ? text.replace(/<(style|script)\b[^]*?(<\/\1>|$)|<[^<>]*>/gi, ' ').trim() : text,
    }
  }
}

/** Providers sometimes quote the key back, whole or in part. @param {string} text @param {string[]} secrets */
export function withoutSecrets(text, secrets) {
  const shown = text.slice(0, 2 * MAX_WORDS).split('')
  for (const secret of secrets.filter((each) => each.length >= SHORTEST_SECRET)) {
    const length = Math.min(secret.length, TELLING_PART_OF_A_SECRET)
    for (let at = 0; at < shown.length && at + length <= text.length; at++) {
      if (secret.includes(text.slice(at, at + length))) shown.fill('\0', at, at + length)
    }
  }
  const characters = [...shown.join('').replace(/\0+/g, '[hidden]')]
  return characters.slice(0, MAX_WORDS).join('')
}
