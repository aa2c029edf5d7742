// Whatever place a format has for words, they are removed, and the picture looks as it did.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { crc32 } from 'node:zlib'
import { withoutMetadata } from '../../../vision/lib/images/metadata.js'
import { Mounted, sharp } from './mounted.js'

const WORDS = '12 Elm Street'
const XMP = `<x:xmpmeta xmlns:x="adobe:ns:meta/">${WORDS}</x:xmpmeta>`
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')))
const inserted = (file, at, ...parts) => bytes(file.subarray(0, at), ...parts, file.subarray(at))
const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')

/** Two frames of noise, so that the compressed pixels hold bytes that look like markers. */
function noise(pageHeight) {
  const pixels = Buffer.from(Array.from({ length: 48 * 64 * 4 }, (_, at) => crc32(String(at)) % 256))
  return sharp(pixels, { raw: { width: 48, height: 64, channels: 4, pageHeight } })
}
const tagged = (orientation = 1) =>
  noise()
    .withMetadata({ orientation, icc: 'p3' })
    .withExifMerge({ IFD0: { Copyright: WORDS } })
    .withXmp(XMP)

const pngChunk = (type, data) => bytes(uint32(data.length), type, data, uint32(crc32(type + data)))
const jpegSegment = (marker, data) => bytes([0xff, marker, 0, data.length + 2], data)
const gifExtension = (label, ...pieces) => bytes([0x21, label], ...pieces.flatMap((it) => [[it.length], it]), [0])

const FILES = {
  async png(orientation) {
    const file = await tagged(orientation).png().toBuffer()
    const chunks = ['tEXt', 'iTXt', 'zTXt', 'tIME', 'prVt'].map((type) => pngChunk(type, `Title\0\0\0\0\0${WORDS}`))
    return bytes(inserted(file, file.length - 12, ...chunks), pngChunk('IDAT', WORDS))
  },
  async jpeg(orientation, progressive = false) {
    const file = await tagged(orientation).jpeg({ progressive }).toBuffer()
    const withThumbnail = jpegSegment(0xe0, `JFIF\0\x01\x01\0\0\x01\0\x01\0\0${WORDS}`)
    const others = [jpegSegment(0xfe, `Adobe ${WORDS}`), jpegSegment(0xed, `Not Adobe ${WORDS}`), withThumbnail]
    const commented = inserted(file, file.length - 2, jpegSegment(0xfe, WORDS))
    return bytes(inserted(commented, 2, ...others), [0, 2], jpegSegment(0xda, WORDS))
  },
  'progressive jpeg': (orientation) => FILES.jpeg(orientation, true),
  async webp(orientation) {
    const chunk = (type) => bytes(type, uint32(WORDS.length).reverse(), WORDS, [0])
    const file = bytes(await tagged(orientation).webp().toBuffer(), chunk('NOTE'))
    file.writeUInt32LE(file.length - 8, 4)
    return bytes(file, chunk('ICCP'))
  },
  'animated webp': () => noise(32).withXmp(XMP).webp({ loop: 3 }).toBuffer(),
  async 'animated gif'() {
    const file = await noise(32)
      .gif({ loop: 3, delay: [100, 300], effort: 1 })
      .toBuffer()
    const extensions = [gifExtension(0xfe, 'NETSCAPE2.0', WORDS), gifExtension(0xff, 'XMP DataXMP', WORDS)]
    return bytes(inserted(file, file.indexOf('\x21\xf9\x04', 0, 'latin1'), ...extensions), gifExtension(0xf9, WORDS))
  },
}

async function looks(file) {
  const image = sharp(file, { animated: true, failOn: 'error' })
  const { orientation = 1, icc, pages, delay, loop } = await image.metadata()
  return { orientation, icc, pages, delay, loop, pixels: crc32(await image.raw().toBuffer()) }
}

for (const [kind, make] of Object.entries(FILES)) {
  test(`a ${kind} keeps only its pixels, orientation and colour profile`, async (t) => {
    const { ctx } = new Mounted(t)
    for (const orientation of [1, 6]) {
      const file = await make(orientation)
      const clean = await withoutMetadata(ctx, file)
      assert.deepEqual([file.includes(WORDS), clean.includes(WORDS)], [true, false])
      assert.deepEqual(await looks(clean), await looks(file))
      assert.ok(clean.equals(await withoutMetadata(ctx, clean)))
    }
  })
}

test('a type that cannot be cleaned is refused, and not passed on as it is', async (t) => {
  await assert.rejects(withoutMetadata(new Mounted(t).ctx, await tagged().tiff().toBuffer()))
})
