import QtQuick
import org.kde.plasma.components as PC

// A label that never takes its text for HTML.
PC.Label {
    textFormat: Text.PlainText
    elide: Text.ElideRight
}
