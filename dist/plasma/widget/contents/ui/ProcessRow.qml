import QtQuick
import QtQuick.Layouts

// A detached process, which unfolds to the end of its output.
ColumnLayout {
    id: row

    required property Session session
    required property var process
    required property bool unfolded
    readonly property bool running: process.status === "running"
    property bool asked // to stop; the next press kills it

    signal toggled

    spacing: 0

    // No signal tells of output, so it is fetched while someone looks at it.
    Timer {
        running: row.unfolded && row.visible && row.session.live
        repeat: row.running
        triggeredOnStart: true
        interval: 1000
        onTriggered: row.session.daemon.fixed("GetDetachedOutput", "si", [row.session.name, row.process.pid], text => {
            if (output)
                output.text = text.slice(-8000).replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").trim() || i18n("No output.");
        }, row.session.daemon.ignore)
    }

    RowLayout {
        Fold {
            text: row.process.command
            summary: row.running ? i18nc("a process", "running") : i18n("exited with %1", row.process.status.replace(/\D/g, ""))
            icon.name: "utilities-terminal-symbolic"
            unfolded: row.unfolded
            onClicked: row.toggled()
        }
        IconButton {
            text: !row.running ? i18nc("@action:button", "Dismiss Process") : row.asked ? i18nc("@action:button", "Kill Process") : i18nc("@action:button", "Stop Process")
            icon.name: !row.running ? "edit-clear" : row.asked ? "process-stop" : "media-playback-stop"
            onClicked: {
                if (row.running)
                    row.session.act("SignalDetached", "is", [row.process.pid, row.asked ? "KILL" : "TERM"], null);
                else
                    row.session.act("DismissDetached", "i", [row.process.pid], null);
                row.asked = true;
            }
        }
    }
    Card {
        Layout.fillWidth: true
        visible: row.unfolded
        Scrolled {
            id: scroller
            tallest: output.font.pointSize * 10
            Selectable {
                id: output
                fixed: true
                onHeightChanged: (scroller.contentItem as Flickable).contentY = Math.max(height - scroller.tallest, 0)
            }
        }
    }
}
