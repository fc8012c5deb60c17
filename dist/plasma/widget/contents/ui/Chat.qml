import QtQuick
import "rows.js" as Rows

// A session's chat as rows, newest first. It starts with the last page, reads
// on from its cursor, and fetches earlier pages only when asked.
QtObject {
    id: chat

    required property Session session
    readonly property Daemon daemon: session.daemon
    readonly property int pageSize: 60

    readonly property ListModel rows: ListModel {}
    property bool loaded
    property real created // when the session was, which tells it from a later one of the same name
    property real first // the index of the earliest entry that was read
    property real cursor: -1
    property var builder: new Rows.Builder()
    property int built // how many of the builder's rows the list has
    property int reads // 0, 1 under way, or 2 with another due after it
    property bool readingEarlier
    property var postponed: [] // functions, for after the next frame

    readonly property Timer breather: Timer {
        interval: 1
        onTriggered: chat.postponed.splice(0).forEach(resume => resume())
    }

    readonly property Connections updates: Connections {
        target: chat.daemon
        function onChanged(id: string, what: string): void {
            if (id === chat.session.name && (what === "entries" || what === "all"))
                chat.read();
        }
    }
    readonly property Connections choice: Connections {
        target: chat.session
        function onNameChanged(): void { chat.reset(); }
        function onInfoChanged(): void {
            const now = chat.session.info?.created ?? chat.created;
            if (chat.created !== 0 && chat.created !== now)
                chat.reset();
            chat.created = now;
        }
        function onLiveChanged(): void { Qt.callLater(chat.read); }
    }

    function reset(): void {
        builder = new Rows.Builder();
        rows.clear();
        postponed = [];
        loaded = readingEarlier = false;
        first = built = reads = created = 0;
        cursor = -1;
        Qt.callLater(read);
    }

    // Calls the daemon, and drops the reply if the chat was reset meanwhile.
    function ask(member: string, signature: string, args: var, done: var): void {
        const asked = builder;
        daemon.typed(member, "s" + signature, [session.name, ...args], (...values) => asked === builder && done(...values), message => {
            if (asked !== builder)
                return;
            reads = 0;
            readingEarlier = false;
            // The cursor may be past the end, or the session gone.
            if (message.startsWith("invalid"))
                reset();
            else if (daemon.running && !message.includes("not found"))
                daemon.failed(message);
        });
    }

    function read(): void {
        if (!session.live)
            return;
        reads = Math.min(reads + 1, 2);
        if (reads > 1)
            return;
        created = session.info?.created ?? 0;
        if (cursor >= 0) {
            readOn();
            return;
        }
        ask("Locate", "x", [-pageSize], (start, index) => {
            cursor = start;
            first = index;
            readOn();
        });
    }

    function readOn(): void {
        const from = cursor;
        reads = 1;
        ask("GetEntries", "xi", [from, 500], (entries, next) => digest(builder, entries.slice(), () => {
            const behind = entries.length === 500 || next - from > 1000000; // this page will scroll by unseen
            cursor = next;
            if (!behind)
                show();
            if (entries.length > 0 || reads > 1) {
                readOn();
            } else {
                reads = 0;
                loaded = true;
            }
        }));
    }

    // Moves entries into a builder a little at a time, so that megabytes do not freeze the shell.
    function digest(into: var, entries: var, done: var): void {
        for (const until = Date.now() + 15; entries.length > 0;) {
            if (Date.now() > until) {
                postponed.push(() => digest(into, entries, done));
                breather.restart();
                return;
            }
            const [index, kind, , text, at = 0] = entries.shift();
            const end = kind === "assistant" ? at + 50000 : text.length;
            into.add(index, kind, text.slice(at, end));
            if (end < text.length)
                entries.unshift([index, kind, 0, text, end]);
        }
        done();
    }

    function show(): void {
        const all = builder.rows;
        for (let i = builder.changed; i < built; i++)
            rows.set(built - 1 - i, Object.assign(all[i], { unfolded: rows.get(built - 1 - i).unfolded }));
        if (built < all.length)
            rows.insert(0, all.slice(built).reverse());
        builder.changed = built = all.length;
    }

    function readEarlier(): void {
        if (readingEarlier || !loaded || first === 0 || !session.live)
            return;
        readingEarlier = true;
        const page = new Rows.Builder(), from = Math.max(first - pageSize, 0);
        const readFrom = at => ask("GetEntries", "xi", [at, first - Math.max(page.index, from) + 1], (entries, next) => {
            // The page's last call may have its result in the entry after the page.
            digest(page, entries.filter(([index, kind]) => index < first || kind === "result" || kind === "failure"), () => {
                if (entries.length > 0 && entries[entries.length - 1][0] < first) {
                    readFrom(next);
                    return;
                }
                rows.append(page.rows.reverse());
                first = from;
                readingEarlier = false;
            });
        });
        ask("Locate", "x", [from], readFrom);
    }

    // The whole of a row's nth block of code, which may go on in later rows.
    function code(row: int, nth: int): string {
        let text = "";
        for (let goesOn = true; goesOn; nth = 0) {
            const blocks = Rows.split(rows.get(row).body, rows.get(row).fence).blocks;
            text += Rows.codeOf(blocks[nth]);
            goesOn = nth === blocks.length - 1 && --row >= 0 && rows.get(row).fence !== "";
        }
        return text.replace(/\n$/, "");
    }
}
