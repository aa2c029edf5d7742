// Opens a picture: finds its best copy, and decides by the bytes that it is an image.

import { Failure } from '../host/failure.js'
import { MAX_SIDE, storeScales } from './budget.js'
import { ENLARGED_SIDE, enlargement } from './geometry.js'
import { readOriginal } from './originals.js'
import { emptyCache, hostSharp } from './sharp.js'

const MAX_PIXELS = 100_000_000
const FORMATS = ['png', 'jpeg', 'webp', 'gif', 'tiff', 'heif', 'svg']
/** A brand such as "heic" in the file's first box. sharp may read a HEIC's header, and fail only on its pixels. */
const HEIC_BRAND = /^.{4}ftyp(?:.{4}){0,6}he[iv][cxms]/s
const SVG_DPI = 72
// What sharp cannot draw of an SVG, and how to recognise it.
/** @type {[SvgPart, RegExp][]} */
const NOT_DRAWN = [
  ['html', /<foreignObject\b/],
  ['colours', /\bvar\(--|\bokl(ch|ab)\(/],
  ['images', /<image\b[^<>]*?href=["'](?!data:image\/(png|jpe?g|gif|svg))/],
]

/**
 * Opens a picture with all the detail there is: a paste's original, or an SVG drawn up to `svgSide` pixels long.
 * @param {Context} ctx
 * @param {Picture} picture
 * @param {number} [svgSide]
 * @returns {Promise<Source>}
 */
export async function bestCopy(ctx, picture, svgSide = ENLARGED_SIDE) {
  if (picture.ref) return pastedCopy(ctx, picture.ref, picture.label)
  const source = await decode(ctx, picture.data, picture.label)
  const factor = source.format === 'svg' ? enlargement(source, svgSide) : 1
  if (factor === 1) return source
  // A size in mm or inches grows with the square of the density.
  const isPhysical = (await decode(ctx, source.bytes, source.label, 2 * SVG_DPI)).width > 3 * source.width
  const density = SVG_DPI * (isPhysical ? Math.sqrt(factor) : factor)
  return { ...(await decode(ctx, source.bytes, source.label, density)), nominal: source.nominal }
}

/** @param {Context} ctx @param {ImageRef} ref @param {string} label */
async function pastedCopy(ctx, ref, label) {
  const nominal = { width: ref.width, height: ref.height }
  const bytes = await readOriginal(ctx, ref)
  const original = bytes && (await decode(ctx, bytes, label).catch(() => undefined))
  if (original) return { ...original, nominal, isOriginal: true }

  const stored = await ctx.attachments.readImage(ref).catch(() => undefined)
  if (!stored) throw new Failure('UNREADABLE', { cause: 'STORED_COPY', label })
  const source = await decode(ctx, stored.data, label)
  // Early stores do not record that we scaled an image for them.
  const isScaled = ref.originalDimensions || (!storeScales(ctx) && Math.max(ref.width, ref.height) === MAX_SIDE)
  if (isScaled) source.notes.push({ code: 'NO_ORIGINAL', label, from: ref.originalDimensions, to: nominal })
  return source
}

/**
 * Reads the header only. An SVG that is opened from memory has no address, so it can load nothing outside itself.
 * @param {Context} ctx
 * @param {Uint8Array} data
 * @param {string} label
 * @returns {Promise<Source>}
 */
export async function decode(ctx, data, label, density = SVG_DPI) {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length)
  if (HEIC_BRAND.test(bytes.toString('latin1', 0, 40))) throw new Failure('NOT_AN_IMAGE', { label, cause: 'HEIC' })
  const sharp = hostSharp(ctx)
  const load = () => sharp(bytes, { limitInputPixels: false, failOn: 'error', density })
  const header =
    bytes.length > 0 &&
    (await load()
      .metadata()
      .catch(() => undefined))
  if (!header || !FORMATS.includes(header.format)) throw new Failure('NOT_AN_IMAGE', { label })
  const { format, hasAlpha, icc, depth, space, orientation = 1 } = header
  const { width, height } = header.autoOrient
  if (width * height > MAX_PIXELS) throw new Failure('TOO_LARGE', { cause: 'PIXELS', label, limit: MAX_PIXELS })

  const notes = notesOnOmissions(bytes, header, label)
  const isPlain = orientation === 1 && !icc && space === 'srgb' && depth === 'uchar'
  function open() {
    emptyCache(sharp)
    const upright = load().autoOrient().toColourspace('srgb')
    // sharp would leave a 16-bit image that has a profile in P3.
    return depth === 'ushort' && icc ? upright.withIccProfile('srgb', { attach: false }) : upright
  }
  return { label, bytes, format, width, height, nominal: { width, height }, hasAlpha, isPlain, notes, open }
}

/** @param {Buffer} bytes @param {import('sharp').Metadata} header @param {string} label @returns {Note[]} */
function notesOnOmissions(bytes, { format, pages = 1 }, label) {
  if (pages > 1) return [{ code: format === 'tiff' ? 'FIRST_PAGE' : 'FIRST_FRAME', label, count: pages }]
  const isAnimatedPng = format === 'png' && bytes.subarray(0, bytes.indexOf('IDAT')).includes('acTL')
  if (isAnimatedPng) return [{ code: 'FIRST_FRAME', label }]
  const svg = format === 'svg' ? bytes.toString() : ''
  const parts = NOT_DRAWN.filter(([, sign]) => sign.test(svg)).map(([part]) => part)
  return parts.length > 0 ? [{ code: 'NOT_DRAWN', label, parts }] : []
}
