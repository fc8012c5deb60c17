import org.kde.kirigami as Kirigami

PlainLabel {
    font: Kirigami.Theme.smallFont
    opacity: 0.7
}
