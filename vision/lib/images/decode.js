// Decides by the bytes that something is an image, and opens it with the host's sharp.

import { createRequire } from 'node:module'
import { Failure } from '../host/failure.js'
import { ENLARGED_SIDE, enlargement, sizeText } from './geometry.js'
import { readOriginal } from './originals.js'
import { queued } from './queue.js'

const MAX_PIXELS = 100_000_000
const FORMATS = ['png', 'jpeg', 'webp', 'gif', 'tiff', 'heif', 'svg']
const METADATA = ['exif', 'xmp', 'iptc', 'icc', 'comments', 'tifftagPhotoshop']
const PIXEL_CHUNKS = ['IHDR', 'PLTE', 'tRNS', 'IDAT', 'IEND', 'sRGB', 'gAMA', 'cHRM', 'sBIT', 'pHYs']
const PNG_SIGNATURE_BYTES = 8
const CHUNK_FRAME_BYTES = 12
const SVG_DPI = 72
const NOT_DRAWN = {
  'HTML, such as the labels of a Mermaid chart': /<foreignObject\b/,
  'colours given by var() or oklch(), which come out black': /\bvar\(--|\bokl(ch|ab)\(/,
  'linked images, and WebP ones': /<image\b[^<>]*?href=["'](?!data:image\/(png|jpe?g|gif|svg))/,
}

/** @param {Context} ctx @returns {typeof import('sharp')} */
export function hostSharp(ctx) {
  return createRequire(ctx.baseUrl)('sharp')
}

/** With all the detail there is: a pasted image as it came, a small SVG drawn large. @param {Context} ctx @param {Picture} picture @returns {Promise<Source>} */
export async function bestCopy(ctx, { data, ref, label }, { svgSide = ENLARGED_SIDE } = {}) {
  const original = ref && (await readOriginal(ctx, ref))
  // The stored copy still serves if the original is damaged, or past our limit.
  const pasted = original && (await decode(ctx, original, label).catch(() => undefined))
  if (ref && pasted) return { ...pasted, named: { width: ref.width, height: ref.height } }

  const source = await decode(ctx, data ?? (await storedBytes(ctx, /** @type {ImageRef} */ (ref), label)), label)
  if (ref?.originalDimensions) {
    const sizes = `from ${sizeText(ref.originalDimensions)} to ${sizeText(ref)}`
    source.notes.push(`DSH scaled ${label} ${sizes} when it stored it. The file itself would show more.`)
  }
  return source.format === 'svg' ? drawnLarge(ctx, source, enlargement(source, svgSide)) : source
}

/** @param {Context} ctx @param {Source} svg @param {number} factor */
async function drawnLarge(ctx, svg, factor) {
  if (factor === 1) return svg
  // A size in mm or inches grows with the square of the density.
  const isPhysical = (await decode(ctx, svg.bytes, svg.label, 2 * SVG_DPI)).width > 3 * svg.width
  const density = SVG_DPI * (isPhysical ? Math.sqrt(factor) : factor)
  return { ...(await decode(ctx, svg.bytes, svg.label, density)), named: svg.named }
}

/** @param {Context} ctx @param {ImageRef} ref @param {string} label */
async function storedBytes(ctx, ref, label) {
  try {
    return (await ctx.attachments.readImage(ref)).data
  } catch {
    throw new Failure('UNREADABLE', `DSH's stored copy of ${label} is gone or damaged. Ask the user to paste it again.`)
  }
}

/**
 * Reads the header only. An SVG that is opened from memory has no address, and so can load nothing outside itself.
 * @param {Context} ctx
 * @param {Uint8Array} bytes
 * @param {string} label
 * @returns {Promise<Source>}
 */
export async function decode(ctx, bytes, label, density = SVG_DPI) {
  const sharp = hostSharp(ctx)
  const load = () => sharp(bytes, { limitInputPixels: false, failOn: 'error', density })
  const header = await (async () => load().metadata())().catch(() => ({}))
  const { format, orientation = 1, pages = 1, hasAlpha } = header
  if (isHeic(bytes)) {
    const cause = `${label} is a HEIC photo, and DSH's image library has no decoder for those.`
    throw new Failure(
      'NOT_AN_IMAGE',
      `${cause} Convert it to JPEG, on a Mac with \`sips -s format jpeg IN --out OUT\`.`,
    )
  }
  if (!FORMATS.includes(format)) {
    const formats = 'PNG, JPEG, WebP, GIF, TIFF, AVIF or SVG'
    throw new Failure('NOT_AN_IMAGE', `${label} is not a ${formats} image, so it was not sent. Convert it first.`)
  }
  const [width, height] = orientation >= 5 ? [header.height, header.width] : [header.width, header.height]
  if (width * height > MAX_PIXELS)
    throw new Failure('TOO_LARGE', `${label} has more than 100 million pixels. Crop it first.`)

  const chunks = format === 'png' ? pngChunks(bytes) : []
  const notes = []
  if (pages > 1) notes.push(`${label} has ${pages} ${format === 'tiff' ? 'pages' : 'frames'}. Only the first was used.`)
  if (chunks.includes('acTL')) notes.push(`${label} has several frames. Only the first was used.`)
  if (format === 'svg') notes.push(...undrawnParts(bytes, label))
  const hasMetadata = METADATA.some((kind) => header[kind]) || chunks.some((chunk) => !PIXEL_CHUNKS.includes(chunk))
  return {
    label,
    bytes,
    format,
    width,
    height,
    hasAlpha,
    hasMetadata,
    notes,
    named: { width, height },
    isPlainPng: format === 'png' && !hasMetadata && !hasAlpha && header.space === 'srgb' && header.depth === 'uchar',
    open() {
      emptyCache(sharp)
      const upright = load().rotate().toColourspace('srgb')
      // sharp would leave a 16-bit image that has a profile in P3.
      return header.depth === 'ushort' && header.icc ? upright.withIccProfile('srgb', { attach: false }) : upright
    },
  }
}

/** @param {Uint8Array} svg @param {string} label */
function undrawnParts(svg, label) {
  const text = new TextDecoder().decode(svg)
  const parts = Object.entries(NOT_DRAWN).flatMap(([part, sign]) => (sign.test(text) ? [part] : []))
  if (parts.length === 0) return []
  return [`${label} has parts that could not be drawn: ${parts.join('; ')}. A browser's screenshot would show them.`]
}

/** By its brand, since sharp may read the header and fail only on the pixels. @param {Uint8Array} bytes */
function isHeic(bytes) {
  return /^.{4}ftyp(?:.{4}){0,6}he[iv][cxms]/s.test(Buffer.from(bytes.subarray(0, 40)).toString('latin1'))
}

/** The types of a PNG's chunks, and 'rest' if the file does not end where the image does. @param {Uint8Array} bytes */
function pngChunks(bytes) {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  const types = new Set()
  let at = PNG_SIGNATURE_BYTES
  while (at + CHUNK_FRAME_BYTES <= file.length && !types.has('IEND')) {
    types.add(file.toString('latin1', at + 4, at + 8))
    at += CHUNK_FRAME_BYTES + file.readUInt32BE(at)
  }
  return at === file.length ? [...types] : [...types, 'rest']
}

/**
 * Runs work that decodes these images, when its turn comes. Damage shows only then.
 * @template T
 * @param {Context} ctx
 * @param {Source[]} sources
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 */
export function withPixels(ctx, sources, signal, work) {
  return queued(sources, signal, async () => {
    try {
      return await work()
    } catch (error) {
      if (!(error instanceof Error) || error instanceof Failure || signal?.aborted) throw error
      const labels = sources.map(({ label }) => label).join(' or ')
      const cause = error.message.split('\n')[0]
      throw new Failure('BAD_IMAGE', `${labels} could not be read (${cause}). It may be damaged: save it again.`)
    } finally {
      emptyCache(hostSharp(ctx))
    }
  })
}

/** It keeps each decoder alive and does not count its memory, which is 600 MB for a large progressive JPEG. @param {any} sharp */
function emptyCache(sharp) {
  const { memory, files, items } = sharp.cache()
  sharp.cache(false)
  sharp.cache({ memory: memory.max, files: files.max, items: items.max })
}
