<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
  "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<node>
  <!--
    The fixed interface, at /org/ollie/SessionManager. It gains no members: additions go on
    org.ollie.Sessions1.

    A failure is an error named org.ollie.SessionManager.Error.Kind, where Kind is NotFound,
    Invalid, Exists, Busy, Denied, Limit, Config, Backend, Sandbox, Storage or Failed. Its
    message gives the cause and the fix. A result of false means that there was nothing to
    do.

    One connection's calls take effect in the order that it sent them.
  -->
  <interface name="org.ollie.SessionManager">
    <!--
      Makes a session in cwd, an absolute path or one that starts with ~. An empty backend,
      model or agent means the default: the profile's, else the environment's.
    -->
    <method name="CreateSession">
      <arg name="cwd" type="s" direction="in"/>
      <arg name="backend" type="s" direction="in"/>
      <arg name="model" type="s" direction="in"/>
      <arg name="agent" type="s" direction="in"/>
      <arg name="session_id" type="s" direction="out"/>
    </method>

    <!-- Lists the sessions, oldest first, as tab-separated id, state, model and agent. -->
    <method name="ListSessions">
      <arg name="sessions" type="as" direction="out"/>
    </method>

    <!--
      Stops the session, its processes and its children, saves its transcript, and removes it.
      If the transcript cannot be saved, the session stays.
    -->
    <method name="KillSession">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!--
      Makes new_name the session's id. Busy during a turn, and Exists if the name is taken.
    -->
    <method name="RenameSession">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="new_name" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!--
      Starts a turn, or during one queues the prompt. When this returns, the prompt is stored
      and the state has left idle.

      A turn that ends well starts the next in the queue. An interrupt, an error or a restart
      pauses the queue: the next Submit runs first, and then the queue goes on.

      A prompt that starts with a known /command runs that command at once, and what it has to
      say becomes a notice in the chat.
    -->
    <method name="Submit">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="prompt" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!-- Stops the turn, and returns when it has ended. False if the session was idle. -->
    <method name="Interrupt">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="interrupted" type="b" direction="out"/>
    </method>

    <!--
      Starts replacing the history with a summary; the state is thinking until that is done.
      False if there is no history, and Busy during a turn.
    -->
    <method name="Compact">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="started" type="b" direction="out"/>
    </method>

    <!-- Empties the history. The chat, the plan and the usage stay. Busy during a turn. -->
    <method name="ClearContext">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!-- Gives idle, thinking or calling:TOOL. -->
    <method name="GetState">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="state" type="s" direction="out"/>
    </method>

    <!--
      Gives the chat from a byte offset on: at most 4 MiB, in whole characters. Call again
      from new_offset until text is empty. The chat only grows, so an offset stays good across
      compaction, clearing and restarts.
    -->
    <method name="GetChat">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="offset" type="x" direction="in"/>
      <arg name="text" type="s" direction="out"/>
      <arg name="new_offset" type="x" direction="out"/>
    </method>

    <!--
      Gives "10000 in, 500 out, 10 requests", then ", N cached" and " [estimated]" where they
      apply.
    -->
    <method name="GetUsage">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="usage" type="s" direction="out"/>
    </method>

    <!--
      Gives the lines costLast=$0.0030 and costSession=$0.0090, for the latest turn and the
      whole session. A figure is "unknown" where no price is known.
    -->
    <method name="GetCost">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="cost" type="s" direction="out"/>
    </method>

    <!--
      Gives the OLLIE_ variables that tools get, as key=value lines. No key is among them.
    -->
    <method name="GetEnv">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="env" type="s" direction="out"/>
    </method>

    <!--
      Gives key=value lines: state, backend, model, agent, cwd, maxTokens, temperature,
      frequencyPenalty, presencePenalty, reasoning, maxCost, notify, strict and sandbox. An
      unset value is empty.
    -->
    <method name="GetConfig">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="config" type="s" direction="out"/>
    </method>

    <!--
      Sets one of GetConfig's keys, from backend to notify. An empty value is the default. The
      history stays. Changing the backend, model, agent or cwd is Busy during a turn. Giving a
      key the value that it has is never an error.
    -->
    <method name="SetConfig">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="key" type="s" direction="in"/>
      <arg name="value" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!--
      Gives the system message and the history as JSON lines, with the fields role, content,
      tool_calls (each with id, name and arguments) and tool_call_id.
    -->
    <method name="GetContext">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="context" type="s" direction="out"/>
    </method>

    <!-- Gives the plan, which the agent's plan tool shares. -->
    <method name="GetPlan">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="plan" type="s" direction="out"/>
    </method>

    <!-- Replaces the plan. -->
    <method name="SetPlan">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="plan" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!-- Gives the system prompt as the model gets it. -->
    <method name="GetSystemPrompt">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="prompt" type="s" direction="out"/>
    </method>

    <!-- Gives the tokens in use and the model's window, as "1296 / 2000 (64%)". -->
    <method name="GetContextSize">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="size" type="s" direction="out"/>
    </method>

    <!-- Gives the last prompt that was submitted. -->
    <method name="GetPreviousPrompt">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="prompt" type="s" direction="out"/>
    </method>

    <!-- Lists the built-in backends and those of config.yaml. -->
    <method name="ListBackends">
      <arg name="backends" type="as" direction="out"/>
    </method>

    <!-- Lists the models of the session's backend. -->
    <method name="ListModels">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="models" type="as" direction="out"/>
    </method>

    <!-- Lists the agent profiles. -->
    <method name="ListAgents">
      <arg name="agents" type="as" direction="out"/>
    </method>

    <!--
      Links two sessions both ways. Links are stored, and follow renames. False if they were
      already linked.
    -->
    <method name="PeerAdd">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="peer_id" type="s" direction="in"/>
      <arg name="added" type="b" direction="out"/>
    </method>

    <!-- Unlinks two sessions. False if they were not linked. -->
    <method name="PeerRemove">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="peer_id" type="s" direction="in"/>
      <arg name="removed" type="b" direction="out"/>
    </method>

    <!-- Lists the ids of the session's peers. -->
    <method name="PeerList">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="peers" type="as" direction="out"/>
    </method>

    <!--
      Submits a prompt to a peer, after "[from peer ID] ". It is never a command. Denied
      without a link.
    -->
    <method name="PeerSubmit">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="peer_id" type="s" direction="in"/>
      <arg name="prompt" type="s" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!--
      Lets the turn go on while its running command continues in the background. False if no
      command is running.
    -->
    <method name="DetachProcess">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="detached" type="b" direction="out"/>
    </method>

    <!--
      Lists the detached processes as tab-separated pid (as the host's ps shows it), command,
      start time (RFC 3339) and status, which is "running" or "exited(N)".
    -->
    <method name="ListDetached">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="processes" type="as" direction="out"/>
    </method>

    <!--
      Sends a signal, given as TERM, SIGTERM or 15, to one of this session's detached
      processes and its process group. False if it has already exited.
    -->
    <method name="SignalDetached">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="pid" type="i" direction="in"/>
      <arg name="signal" type="s" direction="in"/>
      <arg name="sent" type="b" direction="out"/>
    </method>

    <!-- Gives what the process wrote. Of more than 1 MiB, the start and the end are kept. -->
    <method name="GetDetachedOutput">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="pid" type="i" direction="in"/>
      <arg name="output" type="s" direction="out"/>
    </method>

    <!-- Takes a process off the list. Busy while it runs. -->
    <method name="DismissDetached">
      <arg name="session_id" type="s" direction="in"/>
      <arg name="pid" type="i" direction="in"/>
      <arg name="ok" type="b" direction="out"/>
    </method>

    <!-- Asks a model once, with no session and no tools. The result holds no reasoning. -->
    <method name="Generate">
      <arg name="prompt" type="s" direction="in"/>
      <arg name="system" type="s" direction="in"/>
      <arg name="backend" type="s" direction="in"/>
      <arg name="model" type="s" direction="in"/>
      <arg name="result" type="s" direction="out"/>
    </method>

    <!--
      Has a model choose one for a task, and gives "backend=X model=Y". The choice is among
      the routes of config.yaml, or else the backend's models; a backend that is not empty
      limits it. An unusable choice gives the default.
    -->
    <method name="Route">
      <arg name="task" type="s" direction="in"/>
      <arg name="backend" type="s" direction="in"/>
      <arg name="choice" type="s" direction="out"/>
    </method>

    <!--
      Gives the text to insert between prefix and suffix, as it is. file is absolute, relative
      to cwd, or empty; context is anything else that the model should see. The result is empty
      if the model has nothing to add, the file holds secrets, or a newer call for the same
      file came.

      OLLIE_COMPLETE_BACKEND and OLLIE_COMPLETE_MODEL choose the model. With neither set, the
      default backend is used if it is on this machine, and otherwise the error is Config.
      Each cwd has one copilot session, which counts the usage and the cost.
    -->
    <method name="Complete">
      <arg name="cwd" type="s" direction="in"/>
      <arg name="file" type="s" direction="in"/>
      <arg name="prefix" type="s" direction="in"/>
      <arg name="suffix" type="s" direction="in"/>
      <arg name="context" type="s" direction="in"/>
      <arg name="completion" type="s" direction="out"/>
    </method>

    <!-- A session was made, through any front end. -->
    <signal name="SessionCreated">
      <arg name="session_id" type="s"/>
    </signal>

    <!-- A session is gone. -->
    <signal name="SessionKilled">
      <arg name="session_id" type="s"/>
    </signal>

    <!-- A session has a new id. -->
    <signal name="SessionRenamed">
      <arg name="old_id" type="s"/>
      <arg name="new_id" type="s"/>
    </signal>

    <!--
      The state changed. This is never delayed, so the last ChatUpdated of a turn may follow
      idle; GetChat is complete by then.
    -->
    <signal name="StateChanged">
      <arg name="session_id" type="s"/>
      <arg name="new_state" type="s"/>
    </signal>

    <!--
      The chat gained new_text, which starts at offset. A session's signals are contiguous and
      at least 150 ms apart: text after a quiet spell goes out at once, and the rest on the
      next tick.
    -->
    <signal name="ChatUpdated">
      <arg name="session_id" type="s"/>
      <arg name="offset" type="x"/>
      <arg name="new_text" type="s"/>
    </signal>

    <!-- A process joined the session's detached processes. -->
    <signal name="ProcessDetached">
      <arg name="session_id" type="s"/>
    </signal>

    <!-- A detached process ended. Death by signal N is exit code 128+N. -->
    <signal name="ProcessExited">
      <arg name="session_id" type="s"/>
      <arg name="pid" type="i"/>
      <arg name="exit_code" type="i"/>
    </signal>
  </interface>
</node>
