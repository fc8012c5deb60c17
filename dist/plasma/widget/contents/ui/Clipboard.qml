import QtQuick

// QML reaches the clipboard only through an editor.
TextEdit {
    visible: false
    textFormat: TextEdit.PlainText
    wrapMode: TextEdit.NoWrap

    function put(content: string): void {
        text = content;
        selectAll();
        copy();
        clear();
    }
}
