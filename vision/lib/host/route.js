// Which vision route is in force, and what DSH itself says of it: whether it is there, takes images and has its key.

import { readChoices } from './choices.js'
import { imageModels, modelInfo, takesImages } from './models.js'
import { behindProxy } from './wrap.js'

const DEEPSEEK = 'deepseek-official'
const DEEPSEEK_ACCOUNT = 'deepseek-account'
const DEEPSEEK_PROVIDERS = [DEEPSEEK, DEEPSEEK_ACCOUNT]
const INSTALLS_ROW = 'dsh-patcher-vision'
/** The headers that pi-ai, DSH's client for other providers, accepts in place of a key. */
const CREDENTIAL_HEADER = /^(authorization|cf-aig-authorization|x-api-key)$/i

/**
 * The vision route for a conversation. A model that the user named is never replaced. Otherwise the stored model
 * serves while its provider lists it, and the provider's first image model after that.
 * @param {Context} ctx
 * @param {{provider: string}} [chat] the conversation's own route
 * @returns {Promise<Route>}
 */
export async function chosenRoute(ctx, chat) {
  const choices = readChoices(ctx)
  if (choices.named && choices.model) return { provider: choices.provider, model: choices.model }
  const providers = candidates(ctx, choices, chat?.provider ?? '')
  for (const provider of providers) {
    const ids = (await imageModels(ctx, provider)).map(({ id }) => id)
    if (ids.length > 0) return { provider, model: ids.includes(choices.model) ? choices.model : ids[0] }
  }
  return { provider: providers[0] ?? '', model: choices.model }
}

/**
 * The providers that may serve, best first. DeepSeek is one company, whether it is reached by key or by account.
 * @param {Context} ctx
 * @param {Choices} choices
 * @param {string} chatProvider
 */
function candidates(ctx, choices, chatProvider) {
  const { provider } = choices
  const chatsOwn = DEEPSEEK_PROVIDERS.includes(chatProvider) ? [chatProvider] : []
  if (provider === DEEPSEEK) return [...new Set([...chatsOwn, ...DEEPSEEK_PROVIDERS])]
  if (provider) return [provider]
  return choiceIsLost(ctx, choices) ? [] : chatsOwn
}

/**
 * `install` always stores a choice. If that is unreadable or gone, it may have been a local model.
 * @param {Context} ctx
 * @param {Choices} choices
 */
export function choiceIsLost(ctx, { provider, damaged }) {
  return !provider && (damaged || ctx.fiber?.entry?.options.id === INSTALLS_ROW)
}

/**
 * Whether a provider that names no address uses a company's: DeepSeek's, or one from the catalog of pi-ai.
 * @param {Context} ctx
 * @param {string} provider
 */
export function hasHostedDefault(ctx, provider) {
  if (DEEPSEEK_PROVIDERS.includes(provider)) return true
  return directoryEntry(ctx, provider)?.declared === false && routeSettings(ctx, provider) !== undefined
}

/**
 * The route that a new conversation chats on.
 * @param {Context} ctx
 */
export function defaultChat(ctx) {
  return /** @type {Route | undefined} */ (ctx.get('agentDefaultModel')?.currentSelection?.())
}

/** @param {Context} ctx @param {Route} route @returns {Promise<RouteProblem | undefined>} */
export async function routeProblem(ctx, route) {
  if (!route.provider) return readChoices(ctx).damaged ? 'CHOICES_DAMAGED' : 'NOT_CHOSEN'
  if (!ctx.llm.listProviders().some(({ id }) => id === route.provider)) return 'NO_PROVIDER'
  // A provider lists no models while it has no credential, so that is the first cause to rule out.
  if (!route.model) return (await credentialProblem(ctx, route.provider)) ?? 'NO_MODEL'
  const info = await modelInfo(ctx, route).catch(() => undefined)
  if (!info) return 'NO_MODEL'
  return takesImages(info) ? credentialProblem(ctx, route.provider) : 'NO_IMAGE_INPUT'
}

/** @param {Context} ctx @param {string} provider @returns {Promise<'NO_KEY' | 'SIGNED_OUT' | undefined>} */
export async function credentialProblem(ctx, provider) {
  if (provider === DEEPSEEK_ACCOUNT) {
    return (await ctx.llm.listModels(provider).catch(() => [])).length > 0 ? undefined : 'SIGNED_OUT'
  }
  const key = await routeKey(ctx, provider)
  return (key ? key.value : await worksWithoutKey(ctx, provider)) ? undefined : 'NO_KEY'
}

/**
 * For a route that names no key. A custom route needs a credential header. For a provider of its catalog, pi-ai
 * is asked, since it also finds logins and variables of its own. Any other adapter is trusted to need none.
 * @param {Context} ctx
 * @param {string} provider
 */
async function worksWithoutKey(ctx, provider) {
  if (directoryEntry(ctx, provider)?.declared) {
    return Object.keys(routeSettings(ctx, provider)?.headers ?? {}).some((name) => CREDENTIAL_HEADER.test(name))
  }
  const adapter = /** @type {PiAiAdapter | undefined} */ (behindProxy(ctx.llm).adapters?.get(provider)?.adapter)
  const piAi = adapter?.current?.().models
  return piAi?.checkAuth ? piAi.checkAuth(provider).then(Boolean, () => true) : true
}

/**
 * Undefined for a route that names no key.
 * @param {Context} ctx
 * @param {string} provider
 * @returns {Promise<Key | undefined>}
 */
export async function routeKey(ctx, provider) {
  const variable = routeSettings(ctx, provider)?.apiKeyEnv
  if (typeof variable !== 'string') return undefined
  const credentials = ctx.get('credentials')
  const found = credentials ? await credentials.resolve(variable) : { value: process.env[variable], source: 'env' }
  return found?.value ? { variable, source: found.source, value: found.value } : { variable }
}

/**
 * A provider's settings in force, found as DSH's Models page finds them. They may hold secrets.
 * @param {Context} ctx
 * @param {string} provider
 * @returns {RouteSettings | undefined}
 */
export function routeSettings(ctx, provider) {
  const entry = directoryEntry(ctx, provider)
  const sections = (entry && ctx.get('settings')?.describe()) ?? []
  const section = sections.find(({ ns }) => ns === entry?.settingsNs)
  return entry?.settingsPath.reduce((value, key) => value && Reflect.get(value, key), section?.value)
}

/** @param {Context} ctx @param {string} provider */
function directoryEntry(ctx, provider) {
  return ctx.llm.listConfigurableProviders?.().find((each) => each.provider === provider)
}
