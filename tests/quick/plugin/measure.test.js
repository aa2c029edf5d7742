import assert from 'node:assert/strict'
import { test } from 'node:test'
import { compare } from '../../../vision/lib/measure/index.js'

test('equal pictures are identical', () => {
  const picture = { width: 9, height: 9, data: new Uint8Array(324).fill(255) }
  assert.equal(compare(picture, picture).verdict, 'identical')
})
