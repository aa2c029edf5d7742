// Removes all metadata from an image but its orientation and colour profile.
// Each format is a list of blocks, and we copy the ones to keep. Encoding again would lose detail and slow each paste.

import { crc32 } from 'node:zlib'
import { hostSharp } from './sharp.js'

/** The types that DSH takes as a paste. */
const FILTERS = { png: filterPng, jpeg: filterJpeg, webp: filterWebp, gif: filterGif }

/**
 * Throws if the data is not an image of one of those types.
 * @param {Context} ctx
 * @param {Uint8Array} data
 */
export async function withoutMetadata(ctx, data) {
  const file = Buffer.from(data.buffer, data.byteOffset, data.length)
  const { format, orientation = 1 } = await hostSharp(ctx)(file, { limitInputPixels: false }).metadata()
  const filter = FILTERS[/** @type {keyof typeof FILTERS} */ (format)]
  return Buffer.concat(filter(file, orientation > 1 ? exifWith(orientation) : undefined))
}

/** @param {number} orientation */
function exifWith(orientation) {
  const header = '4d4d002a00000008' // big-endian TIFF, whose tags start at byte 8
  const onlyTag = `0001011200030000000100${orientation.toString(16).padStart(2, '0')}0000`
  return Buffer.from(`${header}${onlyTag}00000000`, 'hex')
}

const PNG_PIXELS = ['IHDR', 'PLTE', 'tRNS', 'IDAT', 'IEND', 'acTL', 'fcTL', 'fdAT']
const PNG_RENDERING = ['iCCP', 'cICP', 'sRGB', 'gAMA', 'cHRM', 'sBIT', 'pHYs']

/**
 * After an 8-byte signature, each chunk is: length (4 bytes), type (4), data, checksum (4).
 * @param {Buffer} file
 * @param {Buffer} [exif]
 */
function filterPng(file, exif) {
  const kept = [file.subarray(0, 8)]
  let start = 8
  while (start + 12 <= file.length) {
    const end = start + 12 + file.readUInt32BE(start)
    const type = file.toString('latin1', start + 4, start + 8)
    if (PNG_PIXELS.includes(type) || PNG_RENDERING.includes(type)) kept.push(file.subarray(start, end))
    if (type === 'IHDR' && exif) {
      const typeAndData = Buffer.concat([Buffer.from('eXIf'), exif])
      kept.push(uint32(exif.length), typeAndData, uint32(crc32(typeAndData)))
    }
    if (type === 'IEND') break
    start = end
  }
  return kept
}

const JPEG = { firstRestart: 0xd0, lastRestart: 0xd7, end: 0xd9, scan: 0xda, app0: 0xe0, app1: 0xe1, comment: 0xfe }
const JFIF_BYTES = 18 // a longer one holds a thumbnail

/**
 * Each segment is: 0xff, a marker, length (2 bytes), data. Compressed pixels follow each "scan" segment.
 * Metadata is in the segments from APP0 on, of which three say what the colours mean.
 * @param {Buffer} file
 * @param {Buffer} [exif]
 */
function filterJpeg(file, exif) {
  const kept = [file.subarray(0, 2)]
  if (exif) kept.push(Buffer.of(0xff, JPEG.app1, 0, 8 + exif.length), Buffer.from('Exif\0\0'), exif)
  let start = nextJpegMarker(file, 2)
  while (start + 4 <= file.length && file[start + 1] !== JPEG.end) {
    const marker = file[start + 1]
    const end = start + 2 + file.readUInt16BE(start + 2)
    const next = nextJpegMarker(file, end)
    const name = file.toString('latin1', start + 4, start + 15)
    const isColourInfo = /^(ICC_PROFILE|Adobe)/.test(name) || (name.startsWith('JFIF') && end - start === JFIF_BYTES)
    if (marker < JPEG.app0 || (isColourInfo && marker !== JPEG.comment))
      kept.push(file.subarray(start, marker === JPEG.scan ? next : end))
    start = next
  }
  return [...kept, Buffer.of(0xff, JPEG.end)]
}

/** @param {Buffer} file @param {number} from */
function nextJpegMarker(file, from) {
  for (let at = file.indexOf(0xff, from); at >= 0; at = file.indexOf(0xff, at + 1)) {
    // An escaped byte (0), padding (0xff) and a restart marker belong to the compressed pixels.
    const marker = file[at + 1]
    const isRestart = marker >= JPEG.firstRestart && marker <= JPEG.lastRestart
    if (marker > 0 && marker < 0xff && !isRestart) return at
  }
  return file.length
}

const WEBP_KEPT = ['VP8X', 'VP8 ', 'VP8L', 'ALPH', 'ANIM', 'ANMF', 'ICCP']
const WEBP_FLAGS = { exif: 0x08, xmp: 0x04 }

/**
 * After "RIFF", the size and "WEBP", each chunk is: type (4 bytes), length (4), data padded to an even length.
 * @param {Buffer} file
 * @param {Buffer} [exif]
 */
function filterWebp(file, exif) {
  const kept = [file.subarray(8, 12)]
  const fileEnd = Math.min(file.length, 8 + file.readUInt32LE(4))
  let start = 12
  while (start + 8 <= fileEnd) {
    const length = file.readUInt32LE(start + 4)
    const chunk = Buffer.from(file.subarray(start, start + 8 + length + (length % 2)))
    const type = chunk.toString('latin1', 0, 4)
    // The first byte of VP8X's data says which other chunks there are.
    if (type === 'VP8X') chunk[8] = (chunk[8] & ~WEBP_FLAGS.exif & ~WEBP_FLAGS.xmp) | (exif ? WEBP_FLAGS.exif : 0)
    if (WEBP_KEPT.includes(type)) kept.push(chunk)
    start += chunk.length
  }
  if (exif) kept.push(Buffer.from('EXIF'), uint32(exif.length).reverse(), exif)
  const content = Buffer.concat(kept)
  return [file.subarray(0, 4), uint32(content.length).reverse(), content]
}

const GIF = { extension: 0x21, frame: 0x2c, end: 0x3b, frameTiming: 0xf9, application: 0xff }
const GIF_APPLICATIONS = ['NETSCAPE2.0', 'ANIMEXTS1.0', 'ICCRGBG1012'] // two forms of the loop count, and the profile

/**
 * After a 13-byte header and a palette come frames and extensions.
 * Each ends in a run of pieces that start with their own length, the last being 0.
 * @param {Buffer} file
 */
function filterGif(file) {
  const paletteBytes = (/** @type {number} */ flags) => (flags & 0x80 ? 3 * 2 ** ((flags & 7) + 1) : 0)
  let start = 13 + paletteBytes(file[10])
  const kept = [file.subarray(0, start)]
  while (file[start] === GIF.frame || file[start] === GIF.extension) {
    const isFrame = file[start] === GIF.frame
    let end = start + (isFrame ? 11 + paletteBytes(file[start + 9]) : 2)
    while (file[end] > 0) end += file[end] + 1
    const label = file[start + 1]
    const application = label === GIF.application ? file.toString('latin1', start + 3, start + 14) : ''
    if (isFrame || label === GIF.frameTiming || GIF_APPLICATIONS.includes(application))
      kept.push(file.subarray(start, end + 1))
    start = end + 1
  }
  return [...kept, Buffer.of(GIF.end)]
}

/**
 * Four bytes, big-endian.
 * @param {number} value
 */
function uint32(value) {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(value)
  return bytes
}
