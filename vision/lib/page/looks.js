// Reads a conversation's looks from its whole log. The page itself holds only the part that it has loaded.

import { readChoices } from '../host/choices.js'
import { imagesIn, logOf } from '../host/conversation.js'
import { parseArguments, storedCall } from '../host/formats.js'
import { readDescription } from '../paste/describe.js'
import { readUnfinished } from '../tool/unfinished.js'

/** The first of each is the model's own call. The others are made from inside a program, and were renamed once. */
const CALL_STARTS = ['tool/call', 'tool/code-dispatch-start', 'tool/ptc-dispatch-start']
const CALL_ENDS = ['tool/result', 'tool/code-dispatch', 'tool/ptc-dispatch']

/** @param {Context} ctx @param {string} sessionId */
export async function listLooks(ctx, sessionId) {
  const describing = readChoices(ctx).mode === 'describe'
  const looks = looksIn(await readLog(ctx, sessionId))
  for (const look of looks) if ('image' in look) look.description = await readDescription(ctx, look.image)
  return { looks: looks.filter((look) => 'callId' in look || look.description || describing) }
}

/**
 * An image of this conversation or of one of its calls, as a data URL. DSH itself serves only those in messages.
 * @param {Context} ctx
 * @param {string} sessionId
 * @param {unknown} id
 */
export async function readLookImage(ctx, sessionId, id) {
  const refs = looksIn(await readLog(ctx, sessionId)).flatMap((look) => {
    if ('image' in look) return [look.image]
    const { meta, callId, argsRaw } = look
    const call = storedCall({ meta }) ?? readUnfinished(ctx, { sessionId, callId, args: parseArguments(argsRaw) })
    const closeUps = call?.comparison?.differences.flatMap((difference) => difference.closeUps) ?? []
    return [...closeUps, ...(call?.images.flatMap(({ shown = [], preview = [] }) => shown.concat(preview)) ?? [])]
  })
  const ref = refs.find((each) => each.attachmentId === id)
  if (!ref) throw new Error('This conversation holds no such image.')
  const { data } = await ctx.attachments.readImage(ref)
  return `data:${ref.mediaType};base64,${Buffer.from(data).toString('base64')}`
}

/**
 * A conversation that is only being read may not be in DSH's memory.
 * @param {Context} ctx
 * @param {string} sessionId
 */
async function readLog(ctx, sessionId) {
  const live = ctx.get('sessions')?.get(sessionId)
  return live ? logOf(live) : ((await ctx.get('sessionQuery')?.readSession(sessionId))?.events ?? [])
}

/**
 * The tool's calls, in the form that DSH's page gives a card, and each image where it first appears.
 * @param {ReturnType<typeof logOf>} log
 */
export function looksIn(log) {
  /** @type {(CallBlock | DescribedImage)[]} */
  const looks = []
  /** @type {Map<string, CallBlock>} */
  const running = new Map() // a call leaves it when it ends, since some providers use its id again
  const seen = new Set()
  for (const { type, data } of log) {
    const callId = data?.subCallId ?? data?.callId ?? data?.message?.source?.callId
    const call = running.get(callId)
    if (CALL_STARTS.includes(type) && data.name === 'deepseek_vision') {
      const argsRaw = typeof data.arguments === 'string' ? data.arguments : JSON.stringify(data.arguments)
      const started = { callId, argsRaw }
      running.set(callId, started)
      looks.push(started)
    } else if (CALL_ENDS.includes(type) && call) {
      // Before 0.2.1 a result is a block inside a message. From then on it is the message itself.
      const message = data.message ?? data
      const { content, isError } = message.content?.[0]?.type === 'tool-result' ? message.content[0] : message
      Object.assign(call, { kind: 'tool-result', content, isError, error: data.error, meta: data.meta })
      running.delete(callId)
    } else if (type === 'turn/end' || type === 'turn/start') {
      for (const call of running.values()) Object.assign(call, { kind: 'tool-result', error: { code: 'interrupted' } })
      running.clear()
    }
    for (const image of imagesIn(data?.message?.content ?? data?.content)) {
      if (!seen.has(image.attachmentId)) looks.push({ image })
      seen.add(image.attachmentId)
    }
  }
  return looks
}
