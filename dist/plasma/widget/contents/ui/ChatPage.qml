import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami

// The chosen session: its chat, what waits, and the prompt box.
ColumnLayout {
    id: page

    required property Session session
    required property Item shortcuts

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
            session: page.session
            onEditRequested: text => prompt.restore(page.session.name, text)
        }
        PromptBox {
            id: prompt
            session: page.session
            shortcuts: page.shortcuts
            onSent: chat.toEnd()
        }
        StatusLine {
            session: page.session
        }
    }
}
