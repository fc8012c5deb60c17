.pragma library

// Turns a chat's entries into the rows of a list. A long answer becomes many
// small rows, so that the view lays out only what is on the screen, and a
// streamed word changes only the last.

const rowSize = 3000;

/** @param {string} kind @param {string} body */
function row(kind, body) {
    return { kind, body, title: "", fence: "", result: "", outcome: "", unfolded: false };
}

const fenceLine = /^( *)(`{3,}|~{3,})([^`\n]*)(\n|$)/gm;

/**
 * Splits Markdown into prose and fenced code.
 * @param {string} text
 * @param {string} fence the opening line of the code block that text starts inside, if any
 * @returns the blocks, and the fence that is open after them
 */
function split(text, fence) {
    const blocks = [];
    fenceLine.lastIndex = 0;
    let open = fence ? fenceLine.exec(fence) : null, continued = open !== null, at = 0;
    const finish = end => {
        const source = text.slice(at, end);
        if (open)
            blocks.push({ code: true, source, indent: open[1].length, language: open[3].trim().split(" ")[0], continued });
        else if (source.trim())
            blocks.push({ code: false, source, indent: 0, language: "", continued });
    };
    fenceLine.lastIndex = 0;
    for (let line; (line = fenceLine.exec(text));) {
        if (open && !(line[2].startsWith(open[2]) && line[3].trim() === "" && line[1].length <= open[1].length + 3))
            continue;
        finish(line.index);
        open = open ? null : line;
        continued = false;
        at = fenceLine.lastIndex;
    }
    finish(text.length);
    return { blocks, fence: open ? open[0] : "" };
}

/** A code block's text, without the indent of the list that it stands in. @param {{source: string, indent: number}} block */
function codeOf(block) {
    return block.indent > 0 ? block.source.replace(new RegExp(`^ {0,${block.indent}}`, "gm"), "") : block.source;
}

/** How much of an overlong text goes in one row: up to a paragraph, a line or a word. @param {string} head */
function cut(head) {
    const after = mark => head.lastIndexOf(mark) + 1;
    return after("\n\n") || after("\n") || after(" ") || head.length - /[\ud800-\udbff]$/.test(head);
}

/** The rows of a run of entries, oldest first. */
function Builder() {
    this.rows = [];
    this.changed = 0; // the first row that differs from what the view has
    this.index = -1; // of the last entry
    this.call = -1; // the row that waits for a result
}

/** @param {number} index @param {string} kind @param {string} text */
Builder.prototype.add = function (index, kind, text) {
    const rows = this.rows, more = index === this.index;
    let changed = rows.length;
    this.index = index;
    if (kind === "assistant") {
        if (more)
            changed--;
        else
            rows.push(row(kind, ""));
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
    let last = this.rows[this.rows.length - 1], at = 0;
    const all = last.body + text;
    while (all.length - at > rowSize) {
        last.body = all.substr(at, cut(all.substr(at, rowSize)));
        at += last.body.length;
        last = Object.assign(row("assistant", ""), { fence: split(last.body, last.fence).fence });
        this.rows.push(last);
    }
    last.body = all.slice(at);
};
