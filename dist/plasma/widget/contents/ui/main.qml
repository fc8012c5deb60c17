pragma ComponentBehavior: Bound

import QtQuick
import org.kde.kirigami as Kirigami
import org.kde.plasma.core as PlasmaCore
import org.kde.plasma.plasmoid

PlasmoidItem {
    id: root

    readonly property Daemon daemon: Daemon {
        open: root.expanded
        current: Plasmoid.configuration.session
        onCurrentChanged: Qt.callLater(() => Plasmoid.configuration.session = current)
        onShowRequested: session => {
            choose(session);
            root.expanded = true;
        }
    }
    property bool dialogOpen

    switchWidth: Kirigami.Units.gridUnit * 16
    switchHeight: Kirigami.Units.gridUnit * 16
    hideOnWindowDeactivate: !Plasmoid.configuration.pinned && !dialogOpen
    Plasmoid.status: daemon.approvals.length > 0 ? PlasmaCore.Types.NeedsAttentionStatus : PlasmaCore.Types.ActiveStatus

    toolTipSubText: {
        if (daemon.approvals.length > 0)
            return i18np("%1 command waits for approval", "%1 commands wait for approval", daemon.approvals.length);
        if (daemon.working > 0)
            return i18np("%1 agent is working", "%1 agents are working", daemon.working);
        if (daemon.unread.length > 0)
            return i18np("%1 unread answer", "%1 unread answers", daemon.unread.length);
        return i18n("Talk to your AI agents");
    }

    compactRepresentation: PanelIcon {
        daemon: root.daemon
        widget: root
    }
    fullRepresentation: FullView {
        daemon: root.daemon
        onDialogOpenChanged: root.dialogOpen = dialogOpen
    }
}
