package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"
)

// The SDK wants these methods, though Initialize offers none of them.

func (*bridge) Authenticate(context.Context, sdk.AuthenticateRequest) (none sdk.AuthenticateResponse, _ error) {
	return none, sdk.NewMethodNotFound("authenticate")
}

func (*bridge) Logout(context.Context, sdk.LogoutRequest) (none sdk.LogoutResponse, _ error) {
	return none, sdk.NewMethodNotFound("logout")
}

func (*bridge) CloseSession(context.Context, sdk.CloseSessionRequest) (none sdk.CloseSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound("session/close")
}

func (*bridge) DeleteSession(context.Context, sdk.DeleteSessionRequest) (none sdk.DeleteSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound("session/delete")
}

func (*bridge) ResumeSession(context.Context, sdk.ResumeSessionRequest) (none sdk.ResumeSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound("session/resume")
}

func (*bridge) SetSessionConfigOption(context.Context, sdk.SetSessionConfigOptionRequest) (none sdk.SetSessionConfigOptionResponse, _ error) {
	return none, sdk.NewMethodNotFound("session/set_config_option")
}

func (*bridge) SetSessionMode(context.Context, sdk.SetSessionModeRequest) (none sdk.SetSessionModeResponse, _ error) {
	return none, sdk.NewMethodNotFound("session/set_mode")
}
