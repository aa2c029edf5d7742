// Takes keys out of an error's text. dsh_patcher/redact.py hides by the same rules.

const LONG = 12 // this many characters of a key do not occur by chance
const WORD = /^([A-Za-z_.-]*\d?|\d{1,5})(\.\d+)*$/ // such as openai, lm-studio, llama3 or 4000
/** A provider's message holds no config of the user's, so there only the shortest keys pass for words. */
export const WORD_IN_PROSE = /^([A-Za-z]{0,7}|\d{1,5})$/
const LABEL = String.raw`(?:(?:key|token|secret|password|credential|bearer)\b|密钥|令牌).{0,16}?`
/** Keys that we were not told of, such as a gateway's own, or one that is written into an address. */
const LOOK_LIKE_KEYS = [
  /(?<=Bearer |Basic |[Kk]ey":"|[Kk]ey: (?=\S*\d))\w[\w.+/=~-]{15,}/g,
  /\bsk-[\w-]*[A-Za-z0-9]{16}[\w.-]*/g,
  /(?<=:\/\/)[^\s/@]+(?=@)/g,
  /(?<=[?&]token=|[Kk]ey=)(?![/.~])[^\s&)]+/g,
]

/**
 * DSH's stored credentials, and the keys and the headers of all routes in force.
 * @param {Context} ctx
 * @returns {Promise<string[]>}
 */
export async function routeSecrets(ctx) {
  const sections = (ctx.get('settings')?.describe() ?? []).map(({ value }) => Object(value))
  /** @type {(RouteSettings | undefined)[]} */
  const routes = sections.flatMap((section) => [section, ...Object.values(section.providers ?? {})])
  const variables = routes.flatMap((route) => route?.apiKeyEnv ?? [])
  const credentials = ctx.get('credentials')
  const named = await Promise.all(variables.map(async (name) => (await credentials?.resolve(name))?.value))
  const stored = Object(credentials).values?.values?.() ?? [] // a private field, since DSH lists them nowhere
  const headers = routes.flatMap((route) => Object.values(route?.headers ?? {}))
  const found = [...named, ...stored, ...variables.map((name) => process.env[name]), ...headers]
  return found.flatMap((value) => (value ? String(value).replace(/^(Bearer|Basic) /i, '') : []))
}

/** @param {string} text @param {string[]} secrets @param {RegExp} word which short keys pass for ordinary words */
export function withoutSecrets(text, secrets, word = WORD) {
  const patternsOf = (/** @type {string} */ each) => (each.length >= LONG ? longParts(each) : mentions(each, word))
  const patterns = secrets.filter(Boolean).flatMap(patternsOf)
  const shown = text.split('')
  for (const pattern of [...LOOK_LIKE_KEYS, ...patterns]) {
    for (const { index, 0: found } of text.matchAll(pattern)) shown.fill('\0', index, index + found.length)
  }
  return shown.join('').replace(/\0+/g, '[hidden]')
}

/**
 * A key may be quoted in part. An address counts only whole, since others begin in the same way.
 * @param {string} secret
 */
function longParts(secret) {
  const length = secret.includes('://') ? secret.length : LONG
  const parts = Array.from({ length: secret.length - length + 1 }, (_, at) => secret.slice(at, at + length))
  return parts.map((part) => new RegExp(escaped(part), 'g'))
}

/**
 * Where a short key stands alone. An ordinary word counts only where the text calls it a key.
 * @param {string} secret
 * @param {RegExp} word
 */
function mentions(secret, word) {
  const label = word.test(secret) ? LABEL : ''
  return new RegExp(String.raw`(?<=${label})(?<![\w/\\.-])${escaped(secret)}(?![\w/\\-]|\.\w)`, 'gi')
}

/** @param {string} text */
const escaped = (text) => text.replace(/\W/g, '\\$&')
