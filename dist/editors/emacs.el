;;; Completions for Emacs 29 or later. Add this to init.el.  -*- lexical-binding: t -*-
;; Eglot runs one server for a buffer, so this serves the modes that have no other.
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(prog-mode . ("ollie" "lsp")) t))
