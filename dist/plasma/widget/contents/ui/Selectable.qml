import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami

// Plain text that can be selected and copied.
TextEdit {
    property bool fixed

    Layout.fillWidth: true
    readOnly: true
    selectByMouse: true
    textFormat: TextEdit.PlainText
    wrapMode: TextEdit.Wrap
    color: Kirigami.Theme.textColor
    selectionColor: Kirigami.Theme.highlightColor
    selectedTextColor: Kirigami.Theme.highlightedTextColor
    font.family: fixed ? "monospace" : Kirigami.Theme.defaultFont.family
    font.pointSize: Kirigami.Theme.defaultFont.pointSize - (fixed ? 1 : 0)
    tabStopDistance: font.pointSize * 3
    Accessible.role: Accessible.StaticText
    Accessible.name: text
}
