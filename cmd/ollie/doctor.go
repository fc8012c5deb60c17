package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
)

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the bus, the sandbox, the backend and notifications", Args: cobra.NoArgs, ValidArgsFunction: byPosition(),
		RunE: local(func(ctx context.Context, _ []string) error {
			findings := a.examine(ctx)
			var report strings.Builder
			for _, f := range findings {
				mark := map[bool]string{true: "ok  ", false: "FAIL"}[f.OK]
				fmt.Fprintf(&report, "%s %-13s %s\n", mark, f.Name, strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 19)))
			}
			if err := a.print(findings, report.String()); err != nil || !slices.ContainsFunc(findings, func(f client.Finding) bool { return !f.OK }) {
				return err
			}
			return exitError{code: exitFailed}
		}),
	}
}

func finding(name, detail string, err error) client.Finding {
	if err != nil {
		detail = err.Error()
	}
	return client.Finding{Name: name, OK: err == nil, Detail: detail}
}

func (a *app) examine(ctx context.Context) []client.Finding {
	bus, err := a.bus()
	findings := []client.Finding{finding("bus", "connected", err)}
	if err != nil {
		return findings
	}
	inside, err := client.Value[[]client.Finding](bus.Sessions(ctx, "Diagnose"))
	findings = append(append(findings, finding("daemon", "answers as "+client.BusName, err)), inside...)

	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	const service = "org.freedesktop.Notifications"
	var name, unused string
	if bus.Conn.Object(service, "/org/freedesktop/Notifications").CallWithContext(ctx, service+".GetServerInformation", 0).Store(&name, &unused, &unused, &unused) != nil {
		return append(findings, client.Finding{Name: "notifications", Detail: "no server answers; start one, such as dunst or mako. All else works without it"})
	}
	return append(findings, finding("notifications", name, nil))
}
