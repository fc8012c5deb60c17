import QtQuick
import org.kde.plasma.workspace.dbus as DBus

// The daemon's signals. Plasma 6.3 has no SignalWatcher, so there this file fails to load.
QtObject {
    id: signals

    required property Daemon daemon

    component Watcher: DBus.SignalWatcher {
        busType: DBus.BusType.Session
        service: "org.ollie.SessionManager"
        path: "/org/ollie/SessionManager"
    }

    readonly property Watcher fixed: Watcher {
        iface: "org.ollie.SessionManager"

        function dbusSessionCreated(): void { signals.daemon.refresh(); }
        function dbusSessionKilled(): void { signals.daemon.refresh(); }
        function dbusSessionRenamed(from: var, to: var): void { signals.daemon.follow(String(from), String(to)); }
        function dbusStateChanged(id: var): void { signals.daemon.touch(String(id), "state"); }
        function dbusProcessDetached(id: var): void { signals.daemon.changed(String(id), "processes"); }
        function dbusProcessExited(id: var): void { signals.daemon.changed(String(id), "processes"); }
        function dbusChatUpdated(): void {} // EntriesChanged says the same
    }

    readonly property Watcher typed: Watcher {
        iface: "org.ollie.Sessions1"

        function dbusEntriesChanged(id: var): void { signals.daemon.changed(String(id), "entries"); }
        function dbusSessionChanged(id: var, what: var): void { signals.daemon.touch(String(id), String(what)); }
        function dbusTurnFinished(id: var): void { signals.daemon.markUnread(String(id)); }
        function dbusApprovalRequested(): void { signals.daemon.refresh(); }
        function dbusApprovalResolved(): void { signals.daemon.refresh(); }
        function dbusShowRequested(id: var): void { signals.daemon.claim(String(id)); }
    }
}
