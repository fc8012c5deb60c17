import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami

// The chosen session: its chat, what waits, and the prompt box.
ColumnLayout {
    id: page

    required property Session session
    required property Item shortcuts
    required property real room // the widget's height, of which each part that can grow gets a share

    function focusPrompt(): void {
        prompt.focusEditor();
    }

    function scroll(pages: real): void {
        chat.scroll(pages);
    }

    function answer(word: string): void {
        if (card.answerable)
            session.daemon.typed("Answer", "ss", [session.approvals[0].id, word], () => session.daemon.refresh(), null);
        focusPrompt();
    }

    spacing: 0

    ChatView {
        id: chat
        Layout.fillWidth: true
        Layout.fillHeight: true
        session: page.session
    }
    ApprovalCard {
        id: card
        Layout.fillWidth: true
        Layout.margins: Kirigami.Units.largeSpacing
        Layout.topMargin: 0
        visible: approval !== null
        approval: page.session.approvals[0] ?? null
        room: page.room
        others: page.session.approvals.length - 1
        onAnswered: word => page.answer(word)
    }
    Kirigami.Separator {
        Layout.fillWidth: true
    }
    ColumnLayout {
        Layout.margins: Kirigami.Units.largeSpacing
        Layout.topMargin: drawers.visible ? Kirigami.Units.smallSpacing : Kirigami.Units.largeSpacing
        Layout.bottomMargin: Kirigami.Units.smallSpacing
        Layout.fillHeight: false
        spacing: Kirigami.Units.smallSpacing

        Drawers {
            id: drawers
            tallest: Math.min(page.room * (card.visible ? 0.12 : 0.35), Kirigami.Units.gridUnit * 11)
            session: page.session
            onEditRequested: text => prompt.restore(page.session.name, text)
        }
        PromptBox {
            id: prompt
            tallest: Math.min(page.room * (card.visible ? 0.12 : 0.25), Kirigami.Units.gridUnit * 8)
            session: page.session
            shortcuts: page.shortcuts
            onSent: chat.toEnd()
        }
        StatusLine {
            session: page.session
        }
    }
}
