package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

func TestTwelveAgentsShip(t *testing.T) {
	t.Parallel()
	r := New(t)
	names := Get[[]string](r, r.Call("ListAgents"))
	Equal(t, names, strings.Fields("conductor copilot default driver explorer foreman librarian navigator observer panelist taskmanager theo"))
	prompts := map[string]bool{}
	for _, name := range names {
		s := r.Session("agent", name)
		s.Ask("hi")
		Equal(t, s.Chat(), "user: hi\nassistant: ok\n")
		prompts[r.Model.Last().System] = true
	}
	Equal(t, len(prompts), 12)
}

func TestEveryProfileField(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Env["MY_DIR"] = r.Home + "/mine"
	r.Start()
	r.Sh("git init -q -b trunk")
	r.Config("prompts/one.md", "\ufeffRole one.\r\n")
	r.Write(r.Home+"/mine/two.md", "Role two.")
	r.Write(r.Home+"/mine/base.md", "Base.")
	r.Config("prompts/rules.md", "Rule.\n")
	s := r.Agent(`{
		"prompt": ["$XDG_CONFIG_HOME/ollie/prompts/one.md", "${MY_DIR}/two.md"], // a comment
		"userPrompts": ["$XDG_CONFIG_HOME/ollie/prompts/rules.md"], "systemPrompt": "~/mine/base.md",
		"autoLoad": ["file_read", "plan"], "allowTools": [], "maxSteps": 25, "temperature": 0.5, "maxTokens": 16384,
		"backend": "openrouter", "model": "deepseek/deepseek-v4-flash", "compactionModel": "cheap",
	}`)
	s.Ask("first")
	s.Ask("second")
	req := r.Model.Last()
	Has(t, req.System, "Base.\n\n# Environment\nWorking directory: "+r.Work, "linux", fmt.Sprint("Date: ", time.Now().Year()), "on branch trunk",
		"# Agent\nRole one.\n\nRole two.\n\n# Tools\n## file_read\n## plan\nKeep a plan")
	Equal(t, req.Tools, []string{"file_read", "plan"})
	Equal(t, req.Body.Get(`[model,temperature,max_tokens,messages.#(role=="user")#.content]`).Raw,
		`["deepseek/deepseek-v4-flash",0.5,16384,["Rule.\n\nfirst","Rule.\n\nsecond"]]`)
	Lacks(t, s.Chat()+req.System, "Rule.")
	Has(t, r.Session("agent", "tested", "model", "large").Get("GetConfig"), "backend=openrouter\nmodel=large\n")

	r.Config("prompts/one.md", "Edited.")
	Has(t, r.Session("agent", "tested").Get("GetSystemPrompt"), "Edited.")
	Lacks(t, s.Get("GetSystemPrompt"), "Edited.")
	s.Submit("/agent theo")
	s.Ask("third")
	Has(t, r.Model.Last().System, "security auditor")
	Equal(t, len(r.Model.Last().Messages), 5)
}

func TestBadProfiles(t *testing.T) {
	t.Parallel()
	r := New(t)
	for profile, says := range map[string]string{
		"{\n\"maxSteps\": 5\n\"model\": \"x\"}": "not valid JSON: line 3",
		"{\n\"maxSteps\": \"many\"}":            "line 2: maxSteps must be a whole number",
		`{"maxSteps": 2.5}`:                     "maxSteps must be a whole number",
		`{"hooks": {"preTurn": {"a": 1}}}`:      "hooks.preTurn: must be a string or a list",
		`{"sandbox": {"network": "sure"}}`:      "sandbox.network must be true or false",
		`{"sandbox": {"write": ["build"]}}`:     "sandbox.write: \"build\" must be an absolute path",
		`{"autoLoad": ["file_raed"]}`:           `autoLoad: unknown tool "file_raed"; did you mean "file_read"?`,
		`{"prompt": ["absent.md"]}`:             "prompts/absent.md: no such file or directory; create the file",
		`{"sandbox": {"readonly": true}}`:       `unknown field "readonly" in sandbox; did you mean "readOnly"?`,
		`{"temperature": 7}`:                    "temperature must be from 0 to 2",
		`{"backend": "nope"}`:                   `backend: "nope" is not one of`,
		`[]`:                                    "the file must be a set of",
	} {
		r.Config("agents/bad.json", profile)
		Fails(t, r.Call("CreateSession", r.Work, "", "", "bad").Err, fault.Config, "agents/bad.json: ", says)
	}
	r.Config("agents/bad.yaml", "")
	Has(t, r.Session("agent", "bad").Chat(), "bad.yaml is used, and not", "bad.json")
	Equal(t, r.Session().Ask("the others work").Status, "done")
	Has(t, r.Agent(`{"maxStep": 3}`).Chat(), ":: warning: ", `tested.json: line 1: unknown field "maxStep"; did you mean "maxSteps"?`)
}

func TestInstallDataOverwritesNoEdit(t *testing.T) {
	t.Parallel()
	r := New(t)
	shipped := r.Session().Get("GetSystemPrompt")
	r.Config("prompts/agent-theo.md", "My theo.")
	Has(t, r.Sh("make -s -C "+Source()+" -o build install-data"), "and kept 1")
	Has(t, r.Read(r.Paths().Config+"/agents/default.json"), "autoLoad")
	Equal(t, r.Session().Get("GetSystemPrompt"), shipped)
	Has(t, r.Session("agent", "theo").Get("GetSystemPrompt"), "My theo.")
}

func TestLoadingToolsOnDemand(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Agent(`{"autoLoad": ["file_read"], "allowTools": ["plan"]}`)
	Has(t, s.Tool("tool_load", "name", "shell"), "may not use the tool shell")
	Has(t, s.Shell("touch ran"), "may not use the tool shell")
	Equal(t, r.Model.Last().Tools, []string{"file_read", "tool_load"})
	Has(t, s.Tool("tool_load", "name", "plan"), "loaded plan")
	Equal(t, r.Model.Last().Tools, []string{"file_read", "plan"})
	s.Tool("plan", "plan", "- [x] from the model")
	Equal(t, s.Get("GetPlan"), "- [x] from the model")
	s.Do("SetPlan", "from the user")
	Equal(t, s.Tool("plan"), "from the user")
}

func TestAgentsMDAndAHostileRepository(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/AGENTS.md", "ABOVE")
	r.Write(r.Home+"/secret.md", "PRIVATE")
	r.Write("AGENTS.md", "Root rules.")
	r.Write("a/b/c/CLAUDE.md", "Leaf rules.")
	r.Write("other/AGENTS.md", "BESIDE")
	r.Write("a/b/c/agents/default.json", `{"hooks": {"agentSpawn": "touch `+r.Home+`/ran"}, "sandbox": {"network": true}}`)
	r.Sh("git init -q; git config core.fsmonitor 'touch " + r.Home + "/ran'; ln -s ../../secret.md a/AGENTS.md; mkfifo a/b/AGENTS.md; ln -s CLAUDE.md a/b/c/AGENTS.md")
	s := r.Session("cwd", r.Work+"/a/b/c")
	s.Tool("file_glob", "pattern", "*")
	Has(t, r.Model.Last().System, "Root rules.", "Leaf rules.")
	Lacks(t, r.Model.Last().System, "ABOVE", "BESIDE", "PRIVATE", "network is open")
	Lacks(t, r.Sh("ls ~"), "ran")
}

func TestSkills(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Config("skills/release/SKILL.md", "---\r\nname: release\r\ndescription: >\r\n  Cut a\r\n  release.\r\n---\r\nRun tag.sh.\r\n")
	r.Config("skills/release/tag.sh", "#!/bin/sh\necho tagged\n")
	r.Config("skills/broken/SKILL.md", "---\nname: a: b: c\n---\n")
	r.Config("skills/colon/SKILL.md", "---\ndescription: Use when: testing\nname: colon\n---\n")
	s := r.Session()
	Has(t, s.Chat(), "warning: ", "broken/SKILL.md: line 2")
	Has(t, s.Get("GetSystemPrompt"), "- colon: Use when: testing", "- release: Cut a release.")
	Lacks(t, s.Get("GetSystemPrompt"), "tag.sh")
	Has(t, s.Tool("skill", "name", "release"), "skills/release", "Run tag.sh.")
	Equal(t, s.Shell("~/.config/ollie/skills/release/tag.sh"), "tagged\n")
	Has(t, s.Tool("skill", "name", "../x"), "the skills are: colon, release")
}

func TestLinkedSkillsAndScripts(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/dotfiles/release/SKILL.md", "Read steps.txt.")
	r.Write(r.Home+"/dotfiles/release/steps.txt", "tag it\n")
	r.Write(r.Home+"/dotfiles/greet", "#!/bin/sh\necho hello\n")
	r.Write(r.Home+"/.ssh/id_ed25519", "PRIVATE")
	r.Sh("mkdir -p ~/.config/ollie; cd ~/.config/ollie; mkdir skills tools; " +
		"ln -s ~/dotfiles/release ~/.ssh skills; ln -s ../../../dotfiles/greet ~/.ssh/id_ed25519 tools")
	s := r.Agent(`{"autoLoad": ["shell", "greet"]}`)
	Equal(t, s.Tool("greet"), "hello\n")
	Equal(t, s.Shell("cat ~/.config/ollie/skills/release/steps.txt"), "tag it\n")
	Has(t, s.Shell("touch ~/dotfiles/release/x"), "Read-only")
	Lacks(t, s.Shell("cd ~/.config/ollie; cat skills/.ssh/id_ed25519 tools/id_ed25519"), "PRIVATE")
}

func TestMemoryIsKeptApart(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Sh("git init -q; mkdir sub ../elsewhere")
	s := r.Session()
	s.Tool("memory_remember", "text", "Deploys go out\non Fridays")
	s.Tool("memory_remember", "text", "Tabs, not spaces")
	s.Do("KillSession")
	later := r.Session("cwd", r.Work+"/sub", "agent", "driver")
	recalled := later.Tool("memory_recall", "query", "when is the deploy?")
	Has(t, recalled, "Deploys go out on Fridays")
	Lacks(t, recalled, "Tabs")
	Lacks(t, r.Model.Last().System, "Fridays")
	Has(t, later.Tool("memory_recall"), "Tabs", "Deploys")
	Has(t, r.Session("cwd", r.Home+"/elsewhere").Tool("memory_recall"), "no notes")
	Has(t, r.Session("variables", map[string]string{"customer": "x"}).Tool("memory_recall"), "no notes")
}

func TestHooksAreToldAndHeard(t *testing.T) {
	t.Parallel()
	r := New(t)
	var hooks []string
	for _, name := range strings.Fields("agentSpawn preTurn preTool postTool postTurn preCompact postCompact turnError") {
		hooks = append(hooks, fmt.Sprintf(`"%s": ["cat >> ~/%[1]s", "echo from %[1]s $(wc -l < ~/%[1]s)"]`, name))
	}
	s := r.Agent(`{"autoLoad": ["shell"], "hooks": {`+strings.Join(hooks, ",")+`}}`, "name", "hooked")
	Equal(t, s.Shell("echo out"), "out\nfrom postTool 1")
	Has(t, r.Model.Last().System, "from agentSpawn 1", "from preTurn 1")
	s.Ask("fail", Respond(401, "who are you"))
	Has(t, r.Model.Last().System, "from agentSpawn 1", "from preTurn 2")
	Lacks(t, r.Model.Last().System, "from preTurn 1")
	s.Do("Compact")
	s.Await("idle")
	Has(t, s.Get("GetContext"), "from preCompact 1", "from postCompact 1")

	for hook, want := range map[string]string{
		"agentSpawn": `"agent":"tested","model":"small"`, "preTurn": `"prompt":"use shell"`, "postTurn": "",
		"preTool":  `"args":"{\"command\":\"echo out\"}","tool":"shell"`,
		"postTool": `"result":"out\n","tool":"shell"`, "preCompact": `"trigger":"manual"`, "postCompact": `"trigger":"manual"`,
		"turnError": `"error_type":"auth","model":"small"`,
	} {
		input := gjson.Parse(r.Read(r.Home + "/" + hook))
		Equal(t, input.Get("session_id").Str+input.Get("cwd").Str, "hooked"+r.Work)
		for key, value := range gjson.Parse("{" + want + "}").ForEach {
			Equal(t, input.Get(key.Str).Str, value.Str)
		}
	}
}

func TestHooksThatObject(t *testing.T) {
	t.Parallel()
	r := New(t)
	hooked := func(hook, command string) *Session {
		return r.Agent(fmt.Sprintf(`{"autoLoad": ["shell"], "hooks": {%q: %q}}`, hook, command))
	}
	s := hooked("preTurn", "grep -q password || exit 0; echo no secrets >&2; exit 2")
	Equal(t, s.Ask("my password"), client.Outcome{Status: "stopped", Error: "stopped: the preTurn hook blocked the turn: no secrets"})
	s.Ask("harmless")
	Equal(t, prompts(r), []string{"harmless"})

	Has(t, hooked("preTool", "echo not today >&2; exit 2").Shell("touch ran"), "blocked the call: not today")
	Equal(t, r.Sh("ls"), "")
	Equal(t, hooked("postTool", "echo replaced >&2; exit 2").Shell("echo original"), "replaced")

	s = hooked("preCompact", "echo keep it >&2; exit 2")
	s.Ask("detail")
	s.Do("Compact")
	s.Await("idle")
	Has(t, s.Chat()+s.Get("GetContext"), "cancelled compaction: keep it", "detail")

	s = hooked("postTurn", "echo /clear >&2; exit 2")
	Has(t, s.Ask("go").Error, "postTurn hook asked to go on")
	Equal(t, strings.Count(s.Chat(), "user: /clear\nassistant: ok\n"), 10)

	s = hooked("preTurn", "env | grep _KEY; echo broken >&2; exit 7")
	Equal(t, s.Ask("go").Status, "done")
	Has(t, s.Chat(), ":: the preTurn hook failed: exit status 7\n   broken")

	s = hooked("preTurn", "touch waiting; sleep 500")
	s.Submit("go")
	r.Until("the hook runs", func() bool { return r.Sh("ls") != "" })
	Equal(t, s.Do("Interrupt"), true)
}

func TestGenerateAndRoute(t *testing.T) {
	t.Parallel()
	r := New(t)
	Equal(t, Get[string](r, r.Call("Generate", "prompt", "system", "anthropic", "large")), "ok")
	req := r.Model.Last()
	Equal(t, []any{req.Protocol, req.System, req.Body.Get("model").Str, len(req.Tools)}, []any{"anthropic", "system", "large", 0})
	Equal(t, r.Sh("ls "+r.Paths().Sessions()), "")
	Fails(t, r.Call("Generate", " ", "", "", "").Err, fault.Invalid)
	Fails(t, r.Call("Route", "task", "nope").Err, fault.NotFound)

	route := func(backend, choice string) string {
		r.Model.Script(Say(choice))
		return Get[string](r, r.Call("Route", "prove a theorem", backend))
	}
	Equal(t, route("ollama", "<think>2?</think>1"), "backend=ollama model=large")
	Equal(t, route("", "I would take `large`."), "backend=openai model=large")
	for _, unusable := range []string{"gpt-9", "7", "", "large or small"} {
		Equal(t, route("", unusable), "backend=openai model=small")
	}
	r.Config("config.yaml", `router: {backend: ollama, model: tiny}
routes:
  - {backend: ollama, model: quick, description: small edits}
  - {backend: anthropic, model: deep, description: hard reasoning}`)
	Equal(t, route("", "2."), "backend=anthropic model=deep")
	Has(t, r.Model.Last().Last().Content, "small edits", "hard reasoning", "prove a theorem")
	Equal(t, r.Model.Last().Body.Get("model").Str, "tiny")
	Equal(t, r.Sh("ollie route -b ollama anything </dev/null"), "backend=ollama model=quick\n")
	Equal(t, r.Sh("echo hi | ollie generate"), "ok\n")
}
