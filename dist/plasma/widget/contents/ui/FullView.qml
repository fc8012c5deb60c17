import QtQuick
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.extras as PlasmaExtras
import "safe.js" as Safe

// The open widget. The sessions stand beside the chat where there is room, and before it otherwise.
PlasmaExtras.Representation {
    id: view

    required property Daemon daemon
    readonly property Session session: Session { daemon: view.daemon }
    readonly property bool dialogOpen: form.dialogOpen
    readonly property bool wide: width >= Kirigami.Units.gridUnit * 34
    readonly property bool usable: daemon.running && daemon.sessions.length > 0
    property bool creating
    property bool listing // in the narrow layout

    function create(): void {
        creating = true;
        banner.tell("");
        form.begin();
    }

    function settle(): void {
        if (creating)
            return;
        if (chat.visible)
            chat.focusPrompt();
        else if (sessions.visible)
            sessions.focusList();
        else
            view.forceActiveFocus();
    }

    function showChat(): void {
        creating = listing = false;
        banner.tell("");
        settle();
    }

    function showList(): void {
        listing = !wide;
        sessions.focusList();
    }

    // A question is about the session that was showing when it was asked.
    function confirm(question: string, verb: string, member: string): void {
        const id = session.name;
        banner.ask(question, verb, () => daemon.fixed(member, "s", [id], () => daemon.touch(id, "all"), null));
    }

    Layout.minimumWidth: Kirigami.Units.gridUnit * 18
    Layout.minimumHeight: Kirigami.Units.gridUnit * 24
    Layout.preferredWidth: Kirigami.Units.gridUnit * 44
    Layout.preferredHeight: Kirigami.Units.gridUnit * 33
    collapseMarginsHint: true
    focus: true
    Keys.forwardTo: [shortcuts]
    onUsableChanged: Qt.callLater(settle)
    Component.onCompleted: Qt.callLater(settle)

    Binding {
        target: view.daemon
        property: "watched"
        value: view.daemon.open && view.Window.active && chat.visible ? view.daemon.current : ""
    }
    Connections {
        target: view.daemon
        function onFailed(message: string): void { banner.tell(message); }
        function onShowRequested(): void { view.showChat(); }
        function onOpenChanged(): void { if (view.daemon.open) Qt.callLater(view.settle); }
    }
    Item {
        id: shortcuts
        Keys.onPressed: event => {
            const control = Qt.ControlModifier, both = control | Qt.ShiftModifier;
            const action = new Map([
                [control | Qt.Key_N, view.create],
                [Qt.AltModifier | Qt.Key_Left, view.showList],
                [control | Qt.Key_PageUp, () => sessions.step(-1)],
                [control | Qt.Key_PageDown, () => sessions.step(1)],
                ...!chat.visible ? [] : [
                    [control | Qt.Key_L, chat.focusPrompt],
                    [control | Qt.Key_Period, () => view.session.act("Interrupt", "", [], null)],
                    [both | Qt.Key_Y, () => chat.answer("once")],
                    [both | Qt.Key_N, () => chat.answer("deny")],
                    [Qt.Key_PageUp, () => chat.scroll(-1)],
                    [Qt.Key_PageDown, () => chat.scroll(1)],
                    [Qt.Key_F2, toolbar.rename]
                ]
            ]).get(event.modifiers & ~Qt.KeypadModifier | event.key);
            event.accepted = action !== undefined;
            if (action && !(event.isAutoRepeat && event.modifiers === both)) // a held key must not answer the next question too
                action();
        }
    }

    header: Toolbar {
        id: toolbar
        session: view.session
        title: view.creating ? i18nc("@title", "New Session") : chat.visible ? view.session.name : "ollie"
        chatting: chat.visible
        canGoBack: chat.visible && !view.wide
        onBack: view.showList()
        onCreate: view.create()
        onFinished: view.showChat()
        onClear: view.confirm(i18n("The agent will forget this conversation. The chat stays here."), i18nc("@action:button", "Clear"), "ClearContext")
        onKill: view.confirm(i18n("End %1 and its processes? Its transcript is saved.", view.session.name), i18nc("@action:button", "Kill"), "KillSession")
    }

    contentItem: ColumnLayout {
        spacing: 0

        Banner {
            id: banner
            Layout.fillWidth: true
            Layout.margins: Kirigami.Units.smallSpacing
            onClosed: view.settle()
        }
        RowLayout {
            visible: view.usable && !view.creating
            spacing: 0

            SessionList {
                id: sessions
                Layout.fillHeight: true
                Layout.fillWidth: !view.wide
                Layout.preferredWidth: Kirigami.Units.gridUnit * 11
                visible: view.wide || view.listing
                daemon: view.daemon
                onChosen: view.showChat()
            }
            Kirigami.Separator {
                Layout.fillHeight: true
                visible: view.wide
            }
            ChatPage {
                id: chat
                visible: view.wide || !view.listing
                session: view.session
                shortcuts: shortcuts
                room: view.height
            }
        }
        NewSession {
            id: form
            Layout.fillWidth: true
            Layout.fillHeight: true
            visible: view.creating
            daemon: view.daemon
            onClosed: view.showChat()
        }
        Item {
            Layout.fillWidth: true
            Layout.fillHeight: true
            visible: !view.usable && !view.creating

            PlasmaExtras.PlaceholderMessage {
                anchors.centerIn: parent
                width: parent.width - Kirigami.Units.gridUnit * 4
                visible: view.daemon.running ? view.daemon.loaded : view.daemon.refreshes === 0
                iconName: view.daemon.running ? "org.ollie.SessionManager" : "network-disconnect"
                text: view.daemon.running ? i18n("No sessions yet") : i18n("ollie is not running")
                explanation: {
                    if (view.daemon.running)
                        return i18n("A session is a conversation with an agent that works in one folder.");
                    if (view.daemon.problem)
                        return i18n("%1. For the cause, run “ollie doctor” in a terminal.", Safe.inert(view.daemon.problem));
                    return i18n("Your sessions are saved, and come back when it starts.");
                }
                helpfulAction: Kirigami.Action {
                    text: view.daemon.running ? i18nc("@action:button", "Create a Session…") : i18nc("@action:button", "Start ollie")
                    icon.name: view.daemon.running ? "list-add" : "media-playback-start"
                    onTriggered: view.daemon.running ? view.create() : view.daemon.start()
                }
            }
        }
    }
}
