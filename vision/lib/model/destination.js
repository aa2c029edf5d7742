// Picks the model that a look goes to: the route in force, or another that the chat model asked for.

import { allowRoute } from '../consent/consent.js'
import { Failure } from '../host/failure.js'
import { imageModels, modelInfo, providersOf, takesImages } from '../host/models.js'
import { chosenRoute, routeProblem } from '../host/route.js'

const MAX_OFFERED = 20

/**
 * The model for a tool call. One of another provider needs the user's consent.
 * @param {Context} ctx
 * @param {string | undefined} wanted the call's `model` argument: a model's id, or provider/model
 * @param {Execution} exec
 */
export async function visionRoute(ctx, wanted, exec) {
  exec.signal.throwIfAborted()
  const chat = exec.agent?.session.requestHeader()?.config
  const chosen = await chosenRoute(ctx, chat)
  if (!wanted || !chosen.provider) return usableModel(ctx, chosen)
  const info = await findModel(ctx, chosen.provider, wanted)
  if (info.provider !== chosen.provider) await allowRoute(ctx, exec, info)
  return info
}

/**
 * DSH's description of the chosen route's model. Throws why it cannot be used, if so.
 * @param {Context} ctx
 * @param {Route} route
 */
export async function usableModel(ctx, route) {
  const info = await imageModel(ctx, route)
  if (info) return info
  const problem = await routeProblem(ctx, route)
  if (problem === 'NOT_CHOSEN' || problem === 'CHOICES_DAMAGED') throw new Failure('NO_ROUTE', { cause: problem })
  if (problem === 'NO_KEY') throw new Failure('MISSING_CREDENTIAL', route)
  if (problem === 'SIGNED_OUT') throw new Failure('MISSING_CREDENTIAL', { ...route, cause: problem })
  throw await noSuchModel(ctx, route.provider, `${route.provider}/${route.model}`)
}

/**
 * Reads `wanted` as a model of the chosen provider, then as provider/model, then as a model of any one provider.
 * @param {Context} ctx
 * @param {string} chosenProvider
 * @param {string} wanted
 */
async function findModel(ctx, chosenProvider, wanted) {
  const [provider, ...rest] = wanted.split('/')
  const info =
    (await imageModel(ctx, { provider: chosenProvider, model: wanted })) ??
    (await imageModel(ctx, { provider, model: rest.join('/') }))
  if (info) return info

  // Searched last, since a provider may have to ask its server for its models.
  const providers = await providersOf(ctx, wanted)
  if (providers.length === 0) throw await noSuchModel(ctx, chosenProvider, wanted)
  if (providers.length === 1) return modelInfo(ctx, { provider: providers[0], model: wanted })
  throw new Failure('NO_ROUTE', { cause: 'AMBIGUOUS', wanted, offered: providers.map((each) => `${each}/${wanted}`) })
}

/** @param {Context} ctx @param {Route} route */
async function imageModel(ctx, route) {
  const info = route.model ? await modelInfo(ctx, route).catch(() => undefined) : undefined
  return info && takesImages(info) ? info : undefined
}

/** @param {Context} ctx @param {string} provider @param {string} wanted */
async function noSuchModel(ctx, provider, wanted) {
  const offered = (await imageModels(ctx, provider)).slice(0, MAX_OFFERED).map(({ id }) => `${provider}/${id}`)
  return new Failure('NO_ROUTE', { cause: 'NO_MODEL', wanted, offered })
}
