import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC

// The model, how full its context is, and the cost.
RowLayout {
    id: line

    required property Session session
    readonly property var status: session.status
    readonly property real fullness: status.contextWindow > 0 ? status.contextSize / status.contextWindow : 0

    spacing: Kirigami.Units.largeSpacing

    SmallLabel {
        Layout.fillWidth: true
        text: [line.session.info?.agent, line.session.info?.backend, line.session.info?.model].filter(Boolean).join(" · ")
    }
    RowLayout {
        visible: line.status.contextWindow > 0

        PC.ProgressBar {
            Layout.preferredWidth: Kirigami.Units.gridUnit * 3
            value: line.fullness
            Accessible.name: i18n("Context")
        }
        SmallLabel {
            text: i18nc("how full the context is", "%1% of context", Math.round(line.fullness * 100))
        }
        HoverHandler {
            id: hover
        }
        PC.ToolTip {
            visible: hover.hovered
            text: i18n("%1 of %2 tokens in the context\n%3 in and %4 out so far", line.status.contextSize ?? 0, line.status.contextWindow ?? 0, line.status.inputTokens ?? 0, line.status.outputTokens ?? 0)
        }
    }
    SmallLabel {
        visible: line.status.requests > 0
        text: line.status.costKnown ? i18nc("a cost in US dollars", "$%1", line.status.cost.toLocaleString(Qt.locale(), "f", line.status.cost < 1 ? 4 : 2)) : i18n("cost unknown")
    }
}
