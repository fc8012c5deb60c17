import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC
import org.kde.plasma.core as PlasmaCore
import org.kde.plasma.extras as PlasmaExtras
import org.kde.plasma.plasmoid

// The title, and what can be done to the chosen session.
PlasmaExtras.PlasmoidHeading {
    id: bar

    required property Session session
    required property string title
    required property bool chatting // the chosen session is showing
    required property bool canGoBack
    property bool renaming

    signal back
    signal create
    signal clear
    signal kill
    signal finished // the keyboard can go back to the prompt

    function rename(): void {
        renaming = true;
        name.text = session.name;
        name.selectAll();
        name.forceActiveFocus();
    }

    contentItem: RowLayout {
        spacing: Kirigami.Units.smallSpacing

        IconButton {
            visible: bar.canGoBack
            text: i18nc("@action:button", "All Sessions")
            key: "Alt+Left"
            icon.name: "go-previous"
            onClicked: bar.back()
        }
        Kirigami.Heading {
            Layout.fillWidth: true
            Layout.leftMargin: Kirigami.Units.smallSpacing
            visible: !bar.renaming
            level: 2
            text: bar.title
            textFormat: Text.PlainText
            elide: Text.ElideRight
        }
        PC.TextField {
            id: name
            Layout.fillWidth: true
            visible: bar.renaming
            Accessible.name: i18n("New name")
            onActiveFocusChanged: if (!activeFocus) bar.renaming = false
            Keys.onEscapePressed: bar.finished()
            onAccepted: {
                const daemon = bar.session.daemon, from = bar.session.name, to = text.trim();
                daemon.fixed("RenameSession", "ss", [from, to], () => {
                    daemon.follow(from, to);
                    bar.finished();
                }, null);
            }
        }
        RowLayout {
            visible: bar.chatting
            spacing: Kirigami.Units.smallSpacing

            IconButton {
                enabled: !bar.session.busy
                text: i18nc("@action:button", "Rename")
                key: "F2"
                icon.name: "edit-rename"
                onClicked: bar.rename()
            }
            IconButton {
                enabled: !bar.session.busy
                text: i18nc("@action:button", "Compact the Context")
                icon.name: "collapse-all"
                onClicked: bar.session.act("Submit", "s", ["/compact"], null)
            }
            IconButton {
                enabled: !bar.session.busy
                text: i18nc("@action:button", "Clear the Context…")
                icon.name: "edit-clear-history"
                onClicked: bar.clear()
            }
            IconButton {
                text: i18nc("@action:button", "Kill the Session…")
                icon.name: "edit-delete"
                onClicked: bar.kill()
            }
        }
        IconButton {
            text: i18nc("@action:button", "New Session…")
            key: "Ctrl+N"
            icon.name: "list-add"
            onClicked: bar.create()
        }
        IconButton {
            visible: Plasmoid.location !== PlasmaCore.Types.Floating
            text: i18nc("@action:button", "Keep Open")
            icon.name: "window-pin"
            checkable: true
            checked: Plasmoid.configuration.pinned
            onToggled: Plasmoid.configuration.pinned = checked
        }
    }
}
