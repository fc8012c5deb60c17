.pragma library

// Turns a chat's entries into the rows of a list. A long answer becomes many
// small rows, so that the view lays out only what is on the screen, and a
// streamed word changes only the last.

const blockSize = 3000;

/** @param {string} kind @param {string} body */
function row(kind, body) {
    return { kind, body, title: "", result: "", outcome: "", continued: false, unfolded: false };
}

/**
 * Cuts one block off the front of Markdown: prose, or a piece of a fenced code block.
 * @param {string} text
 * @param {?{mark: string, indent: number, language: string, begun: boolean}} fence the one that text starts inside
 * @returns the block (null if it is blank), the length used, and the fence that the rest starts inside
 */
function cut(text, fence) {
    let head = text.slice(0, blockSize);
    if (text.length > blockSize) {
        const after = mark => head.lastIndexOf(mark) + 1;
        head = head.slice(0, (fence ? 0 : after("\n\n")) || after("\n") || after(" ") || blockSize - /[\ud800-\udbff]$/.test(head));
    }
    if (fence) {
        const end = new RegExp(`^ {0,${fence.indent + 3}}${fence.mark}${fence.mark[0]}*[ \\t\\r]*$\\n?`, "m").exec(head);
        const source = (end ? head.slice(0, end.index) : head).replace(new RegExp(`^ {0,${fence.indent}}`, "gm"), "");
        return {
            block: source || !fence.begun ? Object.assign(row("code", source), { title: fence.language, continued: fence.begun }) : null,
            used: end ? end.index + end[0].length : head.length,
            fence: end ? null : Object.assign({}, fence, { begun: true }),
        };
    }
    const start = /^( *)(`{3,}|~{3,})[ \t]*([^\s`]*)[^`\n]*\n/m.exec(head);
    const prose = start ? head.slice(0, start.index) : head;
    return {
        block: prose.trim() ? row("prose", prose) : null,
        used: start ? start.index + start[0].length : head.length,
        fence: start ? { indent: start[1].length, mark: start[2], language: start[3], begun: false } : null,
    };
}

/** The rows of a run of entries, oldest first. */
function Builder() {
    this.rows = [];
    this.changed = 0; // the first row that differs from what the view has
    this.index = -1; // of the last entry
    this.call = -1; // the row that waits for a result
    this.tail = null; // the end of an answer, which more text may still cut differently
}

/** @param {number} index @param {string} kind @param {string} text */
Builder.prototype.add = function (index, kind, text) {
    const rows = this.rows, more = index === this.index;
    let changed = rows.length;
    this.index = index;
    if (kind === "assistant") {
        if (!more)
            this.tail = { text: "", fence: null, row: rows.length };
        changed = this.tail.row;
        this.extend(text);
    } else if (more) {
        rows[--changed].body += text;
    } else if (kind === "call") {
        const open = text.indexOf("(");
        this.call = rows.length;
        rows.push(Object.assign(row("call", text.slice(open + 1, -1)), { title: text.slice(0, open) }));
    } else if (kind !== "result" && kind !== "failure") {
        rows.push(row(kind, text));
    } else if (this.call >= 0) {
        changed = this.call;
        this.call = -1;
        Object.assign(rows[changed], { result: text, outcome: kind });
    }
    this.changed = Math.min(this.changed, changed);
};

/** @param {string} text */
Builder.prototype.extend = function (text) {
    const all = this.tail.text + text, lastLine = all.lastIndexOf("\n") + 1;
    let fence = this.tail.fence, settled = { at: 0, fence, row: this.tail.row };
    this.rows.length = settled.row;
    for (let at = 0; at < all.length;) {
        // An unfinished line may yet turn out to be a fence, or not to be one.
        if (at < lastLine || at > lastLine + blockSize)
            settled = { at, fence, row: this.rows.length };
        const piece = cut(all.slice(at, at + blockSize + 1), fence);
        if (piece.block)
            this.rows.push(piece.block);
        at += piece.used;
        fence = piece.fence;
    }
    this.tail = { text: all.slice(settled.at), fence: settled.fence, row: settled.row };
};
