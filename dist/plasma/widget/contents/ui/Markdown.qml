import QtQuick
import org.kde.plasma.components as PC
import "safe.js" as Safe

// A model's Markdown. It loads nothing, and opens only web links, on a click.
Selectable {
    id: markdown

    required property string source

    textFormat: TextEdit.MarkdownText
    text: Safe.inert(source)
    Accessible.name: source
    onLinkActivated: link => Safe.isWeb(link) && Qt.openUrlExternally(link)
    Keys.onPressed: event => {
        event.accepted = event.matches(StandardKey.Copy);
        if (event.accepted)
            clipboard.put(Safe.original(selectedText));
    }

    Clipboard {
        id: clipboard
    }
    HoverHandler {
        cursorShape: Safe.isWeb(markdown.hoveredLink) ? Qt.PointingHandCursor : Qt.IBeamCursor
    }
    // A link's text can claim to lead anywhere.
    PC.ToolTip.visible: hoveredLink !== ""
    PC.ToolTip.text: Safe.inert(Safe.printable(hoveredLink))
}
