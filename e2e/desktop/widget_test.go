//go:build desktop

package desktop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"ollie/dbusapi/client"
	"ollie/e2e/rig"
)

var popup = box{0, 120, 840, 680}

func (p *plasma) open() { p.click("ollie: *") }

func (p *plasma) send(prompt string, replies ...rig.Reply) {
	p.t.Helper()
	p.Model.Script(replies...)
	p.focusIsOn("Prompt")
	p.write(prompt + "\n")
}

// A first visit, with signals and, on Plasma 6.3, with polling.
func TestConversation(t *testing.T) {
	for suite, scheme := range map[string]string{"forky": "BreezeDark", "trixie": "BreezeLight"} {
		t.Run(suite, func(t *testing.T) {
			p := prepare(t, suite)
			p.login(scheme, inPanel)
			p.see("ollie: Talk to your AI agents")
			rig.Equal(t, p.Owned(client.BusName), false) // logging in starts nothing
			p.open()
			p.see("No sessions yet")
			p.shoot(suite+"-empty", popup)
			p.click("Create a Session…")
			p.focusIsOn("Folder")
			p.write("~/missing\n")
			p.click("Dismiss")
			p.click("Folder")
			p.press("ctrl+a")
			p.write("~/work")
			p.click("Model")
			p.press("ctrl+a")
			p.write("large")
			p.shoot(suite+"-new", popup)
			p.click("Create")
			p.see("What shall we work on?")
			s := p.Existing("work")
			rig.Has(t, s.Get("GetConfig"), "model=large", "agent=default", "cwd="+p.Work)

			p.focusIsOn("Prompt")
			p.write("two")
			p.press("shift+Return")
			p.send("lines", rig.Hang("The first ", "half"))
			p.see("The first half")
			rig.Equal(t, p.Model.Last().Last().Content, "two\nlines")
			p.see("ollie: 1 agent is working")
			p.send("afterwards")
			p.see("Queued: afterwards")
			p.click("Remove from Queue")
			p.gone("Queued: afterwards")
			p.click("Stop")
			s.AwaitChat("interrupted")

			p.send("leave a mark", rig.Use("shell", "command", "echo yes > ~/mark", "elevate", "full", "reason", "It is outside the folder."), rig.Say("Marked."))
			p.see("echo yes > ~/mark")
			p.see("ollie: 1 command waits for approval")
			p.shoot(suite+"-approval", popup)
			p.click("Allow")
			p.see("Marked.")
			rig.Equal(t, p.Read(p.Home+"/mark"), "yes\n")

			p.send("serve", rig.Use("shell", "command", "echo listening; sleep 600", "background", true), rig.Say("Run:\n\n```sh\ncurl <url>\n", "echo done\n```\n"))
			p.click("Copy Code")
			p.Until("the code is copied", func() bool { return p.clipboard() == "curl <url>\necho done" })
			p.click("echo listening; sleep 600")
			p.see("listening")
			p.shoot(suite+"-process", popup)
			p.click("Stop Process")
			p.click("Dismiss Process")
			p.gone("Dismiss Process")

			p.click("Compact the Context")
			s.AwaitChat("compacted")
			p.click("Clear the Context…")
			p.click("Clear")
			s.AwaitChat("cleared")
			p.click("Kill the Session…")
			p.click("Kill")
			p.see("No sessions yet")
		})
	}
}

func TestKeyboardAlone(t *testing.T) {
	p := prepare(t, "forky")
	p.Session("name", "older").Ask("hello", rig.Say("An older answer."))
	p.login("BreezeLight", inPanel)
	p.open()
	p.see("An older answer.")
	p.focusIsOn("Prompt")
	p.write("a draft")
	p.press("ctrl+n")
	p.focusIsOn("Folder")
	p.press("Return")
	p.see("What shall we work on?")

	p.focusIsOn("Prompt")
	p.press("F2")
	p.focusIsOn("New name")
	p.write("renamed\n")
	p.send("try", rig.Use("shell", "command", "touch ~/no", "elevate", "full", "reason", "why not"), rig.Hang("Refused, then."))
	p.see("Allow")
	p.press("ctrl+shift+n")
	p.see("Refused, then.")
	p.press("Tab")
	p.focusIsOn("Stop")
	p.press("ctrl+period")
	s := p.Existing("renamed")
	s.AwaitChat("interrupted")
	rig.Has(t, s.Chat(), "denied")

	p.press("ctrl+l", "ctrl+Next")
	p.see("An older answer.")
	p.send(", finished", rig.Say("Got it."))
	p.see("Got it.")
	rig.Equal(t, p.Model.Last().Last().Content, "a draft, finished")
}

func TestPickers(t *testing.T) {
	p := prepare(t, "forky")
	p.Write("my 100% blog/index.md", "")
	p.login("BreezeLight", inPanel)
	p.open()
	p.click("New Session…")
	p.click("Choose a Folder…")
	p.see("Choose the Agent's Folder*")
	p.click("my 100% blog")
	p.click("Open")
	p.gone("Choose the Agent's Folder*")
	p.click("Backend")
	p.click("ollama")
	p.click("Agent")
	p.click("explorer")
	p.click("Create")
	p.see("What shall we work on?")
	rig.Has(t, p.Existing("my 100% blog").Get("GetConfig"), "backend=ollama", "agent=explorer", "cwd="+p.Work+"/my 100% blog\n")
}

func TestModelTextLoadsNothing(t *testing.T) {
	var fetched atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer server.Close()
	bait := strings.ReplaceAll("![a](URL/1) <img src=\"URL/2\"> ![b][ref] \\\\![c](URL/3) `` ` `` <img src=URL/4>\n\n[ref]: URL/5\n\n<table background=\"URL/6\"><tr><td>x</table>\n\n| a |\n|---|\n| ![d](URL/7) |\n", "URL", server.URL)
	tag := `<img src="` + server.URL + `/8">`

	p := prepare(t, "forky")
	s := p.Session("name", "<b>bait")
	s.Do("SetPlan", "- [ ] "+tag+"\n"+bait)
	s.Submit(tag, rig.Reply{Reasoning: tag, Chunks: []string{bait}, Calls: rig.Use("shell", "command", "echo '"+tag+"'", "elevate", "full", "reason", tag).Calls})
	s.Submit(tag)
	p.login("BreezeLight", inPanel)
	p.open()
	p.click("Reasoning")
	p.see("![a]*")
	p.shoot("bait", popup)
	p.click("Plan: 0 of 1 done")
	p.see("- [ ] <img*")
	p.click("Allow")
	p.see("ok")
	rig.Equal(t, fetched.Load(), 0)
}

func TestRestartAndLongChat(t *testing.T) {
	p := prepare(t, "forky")
	p.Model.Window = 1 << 30
	p.Model.Forget()
	p.Start()
	s := p.Session("name", "long")
	for i := range 50 {
		s.Ask(fmt.Sprint("question ", i), rig.Say(fmt.Sprint("answer ", i)))
	}
	p.login("BreezeLight", inPanel)
	p.open()
	p.see("answer 49")
	p.focusIsOn("Prompt")
	p.until("the first prompt is back on the screen", func() bool {
		p.press("Prior", "Prior")
		_, found := p.find("question 0", 0)
		return found
	})
	p.click("Go to the End")

	p.Stop(syscall.SIGKILL)
	p.see("ollie is not running")
	p.shoot("stopped", popup)
	p.click("Start ollie")
	p.see("answer 49")

	section := "Some **prose** with `code` and a [link](https://example.com), long enough to wrap in the view.\n\n- one\n- two\n\n```go\nfunc main() {}\n```\n\n"
	chunks := make([]string, 100)
	for i := range chunks {
		chunks[i] = strings.Repeat(section, 10<<20/len(section)/len(chunks)+1)
	}
	var at box
	p.timed("streaming 10 MB", func() {
		p.send("write a lot", rig.Say(append(chunks, "```\n```\nThe end.")...))
		at = p.see("The end.")
	})
	if prompt := p.see("Prompt"); at.Y > prompt.Y || at.Y < prompt.Y-100 {
		t.Errorf("the chat's end is at %v, which is not just above the prompt at %v", at, prompt)
	}
	s.Await("idle")
	s.Do("ClearContext")
	p.timed("the next turn", func() {
		p.send("and now?", rig.Say("Still here."))
		p.see("Still here.")
	})

	p.Session("name", "other")
	p.click("other")
	p.see("What shall we work on?")
	p.timed("opening the chat", func() {
		p.click("long")
		p.see("Still here.")
	})
}

func TestKRunnerAndNotifications(t *testing.T) {
	p := prepare(t, "forky")
	p.login("BreezeLight", inPanel+`panel.addWidget("org.kde.plasma.notifications");`)
	p.see("ollie: *")
	p.Until("Plasma takes notifications", func() bool { return p.Owned("org.freedesktop.Notifications") })
	p.Model.Script(rig.Say("It is 42.\n\n"+strings.Repeat("- Deep Thought checked it quite thoroughly.\n", 60)), rig.Say("Six sevens."))
	p.inside("krunner", "ollie what is the answer?")
	p.see("Ask ollie: what is the answer?*")
	p.shoot("krunner", box{0, 0, 1100, 300})
	rig.Equal(t, len(p.Model.Requests()), 0)
	p.press("Return")
	p.see("ollie: 1 unread answer")
	p.see("Reply")
	p.shoot("notification", box{0, 0, 1100, 800})
	p.click("Reply")
	p.focusIsOn("The next prompt…")
	p.write("why?\n")
	p.Existing("ask-what-is-the-answer").AwaitChat("user: why?\nassistant: Six sevens.")
	p.Session("name", "newer")
	p.click("Open")
	p.see("Six sevens.")
	p.see("ollie: Talk to your AI agents")
}

func TestPlaces(t *testing.T) {
	for name, layout := range map[string]string{"desktop": onDesktop, "narrow": inPanel + `widget.writeConfig("popupWidth", 400); widget.writeConfig("popupHeight", 560);`} {
		t.Run(name, func(t *testing.T) {
			p := prepare(t, "forky")
			p.Session("name", "first").Ask("hello", rig.Say("From the first."))
			p.Session("name", "second").Ask("hello", rig.Say("From the second."))
			if p.login("BreezeLight", layout); name == "narrow" {
				p.open()
				p.see("From the second.")
				p.click("All Sessions")
			}
			p.click("first")
			p.see("From the first.")
			long := strings.Repeat("echo many rows\n", 500) + "exit"
			p.send("again", rig.Say("```sh\n"+long+"\n```\n\n## Then\n\n> a quote\n\n| a | b |\n|---|---|\n| `Vec<T>` | 2 |\n"))
			p.see("## Then*")
			p.shoot(name, box{0, 0, 900, 800})
			p.until("the code's start is on the screen", func() bool {
				p.press("Prior", "Prior", "Prior")
				_, found := p.find("hello", 0)
				return found
			})
			p.press("Prior", "Prior")
			p.click("Copy Code")
			p.Until("all of the code is copied", func() bool { return p.clipboard() == long })
		})
	}
}

// The scene of docs/widget.png.
func TestScreenshot(t *testing.T) {
	for _, scheme := range []string{"BreezeLight", "BreezeDark"} {
		t.Run(scheme, func(t *testing.T) {
			p := prepare(t, "forky")
			p.Model.Window = 4000
			p.Config("config.yaml", "backends: {openai: {models: {small: {input: 3, output: 15}}}}\n")
			p.Write("client.go", "package fetch\n\n// retry waits a fixed second.\n")
			p.Write(p.Home+"/blog/index.md", "")
			p.Session("name", "release-notes", "cwd", p.Home+"/blog")
			p.Session("name", "flaky-test").Submit("look", rig.Hang("Looking"))
			p.Existing("flaky-test").AwaitChat("Looking")
			s := p.Session("name", "retry-backoff")
			s.Do("SetPlan", "- [x] Find the retry loop\n- [x] Add jitter\n- [ ] Run the tests")
			s.Submit("Our clients all retry at the same moment. Can you spread them out?",
				rig.Reply{Reasoning: "A fixed delay would explain it. Find the loop first.", Calls: rig.Use("file_grep", "pattern", "retry").Calls},
				rig.Reply{Chunks: []string{"They all wait **exactly one second**. With full jitter, each waits a random part of a window that doubles:\n\n" +
					"```go\nfunc backoff(try int) time.Duration {\n\twindow := min(time.Second<<try, time.Minute)\n\treturn rand.N(window) // spreads the clients out\n}\n```\n"},
					Calls: rig.Use("shell", "command", "go mod download && go test ./...", "elevate", "network", "reason", "The tests need a module that is not in the cache.").Calls})
			p.login(scheme, inPanel+`panel.addWidget("org.kde.plasma.panelspacer");`)
			p.open()
			p.see("Allow for This Session")
			p.see("Plan: 2 of 3 done")
			p.see("Copy Code")
			p.see("$0.*")
			p.shoot(scheme, box{0, 130, 824, 670})
		})
	}
}

// What stands between the chat and the prompt box pushes neither out of sight.
func TestCrowding(t *testing.T) {
	for name, size := range map[string]string{"usual": "", "small": `widget.writeConfig("popupWidth", 400); widget.writeConfig("popupHeight", 440);`} {
		t.Run(name, func(t *testing.T) {
			p := prepare(t, "forky")
			s := p.Session("name", "busy")
			s.Ask("hello", rig.Say(strings.Repeat("A paragraph.\n\n", 40)+"```\n```\nThe end."))
			p.login("BreezeLight", inPanel+size)
			p.open()
			p.see("The end.")
			above := func(upper, lower string) {
				t.Helper()
				p.until(upper+" is above "+lower, func() bool {
					at := p.see(upper)
					return at.Y+at.H <= p.see(lower).Y
				})
			}
			s.Do("SetPlan", strings.Repeat("- [ ] a step\n", 30))
			p.click("Plan: *")
			above("The end.", "Plan: *")

			p.press("ctrl+l")
			p.send("go", rig.Use("shell", "command", strings.Repeat("echo row\n", 20), "elevate", "network", "reason", strings.Repeat("Because. ", 80)), rig.Hang("Refused."))
			p.see("Allow")
			p.send("next")
			p.press("shift+Return", "shift+Return", "shift+Return", "shift+Return", "shift+Return", "shift+Return")
			above("Stop", "ollie: *")
			p.shoot("crowded-"+name, popup)
			p.press("ctrl+a", "BackSpace", "ctrl+shift+n")
			above("Refused.", "Plan: *")
			above("Queued: next", "Prompt")
			p.gone("Go to the End")
			p.shoot("drawers-"+name, popup)

			for range 12 {
				s.Submit("later")
			}
			s.Submit("last")
			p.until("Shift+Tab brings the queue's end into sight", func() bool {
				p.press("ctrl+l", "shift+Tab")
				at, found := p.find("Queued: last", 0)
				return found && at.Y+at.H <= p.see("Prompt").Y
			})
		})
	}
}

func TestABrokenConfigIsToldOnce(t *testing.T) {
	p := prepare(t, "forky")
	p.Config("config.yaml", "backends: [oops\n")
	p.login("BreezeLight", inPanel)
	p.open()
	p.click("Create a Session…")
	p.see(p.Paths().Config + "/config.yaml*")
	p.shoot("broken-config", popup)
	p.gone("Dismiss")
}
