// Finds people by the words of their names, by the same rules as `q` on /v1/online.

/** Accents, and the optional vowel marks of Hebrew and Arabic. Other scripts' marks make another letter. */
const ACCENTS = /[\u0300-\u036f]|[\u05b0-\u05bd]|[\u05c1-\u05c2]|[\u064b-\u065f]/g;
/** Unicode does not decompose these. @type {Record<string, string>} */
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", þ: "th", đ: "d", ð: "d", ħ: "h", ı: "i", ł: "l", ø: "o", ς: "σ", "’": "'" };
const UNDECOMPOSED = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

/** Text in lower case and without accents. @param {string} text */
const fold = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(ACCENTS, "")
    .replace(UNDECOMPOSED, (letter) => PLAIN[letter]);

/** A test of whether each word of the query is a part of one of some texts. @param {string} query */
export function searcher(query) {
  const words = fold(query).match(/[^\s,]+/g);
  return (/** @type {(string | null)[]} */ ...texts) => {
    if (!words) return true;
    const folded = fold(texts.join(" "));
    return words.every((word) => folded.includes(word));
  };
}
