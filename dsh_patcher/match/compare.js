// Runs the plugin's measure/ in a page of our own, on the screenshot and the design.

import { compare } from '../../vision/lib/measure/index.js'

/** @param {string} url */
async function load(url) {
  const image = await createImageBitmap(await (await fetch(url)).blob())
  const canvas = new OffscreenCanvas(image.width, image.height)
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext('2d'))
  context.fillStyle = 'white'
  context.fillRect(0, 0, image.width, image.height)
  context.drawImage(image, 0, 0)
  return context.getImageData(0, 0, image.width, image.height)
}

const design = load('/design')

export async function compareScreenshot() {
  const { verdict, scale, likeness, approximate, differences } = compare(await load('/screenshot'), await design)
  return JSON.stringify({ verdict, scale, likeness, approximate, differences })
}
