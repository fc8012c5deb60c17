package lsp

import (
	"path/filepath"
	"slices"
	"strings"
)

// A language is a family of files that one server handles.
type language struct {
	ids      map[string]string // the protocol's name for each extension
	settings []string          // further files whose changes the server must hear of
	commands []string          // the first that is installed is used
}

func languages() []language {
	return []language{
		{map[string]string{".go": "go"}, []string{"go.mod", "go.sum", "go.work"}, []string{"gopls"}},
		{map[string]string{".rs": "rust"}, []string{"Cargo.toml"}, []string{"rust-analyzer"}},
		{map[string]string{".py": "python", ".pyi": "python"}, []string{"pyproject.toml"},
			[]string{"basedpyright-langserver --stdio", "pyright-langserver --stdio", "pylsp"}},
		{map[string]string{
			".ts": "typescript", ".mts": "typescript", ".tsx": "typescriptreact",
			".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		}, []string{"package.json", "tsconfig.json"}, []string{"typescript-language-server --stdio"}},
		{map[string]string{".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp", ".hh": "cpp", ".hpp": "cpp"}, nil, []string{"clangd"}},
		{map[string]string{".lua": "lua"}, nil, []string{"lua-language-server"}},
		{map[string]string{".zig": "zig"}, nil, []string{"zls"}},
		{map[string]string{".sh": "shellscript", ".bash": "shellscript"}, nil, []string{"bash-language-server start"}},
	}
}

func languageOf(path string) (language, bool) {
	all := languages()
	i := slices.IndexFunc(all, func(l language) bool { return l.ids[filepath.Ext(path)] != "" })
	return all[max(i, 0)], i >= 0
}

func (l language) programs() string {
	var names []string
	for _, command := range l.commands {
		names = append(names, strings.Fields(command)[0])
	}
	return strings.Join(names, " or ")
}

// Watched returns a test for the files that matter to the server of path.
func Watched(path string) func(name string) bool {
	l, _ := languageOf(path)
	return func(name string) bool { return l.ids[filepath.Ext(name)] != "" || slices.Contains(l.settings, name) }
}
