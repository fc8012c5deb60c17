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
    property real first // the index of the earliest entry that was read
    property real cursor: -1
    property var builder: new Rows.Builder()
    property int built // how many of the builder's rows the list has
    property int reads // 0, 1 under way, or 2 with another due after it
    property bool readingEarlier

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
        function onLiveChanged(): void { Qt.callLater(chat.read); }
    }

    function reset(): void {
        builder = new Rows.Builder();
        rows.clear();
        loaded = readingEarlier = false;
        first = built = reads = 0;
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
            // The session may be gone, or be a new one of the same name.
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
        reads = 1;
        ask("GetEntries", "xi", [cursor, 500], (entries, next) => {
            cursor = next;
            entries.forEach(([index, kind, , text]) => builder.add(index, kind, text));
            show();
            if (entries.length > 0 || reads > 1) {
                readOn();
            } else {
                reads = 0;
                loaded = true;
            }
        });
    }

    function show(): void {
        const all = builder.rows;
        for (; built > all.length; built--)
            rows.remove(0);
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
            entries.filter(([index, kind]) => index < first || kind === "result" || kind === "failure").forEach(([index, kind, , text]) => page.add(index, kind, text));
            if (entries.length > 0 && entries[entries.length - 1][0] < first) {
                readFrom(next);
                return;
            }
            rows.append(page.rows.reverse());
            first = from;
            readingEarlier = false;
        });
        ask("Locate", "x", [from], readFrom);
    }

    // The whole code block that starts at a row.
    function code(row: int): string {
        let text = rows.get(row).body;
        while (--row >= 0 && rows.get(row).continued)
            text += rows.get(row).body;
        return text.replace(/\n$/, "");
    }
}
