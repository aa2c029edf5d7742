// Every look of a conversation, from its whole log: the page itself holds only the part that it has loaded.

import { createHash } from 'node:crypto'
import { readChoices } from '../host/choices.js'
import { imagesIn, logOf } from '../host/conversation.js'
import { storedDescription } from '../paste/describe.js'
import { Failure } from '../host/failure.js'

const TOOL = 'deepseek_vision'
/** The first of each is the model's own call. The others are made from inside a program, and were renamed once. */
const CALL_STARTS = ['tool/call', 'tool/code-dispatch-start', 'tool/ptc-dispatch-start']
const CALL_ENDS = ['tool/result', 'tool/code-dispatch', 'tool/ptc-dispatch']

/**
 * The page asks again and again while a turn runs, so looks that it already has are not sent.
 * @param {Context} ctx
 * @param {{sessionId?: unknown, version?: unknown}} request
 * @returns {Promise<LookList>}
 */
export async function listLooks(ctx, { sessionId, version: known }) {
  const describing = readChoices(ctx).mode === 'describe'
  /** @type {LoggedLook[]} */
  const looks = []
  for (const look of looksIn(await readLog(ctx, sessionId))) {
    if ('callId' in look) {
      looks.push(look)
      continue
    }
    const description = await storedDescription(ctx, look.image)
    if (description || describing) looks.push({ ...look, description })
  }
  const version = createHash('sha256').update(JSON.stringify(looks)).digest('hex')
  return version === known ? { version } : { version, looks }
}

/** DSH serves only images that stand in messages. This adds those that calls were shown. @param {Context} ctx @param {{sessionId?: unknown, id?: unknown}} request */
export async function readLookImage(ctx, { sessionId, id }) {
  const refs = looksIn(await readLog(ctx, sessionId)).flatMap((look) => {
    if ('image' in look) return [look.image]
    return look.meta?.deepseekVision?.images.flatMap((image) => image.shown ?? []) ?? []
  })
  const ref = refs.find((each) => each.attachmentId === id)
  if (!ref) throw new Failure('UNKNOWN_ID', 'This conversation holds no such image.')
  const { data } = await ctx.attachments.readImage(ref)
  return `data:${ref.mediaType};base64,${Buffer.from(data).toString('base64')}`
}

/** A conversation that is only being read may not be in DSH's memory. @param {Context} ctx @param {unknown} sessionId */
async function readLog(ctx, sessionId) {
  const live = ctx.get('sessions')?.get(sessionId)
  return live ? logOf(live) : (await ctx.get('sessionQuery').readSession(sessionId)).events
}

/** The tool's calls, in the form that DSH's page gives a card, and each image where it first appears. @param {{type: string, data: any}[]} log */
export function looksIn(log) {
  /** @type {LoggedLook[]} */
  const looks = []
  /** Some providers use a call's id again in the next step. @type {Map<string, CallBlock>} */
  const running = new Map()
  const seen = new Set()
  for (const { type, data } of log) {
    const callId = data?.subCallId ?? data?.callId ?? data?.message?.source?.callId
    const call = running.get(callId)
    if (CALL_STARTS.includes(type) && data.name === TOOL) {
      const argsRaw = typeof data.arguments === 'string' ? data.arguments : JSON.stringify(data.arguments)
      const started = { callId, argsRaw }
      running.set(callId, started)
      looks.push(started)
    } else if (CALL_ENDS.includes(type) && call) {
      Object.assign(call, resultOf(data))
      running.delete(callId)
    } else if (type === 'turn/end' || type === 'turn/start') {
      for (const cutOff of running.values())
        Object.assign(cutOff, { kind: 'tool-result', error: { code: 'interrupted' } })
      running.clear()
    }
    for (const image of imagesIn(data?.message?.content ?? data?.content)) {
      if (!seen.has(image.attachmentId)) looks.push({ image, description: '' })
      seen.add(image.attachmentId)
    }
  }
  return looks
}

/** Before 0.2.1 a result is a block inside a message, and then it is the message. @param {any} data */
function resultOf(data) {
  const message = data.message ?? data
  const { content, isError } = message.content?.[0]?.type === 'tool-result' ? message.content[0] : message
  return { kind: 'tool-result', content, isError, error: data.error, meta: data.meta }
}
