pragma ComponentBehavior: Bound

import QtQuick
import org.kde.kirigami as Kirigami
import "rows.js" as Rows

// A row's worth of a model's answer, as prose and blocks of code.
Column {
    id: answer

    required property string source
    required property string fence
    readonly property var blocks: Rows.split(source, fence).blocks

    signal copyRequested(block: int)

    spacing: Kirigami.Units.largeSpacing

    Repeater {
        // A count as the model keeps the earlier blocks while the last one grows.
        model: answer.blocks.length

        Loader {
            id: part

            required property int index
            readonly property var block: answer.blocks[index] ?? { code: false, source: "", language: "", continued: false }

            width: answer.width
            sourceComponent: block.code ? code : prose

            Component {
                id: prose
                Markdown { source: part.block.source }
            }
            Component {
                id: code
                CodeBlock {
                    source: Rows.codeOf(part.block)
                    language: part.block.language
                    continued: part.block.continued
                    onCopyRequested: answer.copyRequested(part.index)
                }
            }
        }
    }
}
