import QtQuick
import org.kde.plasma.components as PC

// A button that shows only its icon, with its text and key in a tooltip.
PC.ToolButton {
    id: button

    property string key

    display: PC.AbstractButton.IconOnly
    focusPolicy: Qt.TabFocus // a click leaves the keyboard in the prompt box
    Accessible.name: text

    PC.ToolTip {
        text: button.key ? i18nc("@info:tooltip an action and its key", "%1 (%2)", button.text, button.key) : button.text
    }
}
