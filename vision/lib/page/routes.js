// Answers the page's picker. Of a provider, only ids, names and whether it has a credential go to the page.

import { basename } from 'node:path'
import { getsImages } from '../consent/recipients.js'
import { choicesFile, commandFor, hasCommand, readChoices, saveRoute } from '../host/choices.js'
import { fingerprint, IN_DOUBT, lastFailure } from '../host/last-look.js'
import { imageModels, modelInfo, takesImages } from '../host/models.js'
import { chosenRoute, credentialProblem, routeProblem } from '../host/route.js'
import { testLook } from '../model/test-look.js'

/**
 * Where a conversation's images go, and what would stop them.
 * @param {Context} ctx
 * @param {Route | undefined} chat
 * @param {CheckPaste} checkPaste
 * @returns {Promise<PickerStatus>}
 */
export async function pickerStatus(ctx, chat, checkPaste) {
  const route = await chosenRoute(ctx, chat)
  const chatSees = chat && (await getsImages(ctx, chat))
  const failure = await routeFailure(ctx, route)
  return {
    state: stateOf(await fingerprint(ctx, route), failure),
    route: route.provider ? await withNames(ctx, route) : undefined,
    isDefault: !readChoices(ctx).provider,
    seeingChat: chatSees ? await withNames(ctx, chat) : undefined,
    problems: await problemsWith(ctx, failure, checkPaste),
  }
}

/**
 * Names all that a message in the picker depends on: the route with its settings and key, and what is wrong with it.
 * @param {string} setUp the route's fingerprint
 * @param {PageFailure | undefined} failure
 */
function stateOf(setUp, failure) {
  return `${setUp} ${failure?.code ?? 'OK'}`
}

/** @param {Context} ctx @param {Route} route @returns {Promise<PageFailure | undefined>} */
async function routeFailure(ctx, route) {
  const problem = await routeProblem(ctx, route)
  const code = problem ?? (await lastFailure(ctx, route))
  return code && code !== IN_DOUBT ? { code, ofLastLook: !problem } : undefined
}

/**
 * @param {Context} ctx
 * @param {PageFailure | undefined} failure the route's
 * @param {CheckPaste} checkPaste
 * @returns {Promise<PageFailure[]>}
 */
async function problemsWith(ctx, failure, checkPaste) {
  const file = { detail: choicesFile(ctx) }
  if (readChoices(ctx).damaged) return [{ code: 'CHOICES_DAMAGED', values: file }]

  const problems = []
  const { on, admitted } = await checkPaste(false)
  if (!admitted && hasCommand(ctx)) {
    const command = commandFor(ctx, 'install', ...(on ? ['--restart'] : []))
    problems.push({ code: 'PASTE_NEEDS_INSTALL', values: { detail: command.replaceAll('`', '') } })
  } else if (!admitted) problems.push(on ? { code: 'PASTE_REFUSED' } : { code: 'PASTE_OFF', values: file })
  return failure ? [...problems, failure] : problems
}

/** @param {Context} ctx @param {Route} route @returns {Promise<NamedRoute>} */
async function withNames(ctx, { provider, model }) {
  const info = await modelInfo(ctx, { provider, model }).catch(() => undefined)
  const providerName = ctx.llm.listProviders().find(({ id }) => id === provider)?.name || provider
  return { provider, model, providerName, name: info?.name || model || providerName }
}

/** @param {Context} ctx @returns {Promise<ImageRoutes>} */
export async function imageRoutes(ctx) {
  const providers = ctx.llm.listProviders().map(async ({ id, name }) => {
    const models = (await imageModels(ctx, id)).map((model) => ({ id: model.id, name: model.name || model.id }))
    return { id, name: name || id, problem: await credentialProblem(ctx, id), models }
  })
  // The release that moved settings into the profile's patch also gave its Models page a box for image input.
  const file = ctx.get('settings')?.documentPath
  const markInFile = file && basename(file) !== 'cordis.patch.yml' ? file : undefined
  return { providers: await Promise.all(providers), markInFile }
}

/**
 * Its result is about the route as it was set up when the test began.
 * @param {Context} ctx
 * @param {Route | undefined} chat
 * @param {AbortSignal} [signal]
 * @returns {Promise<PageMethods['test']>}
 */
export async function test(ctx, chat, signal) {
  const route = await chosenRoute(ctx, chat)
  const setUp = await fingerprint(ctx, route)
  const look = await testLook(ctx, { chat, signal })
  const failure = await routeFailure(ctx, route)
  // The picker's own account of a broken route is more exact than that of a look.
  const isBroken = look.failure && failure && !failure.ofLastLook
  return { ...look, failure: isBroken ? failure : look.failure, about: stateOf(setUp, failure) }
}

/** @param {Context} ctx @param {Route | undefined} chat @param {PagePayload} picked @returns {Promise<PageMethods['pick']>} */
export async function pick(ctx, chat, picked) {
  const failure = await save(ctx, picked)
  if (!failure) return {}
  const route = await chosenRoute(ctx, chat)
  return { failure, about: stateOf(await fingerprint(ctx, route), await routeFailure(ctx, route)) }
}

/** @param {Context} ctx @param {PagePayload} picked @returns {Promise<PageFailure | undefined>} why it was not saved */
async function save(ctx, { provider, model }) {
  const isOffered =
    typeof provider === 'string' &&
    typeof model === 'string' &&
    (await modelInfo(ctx, { provider, model }).then(takesImages, () => false))
  if (!isOffered) return { code: 'NOT_OFFERED', values: { wanted: `${provider}/${model}` } }
  const code = saveRoute(ctx, { provider, model })
  return code && { code, values: { detail: choicesFile(ctx) } }
}
