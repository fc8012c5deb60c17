pragma ComponentBehavior: Bound

import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import "safe.js" as Safe

// One row of the chat; rows.js makes them.
Item {
    id: row

    required property string kind
    required property string title
    required property string body
    required property string result
    required property string outcome
    required property string fence
    required property bool unfolded

    signal toggled
    signal copyRequested(block: int)

    // A call's arguments by name, or nothing if the model's JSON was cut.
    readonly property var args: {
        try {
            return kind === "call" ? Object(JSON.parse(body)) : {};
        } catch (_) {
            return {};
        }
    }

    implicitHeight: loader.y + loader.implicitHeight

    Loader {
        id: loader
        x: Kirigami.Units.largeSpacing
        y: row.fence ? 0 : row.kind === "call" || row.kind === "reasoning" ? Kirigami.Units.smallSpacing / 2 : Kirigami.Units.largeSpacing
        width: row.width - 2 * x
        sourceComponent: ({ user: prompt, assistant: answer, call, reasoning, error })[row.kind] ?? notice
    }

    Component {
        id: prompt
        Card {
            tint: Kirigami.Theme.highlightColor
            strength: 0.18
            Selectable { text: Safe.clipped(row.body) }
        }
    }
    Component {
        id: answer
        Answer {
            source: row.body
            fence: row.fence
            onCopyRequested: block => row.copyRequested(block)
        }
    }
    Component {
        id: call
        ColumnLayout {
            spacing: 0
            Fold {
                text: row.title
                summary: String(row.args.command ?? row.args.pattern ?? row.args.path ?? Object.values(row.args).find(v => typeof v === "string") ?? "")
                icon.name: ({ result: "checkmark", failure: "dialog-error" })[row.outcome] ?? "system-run-symbolic"
                failed: row.outcome === "failure"
                unfolded: row.unfolded
                onClicked: row.toggled()
            }
            Card {
                Layout.fillWidth: true
                visible: row.unfolded
                Selectable {
                    fixed: true
                    opacity: 0.7
                    text: !row.unfolded ? "" : Safe.clipped(Object.entries(row.args).map(([name, v]) => `${name}: ${typeof v === "string" ? v : JSON.stringify(v)}`).join("\n") || row.body)
                }
                Selectable {
                    fixed: true
                    visible: text !== ""
                    text: row.unfolded ? Safe.clipped(row.result) : ""
                }
            }
        }
    }
    Component {
        id: reasoning
        ColumnLayout {
            spacing: 0
            Fold {
                text: i18nc("@action:button shows what the model thought", "Reasoning")
                summary: row.body.slice(0, 200)
                icon.name: "dialog-messages"
                unfolded: row.unfolded
                onClicked: row.toggled()
            }
            Card {
                Layout.fillWidth: true
                visible: row.unfolded
                Selectable { text: row.unfolded ? Safe.clipped(row.body.trim()) : "" }
            }
        }
    }
    Component {
        id: error
        Card {
            tint: Kirigami.Theme.negativeTextColor
            strength: 0.15
            Selectable { text: Safe.clipped(row.body) }
        }
    }
    Component {
        id: notice
        Selectable {
            fixed: row.body.includes("\n") // a command's table
            font.pointSize: Kirigami.Theme.smallFont.pointSize
            opacity: 0.7
            horizontalAlignment: fixed ? TextEdit.AlignLeft : TextEdit.AlignHCenter
            text: Safe.clipped(row.body)
        }
    }
}
