// One request through DSH's model service, with nothing in it but the images and the prompt.

import { createHash, randomUUID } from 'node:crypto'
import { insideOurRequest, watched } from './wire.js'
import { behindProxy, wrap } from '../host/wrap.js'

/** @type {WeakSet<object>} */
const wrapped = new WeakSet()

/** @param {Context} ctx @param {Look} look @param {Tuning} tuning @param {AbortSignal} signal @returns {Promise<Outcome>} */
export function request(ctx, { route, images, prompt, sessionId }, tuning, signal) {
  withholdPathsAndUploads(ctx, route)
  const content = [...images.flatMap(labelled), { type: 'text', text: prompt }]
  return watched(async (wire) => {
    const stream = ctx.llm.stream({
      provider: route.provider,
      model: route.id,
      // No system prompt: DSH would send it as the `developer` role, which many providers refuse.
      messages: [{ id: randomUUID(), role: 'user', source: { kind: 'user' }, content }],
      sessionId: standInFor(sessionId ?? randomUUID()),
      ...tuning,
      signal,
    })
    /** @type {Outcome} */
    const outcome = { answer: '', thought: false, wire }
    for await (const chunk of stream) {
      if (chunk.type === 'text-delta') outcome.answer += chunk.text
      if (chunk.type === 'reasoning-delta') outcome.thought = true
      if (chunk.type === 'usage') outcome.usage = usageIn(chunk)
      if (chunk.type === 'finish') outcome.finish = chunk.reason
    }
    return { ...outcome, answer: outcome.answer.trim() }
  })
}

/** By number only: a file's name can be private, hold instructions, or give the answer away. @param {ImageRef[]} tiles @param {number} index @returns {Block[]} */
function labelled(tiles, index) {
  return tiles.flatMap((ref, tile) => {
    const part = tiles.length > 1 ? `, tile ${tile + 1} of ${tiles.length} (neighbouring tiles overlap)` : ''
    const attachment = { ...ref }
    delete attachment.name
    return [
      { type: 'text', text: `Image ${index + 1}${part}:` },
      { type: 'image', attachment },
    ]
  })
}

/**
 * Some gateways need a session id that stays the same. Given the real one, DSH's DeepSeek route would add that
 * conversation's whole log to the request, whichever model the user chats with.
 * @param {string} sessionId
 */
function standInFor(sessionId) {
  const digits = createHash('sha256').update(`deepseek_vision ${sessionId}`).digest('hex')
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, 'session-$1-$2-$3-$4-$5')
}

/** DSH counts cached input apart, and gives zeros where the provider gave nothing. @param {Chunk} chunk */
function usageIn({ usage }) {
  if (!usage?.inputTokens && !usage?.outputTokens) return undefined
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage
  return { inputTokens: inputTokens + cacheReadTokens + cacheWriteTokens, outputTokens }
}

/** @param {Context} ctx @param {ModelInfo} route */
function withholdPathsAndUploads(ctx, route) {
  // DSH tells the model where each image is stored, which gives away the user's home folder.
  replaceForOurRequests(ctx, behindProxy(ctx.attachments), 'imageHostPath', () => undefined)
  // DeepSeek's Files API would keep the image for a week. When an upload fails, DSH puts the image in the request.
  const adapter = behindProxy(ctx.llm).adapters?.get(route.provider)?.adapter
  const refuse = () => Promise.reject(new Error('The image goes in the request itself.'))
  replaceForOurRequests(ctx, adapter?.files, 'ensureUploaded', refuse)
}

/** DSH's own requests go on as before. @param {Context} ctx @param {any} owner @param {string} method @param {() => unknown} replacement */
function replaceForOurRequests(ctx, owner, method, replacement) {
  if (!owner || wrapped.has(owner)) return
  wrap(ctx, owner, method, (inner, ...args) => (insideOurRequest() ? replacement() : inner(...args)))
  wrapped.add(owner)
  ctx.effect(() => () => wrapped.delete(owner))
}
