// Runs `compare` outside DSH.

import { compare } from '../../vision/lib/measure/index.js'
import { comparisonText } from '../../vision/lib/tool/differences.js'
import { printForEachPair, timed } from './pictures.js'

await printForEachPair(async (one, other) => {
  const [comparison, seconds] = await timed(() => compare(one, other))
  return { ...comparison, text: comparisonText(comparison), seconds }
})
