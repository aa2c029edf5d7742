// Proves a route from end to end: shows it a random number, and checks what it reads.

import { randomInt } from 'node:crypto'
import { failureData } from '../host/failure.js'
import { recordReading } from '../host/last-look.js'
import { chosenRoute } from '../host/route.js'
import { traced } from '../host/trace.js'
import { hostSharp } from '../images/sharp.js'
import { ask } from './ask.js'
import { usableModel } from './destination.js'

const QUESTION = 'What number is in this image? Answer with its digits only.'
/** The digits 0 to 9 as SVG strokes in a 40x70 cell, since the machine may have no font. */
const DIGITS = [
  'M20 0C-5 0-5 70 20 70S45 0 20 0',
  'M8 14 22 0V70M6 70H38',
  'M2 16C4-6 40-6 38 20C37 34 14 50 2 70H40',
  'M3 10C14-6 38-2 37 17C36 28 28 33 16 33C46 33 46 70 19 70C11 70 5 67 1 61',
  'M30 70V0L0 48H42',
  'M36 0H7L4 31C44 14 52 70 18 70C11 70 5 67 1 62',
  'M35 5C14-10 1 12 1 42C1 80 39 78 39 48C39 22 6 22 1 44',
  'M1 0H39L14 70',
  'M20 32C-2 30-2 0 20 0S42 30 20 32C-6 34-6 70 20 70S46 34 20 32',
  'M5 65C26 80 39 58 39 28C39-10 1-8 1 22C1 48 34 48 39 26',
]

/**
 * Asks the route in force, with no retries. A failure is part of the result.
 * @param {Context} ctx
 * @param {{chat?: {provider: string}, signal?: AbortSignal}} options `chat` decides the route if none is stored
 * @returns {Promise<TestLook>}
 */
export async function testLook(ctx, { chat, signal }) {
  const started = Date.now()
  /** @type {Omit<TestLook, 'durationMs'>} */
  const result = { number: String(randomInt(1000, 10_000)), ...(await chosenRoute(ctx, chat)) }
  try {
    const { answer } = await traced(ctx, 'test', async (facts) => {
      const route = await usableModel(ctx, { provider: result.provider, model: result.model })
      const data = await hostSharp(ctx)(Buffer.from(numberAsSvg(result.number)))
        .removeAlpha()
        .png()
        .toBuffer()
      const image = await ctx.attachments.saveImage({ data, mediaType: 'image/png' })
      return ask(ctx, { route, images: [[image]], prompt: QUESTION, signal, once: true }, facts)
    })
    result.reading = answer
    result.right = answer.replace(/\D/g, '') === result.number || answer.split(/\D+/).includes(result.number)
    await recordReading(ctx, result, result.right)
  } catch (error) {
    result.failure = failureData(error, signal)
  }
  return { ...result, durationMs: Date.now() - started }
}

/** @param {string} number of four digits */
function numberAsSvg(number) {
  const strokes = [...number].map(
    (digit, place) => `<path transform="translate(${30 + 60 * place} 30)" d="${DIGITS[Number(digit)]}"/>`,
  )
  return `<svg xmlns="http://www.w3.org/2000/svg" width="560" height="260" viewBox="0 0 280 130">
    <rect width="280" height="130" fill="white"/>
    <g fill="none" stroke="black" stroke-width="8" stroke-linecap="round" stroke-linejoin="round">${strokes.join('')}</g>
  </svg>`
}
