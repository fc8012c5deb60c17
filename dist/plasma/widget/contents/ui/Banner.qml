import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC

// A message above the page: an error, or a question with a button that acts on it.
Card {
    id: banner

    property string message
    property string verb
    property var action: null

    signal closed

    function tell(text: string): void {
        message = text;
        verb = "";
    }

    function ask(text: string, button: string, then: var): void {
        message = text;
        verb = button;
        action = then;
        dismiss.forceActiveFocus(Qt.TabFocusReason);
    }

    function close(): void {
        message = "";
        closed();
    }

    visible: message !== ""
    border.color: Qt.alpha(tint, 0.7)
    tint: verb ? Kirigami.Theme.neutralTextColor : Kirigami.Theme.negativeTextColor
    strength: 0.18
    Keys.onEscapePressed: close()

    RowLayout {
        PlainLabel {
            Layout.fillWidth: true
            text: banner.message
            wrapMode: Text.Wrap
            maximumLineCount: 6
        }
        PC.Button {
            visible: banner.verb !== ""
            text: banner.verb
            onClicked: {
                banner.close();
                banner.action();
            }
        }
        IconButton {
            id: dismiss
            text: i18nc("@action:button", "Dismiss")
            icon.name: "dialog-close"
            onClicked: banner.close()
        }
    }
}
