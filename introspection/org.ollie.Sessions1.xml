<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
  "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<node>
  <!--
    What clients need beyond org.ollie.SessionManager, on the same object and with the same
    errors. An unknown option, or one of the wrong type, is Invalid.
  -->
  <interface name="org.ollie.Sessions1">
    <!--
      Makes a session. The options:

        name (s)            its id
        backend, model, agent (s)
        workflow (s)        what Pursue runs; it may name the default agent
        variables (a{ss})   bound for its life; tools see them as OLLIE_VAR_name
        env (a{ss})         the caller's environment; PATH and the like reach commands
        parent (s)          a session that bounds its access, pays its cost and stops it
        notify (b)          false for no notification at the end of a turn
        transient (b)       kill it when the caller leaves the bus
        maxCost (d)         a spending limit, in dollars
    -->
    <method name="Create">
      <arg name="cwd" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="session_id" type="s" direction="out"/>
    </method>

    <!--
      Lists the sessions, oldest first: id, state, cwd, backend, model, agent, the parent's id
      or nothing, and the Unix time of creation.
    -->
    <method name="List">
      <arg name="sessions" type="a(sssssssx)" direction="out"/>
    </method>

    <!--
      Gives a session's figures:

        state (s), queued (x), contextSize (x), contextWindow (x)
        inputTokens, outputTokens, cachedTokens, requests (x), estimated (b)
        cost, costLast (d), in dollars; costKnown (b)
    -->
    <method name="GetStatus">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>

    <!--
      Submits a prompt, which is never a command, and replies when its turn has ended. Give
      the call a long timeout. The turn goes on if the caller leaves.

      status is done, interrupted, stopped (by a limit or a hook) or error. answer is the
      model's last message, and error says why the status is not done.

        notify (b)     false for no notification
        images (aay)   the contents of up to 8 PNG, JPEG, GIF or WebP files, for the model to see
    -->
    <method name="Ask">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="prompt" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="status" type="s" direction="out"/>
      <arg name="answer" type="s" direction="out"/>
      <arg name="error" type="s" direction="out"/>
    </method>

    <!--
      Runs the session's workflow on a goal, and replies as Ask does, with the same options,
      when the workflow and the turn that follows it have ended. With no workflow the goal is
      a prompt. It is Busy during a turn. The command `goal TEXT` does the same and does not wait.
    -->
    <method name="Pursue">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="goal" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="status" type="s" direction="out"/>
      <arg name="answer" type="s" direction="out"/>
      <arg name="error" type="s" direction="out"/>
    </method>

    <!-- Lists the workflows, in order of name. -->
    <method name="ListWorkflows">
      <arg name="workflows" type="as" direction="out"/>
    </method>

    <!--
      Says that the caller shows the session to a person, so that its turns and approvals
      raise no notification. Leaving the bus ends the watch.
    -->
    <method name="Watch">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="watching" type="b" direction="in"/>
    </method>

    <!--
      Gives the chat as entries, from a cursor on; 0 is the start. Call again from next_cursor
      until there are none. limit is the most entries to give, or 0 for a full page.

      An entry is its index, its kind, its offset in GetChat's text, and its own text without
      the prefix. The kinds are user, assistant, reasoning, call, result, failure, notice and
      error. A call's text is name(arguments), and its result or failure comes before the next
      call. Assistant and reasoning entries grow: one with the same index as the last that you
      got is more of its text.
    -->
    <method name="GetEntries">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="cursor" type="x" direction="in"/>
      <arg name="limit" type="i" direction="in"/>
      <arg name="entries" type="a(xsxs)" direction="out"/>
      <arg name="next_cursor" type="x" direction="out"/>
    </method>

    <!--
      Gives the cursor of an entry. A negative index counts back from the end, so -50 starts
      the last 50. An index out of range gives the chat's start or end.
    -->
    <method name="Locate">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="index" type="x" direction="in"/>
      <arg name="cursor" type="x" direction="out"/>
      <arg name="found_index" type="x" direction="out"/>
    </method>

    <!-- Runs a command, with or without its slash, and returns what it has to say. -->
    <method name="Command">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="line" type="s" direction="in"/>
      <arg name="output" type="s" direction="out"/>
    </method>

    <!-- Lists the commands: name, arguments and a line of help. -->
    <method name="ListCommands">
      <arg name="commands" type="a(sss)" direction="out"/>
    </method>

    <!--
      Lists the turns that stand: number, from 1; the start of the prompt; and how many
      paths it changed.
    -->
    <method name="ListTurns">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="turns" type="a(isi)" direction="out"/>
    </method>

    <!--
      Gives what a turn changed in the files, as a unified diff. Turn 0 is the last.
    -->
    <method name="Diff">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="turn" type="i" direction="in"/>
      <arg name="diff" type="s" direction="out"/>
    </method>

    <!--
      Takes the last turn out of the history and, with files, reverses its changes. If
      someone else has changed one of those files, it is Busy and nothing happens. report
      is the notice that it adds to the chat.
    -->
    <method name="Undo">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="files" type="b" direction="in"/>
      <arg name="report" type="s" direction="out"/>
    </method>

    <!--
      Reverses the last Undo, if no turn has run since.
    -->
    <method name="Redo">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="files" type="b" direction="in"/>
      <arg name="report" type="s" direction="out"/>
    </method>

    <!--
      Copies the session, as it was after a turn, into a new one in the same directory.
      Turn 0 is the last, and name may be empty.
    -->
    <method name="Fork">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="turn" type="i" direction="in"/>
      <arg name="name" type="s" direction="in"/>
      <arg name="new_id" type="s" direction="out"/>
    </method>

    <!--
      Finds text, in any case, in the live chats and then the transcripts, newest first:
      session id, transcript's path, line number and line. more says that there are over 200.
    -->
    <method name="Search">
      <arg name="text" type="s" direction="in"/>
      <arg name="hits" type="a(ssxs)" direction="out"/>
      <arg name="more" type="b" direction="out"/>
    </method>

    <!--
      Gives the chat as Markdown, a page at a time. Start at 0, and call again from
      next_cursor until the page is empty.
    -->
    <method name="Export">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="cursor" type="x" direction="in"/>
      <arg name="markdown" type="s" direction="out"/>
      <arg name="next_cursor" type="x" direction="out"/>
    </method>

    <!-- Lists the prompts that wait: a number, and the first 16 KiB of the text. -->
    <method name="ListQueue">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="prompts" type="a(xs)" direction="out"/>
    </method>

    <!-- Takes a prompt out of the queue, or with 0 the first. Empty if it is not there. -->
    <method name="Unqueue">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="number" type="x" direction="in"/>
      <arg name="prompt" type="s" direction="out"/>
    </method>

    <!--
      Lists the agents: name, description, and what is wrong with the profile, if anything.
    -->
    <method name="ListAgents">
      <arg name="agents" type="a(sss)" direction="out"/>
    </method>

    <!-- Lists a backend's models. An empty name is the default backend. -->
    <method name="ListModels">
      <arg name="backend" type="s" direction="in"/>
      <arg name="models" type="as" direction="out"/>
    </method>

    <!--
      Lists the questions that wait for a person. Each is:

        id, session_id   a subagent's question has its top-level session's id
        kind, summary    such as "network" and "use the network"
        command          exactly what would run
        reason           the model's own words
        lasting          whether it can be allowed for the session
        expires          the Unix time at which it is denied
    -->
    <method name="ListApprovals">
      <arg name="approvals" type="a(ssssssbx)" direction="out"/>
    </method>

    <!--
      Answers with once, session or deny. The first answer wins; later ones are NotFound.
    -->
    <method name="Answer">
      <arg name="approval_id" type="s" direction="in"/>
      <arg name="answer" type="s" direction="in"/>
    </method>

    <!--
      Checks a profile, JSON or YAML as file_name says, against the declared volumes, and
      installs it. It replaces the user's profile of the same name.
    -->
    <method name="ApplyAgent">
      <arg name="file_name" type="s" direction="in"/>
      <arg name="content" type="s" direction="in"/>
      <arg name="name" type="s" direction="out"/>
      <arg name="replaced" type="b" direction="out"/>
      <arg name="warnings" type="as" direction="out"/>
    </method>

    <!--
      Gives a session the caller's own MCP servers, in place of those given before, from its
      next turn until the daemon stops. Each is a name; a command, its arguments and its
      environment; and a URL and its headers. Either the command or the URL is empty. Every
      tool of theirs needs approval.
    -->
    <method name="SetMCPServers">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="servers" type="a(ssasa{ss}sa{ss})" direction="in"/>
    </method>

    <!--
      Lists the declared volumes: name, kind, access, bytes in use, the limit or -1, and
      where the files are.
    -->
    <method name="ListVolumes">
      <arg name="volumes" type="a(sssxxs)" direction="out"/>
    </method>

    <!--
      Runs a script in an idle session's sandbox, with no model, and replies when it has
      exited. Its #! line, or else the extension of file_name, says what runs it. The
      descriptors should be pipes. It is killed if the caller leaves the bus.
    -->
    <method name="RunCode">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="file_name" type="s" direction="in"/>
      <arg name="code" type="s" direction="in"/>
      <arg name="args" type="as" direction="in"/>
      <arg name="stdin" type="h" direction="in"/>
      <arg name="stdout" type="h" direction="in"/>
      <arg name="stderr" type="h" direction="in"/>
      <arg name="exit_code" type="i" direction="out"/>
    </method>

    <!--
      Checks the config, store, sandbox, agents and backend: name, whether it passed, and the
      detail or fix.
    -->
    <method name="Diagnose">
      <arg name="findings" type="a(sbs)" direction="out"/>
    </method>

    <!--
      Is org.ollie.SessionManager.Complete, with options:

        context (s)          anything else that the model should see
        backend, model (s)   in place of OLLIE_COMPLETE_BACKEND and OLLIE_COMPLETE_MODEL
    -->
    <method name="Complete">
      <arg name="cwd" type="s" direction="in"/>
      <arg name="file" type="s" direction="in"/>
      <arg name="prefix" type="s" direction="in"/>
      <arg name="suffix" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="completion" type="s" direction="out"/>
    </method>

    <!--
      Puts a session before the user, as Open on a notification does. It sends ShowRequested,
      and if nobody calls ClaimShow within 1.5 s, runs "ollie attach" in a new terminal.
    -->
    <method name="Show">
      <arg name="session_id" type="s" direction="in"/>
    </method>

    <!-- Answers ShowRequested. Only the first caller gets true, and must show the session. -->
    <method name="ClaimShow">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="yours" type="b" direction="out"/>
    </method>

    <!-- The user wants to see a session. A client that can show it calls ClaimShow. -->
    <signal name="ShowRequested">
      <arg name="session_id" type="s"/>
    </signal>

    <!--
      The entries now end at cursor. Paced like ChatUpdated, and sent for reasoning too.
    -->
    <signal name="EntriesChanged">
      <arg name="session_id" type="s"/>
      <arg name="cursor" type="x"/>
    </signal>

    <!-- A turn ended, with the values of Ask. An answer over 64 KiB loses its middle. -->
    <signal name="TurnFinished">
      <arg name="session_id" type="s"/>
      <arg name="status" type="s"/>
      <arg name="answer" type="s"/>
      <arg name="error" type="s"/>
    </signal>

    <!-- A session's config, queue, plan, peers or processes changed. -->
    <signal name="SessionChanged">
      <arg name="session_id" type="s"/>
      <arg name="what" type="s"/>
    </signal>

    <!-- A tool waits for a person. The record is that of ListApprovals. -->
    <signal name="ApprovalRequested">
      <arg name="session_id" type="s"/>
      <arg name="approval" type="(ssssssbx)"/>
    </signal>

    <!-- A question is closed: once, session, deny, timeout or withdrawn. -->
    <signal name="ApprovalResolved">
      <arg name="session_id" type="s"/>
      <arg name="approval_id" type="s"/>
      <arg name="answer" type="s"/>
    </signal>
  </interface>
</node>
