import QtQuick

// What the widget knows of all sessions. A signal only says what to ask for
// again, so a lost one leaves no gap.
Bus {
    id: daemon

    property bool open // the widget is showing
    property string current // the chosen session's id
    property string watched // the id of the one that a person is looking at

    property var sessions: [] // newest first, with each subagent after its parent
    property var approvals: []
    property list<string> unread
    property bool loaded
    property string problem // why the daemon cannot be reached
    readonly property int working: sessions.filter(s => s.state !== "idle" && !s.parent).length

    property QtObject signals: null
    property int refreshes // 0, 1 under way, or 2 with another due after it
    property string reported // the watch that the daemon knows of

    // what is entries, state, config, queue, plan, processes or all.
    signal changed(session: string, what: string)
    signal renamed(from: string, to: string)
    signal showRequested(session: string)

    readonly property Timer poll: Timer {
        // A turn is followed to its end even while closed, or the icon would stay busy.
        running: !daemon.signals && daemon.running && (daemon.open || daemon.working > 0)
        interval: !daemon.open ? 2000 : daemon.working > 0 ? 250 : 1000
        repeat: true
        onTriggered: daemon.touch(daemon.current, "all")
    }

    function touch(id: string, what: string): void {
        if (["state", "config", "all"].includes(what))
            refresh();
        changed(id, what);
    }

    // Asks again, but never starts a daemon that the user has stopped.
    function refresh(): void {
        if (running)
            start();
    }

    function start(): void {
        refreshes = Math.min(refreshes + 1, 2);
        if (refreshes > 1)
            return;
        const finish = message => {
            const again = refreshes > 1;
            problem = message;
            refreshes = 0;
            if (again)
                refresh();
        };
        typed("List", "", [], rows => typed("ListApprovals", "", [], asked => {
            take(rows.map(([id, state, cwd, backend, model, agent, parent, created]) => ({ id, state, cwd, backend, model, agent, parent, created })));
            const now = asked.map(([id, session, , summary, command, reason, lasting]) => ({ id, session, summary, command, reason, lasting }));
            if (JSON.stringify(now) !== JSON.stringify(approvals))
                approvals = now;
            finish("");
        }, finish), finish);
    }

    function take(rows: var): void {
        const children = new Map(), byId = new Map(rows.map(s => [s.id, s]));
        for (const s of rows)
            (children.get(s.parent) ?? children.set(s.parent, []).get(s.parent)).push(s);
        const ordered = [];
        const visit = s => {
            ordered.push(s);
            children.get(s.id)?.forEach(visit);
        };
        children.get("")?.reverse().forEach(visit);

        if (!signals)
            sessions.filter(s => s.state !== "idle" && byId.get(s.id)?.state === "idle").forEach(s => markUnread(s.id));
        if (JSON.stringify(ordered) !== JSON.stringify(sessions))
            sessions = ordered;
        unread = unread.filter(id => byId.get(id)?.parent === "");
        if (!byId.has(current) && refreshes === 1) // with another due, this list may be older than the choice
            current = ordered[0]?.id ?? "";
        loaded = true;
    }

    function choose(id: string): void {
        current = id;
        refresh();
    }

    function follow(from: string, to: string): void {
        unread = unread.map(id => id === from ? to : id);
        if (reported === from)
            reported = to;
        renamed(from, to);
        choose(current === from ? to : current);
    }

    function markUnread(id: string): void {
        if (id !== watched && !unread.includes(id) && !sessions.find(s => s.id === id)?.parent)
            unread = [...unread, id];
    }

    function claim(id: string): void {
        typed("ClaimShow", "s", [id], ours => ours && showRequested(id), ignore);
    }

    // A watched session raises no notification.
    function report(): void {
        if (running && reported)
            typed("Watch", "sb", [reported, false], null, ignore);
        reported = running ? watched : "";
        if (reported)
            typed("Watch", "sb", [reported, true], null, ignore);
    }

    onWatchedChanged: {
        unread = unread.filter(id => id !== watched);
        report();
    }
    onOpenChanged: if (open) start()
    onRunningChanged: {
        report();
        if (running) {
            touch(current, "all");
        } else {
            approvals = [];
            sessions = sessions.map(s => Object.assign({}, s, { state: "idle" }));
        }
    }
    Component.onCompleted: {
        const watchers = Qt.createComponent("Signals.qml");
        if (watchers.status === Component.Ready)
            signals = watchers.createObject(daemon, { daemon });
        refresh();
    }
    Component.onDestruction: watched = ""
}
