// Runs pixelmatch. The further arguments are its module, and a list of its options as JSON.

import { printForEachPair, timed } from './pictures.js'

const pixelmatch = (await import(process.argv[3])).default
const settings = JSON.parse(process.argv[4])

await printForEachPair(async (one, other) => {
  const { width, height } = one
  // It takes only pictures of one size. Another size counts as a difference in every pixel.
  if (other.width !== width || other.height !== height) return { counts: settings.map(() => width * height) }
  const count = (options) => pixelmatch(one.data, other.data, undefined, width, height, options)
  const [counts, seconds] = await timed(() => settings.map(count))
  return { counts, seconds }
})
