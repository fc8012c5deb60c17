pragma ComponentBehavior: Bound

import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami

// The plan, the queue and the detached processes. Each shows only when it has something.
Scrolled {
    id: drawers

    required property Session session
    readonly property bool planAlone: session.queue.length === 0 && session.processes.length === 0
    property bool planUnfolded
    property int unfoldedPid

    signal editRequested(prompt: string)

    function unqueue(number: real, then: var): void {
        session.daemon.typed("Unqueue", "sx", [session.name, number], prompt => {
            session.refresh("queue");
            then(prompt);
        }, null);
    }

    visible: session.plan !== "" || !planAlone

    Fold {
        readonly property int done: drawers.session.plan.match(/^\s*[-*] \[x\]/gim)?.length ?? 0
        readonly property var unticked: drawers.session.plan.match(/^\s*[-*] \[ \].*/gm) ?? []

        visible: drawers.session.plan !== ""
        text: done + unticked.length > 0 ? i18n("Plan: %1 of %2 done", done, done + unticked.length) : i18n("Plan")
        summary: unticked[0]?.replace(/.*?\] */, "") ?? ""
        icon.name: "view-task"
        unfolded: drawers.planUnfolded
        onClicked: drawers.planUnfolded = !unfolded
    }
    Card {
        Layout.fillWidth: true
        visible: drawers.planUnfolded && drawers.session.plan !== ""
        Scrolled {
            activeFocusOnTab: plan.height > height
            // A long plan leaves the next drawer in sight.
            tallest: Math.max(drawers.tallest - Kirigami.Units.gridUnit * (drawers.planAlone ? 3 : 5), Kirigami.Units.gridUnit)
            Markdown {
                id: plan
                source: drawers.planUnfolded ? drawers.session.plan.slice(0, 16000) : ""
            }
        }
    }

    Repeater {
        model: drawers.session.processes
        ProcessRow {
            required property var modelData
            session: drawers.session
            process: modelData
            unfolded: drawers.unfoldedPid === process.pid
            onToggled: drawers.unfoldedPid = unfolded ? 0 : process.pid
        }
    }

    Repeater {
        model: drawers.session.queue.slice(0, 20)
        RowLayout {
            id: queued

            required property var modelData

            spacing: Kirigami.Units.smallSpacing

            Kirigami.Icon {
                Layout.leftMargin: Kirigami.Units.smallSpacing
                source: drawers.session.busy ? "chronometer" : "media-playback-pause"
                implicitWidth: Kirigami.Units.iconSizes.small
                implicitHeight: implicitWidth
            }
            PlainLabel {
                Layout.fillWidth: true
                text: i18nc("a prompt that waits", "Queued: %1", queued.modelData.text.slice(0, 200).replace(/\s+/g, " "))
            }
            IconButton {
                text: i18nc("@action:button", "Edit Queued Prompt")
                icon.name: "document-edit"
                onClicked: drawers.unqueue(queued.modelData.number, prompt => drawers.editRequested(prompt))
            }
            IconButton {
                text: i18nc("@action:button", "Remove from Queue")
                icon.name: "edit-clear"
                onClicked: drawers.unqueue(queued.modelData.number, drawers.session.daemon.ignore)
            }
        }
    }
    SmallLabel {
        visible: drawers.session.queue.length > 20
        text: i18np("and %1 more prompt", "and %1 more prompts", drawers.session.queue.length - 20)
    }
}
