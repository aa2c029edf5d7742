// Answers the page's picker. Of a provider, only ids, names and whether it has a credential go to the page.

import { basename } from 'node:path'
import { choicesFile, commandFor, hasCommand, readChoices, saveRoute } from '../host/choices.js'
import { lastFailure } from '../host/last-look.js'
import { imageModels, isTextOnly, modelInfo, takesImages } from '../host/models.js'
import { chosenRoute, credentialProblem, defaultChat, routeProblem } from '../host/route.js'

/**
 * Where a conversation's images go, and what would stop them. Settings has no conversation, and so no `chat`.
 * @param {Context} ctx
 * @param {Route | undefined} chat
 * @param {CheckPaste} checkPaste
 * @returns {Promise<PickerStatus>}
 */
export async function pickerStatus(ctx, chat, checkPaste) {
  const route = await chosenRoute(ctx, chat ?? defaultChat(ctx))
  const chatSees = chat && !(await modelInfo(ctx, chat).then(isTextOnly, () => true))
  return {
    route: route.provider ? await withNames(ctx, route) : undefined,
    isDefault: !readChoices(ctx).provider,
    seeingChat: chatSees ? await withNames(ctx, chat) : undefined,
    problems: await problemsWith(ctx, route, checkPaste),
  }
}

/** @param {Context} ctx @param {Route} route @param {CheckPaste} checkPaste @returns {Promise<PageFailure[]>} */
async function problemsWith(ctx, route, checkPaste) {
  const file = { detail: choicesFile(ctx) }
  if (readChoices(ctx).damaged) return [{ code: 'CHOICES_DAMAGED', values: file }]

  const problems = []
  const { on, admitted } = await checkPaste(false)
  if (!admitted && hasCommand(ctx)) {
    const command = commandFor(ctx, 'install', ...(on ? ['--restart'] : []))
    problems.push({ code: 'PASTE_NEEDS_INSTALL', values: { detail: command.replaceAll('`', '') } })
  } else if (!admitted) problems.push(on ? { code: 'PASTE_REFUSED' } : { code: 'PASTE_OFF', values: file })

  const problem = await routeProblem(ctx, route)
  const code = problem ?? (await lastFailure(ctx, route))
  return code ? [...problems, { code, ofLastLook: !problem }] : problems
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

/** @param {Context} ctx @param {PagePayload} payload @returns {Promise<PageMethods['pick']>} */
export async function pick(ctx, { provider, model }) {
  const isOffered =
    typeof provider === 'string' &&
    typeof model === 'string' &&
    (await modelInfo(ctx, { provider, model }).then(takesImages, () => false))
  if (!isOffered) return { refusal: { code: 'NOT_OFFERED' } }
  const code = saveRoute(ctx, { provider, model })
  return { refusal: code && { code, values: { detail: choicesFile(ctx) } } }
}
