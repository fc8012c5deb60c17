import QtQuick
import QtQuick.Dialogs
import QtQuick.Layouts
import org.kde.kirigami as Kirigami
import org.kde.plasma.components as PC
import "safe.js" as Safe

// The form for a new session.
Item {
    id: form

    required property Daemon daemon
    readonly property bool dialogOpen: chooser.visible
    readonly property string standard: i18nc("@item:inlistbox the configured backend or model", "Default")
    property list<string> backends
    property list<string> models
    property var agents: []
    property string modelsProblem
    property bool waiting // for the daemon to make the session

    signal closed

    function begin(): void {
        folder.text = daemon.sessions.find(s => s.id === daemon.current)?.cwd ?? "";
        name.clear();
        folder.selectAll();
        folder.forceActiveFocus();
        daemon.fixed("ListBackends", "", [], names => backends = names, daemon.ignore); // listModels tells of the same fault
        daemon.typed("ListAgents", "", [], rows => {
            agents = rows.map(([name, description, problem]) => ({ name, description: problem || description }));
            agent.currentIndex = agents.findIndex(a => a.name === "default");
        }, null);
        listModels();
    }

    function backendName(): string {
        return backends[backend.currentIndex - 1] ?? "";
    }

    function listModels(): void {
        const asked = backendName();
        models = [];
        modelsProblem = "";
        daemon.typed("ListModels", "s", [asked], names => {
            const typed = model.editText;
            if (asked === backendName())
                models = names;
            model.editText = typed;
        }, message => asked === backendName() && (modelsProblem = message));
    }

    // The folder's name, made valid and unique.
    function suggestion(): string {
        const base = folder.text.split("/").filter(Boolean).pop()?.replace(/^[-.~\s]+/, "").slice(0, 30).trim() || "session";
        let n = 1;
        while (daemon.sessions.some(s => s.id === (n > 1 ? `${base}-${n}` : base)))
            n++;
        return n > 1 ? `${base}-${n}` : base;
    }

    function create(): void {
        if (folder.text.trim() === "" || waiting)
            return;
        waiting = true;
        const options = {
            name: name.text.trim() || suggestion(),
            backend: backendName(),
            model: model.editText === standard ? "" : Safe.original(model.editText.trim()),
            agent: agents[agent.currentIndex]?.name ?? ""
        };
        daemon.typed("Create", "sa{sv}", [folder.text.trim(), options], id => {
            waiting = false;
            daemon.choose(id);
            closed();
        }, message => {
            waiting = false;
            daemon.failed(message);
        });
    }

    Keys.onEscapePressed: closed()
    Keys.onReturnPressed: create()
    Keys.onEnterPressed: create()

    FolderDialog {
        id: chooser
        title: i18nc("@title:window", "Choose the Agent's Folder")
        onAccepted: folder.text = decodeURIComponent(String(selectedFolder).replace(/^file:\/\//, ""))
    }

    component Caption: PC.Label {
        Layout.alignment: Qt.AlignRight
    }
    component Hint: SmallLabel {
        Layout.fillWidth: true
        Layout.bottomMargin: Kirigami.Units.smallSpacing
        wrapMode: Text.Wrap
        maximumLineCount: 4
    }

    GridLayout {
        anchors.centerIn: parent
        width: Math.min(parent.width - Kirigami.Units.gridUnit * 2, Kirigami.Units.gridUnit * 24)
        columns: 2
        columnSpacing: Kirigami.Units.largeSpacing

        Caption { text: i18nc("@label:textbox", "Folder:") }
        RowLayout {
            PC.TextField {
                id: folder
                Layout.fillWidth: true
                placeholderText: i18n("Such as ~/projects/website")
                Accessible.name: i18n("Folder")
            }
            IconButton {
                text: i18nc("@action:button", "Choose a Folder…")
                icon.name: "document-open-folder"
                onClicked: chooser.open()
            }
        }
        Item {}
        Hint { text: i18n("Most agents can change the files in this folder.") }

        Caption { text: i18nc("@label:textbox", "Name:") }
        PC.TextField {
            id: name
            Layout.fillWidth: true
            placeholderText: Safe.inert(form.suggestion())
            Accessible.name: i18n("Name")
        }

        Caption { text: i18nc("@label:listbox", "Backend:") }
        PC.ComboBox {
            id: backend
            Layout.fillWidth: true
            model: [form.standard, ...form.backends]
            Accessible.name: i18n("Backend")
            onActivated: form.listModels()
        }

        Caption { text: i18nc("@label:listbox", "Model:") }
        PC.ComboBox {
            id: model
            Layout.fillWidth: true
            editable: true
            model: [form.standard, ...form.models.map(Safe.inert)]
            Accessible.name: i18n("Model")
        }
        Item { visible: form.modelsProblem !== "" }
        Hint {
            visible: form.modelsProblem !== ""
            text: i18n("%1\nTo set up a backend, run “ollie setup” in a terminal.", form.modelsProblem)
            color: Kirigami.Theme.negativeTextColor
            opacity: 1
            maximumLineCount: 7
        }

        Caption { text: i18nc("@label:listbox", "Agent:") }
        PC.ComboBox {
            id: agent
            Layout.fillWidth: true
            model: form.agents.map(a => Safe.inert(a.name))
            Accessible.name: i18n("Agent")
        }
        Item {}
        Hint {
            readonly property string about: form.agents[agent.currentIndex]?.description ?? ""
            text: about === form.modelsProblem ? "" : about
        }

        RowLayout {
            Layout.columnSpan: 2
            Layout.alignment: Qt.AlignRight

            PC.Button {
                text: i18nc("@action:button", "Create")
                icon.name: "dialog-ok"
                enabled: folder.text.trim() !== ""
                onClicked: form.create()
            }
            PC.Button {
                text: i18nc("@action:button", "Cancel")
                icon.name: "dialog-cancel"
                onClicked: form.closed()
                Keys.onReturnPressed: form.closed()
            }
        }
    }
}
