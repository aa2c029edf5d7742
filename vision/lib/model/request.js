// One request through DSH's model service, with nothing in it but the images and the prompt.

import { createHash, randomUUID } from 'node:crypto'
import { behindProxy, wrap } from '../host/wrap.js'
import { answerIn } from './reply.js'
import { observeRequests, providerOfLook } from './wire.js'

const LONGEST_TIMER_MS = 2 ** 31 - 1
/** The wrappers that are in place, so that no method is wrapped twice. */
const overrides = new WeakSet()

/** @param {Context} ctx @param {Look} look @param {Tuning} tuning @param {AbortSignal} signal */
export function request(ctx, { route, images, prompt, sessionId }, tuning, signal) {
  overrideDsh(ctx, route)
  const content = [...images.flatMap(labelled), { type: 'text', text: prompt }]
  return observeRequests(route.provider, async (wire) => {
    const stream = ctx.llm.stream({
      provider: route.provider,
      model: route.id,
      // No system prompt: DSH would send it as the `developer` role, which many providers refuse.
      messages: [{ id: randomUUID(), role: 'user', source: { kind: 'user' }, content }],
      sessionId: hashedSessionId(sessionId ?? randomUUID()),
      ...tuning,
      signal,
    })
    /** @type {ModelReply} */
    const reply = { answer: '', thought: false, wire }
    for await (const chunk of stream) {
      if (chunk.type === 'text-delta') reply.answer += chunk.text
      if (chunk.type === 'reasoning-delta') reply.thought = true
      if (chunk.type === 'usage') reply.usage = usageIn(chunk)
      if (chunk.type === 'finish') reply.finish = chunk.reason
    }
    const { answer, thought } = answerIn(reply.answer)
    return { ...reply, answer, thought: thought || reply.thought }
  })
}

/** @param {ImageRef[]} tiles @param {number} index @returns {Block[]} */
function labelled(tiles, index) {
  return tiles.flatMap((ref, tile) => {
    const part = tiles.length > 1 ? `, tile ${tile + 1} of ${tiles.length} (neighbouring tiles overlap)` : ''
    const attachment = { ...ref }
    delete attachment.name // a file's name can be private, hold instructions, or give the answer away
    return [
      { type: 'text', text: `Image ${index + 1}${part}:` },
      { type: 'image', attachment },
    ]
  })
}

/**
 * Some gateways need a stable session id. Given the real one, DSH's DeepSeek route would attach the whole log.
 * @param {string} sessionId
 */
function hashedSessionId(sessionId) {
  const digits = createHash('sha256').update(`deepseek_vision ${sessionId}`).digest('hex')
  // In the form of DSH's own ids, which is a UUID's.
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, 'session-$1-$2-$3-$4-$5')
}

/** @param {Chunk} chunk */
function usageIn({ usage }) {
  if (!usage?.inputTokens && !usage?.outputTokens) return undefined // DSH gives zeros if the provider gave nothing
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage
  return { inputTokens: inputTokens + cacheReadTokens + cacheWriteTokens, outputTokens }
}

/** @param {Context} ctx @param {ModelInfo} route */
function overrideDsh(ctx, route) {
  const adapter = behindProxy(ctx.llm).adapters?.get(route.provider)?.adapter
  // DSH tells the model where each image is stored, which gives away the user's home folder.
  override(ctx, behindProxy(ctx.attachments), 'imageHostPath', () => undefined)
  // DeepSeek's Files API would keep the image for a week. When an upload fails, DSH puts the image in the request.
  override(ctx, adapter?.files, 'ensureUploaded', () => Promise.reject(new Error('The image goes in the request.')))
  // Only the look's own limit applies. These give timeouts to pi-ai's adapter, and to DeepSeek's before and from 0.2.1.
  override(ctx, adapter, 'profileOf', (inner, ...args) => withoutTimeouts(inner(...args)))
  override(ctx, adapter?.config, 'options', (inner, ...args) => withoutTimeouts(inner(...args)))
  override(ctx, adapter, 'generate', (inner, ...args) => inner(...args.map(withoutTimeouts)))
}

/**
 * A route's settings with the longest timeouts. Any other value is returned as it is, since adapters differ.
 * @param {RouteSettings | undefined} settings
 */
function withoutTimeouts(settings) {
  if (!settings?.streamIdleTimeoutMs) return settings
  return { ...settings, streamIdleTimeoutMs: LONGEST_TIMER_MS, timeoutMs: LONGEST_TIMER_MS }
}

/**
 * Replaces a private method of DSH's, if this release has it, for our requests only.
 * @param {Context} ctx
 * @param {any} owner
 * @param {string} name
 * @param {(inner: Function, ...args: any[]) => unknown} replacement
 */
function override(ctx, owner, name, replacement) {
  if (!owner?.[name] || overrides.has(owner[name])) return
  wrap(ctx, owner, name, (inner, ...args) => (providerOfLook() ? replacement(inner, ...args) : inner(...args)))
  const wrapper = owner[name]
  overrides.add(wrapper)
  ctx.effect(() => () => overrides.delete(wrapper))
}
