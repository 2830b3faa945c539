// Talking to the server. Addresses are relative, so each carries the page's token.

const ARRAYS = { float64: Float64Array, float32: Float32Array, int32: Int32Array, int8: Int8Array, uint8: Uint8Array };
const HEADER = 8; // bytes

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} action
 * @param {object} values
 */
export async function request(action, values) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(values) };
  const response = await fetch(`api/${action}`, options).catch(() => {
    throw new Refusal("The server does not answer. Start fastlm review again, and open its new address.", 0);
  });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

/**
 * The values that `review/packets.py` packed.
 * @param {string} action
 * @param {object} [values]
 * @returns {Promise<any>}
 */
export async function ask(action, values = {}) {
  const buffer = await (await request(action, values)).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const [plain, places] = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, HEADER, length)));
  for (const [name, [type, offset, count]] of Object.entries(places)) {
    plain[name] = new ARRAYS[/** @type {keyof typeof ARRAYS} */ (type)](buffer, HEADER + length + offset, count);
  }
  return plain;
}

/**
 * Keeps one call in flight. Of those that come meanwhile only the last is made, so that a drag never lags behind.
 * @template T
 * @param {(value: T) => Promise<unknown>} call
 * @returns {(value: T) => Promise<void>}
 */
export function latestOnly(call) {
  /** @type {T[]} */
  let waiting = [];
  let busy = false;
  return async (value) => {
    waiting = [value];
    if (busy) return;
    busy = true;
    try {
      while (waiting.length) await call(waiting.splice(0)[0]);
    } finally {
      busy = false;
    }
  };
}
