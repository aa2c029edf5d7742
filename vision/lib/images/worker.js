// Runs measure/ in a worker thread, so that it holds up nothing in DSH and a cancel can end it.

import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { backgroundFor } from './background.js'
import { wholePart } from './geometry.js'
import { hostSharp, withPixels } from './sharp.js'

// The worker imports from memory, because an upgrade removes this build's folder while DSH still runs it.
const FOLDER = new URL('../measure/', import.meta.url)
const MODULES = readdirSync(FOLDER)
  .filter((name) => name.endsWith('.js'))
  .map((name) => [`measure:/${name}`, readFileSync(new URL(name, FOLDER), 'utf8')])
const PROGRAM = `
  const { parentPort, workerData: modules } = process.getBuiltinModule('node:worker_threads')
  process.getBuiltinModule('node:module').registerHooks({
    resolve: (specifier) => ({ url: new URL(specifier, 'measure:/').href, shortCircuit: true }),
    load: (url) => ({ format: 'module', source: new Map(modules).get(url), shortCircuit: true }),
  })
  import('./index.js').then((measure) => {
    parentPort.on('message', ({ name, args }) => parentPort.postMessage(measure[name](...args)))
  })`
const MAX_PIXELS = 54_000_000 // larger pictures are shrunk first, to bound the memory that a comparison takes
const IDLE_MS = 30_000
const MAX_IDLE_BYTES = 40_000_000

// Workers that wait for another job, each with the timer that ends it.
// Measures come in runs, and starting a worker and compiling its code costs more than most comparisons.
/** @type {Map<Worker, NodeJS.Timeout>} */
const idle = new Map()

/**
 * Calls one of measure's functions on the pixels of these pictures.
 * @template {'compare' | 'locate' | 'mainColours'} Name
 * @param {Name} name
 * @param {Decoded} decoded
 * @param {Box | undefined} region
 * @param {AbortSignal} signal
 * @returns {Promise<ReturnType<typeof import('../measure/index.js')[Name]>>}
 */
export async function inWorker(name, { pictures, background: { shade } }, region, signal) {
  const bitmaps = pictures.map(({ width, height, data }) => ({ width, height, data }))
  const worker = takeWorker()
  try {
    worker.postMessage({ name, args: [...bitmaps, { region, background: [shade, shade, shade] }] })
    const [result] = await once(worker, 'message', { signal })
    worker.unref()
    // An idle worker may keep the pixels in memory, so one that had large pictures ends at once.
    if (pictures.some(({ data }) => data.length > MAX_IDLE_BYTES)) endWorker(worker)
    else idle.set(worker, setTimeout(endWorker, IDLE_MS, worker).unref())
    return result
  } catch (error) {
    endWorker(worker)
    throw error
  }
}

/** An idle worker, or else a new one. */
function takeWorker() {
  const [worker] = idle.keys()
  if (!worker) {
    // An error that came just after a cancel would have no listener, and would end DSH.
    return new Worker(PROGRAM, { eval: true, execArgv: [], workerData: MODULES }).on('error', () => {})
  }
  clearTimeout(idle.get(worker))
  idle.delete(worker)
  worker.ref()
  return worker
}

/** @param {Worker} worker */
function endWorker(worker) {
  idle.delete(worker)
  void worker.terminate()
}

/** @param {Size[]} sizes @returns the whole number that these pictures are shrunk by to be measured, mostly 1 */
export function reductionOf(sizes) {
  return Math.ceil(Math.sqrt(Math.max(...sizes.map(({ width, height }) => width * height)) / MAX_PIXELS))
}

/**
 * Decodes pictures into memory that a worker can share. If one is too large to measure, all are shrunk alike.
 * @param {Context} ctx
 * @param {Source[]} sources
 * @param {AbortSignal} signal
 * @returns {Promise<Decoded>}
 */
export async function decodeAll(ctx, sources, signal) {
  const reduction = reductionOf(sources)
  const pictures = []
  for (const source of sources) {
    const size = { width: Math.ceil(source.width / reduction), height: Math.ceil(source.height / reduction) }
    const rgba = () => source.open().resize(size.width, size.height, { fit: 'fill' }).ensureAlpha()
    const pixels = await withPixels(ctx, source, signal, () => rgba().raw({ depth: 'uchar' }).toBuffer())
    const data = new Uint8Array(new SharedArrayBuffer(pixels.length))
    data.set(pixels)
    pictures.push({ ...source, ...size, data, open: () => hostSharp(ctx)(data, { raw: { ...size, channels: 4 } }) })
  }
  return { pictures, background: await backgroundFor(pictures.map(wholePart)) }
}
