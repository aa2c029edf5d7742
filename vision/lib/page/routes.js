// What the page's picker asks for. Of a provider, only ids, names and whether it has its key go to the page.

import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { choicesFile } from '../host/choices.js'
import { Failure } from '../host/failure.js'
import { replaceFile } from '../host/files.js'
import { imageModels, modelInfo, takesImages } from '../host/models.js'
import { chosenRoute, routeKey, routeProblem } from '../host/route.js'

const FORMAT = 1

/** @param {Context} ctx @returns {Promise<ChosenRoute>} */
export async function routeInUse(ctx) {
  const { provider, model } = await chosenRoute(ctx)
  const info = await modelInfo(ctx, { provider, model }).catch(() => undefined)
  return {
    provider,
    model,
    providerName: ctx.llm.listProviders().find(({ id }) => id === provider)?.name || provider,
    name: info?.name || model,
    problem: provider ? await routeProblem(ctx, { provider, model }) : 'NOT_CHOSEN',
  }
}

/** Every provider, with its models that take images. @param {Context} ctx @returns {Promise<ImageRoutes>} */
export async function imageRoutes(ctx) {
  const providers = ctx.llm.listProviders().map(async ({ id, name }) => {
    const [models, key] = await Promise.all([imageModels(ctx, id), routeKey(ctx, id)])
    return {
      id,
      name: name || id,
      lacksKey: key !== undefined && !key.value,
      models: models.map((model) => ({ id: model.id, name: model.name || model.id })),
    }
  })
  // The release that moved settings into the profile's patch also gave its Models page a box for image input.
  const file = ctx.get('settings')?.documentPath
  const markInFile = file && basename(file) !== 'cordis.patch.yml' ? file : undefined
  return { providers: await Promise.all(providers), markInFile }
}

/** @param {Context} ctx @param {{provider?: unknown, model?: unknown}} route */
export async function pick(ctx, { provider, model }) {
  const isRoute = typeof provider === 'string' && typeof model === 'string'
  if (!isRoute || !(await modelInfo(ctx, { provider, model }).then(takesImages, () => false)))
    throw new Failure('NOT_OFFERED', 'DSH has no such model that declares image input.')

  // Nothing is awaited between reading and writing, so two picks cannot interleave.
  const file = choicesFile(ctx)
  const choices = { ...storedChoices(file), provider, model, named: true }
  try {
    replaceFile(file, `${JSON.stringify(choices, null, 2)}\n`)
  } catch {
    throw new Failure('CHOICES_NOT_SAVED', `${file} cannot be written.`)
  }
  return routeInUse(ctx)
}

/** Unlike readChoices, it adds no defaults and does not forgive damage. @param {string} file @returns {object} */
function storedChoices(file) {
  try {
    const choices = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)))
    if (choices.format === FORMAT) return choices
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT') return { format: FORMAT }
  }
  throw new Failure('CHOICES_UNREADABLE', 'The choices file is damaged, or was written by a newer dsh-patcher.')
}
