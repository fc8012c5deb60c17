package runtime

import (
	"context"
	"fmt"
	"sync"
	"time"

	"ollie/runtime/project"
	"ollie/runtime/snapshot"
)

// A change to the working directory is the turn's if it happens while a tool
// that can write is at work. So the tree is listed as such a tool starts, which
// is after any approval, and again when it has finished. The first listing is
// the turn's snapshot; the others read only the files that changed.

// tracking is a turn's part in that. A subagent's tools use its parent's.
type tracking struct {
	mu      sync.Mutex
	writers int // tools at work
	listing *snapshot.Listing
	failed  bool
	list    func(context.Context) (*snapshot.Listing, error)
}

// A window is the time for which one call can write.
type window struct {
	once sync.Once
	turn *turn // nil if it never opened
}

type windowKey struct{}

// mayWrite opens the window of the call that ctx belongs to, if it has one.
func (t *turn) mayWrite(ctx context.Context) {
	w, _ := ctx.Value(windowKey{}).(*window)
	if w == nil || !t.rig.cfg.Undo || t.rig.access.ReadOnly || t.rig.vfs != nil && t.rig.vfs.Mode != "" ||
		project.Within(t.rig.cfg.Home, t.Meta().Cwd) && !t.unconfined(t.rig) {
		return
	}
	w.once.Do(func() {
		w.turn = t.tracker()
		w.turn.track(ctx, +1)
	})
}

// tracker returns the turn that answers for t's changes.
func (t *turn) tracker() *turn {
	parent := t.Parent()
	if parent == nil {
		return t
	}
	parent.mu.Lock()
	outer := parent.turn
	parent.mu.Unlock()
	if outer == nil || outer.spawned.Load() == 0 || !t.Meta().Transient {
		return t
	}
	return outer.tracker()
}

func (w *window) close() {
	if w.turn == nil {
		return
	}
	// What an interrupted command did must be undone too, but an interrupt
	// waits only so long for the list.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(w.turn.ctx))
	defer cancel(nil)
	defer context.AfterFunc(w.turn.ctx, func() { time.AfterFunc(listingGrace, func() { cancel(errInterrupted) }) })()
	w.turn.track(ctx, -1)
}

const listingGrace = 60 * time.Millisecond

// track lists the tree as a tool starts (+1) or finishes (-1).
func (t *turn) track(ctx context.Context, step int) {
	k, dir := &t.tracking, t.Meta().Cwd
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.writers += step; k.failed || step > 0 && k.writers > 1 {
		return
	}
	if k.list == nil {
		proj, private := project.Find(dir, t.rig.cfg.Home), t.rig.cfg.OwnDirs()
		k.list = func(ctx context.Context) (*snapshot.Listing, error) {
			return t.m.snapshots.Scan(ctx, dir, proj, private)
		}
	}
	listing, err := k.list(ctx)
	r := Record{Op: OpChanged, Path: dir}
	if k.failed = err != nil; k.failed && (step < 0 || ctx.Err() == nil) {
		r.Text = err.Error()
	} else if step < 0 {
		r.Changes = listing.Since(k.listing)
	}
	if k.listing = listing; r.Text == "" && r.Changes == nil {
		return
	}
	// If the store fails, so does the result's record, which ends the turn.
	_ = t.use(func() error {
		if err := t.record(r); err != nil || r.Text == "" {
			return err
		}
		return t.say(Notice, fmt.Sprintf("undo cannot restore this turn's files, since there is no snapshot of %s: %s", dir, r.Text))
	})
}
