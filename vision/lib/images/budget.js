// The largest image that DSH passes on untouched. Its store and each route's adapter scale or recompress any other.

import { routeSettings } from '../host/route.js'

export const MAX_SIDE = 2000 // some providers refuse more, once a request holds many images
const MAX_REQUEST_BASE64 = 20 * 1024 * 1024 // past it, DSH silently drops a request's first images
const BYTES_PER_BASE64 = 2 / 3 // three quarters, less a margin
/** The defaults of DeepSeek's adapter in DSH 0.1.1 to 0.1.5, which cannot be asked for them. */
export const DEEPSEEK_LIMITS = { pixels: 640_000, lowPixels: 512 * 512, bytes: 1024 * 1024 }

/** All the images of a second try, together. In base64 and with the prompt, they pass a gateway's limit of 1 MB. */
export const SMALL_REQUEST = { pixels: 1_500_000, bytes: 640_000 }

/** @param {(number | undefined)[]} limits */
const lowest = (...limits) => Math.min(...limits.map((limit) => limit ?? Infinity))

/**
 * Whether DSH's store scales a large image down. Early stores keep an image as it comes, or refuse it.
 * @param {Context} ctx
 */
export const storeScales = (ctx) => typeof ctx.attachments.readImageRequest === 'function'

/** @param {Context} ctx @param {ImageLimits} [further] @returns {Budget} */
export function storeBudget(ctx, further = {}) {
  const { imageLimits: limits, normalizationPolicy: policy = {} } = ctx.attachments
  const side = lowest(MAX_SIDE, limits.maxImageDimension, policy.maxDimension)
  const pixels = lowest(further.pixels, limits.maxImagePixels, policy.maxPixels)
  return {
    fits: ({ width, height }) => Math.max(width, height) <= side && width * height <= pixels,
    imageBytes: lowest(further.bytes, limits.maxImageBytes, policy.maxBytes),
    requestBytes: Infinity,
  }
}

/** @param {Context} ctx @param {ModelInfo} route @returns {Budget} */
export function routeBudget(ctx, { provider, id }) {
  const { llm } = ctx
  const settings = routeSettings(ctx, provider) ?? {}
  // Only later releases can be asked what an adapter would do to an image. Before them, its settings say.
  const configured = storeScales(ctx) && !llm.imageRequestTarget ? configuredLimits(settings, id) : {}
  const store = storeBudget(ctx, configured)
  /** @param {Size} size @returns {ImageTarget} */
  const target = ({ width, height }) =>
    llm.imageRequestTarget?.(provider, id, { width, height, bytes: store.imageBytes }) ?? { width, height }
  const { maxBytes, maxImageBytes, imageTargetBytes } = target({ width: 1, height: 1 })
  const base64 = lowest(MAX_REQUEST_BASE64, settings.maxRequestImageBytes, settings.maxInlineRequestImageBytes)
  return {
    fits: (size) => store.fits(size) && target(size).width >= size.width && target(size).height >= size.height,
    imageBytes: lowest(store.imageBytes, maxBytes, maxImageBytes, imageTargetBytes),
    requestBytes: base64 * BYTES_PER_BASE64,
  }
}

/** @param {RouteSettings} settings @param {string} id @returns {ImageLimits} */
function configuredLimits(settings, id) {
  const isDeepSeekAdapter = 'maxRequestFilesBytes' in settings
  if (!isDeepSeekAdapter) return { pixels: settings.requestImagePixelBudget, bytes: settings.requestImageMaxBytes }
  const model = settings.models?.find((each) => each.id === id)
  const { imagePixelBudget = DEEPSEEK_LIMITS.pixels, imageMaxBytes = DEEPSEEK_LIMITS.bytes } = model ?? {}
  return { pixels: imagePixelBudget === 'low' ? DEEPSEEK_LIMITS.lowPixels : imagePixelBudget, bytes: imageMaxBytes }
}
