import QtQuick

// The chosen session: its figures, queue, plan and processes, and what can be done to it.
QtObject {
    id: session

    required property Daemon daemon
    readonly property string name: daemon.current
    readonly property var info: daemon.sessions.find(s => s.id === name) ?? null
    readonly property bool busy: (info?.state ?? "idle") !== "idle"
    readonly property var approvals: daemon.approvals.filter(a => a.session === name)
    readonly property bool live: daemon.open && daemon.running && name !== ""

    property var status: ({})
    property var queue: []
    property var processes: []
    property string plan

    readonly property Connections updates: Connections {
        target: session.daemon
        function onChanged(id: string, what: string): void {
            if (id === session.name)
                session.refresh(what);
        }
    }

    function refresh(what: string): void {
        if (!live)
            return;
        const asked = name;
        // An equal value is dropped, or a poll would rebuild the lists under the pointer.
        const into = (property, convert) => value => {
            if (asked === name && JSON.stringify(convert(value)) !== JSON.stringify(session[property]))
                session[property] = convert(value);
        };
        if (["all", "state", "config"].includes(what) || what === "entries" && !busy)
            daemon.typed("GetStatus", "s", [name], into("status", figures => figures), daemon.ignore);
        if (["all", "state", "queue"].includes(what))
            daemon.typed("ListQueue", "s", [name], into("queue", rows => rows.map(([number, text]) => ({ number, text }))), daemon.ignore);
        if (["all", "plan"].includes(what))
            daemon.fixed("GetPlan", "s", [name], into("plan", text => text), daemon.ignore);
        if (["all", "processes"].includes(what))
            daemon.fixed("ListDetached", "s", [name], into("processes", rows => rows.map(row => {
                const [pid, command, , status] = row.split("\t");
                return { pid: Number(pid), command, status };
            })), daemon.ignore);
    }

    // Calls a method of the fixed interface on this session, and shows its effect at once.
    function act(member: string, signature: string, args: var, otherwise: var): void {
        daemon.fixed(member, "s" + signature, [name, ...args], () => daemon.touch(name, "all"), otherwise);
    }

    onNameChanged: {
        status = {};
        queue = [];
        processes = [];
        plan = "";
        Qt.callLater(refresh, "all");
    }
    onLiveChanged: Qt.callLater(refresh, "all")
}
