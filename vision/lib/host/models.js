// What DSH's model service really knows, whatever this or another plugin has wrapped around it.

import { behindProxy } from './wrap.js'

/** @param {Context} ctx @param {Route} route @returns {Promise<ModelInfo>} */
export function modelInfo(ctx, { provider, model }) {
  const service = behindProxy(ctx.llm)
  return Object.getPrototypeOf(service).resolveModelInfo.call(service, provider, model)
}

/** @param {ModelInfo} info */
export function takesImages(info) {
  return info.inputModalities?.includes('image') === true
}

/**
 * A model that declares nothing is not text-only: DSH sends it the image.
 * @param {ModelInfo} info
 */
export function isTextOnly(info) {
  return info.inputModalities?.includes('image') === false
}

/**
 * A provider's models that declare image input. None if it cannot list them.
 * @param {Context} ctx
 * @param {string} provider
 */
export async function imageModels(ctx, provider) {
  return (await ctx.llm.listModels(provider).catch(() => [])).filter(takesImages)
}

/**
 * The providers that have an image model with this id.
 * @param {Context} ctx
 * @param {string} model
 */
export async function providersOf(ctx, model) {
  const providers = []
  for (const { id } of ctx.llm.listProviders()) {
    if ((await imageModels(ctx, id)).some((each) => each.id === model)) providers.push(id)
  }
  return providers
}
