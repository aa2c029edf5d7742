// Keeps only an image's pixels, orientation and colour profile. A JPEG's or a PNG's blocks are filtered, since encoding
// a photo again would lose detail, and encoding a screenshot again would slow each paste.

import { hostSharp } from './sharp.js'

const PNG_KEPT = /^(IHDR|PLTE|tRNS|IDAT|IEND|acTL|fcTL|fdAT|iCCP|cICP|sRGB|gAMA|cHRM|sBIT|pHYs)$/
const JPEG = { firstApplication: 0xe0, scan: 0xda, end: 0xd9 }
/** How the JFIF, ICC and Adobe segments begin, which say what the colours mean. JFIF is 16 bytes with no thumbnail. */
const JPEG_COLOUR_INFO = /^(\xe0\0\cPJFIF|\xe2..ICC_PROFILE|\xee..Adobe)/s
/** An EXIF segment whose only tag is the orientation, N. */
const JPEG_ORIENTATION = 'ffe100224578696600004d4d002a0000000800010112000300000001000N000000000000'

/** @param {Context} ctx @param {Uint8Array} data a PNG, JPEG, WebP or GIF, which are what DSH takes as a paste */
export async function withoutMetadata(ctx, data) {
  const file = Buffer.from(data.buffer, data.byteOffset, data.length)
  const image = hostSharp(ctx)(file, { animated: true, autoOrient: true })
  const { format, orientation = 1 } = await image.metadata()
  if (format === 'jpeg') return Buffer.concat([...jpegSegments(file, orientation)])
  if (format === 'png' && orientation === 1) return Buffer.concat([...pngChunks(file)])
  const isSimpleWebp = format === 'webp' && file.toString('latin1', 12, 16) !== 'VP8X' // one chunk, of pixels
  if (isSimpleWebp) return file.subarray(0, 8 + file.readUInt32LE(4))
  return image
    .keepIccProfile()
    .toFormat(format, format === 'webp' ? { lossless: true, effort: 0 } : {})
    .toBuffer()
}

/** @param {Buffer} file */
function* pngChunks(file) {
  yield file.subarray(0, 8)
  for (let at = 8, type = ''; type !== 'IEND' && at + 12 <= file.length;) {
    const chunk = file.subarray(at, (at += 12 + file.readUInt32BE(at)))
    type = chunk.toString('latin1', 4, 8)
    if (PNG_KEPT.test(type)) yield chunk
  }
}

/** @param {Buffer} file @param {number} orientation */
function* jpegSegments(file, orientation) {
  yield file.subarray(0, 2)
  if (orientation > 1) yield Buffer.from(JPEG_ORIENTATION.replace('N', String(orientation)), 'hex')
  for (let at = nextMarker(file, 2); at < file.length && file[at + 1] !== JPEG.end;) {
    const [marker, end] = [file[at + 1], at + 2 + file.readUInt16BE(at + 2)]
    const next = nextMarker(file, end)
    if (marker < JPEG.firstApplication || JPEG_COLOUR_INFO.test(file.toString('latin1', at + 1, at + 15)))
      yield file.subarray(at, marker === JPEG.scan ? next : end)
    at = next
  }
  yield Buffer.of(0xff, JPEG.end)
}

/** @param {Buffer} file @param {number} from */
function nextMarker(file, from) {
  for (let at = file.indexOf(0xff, from); at >= 0; at = file.indexOf(0xff, at + 1)) {
    // Escaped bytes, restart markers and padding belong to the compressed pixels.
    const isRestart = file[at + 1] >= 0xd0 && file[at + 1] <= 0xd7
    if (file[at + 1] > 0 && file[at + 1] < 0xff && !isRestart) return at
  }
  return file.length
}
