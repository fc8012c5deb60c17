import QtQuick
import QtQuick.Layouts

// A fenced code block, or a later piece of a long one.
Card {
    id: block

    required property string source
    required property string language
    required property bool continued

    signal copyRequested

    RowLayout {
        visible: !block.continued

        SmallLabel {
            Layout.fillWidth: true
            text: block.language
        }
        IconButton {
            Layout.margins: -block.padding / 2
            text: i18nc("@action:button", "Copy Code")
            icon.name: copied.running ? "checkmark" : "edit-copy"
            onClicked: {
                block.copyRequested();
                copied.restart();
            }

            Timer {
                id: copied
                interval: 1500
            }
        }
    }
    Selectable {
        id: code
        fixed: true
        text: block.source.replace(/\n$/, "")

        Loader {
            active: block.language !== ""
            Component.onCompleted: setSource("Highlighter.qml", { target: code, language: Qt.binding(() => block.language) })
        }
    }
}
