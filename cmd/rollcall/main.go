// Command rollcall signs and publishes behavior contracts, has every gate prove
// that it holds the right one, and keeps the evidence.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/rollcall/rollcall/cmd/rollcall/internal/ballast"
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

const defaultState = ".rollcall"

type cli struct {
	State string `default:".rollcall" env:"ROLLCALL_STATE" placeholder:"DIR" help:"The embedded store's folder (default: ${default})."`
	Stack string `env:"ROLLCALL_STACK_NAME" placeholder:"NAME" help:"A deployed stack to use instead, by name or ARN."`
	JSON  bool   `help:"Print only JSON on standard output."`

	Demo        demoCmd        `cmd:"" group:"Set up" help:"Watch five real gates prove a contract, and fail to."`
	Keygen      keygenCmd      `cmd:"" group:"Set up" help:"Generate a key pair."`
	Init        initCmd        `cmd:"" group:"Set up" help:"Provision the store once, pinning a root key."`
	Scaffold    scaffoldCmd    `cmd:"" group:"Set up" help:"Write a deployment's documents as commented YAML, with keys."`
	Credentials credentialsCmd `cmd:"" group:"Set up" help:"Manage what the verifier presents to a collector."`
	Keys        keysCmd        `cmd:"" group:"Set up" help:"Print the store's public keys."`
	Doctor      doctorCmd      `cmd:"" group:"Set up" help:"Check the lock, keys, replay store, queues and credentials."`

	Sign     signCmd     `cmd:"" group:"Release" help:"Validate, canonicalize and sign a YAML or JSON document."`
	Eval     evalCmd     `cmd:"" group:"Release" help:"Hold a release to the AI Evaluation Standard."`
	Manifest manifestCmd `cmd:"" group:"Release" help:"Make a deployment manifest from a profile."`
	Inspect  inspectCmd  `cmd:"" group:"Release" help:"Show what a signed file, checkpoint or key holds."`
	Submit   submitCmd   `cmd:"" group:"Release" help:"Admit signed documents, and publish a manifest's contract."`
	Contract contractCmd `cmd:"" group:"Release" help:"Read and compare contracts."`

	Revoke   revokeCmd   `cmd:"" group:"Operate" help:"Revoke contracts and keys, in one deployment or in all."`
	Rollback rollbackCmd `cmd:"" group:"Operate" help:"Make an earlier release current again."`
	Rotate   rotateCmd   `cmd:"" group:"Operate" help:"Replace the contract key, the ledger key or a root."`
	Retire   retireCmd   `cmd:"" group:"Operate" help:"End a deployment, and keep its evidence."`

	Backup      backupCmd      `cmd:"" group:"Operate" help:"Copy the embedded store while it is in use, and check the copy."`
	Restore     restoreCmd     `cmd:"" group:"Operate" help:"Make a store from a backup, on the record, so that gates follow it."`
	Recover     recoverCmd     `cmd:"" group:"Operate" help:"Accept, on the record, a replay store that was lost, replaced or restored."`
	DeadLetters deadLettersCmd `cmd:"" group:"Operate" help:"Redrive or drop the embedded store's dead letters."`

	Inventory inventoryCmd `cmd:"" group:"Release" help:"Build, sign and submit the next inventory from the orchestrator."`

	Verify  verifyCmd  `cmd:"" group:"Prove" help:"Challenge every gate of a deployment."`
	Status  statusCmd  `cmd:"" group:"Prove" help:"Show where every deployment stands."`
	Serve   serveCmd   `cmd:"" group:"Prove" help:"Verify every deployment on its schedule, and announce changes."`
	Webhook webhookCmd `cmd:"" group:"Prove" help:"Choose where changes of state are announced."`

	Gate      gateCmd      `cmd:"" group:"Gates" help:"Be the gate beside a policy engine, or test a gate."`
	Collector collectorCmd `cmd:"" group:"Gates" help:"Pass the verifier's challenges to every gate."`
	Mirror    mirrorCmd    `cmd:"" group:"Gates" help:"Let gates on other machines pull from this store."`
	Certs     certsCmd     `cmd:"" group:"Gates" help:"Make a private CA and its certificates, or renew or add one."`

	Evidence evidenceCmd `cmd:"" group:"Evidence" help:"List, show, export and bundle records."`
	Report   reportCmd   `cmd:"" group:"Evidence" help:"Account for a period: proved time, exceptions and releases."`
	Audit    auditCmd    `cmd:"" group:"Evidence" help:"Check the whole ledger, or a bundle offline."`
	Console  consoleCmd  `cmd:"" group:"Evidence" help:"Browse the evidence in a web browser, read-only."`
	Reindex  reindexCmd  `cmd:"" group:"Evidence" help:"Rebuild the index, and any missing tile, from the objects."`

	Version    versionCmd    `cmd:"" help:"Print the version."`
	Completion completionCmd `cmd:"" help:"Print a shell completion script."`
	Complete   completeCmd   `cmd:"" hidden:"" name:"__complete" passthrough:""`
}

// Exit statuses. The first and the last two are also verdicts'.
const (
	exitRefused      = 1
	exitUsage        = 2
	exitInsufficient = 3
	exitError        = 4
)

// exit ends the program with a status, and with a message if it has an error.
type exit struct {
	status int
	err    error
}

func (e *exit) Error() string { return fmt.Sprint(e.err) }

func refusef(format string, args ...any) error {
	return &exit{exitRefused, fmt.Errorf(format, args...)}
}
func usagef(format string, args ...any) error { return &exit{exitUsage, fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	a := newApp(ctx, os.Stdout, os.Stderr)
	a.ownsProcess = true
	os.Exit(a.finish(a.run(os.Args[1:])))
}

func (a *app) run(args []string) error {
	parser, err := kong.New(&a.cli, kong.Name("rollcall"), onlyNamed(args),
		kong.Description("Prove that every gate holds the approved behavior contract."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.Writers(a.stdout, a.stderr))
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "--version" { // as a flag of every command, it would clash with manifest's
		args[0] = "version"
	}
	command, err := parser.Parse(args)
	if err != nil {
		return usagef("%w; see rollcall --help", err)
	}
	if firstWord(args) != "verify" {
		ballast.Drop() // a run wants speed, and is soon over
	}
	if err := a.chooseStore(command); err != nil {
		return err
	}
	return command.Run(a)
}

// finish closes the store, words err and returns the exit status. An error that
// is not about the user's input is about the backend.
func (a *app) finish(err error) int {
	if a.close != nil {
		_ = a.close() // nothing that was promised depends on it
	}
	if err == nil && a.stdout.err != nil {
		err = fmt.Errorf("writing the output: %w", a.stdout.err)
	}
	if err == nil {
		return 0
	}
	status := exitError
	if chosen, ok := errors.AsType[*exit](err); ok {
		status, err = chosen.status, chosen.err
	} else if _, ok := errors.AsType[*author.FileError](err); ok || errors.Is(err, embedded.ErrBackup) {
		status = exitRefused
	}
	if err != nil {
		a.warn("%v", err)
	}
	return status
}
