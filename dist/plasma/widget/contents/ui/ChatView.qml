pragma ComponentBehavior: Bound

import QtQuick
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC
import org.kde.plasma.extras as PlasmaExtras
import "safe.js" as Safe

// The chat. It grows from the bottom, and follows new text unless it was scrolled back.
Item {
    id: view

    required property Session session
    readonly property Chat chat: Chat { session: view.session }
    property bool following: true
    property bool overflows // not a binding: the scroll bar's width changes the rows' height
    property real settledHeight // differs from the list's while a resize, and not the user, moves the rows

    function scroll(pages: real): void {
        const top = list.originY, bottom = top + list.contentHeight - list.height;
        if (bottom > top)
            list.contentY = Math.max(top, Math.min(list.contentY + pages * list.height * 0.85, bottom));
        following = list.atYEnd;
    }

    function toEnd(): void {
        following = true;
        list.positionViewAtBeginning();
    }

    function measure(): void {
        overflows = list.contentHeight > list.height;
    }

    function keepUp(): void {
        if (following)
            list.positionViewAtBeginning();
        settledHeight = list.height;
        if (list.atYBeginning)
            chat.readEarlier();
    }

    Clipboard {
        id: clipboard
    }
    Connections {
        target: view.chat
        function onLoadedChanged(): void { view.following = true; Qt.callLater(view.keepUp); }
    }

    PC.ScrollView {
        anchors.fill: parent
        PC.ScrollBar.horizontal.policy: PC.ScrollBar.AlwaysOff
        PC.ScrollBar.vertical.policy: view.overflows ? PC.ScrollBar.AlwaysOn : PC.ScrollBar.AlwaysOff
        contentWidth: availableWidth

        ListView {
            id: list

            model: view.chat.rows
            verticalLayoutDirection: ListView.BottomToTop
            currentIndex: -1
            clip: true
            boundsBehavior: Flickable.StopAtBounds
            header: Item { height: Kirigami.Units.largeSpacing }
            delegate: ChatRow {
                required property int index
                width: list.width
                onToggled: view.chat.rows.setProperty(index, "unfolded", !unfolded)
                onCopyRequested: block => clipboard.put(view.chat.code(index, block))
            }
            onContentYChanged: {
                if (height === view.settledHeight)
                    view.following = atYEnd || contentY + height > originY + contentHeight - Kirigami.Units.gridUnit;
            }
            onContentHeightChanged: Qt.callLater(view.measure)
            onHeightChanged: {
                Qt.callLater(view.measure);
                Qt.callLater(view.keepUp);
            }
            onCountChanged: Qt.callLater(view.keepUp)
            onAtYBeginningChanged: Qt.callLater(view.keepUp)
        }
    }

    PlasmaExtras.PlaceholderMessage {
        anchors.centerIn: parent
        width: parent.width - Kirigami.Units.gridUnit * 4
        visible: view.chat.loaded && list.count === 0
        iconName: "org.ollie.SessionManager"
        text: i18n("What shall we work on?")
        explanation: i18n("The agent works in %1. Type /help for the commands.", Safe.inert(view.session.info?.cwd ?? ""))
    }
    PC.RoundButton {
        anchors { right: parent.right; bottom: parent.bottom; margins: Kirigami.Units.gridUnit * 1.5 }
        visible: !view.following && y >= 0
        focusPolicy: Qt.TabFocus
        icon.name: "go-bottom"
        Accessible.name: i18nc("@action:button", "Go to the End")
        onClicked: view.toEnd()
    }
}
