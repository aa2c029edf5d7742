// Runs `compare` outside DSH, and pixelmatch beside it if that is named. Times are seconds of CPU.
//   node measure.js FOLDER_WITH_SHARP [PIXELMATCH] < pairs of paths, as JSON

import { createRequire } from 'node:module'
import { json } from 'node:stream/consumers'
import { compare } from '../../vision/lib/measure/index.js'
import { comparisonText } from '../../vision/lib/tool/differences.js'

const sharp = createRequire(`${process.argv[2]}/`)('sharp')
const pixelmatch = process.argv[3] && (await import(process.argv[3])).default
sharp.cache(false)

async function decode(path) {
  const { data, info } = await sharp(path).ensureAlpha().raw().toBuffer({ resolveWithObject: true })
  return { width: info.width, height: info.height, data }
}

async function timed(work) {
  const before = process.cpuUsage()
  const value = await work()
  const { user, system } = process.cpuUsage(before)
  return [value, (user + system) / 1e6]
}

/** pixelmatch takes only pictures of one size, so the shorter is padded with white. */
async function runPixelmatch(pictures) {
  const [{ width }, other] = pictures
  if (other.width !== width) return { pixels: Math.abs(other.width - width) * other.height }
  const height = Math.max(...pictures.map((picture) => picture.height))
  const [one, two] = pictures.map(({ data }) =>
    Buffer.concat([data, Buffer.alloc(4 * width * height - data.length, 255)]),
  )
  const [pixels, seconds] = await timed(() => pixelmatch(one, two, undefined, width, height))
  return { pixels, seconds }
}

const results = []
for (const paths of await json(process.stdin)) {
  const [pictures, decoding] = await timed(async () => [await decode(paths[0]), await decode(paths[1])])
  const [comparison, seconds] = await timed(() => compare(...pictures))
  const peer = pixelmatch && (await runPixelmatch(pictures))
  results.push({ ...comparison, landmarks: [], text: comparisonText(comparison), decoding, seconds, pixelmatch: peer })
}
console.log(JSON.stringify(results))
