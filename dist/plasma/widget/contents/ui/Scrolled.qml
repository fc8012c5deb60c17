import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC

// A column that takes the height of its content, and scrolls beyond a few lines.
PC.ScrollView {
    id: scrolled

    default property alias content: column.data
    property real tallest: Kirigami.Units.gridUnit * 7
    readonly property Item focused: Window.activeFocusItem

    Layout.fillWidth: true
    Layout.preferredHeight: Math.min(column.implicitHeight, tallest)
    PC.ScrollBar.horizontal.policy: PC.ScrollBar.AlwaysOff
    // Tab must not lead to a button that is out of sight.
    onFocusedChanged: {
        let holder = focused;
        while (holder && holder !== column)
            holder = holder.parent;
        if (!holder || focused.height > height)
            return;
        const top = focused.mapToItem(column, 0, 0).y;
        flickable.contentY = Math.min(top, Math.max(flickable.contentY, top + focused.height - height));
    }

    contentItem: Flickable {
        id: flickable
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
