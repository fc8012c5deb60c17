import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC

// A column that takes the height of its content, and scrolls beyond a few lines.
PC.ScrollView {
    id: scrolled

    default property alias content: column.data
    property real tallest: Kirigami.Units.gridUnit * 7

    Layout.fillWidth: true
    Layout.preferredHeight: Math.min(column.implicitHeight, tallest)
    PC.ScrollBar.horizontal.policy: PC.ScrollBar.AlwaysOff

    contentItem: Flickable {
        contentHeight: column.implicitHeight
        boundsBehavior: Flickable.StopAtBounds
        clip: true

        ColumnLayout {
            id: column
            width: scrolled.availableWidth
            spacing: 0
        }
    }
}
