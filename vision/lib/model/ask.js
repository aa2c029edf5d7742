// A look: finds the vision route and asks it, again where that can help. It never tries another route.

import { setTimeout as sleep } from 'node:timers/promises'
import { changeRoute, cutOff, failureFor, glm4vFlashLimits } from './advice.js'
import { commandFor, readChoices } from '../host/choices.js'
import { allowRoute } from '../consent/consent.js'
import { Failure } from '../host/failure.js'
import { faultOf } from './classify.js'
import { imageModels, modelInfo, providersOf, takesImages } from '../host/models.js'
import { request } from './request.js'
import { chosenRoute, routeKey, routeSettings } from '../host/route.js'
import { dependsOnInput, firstTuning, retuned } from './tuning.js'

const MAX_RETUNINGS = 4
const JITTER = 0.2
const LONGEST_SECONDS = 86_400 // far longer would overflow Node's timers

/** What a route last accepted, so that only its first look is refused. @type {Map<string, Tuning>} */
const accepted = new Map()

/** @param {Context} ctx @param {string} [override] a model of the chosen provider, or provider/model @param {Execution} [exec] */
export async function visionRoute(ctx, override, exec) {
  exec?.signal.throwIfAborted()
  const choices = await chosenRoute(ctx)
  if (!choices.provider)
    throw new Failure('NO_ROUTE', `No vision route is chosen. Ask the user to run ${commandFor(ctx, 'install')}.`)
  const routes = [{ provider: choices.provider, model: override ?? choices.model }]
  const [, provider, model] = /^([^/]+)\/(.+)$/.exec(override ?? '') ?? []
  if (provider && model) routes.push({ provider, model })
  /** @param {{provider: string, model: string}} route */
  async function usable(route) {
    const info = await modelInfo(ctx, route).catch(() => undefined)
    if (!info || !takesImages(info)) return undefined
    if (route.provider !== choices.provider) await allowRoute(ctx, exec, info)
    return info
  }
  for (const route of routes) {
    const info = await usable(route)
    if (info) return info
  }

  // Last, since a provider may ask its server for its models.
  const offering = override ? await providersOf(ctx, override) : []
  const elsewhere = override && offering.length === 1 && (await usable({ provider: offering[0], model: override }))
  if (elsewhere) return elsewhere
  if (offering.length > 1) {
    const names = offering.map((each) => `${each}/${override}`).join(' or ')
    throw new Failure('NO_ROUTE', `Several providers have ${override}. Ask the user which is meant: ${names}.`)
  }
  const able = (await imageModels(ctx, choices.provider)).map((info) => info.id)
  const others =
    able.length > 0 ? `Models of ${choices.provider} that do: ${able.slice(0, 20).join(', ')}.` : changeRoute(ctx)
  throw new Failure(
    'NO_ROUTE',
    `DSH has no model ${override ?? `${choices.provider}/${choices.model}`} that declares image input. ${others}`,
  )
}

/**
 * @param {Context} ctx
 * @param {Look} look
 * @param {import('../host/trace.js').Facts} facts
 * @returns {Promise<{answer: string, usage?: Usage}>}
 */
export async function ask(ctx, look, facts) {
  const { route, signal } = look
  const sent = look.images.flat()
  Object.assign(facts, { provider: route.provider, model: route.id })
  Object.assign(facts, { images: sent.length, imageBytes: sent.reduce((sum, ref) => sum + ref.bytes, 0) })
  if (route.id === 'glm-4v-flash' && sent.length > 1) {
    throw new Failure('TOO_MANY_IMAGES', `This call has ${sent.length} images or tiles. ${glm4vFlashLimits(ctx)}`)
  }

  const setting = await settingOf(ctx, route)
  const endsAt = Date.now() + setting.seconds * 1000
  const deadline = AbortSignal.timeout(setting.seconds * 1000)
  const stop = signal ? AbortSignal.any([signal, deadline]) : deadline
  let tuning = accepted.get(setting.identity) ?? firstTuning(route, setting.maxTokens)
  accepted.delete(setting.identity)
  let retunings = 0
  let retries = 0
  let suitsAnyLook = true
  for (;;) {
    facts.requests = 1 + retunings + retries
    const outcome = await request(ctx, look, tuning, stop)
    const { answer, usage } = outcome
    Object.assign(facts, { answerLength: answer.length }, usage)
    if (signal?.aborted) throw new Failure('ABORTED', 'The call was cancelled.')

    // A keyless route's placeholder is an ordinary word, which the provider's message may need.
    const secrets = [setting.key, ...outcome.wire.secrets].filter((each) => !['unused', 'ollama'].includes(each))
    const fault = faultOf(outcome, { bailian: setting.bailian, secrets })
    if (!fault) {
      if (suitsAnyLook) accepted.set(setting.identity, tuning)
      return usage ? { answer, usage } : { answer }
    }
    if (fault.code === 'TRUNCATED') throw cutOff(outcome, tuning, setting)
    if (deadline.aborted) throw failureFor(ctx, { code: 'TIMEOUT' }, setting)

    const next = fault.code === 'REJECTED' ? retuned(route, tuning, fault.words ?? '') : undefined
    if (next && retunings < MAX_RETUNINGS) {
      tuning = next
      suitsAnyLook &&= !dependsOnInput(fault.words ?? '')
      retunings++
      continue
    }
    const pause = fault.passing && !look.once ? pauseBefore(ctx, route, ++retries, fault) : Infinity
    if (Date.now() + pause >= endsAt) throw failureFor(ctx, fault, setting)
    await sleep(pause, undefined, { signal }).catch(() => {
      throw new Failure('ABORTED', 'The call was cancelled.')
    })
  }
}

/** @param {Context} ctx @param {ModelInfo} route */
async function settingOf(ctx, route) {
  const { timeout, max_tokens: maxTokens } = readChoices(ctx)
  const address = String(routeSettings(ctx, route.provider)?.baseURL)
  const ollama = route.provider.startsWith('ollama') || address.includes(':11434')
  const usualSeconds = ollama ? 600 : 120
  return {
    route,
    maxTokens,
    ollama,
    bailian: route.provider.startsWith('bailian') || address.includes('.aliyuncs.com'),
    seconds: timeout > 0 ? Math.min(timeout, LONGEST_SECONDS) : usualSeconds,
    key: (await routeKey(ctx, route.provider))?.value ?? '',
    identity: JSON.stringify([route, address, maxTokens]),
  }
}

/** In milliseconds, by the policy that DSH's own turns follow on this route; endless past its last retry. @param {Context} ctx @param {ModelInfo} route @param {number} retry from 1 @param {Fault} fault */
function pauseBefore(ctx, route, retry, { retryAfterMs = 0 }) {
  const { maxRetries = Infinity, initialDelayMs, maxDelayMs } = ctx.llm.providerRetryPolicy(route.provider)
  if (retry > maxRetries) return Infinity
  const backOff = Math.min(initialDelayMs * 2 ** (retry - 1), maxDelayMs)
  return Math.max(retryAfterMs, backOff * (1 - JITTER * Math.random()))
}
