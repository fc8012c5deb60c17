import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami

// A tinted box around a column.
Rectangle {
    id: card

    default property alias content: column.data
    property color tint: Kirigami.Theme.textColor
    property real strength: 0.06
    property int padding: Kirigami.Units.largeSpacing

    implicitHeight: column.implicitHeight + 2 * padding
    radius: Kirigami.Units.cornerRadius
    color: Qt.alpha(tint, strength)

    ColumnLayout {
        id: column
        x: card.padding
        y: x
        width: parent.width - 2 * x
        spacing: Kirigami.Units.smallSpacing
    }
}
