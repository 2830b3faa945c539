// Searching as people type.

/** Letters that do not decompose. @type {Record<string, string>} */
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

/**
 * Text without its case and accents, however those were encoded.
 * @param {string} text
 */
export function plain(text) {
  const bare = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return bare.replace(/\P{ASCII}/gu, (letter) => PLAIN[letter] ?? letter);
}
