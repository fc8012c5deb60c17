import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC

// One line that stands for more. Its owner shows the rest while it is unfolded.
PC.ItemDelegate {
    id: fold

    required property bool unfolded
    property string summary
    property bool failed

    Layout.fillWidth: true
    padding: Kirigami.Units.smallSpacing
    topPadding: padding
    bottomPadding: padding
    leftPadding: padding
    rightPadding: padding
    focusPolicy: Qt.TabFocus
    highlighted: visualFocus
    Accessible.name: text
    Accessible.description: summary

    contentItem: RowLayout {
        spacing: Kirigami.Units.smallSpacing

        Kirigami.Icon {
            source: fold.icon.name
            implicitWidth: Kirigami.Units.iconSizes.small
            implicitHeight: implicitWidth
        }
        PlainLabel {
            Layout.maximumWidth: fold.width / 2
            text: fold.text
            color: fold.failed ? Kirigami.Theme.negativeTextColor : Kirigami.Theme.textColor
        }
        PlainLabel {
            Layout.fillWidth: true
            Layout.leftMargin: Kirigami.Units.smallSpacing
            text: fold.summary.slice(0, 200).replace(/\s+/g, " ")
            opacity: 0.6
        }
        Kirigami.Icon {
            source: fold.unfolded ? "arrow-up" : "arrow-down"
            implicitWidth: Kirigami.Units.iconSizes.small
            implicitHeight: implicitWidth
            opacity: 0.6
        }
    }
}
