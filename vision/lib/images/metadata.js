// Removes everything but the pixels, the orientation and the colour profile from an image file. It filters the file's
// blocks and decodes nothing, so that no quality and no frame is lost. Bytes after the image's end are dropped.

import { crc32 } from 'node:zlib'

const PNG_KEPT = /^(IHDR|PLTE|tRNS|IDAT|IEND|acTL|fcTL|fdAT|iCCP|cICP|sRGB|gAMA|cHRM|sBIT|pHYs)$/
const WEBP_KEPT = /^(VP8[ LX]|ALPH|ANIM|ANMF|ICCP)$/
const WEBP_FLAGS = { at: 20, exif: 0x08, xmp: 0x04 }
const JPEG = { firstApplication: 0xe0, exif: 0xe1, comment: 0xfe, scan: 0xda, end: 0xd9, plainJfifBytes: 18 }
const GIF = { image: 0x2c, extension: 0x21, frameControl: 0xf9, end: 0x3b }
const EXIF_PREFIX = 'Exif\0\0'
const ORIENTATION_TAG = 0x0112

/** @param {Buffer} bytes @param {number} from @param {number} length */
const textAt = (bytes, from, length) => bytes.toString('latin1', from, from + length)

/** @param {Uint8Array} data a PNG, JPEG, WebP or GIF, which are the formats that DSH takes as a paste */
export function withoutMetadata(data) {
  const file = Buffer.from(data.buffer, data.byteOffset, data.length)
  if (textAt(file, 1, 3) === 'PNG') return Buffer.concat([...pngBlocks(file)])
  if (textAt(file, 0, 2) === '\xff\xd8') return Buffer.concat([...jpegBlocks(file)])
  if (textAt(file, 0, 3) === 'GIF') return Buffer.concat([...gifBlocks(file)])
  if (textAt(file, 8, 4) === 'WEBP') return cleanWebp(file)
  throw new Error('not a PNG, JPEG, WebP or GIF')
}

/** @param {Buffer} file */
function* pngBlocks(file) {
  yield file.subarray(0, 8)
  for (let at = 8, type = ''; type !== 'IEND' && at + 12 <= file.length;) {
    const chunk = file.subarray(at, (at += 12 + file.readUInt32BE(at)))
    type = textAt(chunk, 4, 4)
    if (PNG_KEPT.test(type)) yield chunk
    const exif = type === 'eXIf' && orientationOnly(chunk.subarray(8))
    if (exif) yield Buffer.concat([uint32(exif.length), Buffer.from(type), exif, uint32(crc32(exif, crc32(type)))])
  }
}

/** @param {Buffer} file */
function* jpegBlocks(file) {
  yield file.subarray(0, 2)
  for (let at = nextMarker(file, 2); at < file.length && file[at + 1] !== JPEG.end;) {
    const [marker, end] = [file[at + 1], at + 2 + file.readUInt16BE(at + 2)]
    const next = nextMarker(file, end)
    const segment = file.subarray(at, marker === JPEG.scan ? next : end)
    const name = textAt(segment, 4, 12)
    // A longer JFIF header holds a thumbnail.
    const isColourInfo = /^(ICC_PROFILE|Adobe)/.test(name) || (/^JFIF/.test(name) && end - at === JPEG.plainJfifBytes)
    if (marker < JPEG.firstApplication || (isColourInfo && marker !== JPEG.comment)) yield segment
    const exif = name.startsWith(EXIF_PREFIX) && orientationOnly(segment.subarray(4))
    if (exif) yield Buffer.concat([Buffer.of(0xff, JPEG.exif, 0, 8 + exif.length), Buffer.from(EXIF_PREFIX), exif])
    at = next
  }
  yield Buffer.of(0xff, JPEG.end)
}

/** @param {Buffer} file @param {number} from */
function nextMarker(file, from) {
  for (let at = file.indexOf(0xff, from); at >= 0; at = file.indexOf(0xff, at + 1)) {
    // Escaped bytes, restart markers and padding belong to the compressed pixels.
    const [next, isRestart] = [file[at + 1], file[at + 1] >> 3 === 0xd0 >> 3]
    if (next > 0 && next < 0xff && !isRestart) return at
  }
  return file.length
}

/** @param {Buffer} file */
function* gifBlocks(file) {
  const paletteBytes = (/** @type {number} */ flags) => (flags & 0x80 ? 6 << (flags & 7) : 0)
  let at = 13 + paletteBytes(file[10])
  yield file.subarray(0, at)
  while (file[at] === GIF.image || file[at] === GIF.extension) {
    const start = at
    const isImage = file[at] === GIF.image
    at += isImage ? 11 + paletteBytes(file[at + 9]) : 2
    while (file[at] > 0) at += 1 + file[at]
    at += 1
    const isLoopOrProfile = /^(NETSCAPE2\.0|ICCRGBG1012)/.test(textAt(file, start + 3, 11))
    if (isImage || file[start + 1] === GIF.frameControl || isLoopOrProfile) yield file.subarray(start, at)
  }
  yield Buffer.of(GIF.end)
}

/** @param {Buffer} file */
function cleanWebp(file) {
  const chunks = [file.subarray(0, 12)]
  let droppedFlags = WEBP_FLAGS.exif | WEBP_FLAGS.xmp
  for (let at = 12; at + 8 <= Math.min(file.length, 8 + file.readUInt32LE(4));) {
    const [type, length] = [textAt(file, at, 4), file.readUInt32LE(at + 4)]
    const chunk = file.subarray(at, (at += 8 + length + (length % 2)))
    if (WEBP_KEPT.test(type)) chunks.push(chunk)
    const exif = type === 'EXIF' && orientationOnly(chunk.subarray(8))
    if (!exif) continue
    chunks.push(Buffer.from(type), uint32(exif.length).reverse(), exif)
    droppedFlags = WEBP_FLAGS.xmp
  }
  const clean = Buffer.concat(chunks)
  clean.writeUInt32LE(clean.length - 8, 4)
  if (textAt(clean, 12, 4) === 'VP8X') clean[WEBP_FLAGS.at] &= ~droppedFlags
  return clean
}

/**
 * New EXIF data that holds only the orientation. Nothing if the picture is upright.
 * @param {Buffer} exif
 */
function orientationOnly(exif) {
  const tiff = exif.subarray(textAt(exif, 0, 6) === EXIF_PREFIX ? 6 : 0)
  /** @param {number} at @param {number} bytes */
  const read = (at, bytes) =>
    at + bytes > tiff.length ? 0 : tiff[textAt(tiff, 0, 2) === 'II' ? 'readUIntLE' : 'readUIntBE'](at, bytes)
  const directory = read(4, 4)
  const entries = Array.from({ length: read(directory, 2) }, (_, index) => directory + 2 + 12 * index)
  const entry = entries.find((at) => read(at, 2) === ORIENTATION_TAG)
  const orientation = entry ? read(entry + 8, 2) : 1
  if (orientation < 2 || orientation > 8) return undefined
  // A big-endian header, and a directory of one entry: the tag, its type, its count and its value.
  return Buffer.from(`4d4d002a00000008 0001 0112 0003 00000001 000${orientation}0000 00000000`.replace(/ /g, ''), 'hex')
}

/** @param {number} value */
function uint32(value) {
  return Buffer.of(value >>> 24, value >>> 16, value >>> 8, value)
}
