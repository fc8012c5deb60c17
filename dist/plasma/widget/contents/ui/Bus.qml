import QtQuick
import org.kde.plasma.workspace.dbus as DBus

// Calls to the daemon. A call starts it if it is not running.
QtObject {
    id: bus

    readonly property string service: "org.ollie.SessionManager"
    readonly property string path: "/org/ollie/SessionManager"
    readonly property bool running: watcher.registered
    readonly property DBus.DBusServiceWatcher watcher: DBus.DBusServiceWatcher {
        busType: DBus.BusType.Session
        watchedService: bus.service
    }
    // A reply that nothing refers to is collected before it arrives.
    readonly property var pending: new Set()

    // A call failed, and its caller gave no handler for that.
    signal failed(message: string)

    // Calls org.ollie.SessionManager. done gets the reply's values, and otherwise an error's text.
    function fixed(member: string, signature: string, args: var, done: var, otherwise: var): void {
        call(service, member, signature, args, done, otherwise);
    }

    // Calls org.ollie.Sessions1.
    function typed(member: string, signature: string, args: var, done: var, otherwise: var): void {
        call("org.ollie.Sessions1", member, signature, args, done, otherwise);
    }

    function ignore(): void {
    }

    function call(iface: string, member: string, signature: string, args: var, done: var, otherwise: var): void {
        const reply = DBus.SessionBus.asyncCall({ service, path, iface, member, signature: `(${signature})`, arguments: args }) as DBus.DBusPendingReply;
        pending.add(reply);
        reply.finished.connect(() => {
            pending.delete(reply);
            if (reply.isError)
                (otherwise ?? (message => bus.failed(message)))(reply.error.message);
            else if (done)
                done(...unwrap(reply.values));
            reply.destroy();
        });
    }

    // Plasma wraps each string and number in an object.
    function unwrap(value: var): var {
        if (typeof value !== "object")
            return value;
        if (value.length !== undefined)
            return Array.from(value, item => unwrap(item));
        if (value.value !== undefined)
            return value.value;
        const map = {};
        for (const key in value)
            map[key] = unwrap(value[key]);
        return map;
    }
}
