// Makes the images of a request: cut, flattened, scaled and stored so that DSH sends exactly these bytes.

import { attached } from '../host/conversation.js'
import { Failure, messageOf } from '../host/failure.js'
import { backgroundFor, openPart } from './background.js'
import { routeBudget, SMALL_REQUEST } from './budget.js'
import { bestCopy } from './decode.js'
import { encode } from './encode.js'
import { layout, MAX_TILES, wantedSize, wholePart } from './geometry.js'
import { withoutMetadata } from './metadata.js'
import { hostSharp, withPixels } from './sharp.js'

export const MAX_IMAGES = 20
export const MIN_SIDE = 32 // Ollama's qwen3-vl has failed on less

/** @param {Context} ctx @param {{ref: ImageRef, route: ModelInfo, signal?: AbortSignal}} wanted */
export async function fitAttached(ctx, { ref, route, signal }) {
  return fit(ctx, [wholePart(await bestCopy(ctx, attached(ref)))], route, signal)
}

/**
 * Makes the stored tiles of each part. DSH does not know a server's own limits, so `smaller` can make a second set.
 * @param {Context} ctx
 * @param {Part[]} parts
 * @param {ModelInfo} route
 * @param {AbortSignal} [signal]
 * @returns {Promise<Fitted>}
 */
export async function fit(ctx, parts, route, signal) {
  const budget = routeBudget(ctx, route)
  const fitted = await storeParts(ctx, { parts, layouts: layoutsFor(parts, budget), budget }, signal)
  const sent = fitted.images.flat()
  const bytes = sent.reduce((sum, ref) => sum + ref.bytes, 0)
  const pixels = sent.reduce((sum, ref) => sum + ref.width * ref.height, 0)
  if (sent.length === parts.length && bytes <= SMALL_REQUEST.bytes && pixels <= SMALL_REQUEST.pixels) return fitted

  async function smaller() {
    /** @type {Budget['fits']} */
    const fits = (size) => budget.fits(size) && size.width * size.height * parts.length <= SMALL_REQUEST.pixels
    const layouts = parts.map((part) => layout(wantedSize(part), fits, 1))
    const small = { ...budget, requestBytes: Math.min(budget.requestBytes, SMALL_REQUEST.bytes) }
    const { images, notes } = await storeParts(ctx, { parts, layouts, budget: small }, signal)
    return { images, notes: /** @type {Note[]} */ ([{ code: 'SENT_SMALLER' }, ...notes]) }
  }
  return { ...fitted, smaller }
}

/** @param {Context} ctx @param {{parts: Part[], layouts: Layout[], budget: Budget}} plan @param {AbortSignal} [signal] */
async function storeParts(ctx, { parts, layouts, budget }, signal) {
  const maxBytes = Math.min(budget.imageBytes, budget.requestBytes / layouts.flatMap(({ tiles }) => tiles).length)
  const images = /** @type {ImageRef[][]} */ ([])
  const notes = /** @type {Note[]} */ ([])
  for (const [index, part] of parts.entries()) {
    await withPixels(ctx, part.source, signal, async () => {
      const background = await backgroundFor([part])
      images.push(await storeTiles(ctx, part, layouts[index], { background: background.colour, maxBytes }))
      notes.push(...part.source.notes, ...background.notes, ...notesOn(part, layouts[index]))
    })
  }
  return { images, notes }
}

/**
 * Lays out each part. Long images get fewer tiles each when they share a request.
 * @param {Part[]} parts
 * @param {Budget} budget
 */
function layoutsFor(parts, { fits }) {
  const wanted = parts.map((part) => wantedSize(part))
  for (let maxTiles = MAX_TILES; maxTiles > 0; maxTiles--) {
    const layouts = wanted.map((size) => layout(size, fits, maxTiles))
    if (layouts.flatMap(({ tiles }) => tiles).length <= MAX_IMAGES) return layouts
  }
  throw new Failure('TOO_MANY_IMAGES', { limit: MAX_IMAGES })
}

/**
 * Saves a part's tiles in DSH's store, the only way into a request. The refs are new, and so carry no file name.
 * @param {Context} ctx
 * @param {Part} part
 * @param {Layout} layout
 * @param {{background: string, maxBytes: number, minSide?: number}} options
 */
export async function storeTiles(ctx, part, { size, tiles }, { background, maxBytes, minSide = MIN_SIDE }) {
  const { source } = part
  // A plain PNG that fits is sent as it is, which saves decoding and encoding it.
  const isUnchanged = !part.zoomed && tiles.length === 1 && size.width === source.width && size.height === source.height
  const isSendable = source.format === 'png' && source.isPlain && !source.hasAlpha && source.notes.length === 0
  if (isUnchanged && isSendable && source.bytes.length <= maxBytes && Math.min(size.width, size.height) >= minSide)
    return [await save(ctx, { data: await withoutMetadata(ctx, source.bytes), mediaType: 'image/png' })]

  const scaled = openPart(part).flatten({ background }).resize(size.width, size.height, { fit: 'fill' })
  const { data, info } = await scaled.raw({ depth: 'uchar' }).toBuffer({ resolveWithObject: true })
  const raw = { ...size, channels: info.channels }
  const refs = []
  for (const tile of tiles) {
    const padding = { right: Math.max(0, minSide - tile.width), bottom: Math.max(0, minSide - tile.height), background }
    const image = hostSharp(ctx)(data, { raw }).extract(tile).extend(padding)
    refs.push(await save(ctx, await encode(image, source, maxBytes)))
  }
  return refs
}

/**
 * DSH's refusal of a damaged image is passed on, for `withPixels` to report. Any other is the disk's fault.
 * @param {Context} ctx
 * @param {Encoded} image
 */
function save(ctx, image) {
  return ctx.attachments.saveImage(image).catch((error) => {
    throw error.code === 'INVALID_IMAGE' ? error : new Failure('NOT_STORED', { detail: messageOf(error) })
  })
}

/** @param {Part} part @param {Layout} layout @returns {Generator<Note>} */
function* notesOn({ source: { label, nominal }, box: [, , width, height], zoomed }, { size: to, tiles }) {
  const from = { width, height }
  if (to.width < width || to.height < height)
    yield { code: 'SCALED', label, zoomed: Boolean(zoomed), from, to, nominal }
  if (to.width > width) yield { code: 'ENLARGED', label, from, to }
  if (tiles.length > 1) yield { code: 'TILED', label, count: tiles.length, vertical: height > width }
  if (Math.min(to.width, to.height) < MIN_SIDE) yield { code: 'PADDED', label, side: MIN_SIDE }
}
