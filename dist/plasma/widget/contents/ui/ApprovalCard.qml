import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC
import "safe.js" as Safe

// A command that waits for a person. It shows all of what would run.
Card {
    id: card

    required property var approval
    required property int others
    required property real room
    readonly property string question: approval?.id ?? ""
    // A click that was meant for what stood here before must not answer a new question.
    readonly property bool answerable: question !== "" && !fresh.running

    signal answered(answer: string)

    tint: Kirigami.Theme.neutralTextColor
    strength: 0.12
    border.color: Qt.alpha(tint, 0.7)
    onQuestionChanged: fresh.restart()

    Timer {
        id: fresh
        interval: 600
    }

    RowLayout {
        Kirigami.Icon {
            source: "security-medium"
            implicitWidth: Kirigami.Units.iconSizes.smallMedium
            implicitHeight: implicitWidth
        }
        PlainLabel {
            Layout.fillWidth: true
            text: i18nc("%1 is such as 'use the network'", "The agent asks to %1", card.approval?.summary ?? "")
            wrapMode: Text.Wrap
            font.bold: true
        }
        SmallLabel {
            visible: card.others > 0
            text: i18np("%1 more waits", "%1 more wait", card.others)
        }
    }
    Scrolled {
        id: scroller
        tallest: Math.min(card.room * 0.18, Kirigami.Units.gridUnit * 7)
        activeFocusOnTab: command.height > height
        Selectable {
            id: command
            fixed: true
            text: Safe.printable(card.approval?.command ?? "")
        }
    }
    PlainLabel {
        Layout.fillWidth: true
        visible: command.height > scroller.height + 1
        text: i18n("The command goes on: scroll to read all of it.")
        wrapMode: Text.Wrap
        font.bold: true
    }
    SmallLabel {
        Layout.fillWidth: true
        visible: !!card.approval?.reason
        text: i18n("Its reason: %1", Safe.printable(card.approval?.reason ?? ""))
        wrapMode: Text.Wrap
        maximumLineCount: card.room < Kirigami.Units.gridUnit * 30 ? 2 : 3
    }
    Flow {
        enabled: card.answerable
        Layout.fillWidth: true
        spacing: Kirigami.Units.smallSpacing

        PC.Button {
            text: i18nc("@action:button", "Allow")
            icon.name: "dialog-ok-apply"
            onClicked: card.answered("once")
        }
        PC.Button {
            visible: card.approval?.lasting ?? false
            text: i18nc("@action:button", "Allow for This Session")
            onClicked: card.answered("session")
        }
        PC.Button {
            text: i18nc("@action:button", "Deny")
            icon.name: "dialog-cancel"
            onClicked: card.answered("deny")
        }
    }
}
