// Makes the images of a request: cut, flattened, scaled and stored so that DSH sends exactly these bytes.

import { Failure } from '../host/failure.js'
import { routeBudget, storeBudget } from './budget.js'
import { bestCopy, hostSharp, withPixels } from './decode.js'
import { encode } from './encode.js'
import { enlargement, layout, MAX_TILES, sizeText, whole } from './geometry.js'
import { groundFor, openPart } from './background.js'
import { attached } from '../host/conversation.js'

export const MAX_IMAGES = 20
const MIN_SIDE = 16 // providers refuse less

export function tooManyImages() {
  return new Failure('TOO_MANY_IMAGES', `One call takes at most ${MAX_IMAGES} images. Split it into several.`)
}

/** One of the conversation's own images, as tiles for a request. @param {Context} ctx @param {{ref: ImageRef, route: ModelInfo, signal?: AbortSignal}} wanted */
export async function fitAttached(ctx, { ref, route, signal }) {
  const source = await bestCopy(ctx, attached(ref))
  return (await fit(ctx, [{ source, box: whole(source) }], { route, signal })).images
}

/**
 * For each part its stored tiles, and notes on what was done to them.
 * @param {Context} ctx
 * @param {Part[]} parts
 * @param {{route: ModelInfo, signal?: AbortSignal, ground?: Ground}} options without a ground, each part gets its own
 */
export async function fit(ctx, parts, { route, signal, ground }) {
  const budget = routeBudget(ctx, route)
  const layouts = layOut(parts, budget)
  const maxBytes = Math.min(budget.imageBytes, budget.requestBytes / layouts.flatMap(({ tiles }) => tiles).length)
  const images = []
  const notes = []
  for (const [index, part] of parts.entries()) {
    const prepare = async () => {
      const behind = ground ?? (await groundFor([part]))
      return { behind, refs: await store(ctx, part, layouts[index], { ground: behind, maxBytes, minSide: MIN_SIDE }) }
    }
    const { behind, refs } = await withPixels(ctx, [part.source], signal, prepare)
    images.push(refs)
    notes.push(...part.source.notes, ...behind.notes, ...notesOn(part, layouts[index]))
  }
  return { images, notes }
}

/** One stored copy of the whole image, for the page. @param {Context} ctx @param {Source} source @param {Ground} ground */
export function preview(ctx, source, ground) {
  const { fits, imageBytes } = storeBudget(ctx)
  const part = { source, box: whole(source) }
  return store(ctx, part, layout(source, fits, 1), { ground, maxBytes: imageBytes, minSide: 1 })
}

/** Long images get fewer tiles each when they share a request. @param {Part[]} parts @param {Budget} budget */
function layOut(parts, { fits }) {
  const wanted = parts.map(({ box: [, , width, height], zoomed }) => {
    const factor = zoomed ? enlargement({ width, height }) : 1
    return { width: width * factor, height: height * factor }
  })
  for (let maxTiles = MAX_TILES; maxTiles > 0; maxTiles--) {
    const layouts = wanted.map((size) => layout(size, fits, maxTiles))
    if (layouts.flatMap(({ tiles }) => tiles).length <= MAX_IMAGES) return layouts
  }
  throw tooManyImages()
}

/**
 * The refs are new even for a pasted image, and so carry no file name.
 * @param {Context} ctx
 * @param {Part} part
 * @param {Layout} layout
 * @param {{ground: Ground, maxBytes: number, minSide: number}} options
 */
async function store(ctx, part, { size, tiles }, { ground, maxBytes, minSide }) {
  const { source } = part
  const isUntouched = !part.zoomed && tiles.length === 1 && sizeText(size) === sizeText(source)
  const isWithinLimits = source.bytes.length <= maxBytes && Math.min(size.width, size.height) >= minSide
  if (source.isPlainPng && isUntouched && isWithinLimits)
    return [await save(ctx, { data: source.bytes, mediaType: 'image/png' })]

  const background = ground.colour
  const { data, info } = await openPart(part)
    .flatten({ background })
    .resize({ ...size, fit: 'fill' })
    .raw({ depth: 'uchar' })
    .toBuffer({ resolveWithObject: true })
  const raw = { width: info.width, height: info.height, channels: info.channels }
  const refs = []
  for (const tile of tiles) {
    const padding = { right: Math.max(0, minSide - tile.width), bottom: Math.max(0, minSide - tile.height), background }
    const image = hostSharp(ctx)(data, { raw }).extract(tile).extend(padding)
    refs.push(await save(ctx, await encode(image, source, maxBytes)))
  }
  return refs
}

/** The store is the only way into a model request. @param {Context} ctx @param {Encoded} image */
function save(ctx, image) {
  return ctx.attachments.saveImage(image).catch((error) => {
    if (error.code === 'INVALID_IMAGE') throw error
    throw new Failure('NOT_STORED', `DSH could not store the image (${error.message}). Ask the user to check the disk.`)
  })
}

/** @param {Part} part @param {Layout} layout */
function notesOn({ source, box: [, , width, height], zoomed }, { size, tiles }) {
  const scaled = size.width < width || size.height < height
  const steps = []
  if (scaled) steps.push(`scaled to ${sizeText(size)}`)
  if (size.width > width) steps.push(`enlarged to ${sizeText(size)}`)
  if (tiles.length > 1)
    steps.push(`cut into ${tiles.length} overlapping tiles, ${height > width ? 'top to bottom' : 'left to right'}`)
  if (Math.min(size.width, size.height) < MIN_SIDE) steps.push(`padded to at least ${MIN_SIDE} px a side`)
  if (steps.length === 0) return []

  const subject = zoomed ? `The region of ${source.label}` : source.label
  const note = `${subject} (${sizeText({ width, height })}) was ${steps.join(' and ')}.`
  const zoom = `To read small detail, zoom: give it as image_path with region=[x, y, w, h], in pixels of ${sizeText(source.named)}.`
  return [scaled ? `${note} ${zoom}` : note]
}
