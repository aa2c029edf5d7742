// What the page says of each failure: its cause, then the next step. Each is in English, then Chinese.

const STEPS = {
  enterKey: ['Enter it under Settings > Models.', '请在“设置 > 模型”中填写。'],
  checkKey: ['Check it under Settings > Models.', '请在“设置 > 模型”中检查。'],
  checkAddress: ['Check the network, and its address under Settings > Models.', '请检查网络及“设置 > 模型”中的地址。'],
  addAgain: ['Choose another, or add it under Settings > Models.', '请另选一个，或在“设置 > 模型”中添加。'],
  signIn: ['Sign in, or choose another vision model.', '请登录，或另选视觉模型。'],
  choose: ['Choose one with the button beside the model selector.', '请用模型选择器旁的按钮选择一个。'],
  chooseHere: ['Choose one from the list.', '请从列表中选择。'],
  chooseAnother: ['Choose another vision model.', '请另选视觉模型。'],
  checkAccount: ['Check your account there, or choose another vision model.', '请检查账号，或另选视觉模型。'],
  later: ['Ask again later, or choose another vision model.', '请稍后再问，或另选视觉模型。'],
  testAgain: [
    'Check that it takes images and test again, or choose another.',
    '请确认它支持图片输入后重新测试，或另选一个。',
  ],
  askAgain: ['Ask again.', '请再问一次。'],
  sayWhere: ['Ask again, and say where to look.', '请再问一次，并说明要看的位置。'],
  otherImage: ['Use another image, or choose another vision model.', '请换一张图片，或另选视觉模型。'],
  askLess: ['Ask for less at a time.', '请分几次提问。'],
  approve: ['To allow it, ask again and approve when DSH asks.', '如要允许，请再问一次，并在 DSH 询问时批准。'],
  paste: ['Paste the image.', '请直接粘贴图片。'],
  checkPath: ['Check its path or address, or paste it.', '请检查路径或地址，或直接粘贴图片。'],
  convert: ['Save it as PNG or JPEG.', '请另存为 PNG 或 JPEG。'],
  shrink: ['Send a smaller copy, or a part of it.', '请缩小或裁剪后再发送。'],
  checkDisk: ["Check the free space, and the permissions of DSH's home.", '请检查磁盘空间和 DSH 主目录的权限。'],
  repairFile: ['Repair this file, or delete it and choose again:', '请修复此文件，或删除后重新选择：'],
  editFile: ['To turn it on, set "paste" to true in this file:', '如要开启，请将此文件中的 "paste" 设为 true：'],
  runCommand: ['To turn it on, run:', '如要开启，请运行：'],
  updateDsh: ['Update DSH, or give the path of an image file.', '请升级 DSH，或给出图片文件的路径。'],
  restart: ['Restart DSH. If it happens again, please report it.', '请重启 DSH；如再次出现，请向我们反馈。'],
  wait: ['This page keeps trying. If you removed the plugin, reload.', '正在重试。如已移除插件，请刷新页面。'],
}

/**
 * By code, or as CODE_CAUSE where a cause has its own words.
 * @typedef {[step: keyof typeof STEPS, english: string, chinese: string]} Cause
 * @satisfies {Record<Exclude<keyof Failures, 'ABORTED'> | RouteProblem, Cause> & Record<string, Cause>}
 */
const CAUSES = {
  NOT_CHOSEN: ['choose', 'No vision model is chosen yet.', '还没有选择视觉模型。'],
  NO_ROUTE: ['choose', 'The vision model is not available.', '视觉模型不可用。'],
  NO_ROUTE_NOT_CHOSEN: [
    'choose',
    'No vision model is chosen, so nothing was sent.',
    '还没有选择视觉模型，图片未发送。',
  ],
  NO_ROUTE_CHOICES_DAMAGED: ['choose', 'The saved vision model cannot be read.', '无法读取已保存的视觉模型。'],
  NO_PROVIDER: ['addAgain', 'DSH no longer has this provider.', 'DSH 中已没有这个提供方。'],
  NO_MODEL: ['addAgain', 'The provider has no such image model.', '提供方没有这个图片模型。'],
  NO_IMAGE_INPUT: ['chooseAnother', 'This model is not marked as taking images.', '这个模型未标记为支持图片输入。'],
  NO_KEY: ['enterKey', 'This provider has no API key.', '这个提供方缺少 API 密钥。'],
  SIGNED_OUT: ['signIn', 'The DeepSeek account is signed out.', 'DeepSeek 账号未登录。'],
  NOT_OFFERED: ['chooseAnother', 'That model is gone, or takes no images.', '该模型已不存在，或不支持图片输入。'],
  CHOICES_DAMAGED: ['repairFile', 'The saved choices cannot be read.', '无法读取已保存的设置。'],
  CHOICES_NOT_SAVED: ['checkDisk', 'The choice could not be saved.', '无法保存设置。'],
  PASTE_OFF: ['editFile', 'Paste is off for text-only models.', '纯文本模型的图片粘贴已关闭。'],
  PASTE_NEEDS_INSTALL: ['runCommand', 'Paste is off for text-only models.', '纯文本模型的图片粘贴已关闭。'],
  PASTE_REFUSED: [
    'updateDsh',
    'This DSH refuses a paste for a text-only model.',
    '此 DSH 不允许向纯文本模型粘贴图片。',
  ],
  NO_CONNECTION: ['wait', 'The vision plugin is not answering.', '视觉插件没有应答。'],
  INTERNAL: ['restart', 'The vision plugin met an unexpected error.', '视觉插件遇到意外错误。'],
  MISSING_CREDENTIAL: ['enterKey', 'The vision model has no API key.', '视觉模型缺少 API 密钥。'],
  MISSING_CREDENTIAL_SIGNED_OUT: ['signIn', 'The DeepSeek account is signed out.', 'DeepSeek 账号未登录。'],
  INVALID_CREDENTIAL: ['checkKey', "The vision model's API key is malformed.", '视觉模型的 API 密钥格式有误。'],
  AUTH: ['checkKey', 'The provider refused the API key.', '提供方拒绝了 API 密钥。'],
  FORBIDDEN: ['checkAccount', 'The provider denied access to this model.', '提供方拒绝访问这个模型。'],
  QUOTA: ['checkAccount', 'The provider says that no quota is left.', '提供方的额度已用完。'],
  RATE_LIMIT: ['later', 'The provider is limiting requests.', '提供方正在限流。'],
  TIMEOUT: ['later', 'The vision model did not answer in time.', '视觉模型未能及时回答。'],
  SERVER: ['later', "The provider's server failed.", '提供方的服务出错。'],
  UNREACHABLE: ['checkAddress', 'The provider could not be reached.', '无法连接提供方。'],
  REJECTED: ['chooseAnother', 'The request was refused.', '请求被拒绝。'],
  REJECTED_CONTENT: ['otherImage', "The provider refused this image's content.", '提供方拒绝处理这张图片的内容。'],
  REJECTED_TOO_BIG: ['shrink', 'The image is too large for the provider.', '图片超出提供方的大小限制。'],
  MISREAD: ['testAgain', 'The vision model misread the test picture.', '视觉模型未能正确识别测试图片。'],
  EMPTY_RESPONSE: ['askAgain', 'The vision model sent an empty reply.', '视觉模型的回复为空。'],
  TRUNCATED: ['askLess', 'The answer was cut off at its token limit.', '回答达到 token 上限而被截断。'],
  NOT_APPROVED: ['approve', 'You have not approved this provider or address.', '你还没有批准这个提供方或地址。'],
  DOWNLOAD: ['checkPath', 'The image could not be downloaded.', '无法下载图片。'],
  DOWNLOAD_DENIED: ['paste', "The image's server wants a login.", '图片所在的服务器要求登录。'],
  UNREADABLE: ['checkPath', 'The image could not be read.', '无法读取图片。'],
  TOO_LARGE: ['shrink', 'The image is too large.', '图片太大。'],
  TOO_SLOW: ['shrink', 'The measurement did not end in time.', '测量未能在限时内完成。'],
  TOO_MANY_IMAGES: ['askLess', 'The call had too many images.', '单次调用的图片太多。'],
  NOT_AN_IMAGE: ['convert', 'The file is not in an image format that can be read.', '文件不是可读取的图片格式。'],
  BAD_IMAGE: ['convert', 'The image could not be decoded.', '图片无法解码。'],
  BAD_ARGUMENTS: ['askAgain', 'The chat model called the tool wrongly.', '对话模型调用工具的方式有误。'],
  BAD_ARGUMENTS_REGION_OUTSIDE: [
    'sayWhere',
    'The chat model asked for a region outside the image.',
    '对话模型指定的区域在图片之外。',
  ],
  BAD_ARGUMENTS_UNKNOWN_ARGUMENT: [
    'askAgain',
    'The chat model gave an unknown argument.',
    '对话模型给出了未知的参数。',
  ],
  BAD_ARGUMENTS_WRONG_TYPE: ['askAgain', 'The chat model gave an unusable argument.', '对话模型给出的参数值无效。'],
  BAD_ARGUMENTS_TOO_MANY_QUESTIONS: ['askLess', 'The questions were too many or too long.', '问题太多或太长。'],
  BAD_ARGUMENTS_MEASURE_TAKES_TWO: ['askLess', 'At most two images can be measured.', '一次最多测量两张图片。'],
  NO_IMAGE: ['paste', 'This conversation holds no image.', '此对话中没有图片。'],
  UNKNOWN_ID: ['paste', 'The chat model named an image that is not here.', '对话模型指定的图片不在此对话中。'],
  AMBIGUOUS_ID: ['askAgain', 'What the chat model named fits several images.', '对话模型指定的名称对应多张图片。'],
  NOT_STORED: ['checkDisk', 'The image could not be written to disk.', '无法把图片写入磁盘。'],
}

const causeWords = Object.entries(CAUSES).map(([code, [, english, chinese]]) => {
  return [code, [`${english} {step}`, `${chinese}{step}`]]
})
export const FAILURES = {
  ...STEPS,
  .../** @type {Record<keyof typeof CAUSES, string[]>} */ (Object.fromEntries(causeWords)),
}

/**
 * The most specific key of CAUSES that fits.
 * @param {PageFailure} failure
 */
export function failureWord({ code, values }) {
  const word = [`${code}_${Object(values).cause}`, code].find((word) => Object.hasOwn(CAUSES, word)) ?? 'INTERNAL'
  return /** @type {keyof typeof CAUSES} */ (word)
}

/**
 * The picker's menu holds the list, so it does not point to the button that opens it.
 * @param {keyof typeof CAUSES} word
 * @param {boolean} isInMenu
 */
export function stepWord(word, isInMenu) {
  const [step] = CAUSES[word]
  return step === 'choose' && isInMenu ? 'chooseHere' : step
}

/** @param {keyof typeof CAUSES} word */
export function isFixedOnModelsPage(word) {
  return ['enterKey', 'checkKey', 'checkAddress', 'addAgain'].includes(CAUSES[word][0])
}
