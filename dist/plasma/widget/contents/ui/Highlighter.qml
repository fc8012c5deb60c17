import QtQuick
import org.kde.kirigami as Kirigami
import org.kde.syntaxhighlighting

// Colours code. Where the module is missing, this file fails to load and code is plain.
Item {
    id: colours

    required property TextEdit target
    required property string language

    SyntaxHighlighter {
        textEdit: colours.target
        definition: {
            const byExtension = Repository.definitionForFileName("code." + colours.language);
            return byExtension.name !== "None" ? byExtension : Repository.definitionForName(colours.language);
        }
        theme: Repository.defaultTheme(Kirigami.Theme.backgroundColor.hslLightness < 0.5 ? Repository.DarkTheme : Repository.LightTheme)
    }
}
