pragma ComponentBehavior: Bound

import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC
import org.kde.plasma.extras as PlasmaExtras

// The sessions, each with its state.
PC.ScrollView {
    id: view

    required property Daemon daemon

    signal chosen

    function focusList(): void {
        list.forceActiveFocus();
    }

    function step(by: int): void {
        const next = daemon.sessions[list.chosenIndex + by];
        if (next)
            daemon.choose(next.id);
    }

    PC.ScrollBar.horizontal.policy: PC.ScrollBar.AlwaysOff
    contentWidth: availableWidth

    ListView {
        id: list

        readonly property int chosenIndex: view.daemon.sessions.findIndex(s => s.id === view.daemon.current)

        // A count as the model keeps the rows, and the scroll position, when a state changes.
        model: view.daemon.sessions.length
        onModelChanged: Qt.callLater(() => currentIndex = chosenIndex)
        onChosenIndexChanged: Qt.callLater(() => currentIndex = chosenIndex)
        clip: true
        activeFocusOnTab: true
        keyNavigationEnabled: false
        topMargin: Kirigami.Units.smallSpacing
        leftMargin: Kirigami.Units.smallSpacing
        rightMargin: Kirigami.Units.smallSpacing
        highlight: PlasmaExtras.Highlight { pressed: list.activeFocus }
        highlightMoveDuration: 0
        highlightResizeDuration: 0
        Keys.onUpPressed: view.step(-1)
        Keys.onDownPressed: view.step(1)
        Keys.onReturnPressed: view.chosen()
        Keys.onEnterPressed: view.chosen()

        delegate: PC.ItemDelegate {
            id: item

            required property int index
            readonly property var session: view.daemon.sessions[index] ?? { id: "", state: "idle", cwd: "", parent: "" }
            readonly property bool asking: view.daemon.approvals.some(a => a.session === session.id)
            readonly property bool unread: view.daemon.unread.includes(session.id)
            readonly property bool busy: session.state !== "idle"

            width: list.width - list.leftMargin - list.rightMargin
            focusPolicy: Qt.NoFocus
            Accessible.name: session.id
            Accessible.description: detail.text
            onClicked: {
                view.daemon.choose(session.id);
                view.chosen();
            }

            contentItem: RowLayout {
                spacing: Kirigami.Units.largeSpacing

                Item {
                    Layout.leftMargin: item.session.parent ? Kirigami.Units.gridUnit : 0
                    implicitWidth: Kirigami.Units.iconSizes.smallMedium
                    implicitHeight: implicitWidth

                    PC.BusyIndicator {
                        id: spinner
                        anchors.fill: parent
                        padding: 0
                        visible: item.busy && !item.asking
                        running: visible && view.daemon.open
                    }
                    Kirigami.Icon {
                        anchors.fill: parent
                        visible: !spinner.visible
                        source: item.asking ? "security-medium" : item.unread ? "mail-unread" : "dialog-messages"
                    }
                }
                ColumnLayout {
                    spacing: 0

                    PlainLabel {
                        Layout.fillWidth: true
                        // A generated id says nothing to a person.
                        text: !/^\d{19}-/.test(item.session.id) ? item.session.id : item.session.parent ? item.session.agent : item.session.cwd.split("/").pop()
                        font.bold: item.unread
                    }
                    SmallLabel {
                        id: detail
                        Layout.fillWidth: true
                        text: {
                            if (item.asking)
                                return i18n("Waiting for approval");
                            if (item.session.state.startsWith("calling:"))
                                return i18nc("%1 is a tool", "Running %1…", item.session.state.slice("calling:".length));
                            if (item.busy)
                                return i18n("Thinking…");
                            return item.unread ? i18n("New answer") : i18nc("%1 is a folder", "Idle in %1", item.session.cwd.split("/").pop() || "/");
                        }
                    }
                }
            }
        }
    }
}
