.pragma library

// Qt's Markdown loads images and passes HTML through, and many controls guess
// whether a string is HTML. Text from a model, a server or a file name reaches
// them only through this file.

const joiner = "\u2060"; // has no width

/** Breaks every "<" and "![" apart, so that no parser can find a tag or an image. @param {string} text */
function inert(text) {
    return text.replace(/<|!(?=\[)/g, "$&" + joiner);
}

/** Undoes inert, for the clipboard. @param {string} text */
function original(text) {
    return text.replace(/([<!])\u2060/g, "$1");
}

/** Exposes the characters that could hide or reorder a part of a command. @param {string} text */
function printable(text) {
    return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g, "\ufffd");
}

/** Whether a click may open a link. Other schemes can start programs. @param {string} link */
function isWeb(link) {
    return /^https?:\/\//i.test(link);
}

/** Keeps both ends of a text that is too long to lay out quickly. @param {string} text */
function clipped(text) {
    return text.length <= 16000 ? text : text.slice(0, 8000) + "\n[…]\n" + text.slice(-8000);
}
