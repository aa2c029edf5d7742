// The largest image that DSH passes on untouched. Its store and each route's adapter scale or recompress any other.

import { routeSettings } from '../host/route.js'

export const MAX_SIDE = 2000 // some providers refuse more, once a request holds many images
const MAX_REQUEST_BASE64 = 20 * 1024 * 1024 // past it, DSH drops a request's first images without a word
const BYTES_PER_BASE64 = 2 / 3 // three quarters, less room to spare
/** DSH 0.1.1 to 0.1.5 cannot be asked for these. */
const DEEPSEEK = { pixels: 640_000, lowPixels: 512 * 512, bytes: 1024 * 1024 }

/** Early stores keep an image as it comes, or refuse it, and their adapters send it as stored. @param {Context} ctx */
export function storeScales(ctx) {
  return typeof ctx.get('attachments').readImageRequest === 'function'
}

/** @param {Context} ctx @returns {Budget} */
export function storeBudget(ctx) {
  const { imageLimits: limits, normalizationPolicy: policy = {} } = ctx.get('attachments')
  const side = least(MAX_SIDE, limits.maxImageDimension, policy.maxDimension)
  const pixels = least(limits.maxImagePixels, policy.maxPixels)
  return {
    fits: ({ width, height }) => Math.max(width, height) <= side && width * height <= pixels,
    imageBytes: least(limits.maxImageBytes, policy.maxBytes),
    requestBytes: Infinity,
  }
}

/** @param {Context} ctx @param {ModelInfo} route @returns {Budget} */
export function routeBudget(ctx, route) {
  const store = storeBudget(ctx)
  const settings = routeSettings(ctx, route.provider) ?? {}
  const adapter = adapterBudget(ctx, route, settings, store.imageBytes)
  const base64 = least(MAX_REQUEST_BASE64, settings.maxRequestImageBytes, settings.maxInlineRequestImageBytes)
  return {
    fits: (size) => store.fits(size) && adapter.fits(size),
    imageBytes: least(store.imageBytes, adapter.imageBytes),
    requestBytes: base64 * BYTES_PER_BASE64,
  }
}

/**
 * @param {Context} ctx
 * @param {ModelInfo} route
 * @param {any} settings
 * @param {number} bytes the most that the store takes
 * @returns {{fits: Budget['fits'], imageBytes?: number}}
 */
function adapterBudget(ctx, { provider, id }, settings, bytes) {
  const llm = ctx.get('llm')
  if (llm.imageRequestTarget) {
    /** @param {Size} size */
    const target = ({ width, height }) => llm.imageRequestTarget(provider, id, { width, height, bytes })
    return {
      fits: (size) => target(size).width >= size.width && target(size).height >= size.height,
      imageBytes: target({ width: 1, height: 1 }).maxBytes,
    }
  }
  const { pixels = Infinity, imageBytes } = storeScales(ctx) ? configuredBudget(settings, id) : {}
  return { fits: ({ width, height }) => width * height <= pixels, imageBytes }
}

/** @param {any} settings @param {string} id @returns {{pixels?: number, imageBytes?: number}} */
function configuredBudget(settings, id) {
  const isDeepSeeks = 'maxRequestFilesBytes' in settings
  if (!isDeepSeeks) return { pixels: settings.requestImagePixelBudget, imageBytes: settings.requestImageMaxBytes }
  const model = settings.models?.find((/** @type {{id: string}} */ each) => each.id === id) ?? {}
  const { imagePixelBudget = DEEPSEEK.pixels, imageMaxBytes = DEEPSEEK.bytes } = model
  return { pixels: imagePixelBudget === 'low' ? DEEPSEEK.lowPixels : imagePixelBudget, imageBytes: imageMaxBytes }
}

/** @param {(number | undefined)[]} limits */
function least(...limits) {
  return Math.min(...limits.map((limit) => limit ?? Infinity))
}
