// Package e2e tests the built programs from outside. Package rig is its equipment.
package e2e
