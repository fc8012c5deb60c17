import QtQuick
import QtTest
import "../widget/contents/ui/rows.js" as Rows
import "../widget/contents/ui/safe.js" as Safe

TestCase {
    function rowsOf(pieces) {
        const builder = new Rows.Builder();
        pieces.forEach(piece => builder.add(0, "assistant", piece));
        return [].concat(...builder.rows.map(row => Rows.split(row.body, row.fence).blocks)).map(b => [b.code ? "code" : "prose", b.language, Rows.codeOf(b)]);
    }

    function test_fences_data() {
        return [
            { tag: "plain", text: "a\n```go\nb\n```\nc", rows: [["prose", "", "a\n"], ["code", "go", "b\n"], ["prose", "", "c"]] },
            { tag: "unclosed", text: "```\nb", rows: [["code", "", "b"]] },
            { tag: "nested", text: "````md\n```js\nb\n```\n````\n", rows: [["code", "md", "```js\nb\n```\n"]] },
            { tag: "not a close", text: "```\na\n```js\nb\n```\n", rows: [["code", "", "a\n```js\nb\n"]] },
            { tag: "in a list", text: "1. a\n   ~~~sh\n   b\n    c\n   ~~~\n", rows: [["prose", "", "1. a\n"], ["code", "sh", "b\n c\n"]] },
            { tag: "inline", text: "```a``` b\n", rows: [["prose", "", "```a``` b\n"]] }
        ];
    }

    function test_fences(data) {
        compare(rowsOf([data.text]), data.rows);
        compare(rowsOf(data.text.split("")), data.rows);
    }

    function test_long_text_is_cut_and_whole() {
        for (const body of ["a line\n".repeat(5000), "word ".repeat(5000) + "\n", "x" + "😀".repeat(9000) + "\n"]) {
            for (const text of [body, "```\n" + body + "```\n"]) {
                const rows = rowsOf(text.match(/[^]{1,700}/g));
                compare(rows.map(row => row[2]).join(""), body);
                verify(rows.every(row => row[2].length <= Rows.rowSize && !/[\ud800-\udbff]$/.test(row[2])));
            }
        }
    }

    function test_result_joins_its_call() {
        const builder = new Rows.Builder();
        builder.add(0, "call", 'shell({"command":"(ls)"})');
        builder.add(1, "notice", "allowed");
        builder.add(2, "failure", "no");
        compare(builder.rows.map(row => [row.title, row.body, row.outcome, row.result]), [["shell", '{"command":"(ls)"}', "failure", "no"], ["", "allowed", "", ""]]);
    }

    function test_safe() {
        const text = "Vec<T> ![a](b) <<img !![";
        verify(!/<[^\u2060]|!\[/.test(Safe.inert(text)));
        compare(Safe.original(Safe.inert(text)), text);
        compare(["https://a", "HTTP://a", "file:///bin/sh", "applications:a", "/bin/sh"].map(Safe.isWeb), [true, true, false, false, false]);
        compare(Safe.printable("a\u202eb\r\n"), "a\ufffdb\ufffd\n");
    }
}
