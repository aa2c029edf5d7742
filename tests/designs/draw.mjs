// Draws the job on standard input, with the packages of the current folder.

import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'

const require = createRequire(`${process.cwd()}/`)
const { default: satori } = require('satori')
const { Resvg } = require('@resvg/resvg-js')

const { tree, size, scale, fonts, file } = JSON.parse(readFileSync(0, 'utf8'))
const faces = fonts.map(({ path, ...face }) => ({ ...face, data: readFileSync(path) }))
const svg = await satori(tree, { width: size[0], height: size[1], fonts: faces })
const options = { fitTo: { mode: 'zoom', value: scale }, font: { loadSystemFonts: false } }
writeFileSync(file, new Resvg(svg, options).render().asPng())
