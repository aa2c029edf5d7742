// For the scripts that Python runs as: node SCRIPT FOLDER_WITH_SHARP < pairs of paths, as JSON. Times are seconds of CPU.

import { createRequire } from 'node:module'
import { json } from 'node:stream/consumers'

const sharp = createRequire(`${process.argv[2]}/`)('sharp')
sharp.cache(false)

async function decode(path) {
  const { data, info } = await sharp(path).ensureAlpha().raw().toBuffer({ resolveWithObject: true })
  return { width: info.width, height: info.height, data }
}

export async function timed(work) {
  const before = process.cpuUsage()
  const value = await work()
  const { user, system } = process.cpuUsage(before)
  return [value, (user + system) / 1e6]
}

/** Prints what a function makes of each pair of pictures, with the time that decoding them took. */
export async function printForEachPair(resultOf) {
  const results = []
  for (const paths of await json(process.stdin)) {
    const [pictures, decoding] = await timed(async () => [await decode(paths[0]), await decode(paths[1])])
    results.push({ ...(await resultOf(...pictures)), decoding })
  }
  console.log(JSON.stringify(results))
}
