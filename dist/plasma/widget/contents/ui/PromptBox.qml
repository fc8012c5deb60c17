import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC

// Where prompts are written. Each session keeps its own draft.
RowLayout {
    id: box

    required property Session session
    required property Item shortcuts // sees each key first
    required property real tallest
    readonly property string name: session.name
    property string drafting // whose draft is in the editor
    readonly property var drafts: new Map()

    signal sent

    function focusEditor(): void {
        editor.forceActiveFocus();
    }

    // Puts text before the draft of a session.
    function restore(id: string, text: string): void {
        if (id !== drafting) {
            drafts.set(id, text + (drafts.get(id) ?? ""));
            return;
        }
        editor.insert(0, editor.length > 0 ? text + "\n" : text);
        focusEditor();
    }

    function send(): void {
        const prompt = editor.text, to = name;
        if (prompt.trim() === "")
            return;
        editor.clear();
        sent();
        session.act("Submit", "s", [prompt], message => {
            restore(to, prompt);
            session.daemon.failed(message);
        });
    }

    onNameChanged: {
        drafts.set(drafting, editor.text);
        drafting = name;
        editor.text = drafts.get(name) ?? "";
        editor.cursorPosition = editor.length;
    }
    Component.onCompleted: drafting = name

    Connections {
        target: box.session.daemon
        function onRenamed(from: string, to: string): void {
            if (box.drafting === from)
                box.drafting = to;
            else if (box.drafts.has(from))
                box.drafts.set(to, box.drafts.get(from));
        }
    }

    PC.ScrollView {
        Layout.fillWidth: true
        Layout.preferredHeight: Math.min(editor.implicitHeight, box.tallest)
        PC.ScrollBar.horizontal.policy: PC.ScrollBar.AlwaysOff
        contentWidth: availableWidth

        PC.TextArea {
            id: editor
            placeholderText: box.session.busy ? i18n("Queue the next prompt…") : i18n("Ask, or describe a task…")
            textFormat: TextEdit.PlainText
            wrapMode: TextEdit.Wrap
            activeFocusOnTab: true
            Accessible.name: i18nc("@label:textbox", "Prompt")
            Keys.forwardTo: [box.shortcuts]
            Keys.onTabPressed: nextItemInFocusChain().forceActiveFocus(Qt.TabFocusReason)
            Keys.onBacktabPressed: nextItemInFocusChain(false).forceActiveFocus(Qt.BacktabFocusReason)
            Keys.onPressed: event => {
                event.accepted = true;
                if (event.key === Qt.Key_Up && length === 0)
                    box.session.daemon.fixed("GetPreviousPrompt", "s", [box.name], prompt => length === 0 && insert(0, prompt), null);
                else if (event.key !== Qt.Key_Return && event.key !== Qt.Key_Enter || preeditText !== "")
                    event.accepted = false;
                else if (event.modifiers & Qt.ShiftModifier)
                    insert(cursorPosition, "\n");
                else
                    box.send();
            }
        }
    }
    IconButton {
        Layout.alignment: Qt.AlignBottom
        visible: box.session.busy
        text: i18nc("@action:button", "Stop")
        key: "Ctrl+."
        icon.name: "media-playback-stop"
        onClicked: box.session.act("Interrupt", "", [], null)
        onVisibleChanged: if (!visible && activeFocus) box.focusEditor()
    }
    IconButton {
        Layout.alignment: Qt.AlignBottom
        enabled: editor.length > 0
        text: i18nc("@action:button", "Send")
        key: "Enter"
        icon.name: "document-send"
        onClicked: box.send()
    }
}
