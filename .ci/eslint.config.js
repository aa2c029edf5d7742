import js from '@eslint/js'
import globals from 'globals'

const IN_BROWSER = ['vision/client.js', 'vision/lib/page/browser/**/*.js', 'dsh_patcher/match/**/*.js']

export default [
  { ignores: ['.cache/', '.venv/', '**/node_modules/'] },
  js.configs.recommended,
  { ignores: IN_BROWSER, languageOptions: { globals: globals.node } },
  { files: IN_BROWSER, languageOptions: { globals: globals.browser } },
  { files: ['vision/client.js'], languageOptions: { sourceType: 'script' } },
]
