// Wraps DSH's attachment store, so that large images can be pasted and later zoomed into.

import { behindProxy, wrap } from '../host/wrap.js'
import { MAX_SIDE, storeScales } from '../images/budget.js'
import { decode } from '../images/decode.js'
import { encode } from '../images/encode.js'
import { withoutMetadata } from '../images/metadata.js'
import { cleanOldOriginals, keepOriginal } from '../images/originals.js'
import { withPixels } from '../images/sharp.js'

/** The limit that later releases of DSH set for a paste. */
const MAX_PASTE_BYTES = 20 * 1024 * 1024

/** @param {Context} ctx */
export function enableIntake(ctx) {
  const store = behindProxy(ctx.attachments)
  void cleanOldOriginals(ctx)
  if (!storeScales(ctx)) shrinkOnTheWayIn(ctx, store)
  wrap(ctx, store, 'saveImage', async (inner, image) => {
    const ref = await inner(image)
    await keepOriginal(ctx, ref, image.data)
    return ref
  })
  if (!storeScales(ctx)) return // it saves a batch one image at a time
  wrap(ctx, store, 'saveImages', async (inner, images) => {
    const refs = await inner(images)
    for (const [index, ref] of refs.entries()) await keepOriginal(ctx, ref, images[index].data)
    return refs
  })
}

/**
 * Scales a paste and removes its metadata for an early store, which refuses a Retina screenshot and keeps a GPS position.
 * What is stored is within the store's own limits, so no conversation depends on the plugin.
 * @param {Context} ctx
 * @param {Attachments} store
 */
function shrinkOnTheWayIn(ctx, store) {
  const stock = store.imageLimits
  const { maxImageDimension = Infinity, maxImagePixels = Infinity } = stock
  const setByUser = store.ctx.fiber.entry?.options.config ?? {}
  // The page and read_image check this one themselves, before the store sees the image.
  const maxImageBytes = 'maxImageBytes' in setByUser ? stock.maxImageBytes : MAX_PASTE_BYTES
  ctx.effect(() => {
    store.imageLimits = Object.freeze({ ...stock, maxImageBytes })
    return () => void (store.imageLimits = stock)
  })

  /** @param {Encoded} image @returns {Promise<Encoded>} */
  async function shrink(image) {
    if (image.data.length > maxImageBytes) return image
    const source = await decode(ctx, image.data, 'The image')
    const [side, pixels] = [Math.max(source.width, source.height), source.width * source.height]
    // An image over a limit that the user set goes on as it is, for the store to refuse.
    const over = { maxImageDimension: side > maxImageDimension, maxImagePixels: pixels > maxImagePixels }
    if (Object.entries(over).some(([limit, isOver]) => isOver && limit in setByUser)) return image

    const tooLarge = over.maxImageDimension || over.maxImagePixels
    if (!tooLarge && source.isPlain && image.data.length <= stock.maxImageBytes)
      return { ...image, data: await withoutMetadata(ctx, image.data) }
    const limit = tooLarge ? Math.min(MAX_SIDE, maxImageDimension) : side
    const scaled = source.open().resize(limit, limit, { fit: 'inside' })
    const encoded = await withPixels(ctx, source, undefined, () => encode(scaled, source, stock.maxImageBytes))
    return { ...image, ...encoded }
  }

  // An image is validated and then saved, and need be shrunk only once.
  /** @type {WeakMap<object, Promise<Encoded>>} */
  const shrunk = new WeakMap()
  /** @template T @param {(image: Encoded) => Promise<T>} inner @param {Encoded} image */
  async function withShrunk(inner, image) {
    // What we cannot shrink goes on as it is, for the store to refuse in its own words.
    const smaller = shrunk.get(image) ?? shrink(image).catch(() => image)
    shrunk.set(image, smaller)
    return inner(await smaller)
  }
  wrap(ctx, store, 'validateImage', withShrunk)
  wrap(ctx, store, 'saveImage', withShrunk)
}
