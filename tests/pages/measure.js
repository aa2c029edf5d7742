// Runs `compare` outside DSH: node measure.js FOLDER_WITH_SHARP < pairs of paths, as JSON.

import { createRequire } from 'node:module'
import { json } from 'node:stream/consumers'
import { compare } from '../../vision/lib/measure/index.js'
import { comparisonText } from '../../vision/lib/tool/differences.js'

const sharp = createRequire(`${process.argv[2]}/`)('sharp')

async function decode(path) {
  const { data, info } = await sharp(path).ensureAlpha().raw().toBuffer({ resolveWithObject: true })
  return { width: info.width, height: info.height, data }
}

const results = []
for (const [first, second] of await json(process.stdin)) {
  const comparison = compare(await decode(first), await decode(second))
  results.push({ ...comparison, text: comparisonText(comparison) })
}
console.log(JSON.stringify(results))
