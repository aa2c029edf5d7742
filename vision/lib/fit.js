// Makes a picture fit DSH's attachment store, which is the only way into a model request, and keeps it readable.

import { createRequire } from 'node:module'
import { Failure } from './failure.js'

const MAX_SIDE = 2000
const MAX_PIXELS = 100_000_000
const MAX_TILES = 12
const TILE_OVERLAP = 100 // so that a line of text is whole in at least one tile
const SMALLEST_READABLE_SCALE = 0.6
const WIDEST_UNCUT_RATIO = 2
const STORED_AS_THEY_ARE = ['png', 'jpeg', 'webp', 'gif']
const CONVERTED = ['tiff', 'heif']

/** @typedef {{refs: ImageRef[], note?: string}} Fitted */

/** @param {Context} ctx */
function maxSide(ctx) {
  return Math.min(MAX_SIDE, ctx.attachments.imageLimits.maxImageDimension ?? MAX_SIDE)
}

/** Decides by the bytes that this is an image, before any of it goes anywhere. @param {Context} ctx @param {Picture} picture */
async function open(ctx, { data, ref, label }) {
  const bytes = data ?? (await ctx.attachments.readImage(/** @type {ImageRef} */ (ref))).data
  const sharp = createRequire(ctx.baseUrl)('sharp')
  const { format, width, height, orientation } = await sharp(bytes, { limitInputPixels: false })
    .metadata()
    .catch(() => ({}))
  if (![...STORED_AS_THEY_ARE, ...CONVERTED].includes(format)) {
    throw new Failure(
      'NOT_AN_IMAGE',
      `${label} is not a PNG, JPEG, WebP, GIF, TIFF or AVIF image, so it was not sent. Convert it first.`,
    )
  }
  if (width * height > MAX_PIXELS)
    throw new Failure('TOO_LARGE', `${label} has more than 100 million pixels. Crop it first.`)
  const sideways = orientation >= 5
  return { sharp, bytes, format, width: sideways ? height : width, height: sideways ? width : height }
}

/** @param {Context} ctx @param {Picture} picture @returns {Promise<Fitted>} */
export async function fit(ctx, picture) {
  const side = maxSide(ctx)
  if (picture.ref && Math.max(picture.ref.width, picture.ref.height) <= side) return { refs: [picture.ref] }
  const { sharp, bytes, format, width, height } = await open(ctx, picture)
  try {
    if (
      Math.max(width, height) <= side &&
      bytes.length <= ctx.attachments.imageLimits.maxImageBytes &&
      STORED_AS_THEY_ARE.includes(format)
    ) {
      return { refs: [await ctx.attachments.saveImage({ data: bytes, mediaType: `image/${format}` })] }
    }
    const { size, tiles } = layout(width, height, side)
    const { data, info } = await sharp(bytes)
      .rotate()
      .resize({ ...size, fit: 'fill' })
      .raw()
      .toBuffer({ resolveWithObject: true })
    const refs = []
    for (const tile of tiles) refs.push(await save(ctx, sharp(data, { raw: info }).extract(tile)))
    const steps = [
      ...(size.width < width || size.height < height ? [`scaled to ${size.width}x${size.height}`] : []),
      ...(tiles.length > 1
        ? [`cut into ${tiles.length} overlapping tiles, ${height > width ? 'top to bottom' : 'left to right'}`]
        : []),
    ]
    return steps.length > 0
      ? { refs, note: `${picture.label} (${width}x${height}) was ${steps.join(' and ')}.` }
      : { refs }
  } catch (error) {
    throw new Failure(
      'BAD_IMAGE',
      `${picture.label} could not be prepared (${Object(error).message}). It may be damaged: save it again.`,
    )
  }
}

/** Scales where that stays readable, and otherwise cuts along the long side. @param {number} width @param {number} height @param {number} side */
function layout(width, height, side) {
  const [short, long] = [Math.min(width, height), Math.max(width, height)]
  const cut = side / long < SMALLEST_READABLE_SCALE && long / short > WIDEST_UNCUT_RATIO
  const longest = cut ? MAX_TILES * (side - TILE_OVERLAP) : side
  const scale = Math.min(1, side / short, longest / long)
  const size = { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) }
  const span = Math.max(size.width, size.height)
  const count = cut ? Math.ceil((span - TILE_OVERLAP) / (side - TILE_OVERLAP)) : 1
  const length = Math.ceil((span + (count - 1) * TILE_OVERLAP) / count)
  const tiles = Array.from({ length: count }, (_, index) => {
    const at = Math.min(index * (length - TILE_OVERLAP), span - length)
    return height > width ? { ...size, left: 0, top: at, height: length } : { ...size, left: at, top: 0, width: length }
  })
  return { size, tiles }
}

/** PNG keeps small text sharp; a photograph that is too heavy as one becomes a JPEG. @param {Context} ctx @param {any} image */
async function save(ctx, image) {
  const png = await image.clone().png().toBuffer()
  if (png.length <= ctx.attachments.imageLimits.maxImageBytes)
    return ctx.attachments.saveImage({ data: png, mediaType: 'image/png' })
  const data = await image.flatten({ background: '#fff' }).jpeg({ quality: 85 }).toBuffer()
  return ctx.attachments.saveImage({ data, mediaType: 'image/jpeg' })
}
