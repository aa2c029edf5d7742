import js from '@eslint/js'
import globals from 'globals'

export default [
  { ignores: ['.cache/', '.venv/', '**/node_modules/'] },
  js.configs.recommended,
  { ignores: ['vision/client.js'], languageOptions: { globals: globals.node } },
  { files: ['vision/client.js'], languageOptions: { globals: globals.browser, sourceType: 'script' } },
]
