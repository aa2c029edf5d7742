// What DSH itself says of a route: whether it is there, takes images and has its key.

import { readChoices } from './choices.js'
import { imageModels, modelInfo, takesImages } from './models.js'

/** When DSH has dropped a model that we chose, another of its provider serves. One that the user named is never swapped. @param {Context} ctx */
export async function chosenRoute(ctx) {
  const { provider, model, named } = readChoices(ctx)
  if (named || (await modelInfo(ctx, { provider, model }).then(takesImages, () => false))) return { provider, model }
  const [other] = await imageModels(ctx, provider)
  return { provider, model: other?.id ?? model }
}

/** A provider's settings in force, found as DSH's Models page finds them. They may hold secrets. @param {Context} ctx @param {string} provider @returns {any} */
export function routeSettings(ctx, provider) {
  const place = ctx.llm.listConfigurableProviders?.().find((each) => each.provider === provider)
  /** @type {{ns: string, value: any}[]} */
  const sections = (place && ctx.get('settings')?.describe()) ?? []
  const section = sections.find(({ ns }) => ns === place?.settingsNs)
  return place?.settingsPath.reduce((value, key) => value?.[key], section?.value)
}

/** Its scheme and host only, since the rest may hold a secret. @param {Context} ctx @param {string} provider */
export function addressOf(ctx, provider) {
  const { baseURL } = routeSettings(ctx, provider) ?? {}
  return baseURL ? (URL.parse(baseURL)?.origin ?? 'null') : undefined
}

/** Nothing for a route that names no key. @param {Context} ctx @param {string} provider @returns {Promise<Key | undefined>} */
export async function routeKey(ctx, provider) {
  const variable = routeSettings(ctx, provider)?.apiKeyEnv
  if (typeof variable !== 'string') return undefined
  const credentials = ctx.get('credentials')
  const found = credentials ? await credentials.resolve(variable) : { value: process.env[variable], source: 'env' }
  return found?.value ? { variable, source: found.source, value: found.value } : { variable }
}

/** Why a look on this route would fail before it reached the provider, if it would. @param {Context} ctx @param {{provider: string, model: string}} route @returns {Promise<RouteProblem | undefined>} */
export async function routeProblem(ctx, route) {
  if (!ctx.llm.listProviders().some(({ id }) => id === route.provider)) return 'NO_PROVIDER'
  const info = await modelInfo(ctx, route).catch(() => undefined)
  if (!info) return 'NO_MODEL'
  if (!takesImages(info)) return 'NO_IMAGE_INPUT'
  const key = await routeKey(ctx, route.provider)
  return key && !key.value ? 'NO_KEY' : undefined
}
