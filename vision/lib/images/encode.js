// PNG or JPEG, which every provider takes. sharp writes no metadata unless it is asked to.

import { Failure } from '../host/failure.js'

const JPEG_QUALITIES = [92, 80, 60, 35, 15, 5]

/**
 * PNG keeps small text sharp. A photograph, or what is too heavy as a PNG, becomes a JPEG.
 * @param {any} image a sharp pipeline
 * @param {Source} source what it was made from
 * @param {number} maxBytes
 * @returns {Promise<Encoded>}
 */
export async function encode(image, { format, label }, maxBytes) {
  if (format !== 'jpeg') {
    const data = await image.clone().png().toBuffer()
    if (data.length <= maxBytes) return { data, mediaType: 'image/png' }
  }
  for (const quality of JPEG_QUALITIES) {
    const chromaSubsampling = quality > 90 ? '4:4:4' : '4:2:0'
    const data = await image.clone().flatten({ background: '#fff' }).jpeg({ quality, chromaSubsampling }).toBuffer()
    if (data.length <= maxBytes) return { data, mediaType: 'image/jpeg' }
  }
  const limit = `${Math.floor(maxBytes / 1000)} kB`
  throw new Failure(
    'TOO_LARGE',
    `${label} does not fit in the ${limit} that DSH allows it. Send fewer images, or a region.`,
  )
}
