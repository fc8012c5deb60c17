import QtQuick
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC
import org.kde.plasma.plasmoid

// The icon, with a badge for the most urgent of approval, work and unread answers.
MouseArea {
    id: icon

    required property Daemon daemon
    required property PlasmoidItem widget
    readonly property bool asking: daemon.approvals.length > 0
    property bool wasExpanded // a press elsewhere closes the popup before the click comes

    hoverEnabled: true
    onPressed: wasExpanded = widget.expanded
    onClicked: widget.expanded = !wasExpanded
    Accessible.role: Accessible.Button
    Accessible.name: i18nc("@action:button %1 is the state of the agents", "ollie: %1", widget.toolTipSubText)

    Kirigami.Icon {
        anchors.fill: parent
        source: "org.ollie.SessionManager-symbolic"
        active: icon.containsMouse
    }

    Rectangle {
        anchors { right: parent.right; bottom: parent.bottom }
        width: Math.round(Math.min(icon.width, icon.height) * 0.5)
        height: width
        radius: width / 2
        visible: icon.asking || icon.daemon.working > 0 || icon.daemon.unread.length > 0
        color: icon.asking ? Kirigami.Theme.neutralTextColor : spinner.visible ? Kirigami.Theme.backgroundColor : Kirigami.Theme.highlightColor

        PC.BusyIndicator {
            id: spinner
            anchors.fill: parent
            padding: 0
            visible: !icon.asking && icon.daemon.working > 0
            running: visible
        }
        PC.Label {
            anchors.centerIn: parent
            visible: !spinner.visible
            text: icon.asking ? "!" : Math.min(icon.daemon.unread.length, 9)
            color: Kirigami.Theme.highlightedTextColor
            font { bold: true; pixelSize: Math.max(parent.height * 0.75, 1) }
        }
    }
}
