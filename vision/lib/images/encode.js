// Encodes as PNG, which keeps small text sharp. A photograph, or what is too heavy as a PNG, becomes a JPEG.

import { Failure } from '../host/failure.js'

const PNG_COMPRESSION = 3 // on a screenshot, half the time of the default for 2% more bytes
const JPEG_QUALITIES = [92, 80, 60, 35, 15, 5]

/** @param {import('sharp').Sharp} image @param {Source} source @param {number} maxBytes @returns {Promise<Encoded>} */
export async function encode(image, source, maxBytes) {
  if (source.format !== 'jpeg') {
    const data = await image.clone().png({ compressionLevel: PNG_COMPRESSION }).toBuffer()
    if (data.length <= maxBytes) return { data, mediaType: 'image/png' }
  }
  for (const quality of JPEG_QUALITIES) {
    const chromaSubsampling = quality > 90 ? '4:4:4' : '4:2:0'
    const data = await image.clone().flatten({ background: '#fff' }).jpeg({ quality, chromaSubsampling }).toBuffer()
    if (data.length <= maxBytes) return { data, mediaType: 'image/jpeg' }
  }
  throw new Failure('TOO_LARGE', { cause: 'BUDGET', label: source.label, limit: Math.floor(maxBytes) })
}
