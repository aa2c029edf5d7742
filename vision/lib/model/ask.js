// Asks one vision model, within a time limit and with retries. It never falls back to another route.

import { setTimeout as sleep } from 'node:timers/promises'
import { isPublic } from '../consent/addresses.js'
import { readChoices } from '../host/choices.js'
import { Failure } from '../host/failure.js'
import { recordLook, recordRefusal } from '../host/last-look.js'
import { credentialProblem, routeSettings } from '../host/route.js'
import { routeSecrets } from '../host/secrets.js'
import { classify, isTemporary, lacksFinishReason, mayTakeSmaller } from './classify.js'
import { request } from './request.js'
import { firstTuning, rememberTuning, tuningAfterRefusal } from './tuning.js'

const USUAL_SECONDS = 120
const SLOW_SECONDS = 600
const MAX_SECONDS = 86_400 // Node's timers overflow at 25 days
const JITTER = 0.2

/**
 * Returns the answer or throws a Failure, and records the outcome for `status`.
 * @param {Context} ctx
 * @param {Look} look
 * @param {import('../host/trace.js').Facts} facts gains what the trace says of the request
 */
export async function ask(ctx, look, facts) {
  const route = { provider: look.route.provider, model: look.route.id }
  Object.assign(facts, route)
  try {
    const { answer, usage, finish, images } = await askWithRetries(ctx, look, facts)
    await recordLook(ctx, route)
    // The only failure that an answer can come with is a missing finish reason.
    /** @type {ModelNote[]} */
    const notes = finish?.failure ? [{ code: 'MAY_BE_CUT_OFF' }] : []
    return { answer, notes, sentSmaller: images !== look.images, ...(usage && { usage }) }
  } catch (error) {
    if (look.signal?.aborted) throw new Failure('ABORTED', {})
    const picture = facts.phase === 'test' ? undefined : look.images[0][0]
    if (error instanceof Failure) await recordFailure(ctx, route, error, picture)
    throw error
  }
}

/**
 * A cut-off answer shows that the route works. A refused picture says little of it, unless it was the test's.
 * @param {Context} ctx
 * @param {Route} route
 * @param {import('./classify.js').Finding} failure
 * @param {ImageRef} [picture] the user's
 */
async function recordFailure(ctx, route, { code, values: { cause } }, picture) {
  if (picture && cause === 'UNEXPLAINED') return recordRefusal(ctx, route, picture.attachmentId)
  if (picture && (cause === 'CONTENT' || cause === 'TOO_BIG')) return
  return recordLook(ctx, route, code === 'TRUNCATED' ? undefined : { code })
}

/** @param {Context} ctx @param {Look} look @param {import('../host/trace.js').Facts} facts */
async function askWithRetries(ctx, look, facts) {
  const { route, signal } = look
  const { target, seconds } = targetOf(ctx, route)
  const endsAt = Date.now() + seconds * 1000
  const deadline = AbortSignal.timeout(seconds * 1000)
  const stop = signal ? AbortSignal.any([signal, deadline]) : deadline
  let tuning = firstTuning(route, readChoices(ctx).max_tokens)
  let retries = 0
  for (let requests = 1; ; requests++) {
    const sent = look.images.flat()
    Object.assign(facts, { requests, images: sent.length, imageBytes: sent.reduce((sum, ref) => sum + ref.bytes, 0) })
    const reply = await request(ctx, look, tuning, stop)
    Object.assign(facts, { answerLength: reply.answer.length }, reply.usage)
    signal?.throwIfAborted()
    if (reply.finish?.kind === 'max-tokens') {
      const values = { ...target, maxTokens: tuning.maxTokens, partial: reply.answer }
      throw new Failure('TRUNCATED', reply.thought && !reply.answer ? { ...values, cause: 'THINKING' } : values)
    }
    if (deadline.aborted) throw new Failure('TIMEOUT', { ...target, seconds })
    if (reply.answer && (!reply.finish?.failure || lacksFinishReason(reply.finish))) {
      rememberTuning(route, tuning)
      return { ...reply, images: look.images }
    }

    // With a blank key DSH sends nothing, and reports it only in prose.
    if (reply.wire.origins.length === 0 && (await credentialProblem(ctx, route.provider)) === 'NO_KEY') {
      throw new Failure('MISSING_CREDENTIAL', target)
    }
    const failure = classify(reply, target, await routeSecrets(ctx))
    const next = tuningAfterRefusal(route, tuning, failure)
    if (next) {
      tuning = next
      continue
    }
    const backOff = isTemporary(failure) && !look.once ? retryDelayMs(ctx, route, ++retries) : Infinity
    const delay = Math.max(backOff, (failure.values.retryAfterSeconds ?? 0) * 1000)
    // A longer wait is the chat model's to decide on.
    if (delay < Math.min(endsAt - Date.now(), USUAL_SECONDS * 1000)) {
      await sleep(delay, undefined, { signal })
    } else if (look.smaller && mayTakeSmaller(failure)) {
      look = { ...look, images: (await look.smaller()).images, smaller: undefined }
    } else {
      if (failure.values.cause === 'UNEXPLAINED') Object.assign(failure.values, { images: sent.length })
      throw new Failure(failure.code, failure.values)
    }
  }
}

/**
 * Where the request goes, and its time limit. A local server gets longer, as it may have to load its model.
 * @param {Context} ctx
 * @param {ModelInfo} route
 */
function targetOf(ctx, { provider, id }) {
  const { baseURL = '', streamIdleTimeoutMs = 0 } = routeSettings(ctx, provider) ?? {}
  const url = URL.parse(baseURL)
  const local = url !== null && !isPublic(url.hostname, [])
  const isSlow = local || streamIdleTimeoutMs >= SLOW_SECONDS * 1000
  const { timeout } = readChoices(ctx)
  const defaultSeconds = isSlow ? SLOW_SECONDS : USUAL_SECONDS
  const seconds = timeout > 0 ? Math.min(timeout, MAX_SECONDS) : defaultSeconds
  return { target: { provider, model: id, ...(url && { address: url.origin, local }) }, seconds }
}

/**
 * Back-off from the route's retryPolicy. Infinity when no retries are left.
 * @param {Context} ctx
 * @param {ModelInfo} route
 * @param {number} retry counted from 1
 */
function retryDelayMs(ctx, route, retry) {
  const { maxRetries = Infinity, initialDelayMs, maxDelayMs } = ctx.llm.providerRetryPolicy(route.provider)
  if (retry > maxRetries) return Infinity
  return Math.min(initialDelayMs * 2 ** (retry - 1), maxDelayMs) * (1 - JITTER * Math.random())
}
